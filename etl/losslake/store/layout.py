"""The names in a warehouse folder, and its manifest."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from losslake.errors import WarehouseError

FORMAT_VERSION = 2
CURRENT, SNAPSHOTS, STAGING = "current", "snapshots", "staging"
MANIFEST, VIEWS, EVIDENCE = "manifest.json", "views.sql", "evidence"

PathLike = str | os.PathLike[str]


class StoredFile(NamedTuple):
    path: str
    """Below the snapshot, starting with the table's name."""
    shard: str
    """All rows about one run, in every table, are in files of one shard."""
    rows: int
    size: int
    xxh3: str
    run_id: str | None = None
    """Set where the file holds points of one run alone, too many to go with others."""
    log: str | None = None
    """Set for a chunk of evidence: the path of a log in the bundle that needs it."""

    @property
    def table(self) -> str:
        return self.path.partition("/")[0]


@dataclass
class Manifest:
    number: int = 0
    files: list[StoredFile] = field(default_factory=list)
    configs: dict[str, str] = field(default_factory=dict)
    """The text of each `losslake.toml` in force, which outlives the folder it was in."""
    version: int = FORMAT_VERSION

    def to_json(self) -> str:
        rows: dict[str, int] = {}
        for file in self.files:
            rows[file.table] = rows.get(file.table, 0) + file.rows
        files = [file._asdict() for file in self.files]
        document = {"format_version": self.version, "snapshot": self.number, "row_counts": rows}
        return json.dumps(document | {"configs": self.configs, "files": files}, indent=1) + "\n"

    @classmethod
    def read(cls, snapshot: Path) -> "Manifest":
        path = snapshot / MANIFEST
        try:
            document = json.loads(path.read_bytes())
            if document["format_version"] > FORMAT_VERSION:
                raise WarehouseError(
                    f"{path} has format version {document['format_version']}, and this losslake reads up to "
                    f"{FORMAT_VERSION}; upgrade losslake. Nothing was changed"
                )
            files = [StoredFile(**file) for file in document["files"]]
            if stray := next((f.path for f in files if f.path.startswith("/") or ".." in f.path), None):
                raise ValueError(f"{stray} is outside the snapshot")
            return cls(
                int(document["snapshot"]), files, dict(document["configs"]), document["format_version"]
            )
        except (ValueError, KeyError, TypeError) as error:
            raise WarehouseError(
                f"{path} is damaged ({error!r}); restore it from a backup, or point the `current` link "
                "at an earlier folder in `snapshots`"
            ) from error


def warehouse_path(given: PathLike | None) -> Path:
    """The argument, else `LOSSLAKE_WAREHOUSE`, else `data/warehouse`."""
    chosen = given or os.environ.get("LOSSLAKE_WAREHOUSE") or "data/warehouse"
    return Path(os.path.realpath(os.path.expanduser(chosen)))


def sync(path: Path) -> None:
    """Force a file or a folder's entries to disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
