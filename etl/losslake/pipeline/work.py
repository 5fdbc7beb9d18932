"""What the coordinator and the workers send each other."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

import orjson
import xxhash

from losslake.config import Config
from losslake.discover.listing import Entry
from losslake.formats import registry
from losslake.store.catalog import RunRow
from losslake.store.layout import StoredFile
from losslake.store.rows import FileRow

_READING_CODE = ("decode", "vocabulary", "formats", "interpret", "runs")
_DISMISSED_UNREAD = (".bin", ".pt", ".pth", ".ckpt", ".safetensors", ".h5", ".npy", ".npz", ".onnx", ".pkl")


@cache
def code_version() -> str:
    """A digest of the code that turns bytes into runs, so that any change to it has logs read again."""
    package, digest = Path(__file__).parents[1], xxhash.xxh3_64()
    for path in sorted(path for folder in _READING_CODE for path in (package / folder).rglob("*.py")):
        digest.update(path.read_bytes())
    digest.update(" ".join(registry.plugin_versions()).encode())
    return digest.hexdigest()[:10]


def weight(entry: Entry) -> int:
    """About how much work a file is, in bytes of log."""
    return 4_000 + (0 if entry.path.endswith(_DISMISSED_UNREAD) else entry.size)


@dataclass
class Job:
    """What holds for every unit of an ingest."""

    staging: Path
    snapshot: Path
    config: Config
    code_version: str
    storage_options: dict[str, Any]
    is_forced: bool
    forgotten: dict[str | None, str] = field(default_factory=dict)
    """Run ids by fingerprint, so that a forgotten log stays so when it is moved."""

    def reader(self, path: str) -> str:
        """The value of `files.reader`."""
        options = self.config.for_file(path) if self.config.rules else None
        return self.code_version + (
            f"+{xxhash.xxh3_64_hexdigest(orjson.dumps(options))[:8]}" if options else ""
        )

    def is_unchanged(self, entry: Entry, rows: list[FileRow]) -> bool:
        seen = [
            row
            for row in rows
            if row.outcome != "kept" and (row.size, row.stamp) == (entry.size, entry.stamp)
        ]
        if not seen or not entry.stamp or self.is_forced:
            return False
        return all(row.outcome == "forgotten" for row in seen) or seen[0].reader == self.reader(entry.path)


@dataclass
class Unit:
    """Files and stored runs that may bear on each other. Its result replaces all that is stored of them."""

    root: str
    entries: list[Entry]
    known: list[FileRow] = field(default_factory=list)
    priors: list[RunRow] = field(default_factory=list)
    shards: dict[str, list[StoredFile]] = field(default_factory=dict)
    under_events: set[str] = field(default_factory=set)
    """The paths for which `Source.under_events` holds."""
    refusal: str | None = None
    """If set, its changed files are recorded as failed for this reason, without being opened."""

    @property
    def paths(self) -> set[str]:
        return {entry.path for entry in self.entries} | {row.path for row in self.known}

    @property
    def weight(self) -> int:
        return sum(map(weight, self.entries)) or 20 * sum(run.points for run in self.priors)


class Found(NamedTuple):
    """A run that a unit gave."""

    row: RunRow
    change: Literal["added", "updated", "unchanged"]
    fingerprint: str | None
    """Of the file that has its last point."""
    starts_late: bool


class Outcome(NamedTuple):
    shard: str
    runs: list[Found]
    files: list[FileRow]
    warnings: int


class BatchResult(NamedTuple):
    written: list[StoredFile]
    outcomes: list[Outcome]
