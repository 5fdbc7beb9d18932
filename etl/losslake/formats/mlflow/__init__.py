"""MLflow's two local stores: an mlruns folder with a file per metric, and the SQLite database.

Each file of a run's folder gives a `Log` with that folder's key. A database gives a `Log` per run.
"""

from collections.abc import Iterator

from losslake.decode import Source
from losslake.formats.mlflow import layout
from losslake.formats.model import CERTAIN, Format, Log, Match

_SQLITE = b"SQLite format 3\0"


def sniff(source: Source) -> Match | None:
    if source.head.startswith(_SQLITE):
        return Match(CERTAIN, "it is a SQLite database")
    return Match(CERTAIN, "it lies in an MLflow file store") if layout.locate(source) else None


def read(source: Source) -> Iterator[Log]:
    if source.head.startswith(_SQLITE):
        from losslake.formats.mlflow.database import read_database

        yield from read_database(source)
    elif place := layout.locate(source):
        from losslake.formats.mlflow.file_store import read_file

        yield read_file(source, place)


FORMATS = [Format("mlflow", sniff, read, precision=70)]
