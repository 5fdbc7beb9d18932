"""Open a warehouse for DuckDB and Polars. Each call reads one snapshot, whatever is committed meanwhile."""

import difflib
import os
import weakref
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from losslake.errors import LosslakeError, UsageError
from losslake.store.layout import PathLike
from losslake.store.snapshot import Snapshot, refresh_views

if TYPE_CHECKING:
    import duckdb
    import polars as pl


def user_views(snapshot: Snapshot, given: Iterable[PathLike] = ()) -> list[Path]:
    """The user's own `.sql` files: in `<warehouse>/views`, in `LOSSLAKE_VIEWS`, then those given."""
    named = [Path(each) for each in (*os.environ.get("LOSSLAKE_VIEWS", "").split(os.pathsep), *given) if each]
    if missing := next((path for path in named if not path.exists()), None):
        raise UsageError(f"there is no file or folder of views at {missing}")
    places = [snapshot.root / "views", *named]
    return [file for path in places for file in ([path] if path.is_file() else sorted(path.glob("*.sql")))]


def connect(
    warehouse: PathLike | None = None, *, views: Iterable[PathLike] = ()
) -> "duckdb.DuckDBPyConnection":
    """An in-memory DuckDB connection with every table, view and macro, and the `.sql` files in `views`."""
    import duckdb

    snapshot = Snapshot(warehouse)
    connection = duckdb.connect()
    weakref.finalize(connection, lambda held: held.close(), snapshot)
    connection.execute("set enable_progress_bar = false")
    connection.execute(refresh_views(snapshot.folder))
    for file in user_views(snapshot, views):
        try:
            connection.execute(file.read_text(encoding="utf-8-sig"))
        except (duckdb.Error, UnicodeDecodeError) as error:
            raise LosslakeError(f"{file}: {error}") from error
    return connection


def sql(query: str, warehouse: PathLike | None = None, *, views: Iterable[PathLike] = ()) -> "pl.DataFrame":
    """The result of one query."""
    with connect(warehouse, views=views) as connection:
        frame: pl.DataFrame = connection.sql(query).pl()
    return frame


def scan(name: str, warehouse: PathLike | None = None, *, views: Iterable[PathLike] = ()) -> "pl.LazyFrame":
    """A table, which Polars reads by itself, or a view, which DuckDB computes when it is collected."""
    from losslake.store.schema import TABLES
    from losslake.store.views import identifier

    if name in TABLES:
        snapshot = Snapshot(warehouse)
        # The plan holds this function, and so the snapshot, for as long as any frame built on it lives.
        return scan_table(snapshot, name).pipe_with_schema(lambda frame, _, held=snapshot: frame)  # type: ignore[misc]
    connection = connect(warehouse, views=views)
    known = [
        row[0] for row in connection.sql("select view_name from duckdb_views() where not internal").fetchall()
    ]
    if name not in known:
        close = difflib.get_close_matches(name, known, 1)
        hint = f"did you mean {close[0]!r}?" if close else f"there are {', '.join(sorted(known))}"
        raise UsageError(f"there is no table or view {name!r}; {hint}")
    frame: pl.LazyFrame = connection.sql(f"from {identifier(name)}").pl(lazy=True)
    return frame


def scan_table(snapshot: Snapshot, name: str) -> "pl.LazyFrame":
    """The files are named one by one, since a folder above them could look like a pattern or a partition."""
    import polars as pl

    from losslake.store.schema import TABLES

    folders: dict[str, list[Path]] = {}
    for file in snapshot.manifest.files:
        if file.table == name:
            folders.setdefault(file.path.rpartition("/")[0], []).append(snapshot.folder / file.path)
    frames = []
    for folder, paths in sorted(folders.items()):
        frame = pl.scan_parquet(paths, glob=False, hive_partitioning=False)
        frames.append(frame.with_columns(split=pl.lit(folder.partition("=")[2])) if "=" in folder else frame)
    return pl.concat(frames).select(column.name for column in TABLES[name].columns)
