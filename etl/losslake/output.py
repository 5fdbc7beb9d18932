"""Write a file for the user whole or not at all."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from losslake.errors import LosslakeError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to. It takes the place of `path` only if the block ends without an error."""
    try:
        target = path.resolve()
        if target.exists() and not target.is_file():
            raise LosslakeError(f"Cannot write {path}: it exists, and is not a file.")
        # Parquet readers would take a stray file in a snapshot for part of a table.
        if any(
            (folder / "views.sql").exists() and (folder / "manifest.json").exists()
            for folder in target.parents
        ):
            raise LosslakeError(f"Cannot write {path}: it is among the warehouse's own files.")
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".losslake-", dir=target.parent) as folder:
            draft = Path(folder) / target.name
            yield draft
            draft.replace(target)
    except OSError as error:
        raise LosslakeError(f"Cannot write {path}: {error.strerror or error}.") from error
