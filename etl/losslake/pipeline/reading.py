"""Read one file into logs. Whatever goes wrong with it costs that file only."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from losslake.decode import Source
from losslake.discover.listing import Entry
from losslake.errors import LogError, LosslakeError, NotALogError
from losslake.formats import registry
from losslake.formats.model import CERTAIN, Match, Problem
from losslake.interpret.reading import Options, forced_format, read
from losslake.interpret.timeline import Part, has_points
from losslake.masking import mask_text
from losslake.pipeline import pieces
from losslake.pipeline.opening import Opened
from losslake.runs.identity import file_id
from losslake.store.rows import FileRow


@dataclass
class Reading:
    entry: Entry
    outcome: str = "skipped"
    """As in `files.outcome`, or `gone`."""
    reason: str | None = None
    format: str | None = None
    fingerprint: str | None = None
    extends: set[str] = field(default_factory=set)
    """The fingerprints of earlier versions that it begins with, its own included."""
    parts: list[Part] = field(default_factory=list)
    huge: list[pieces.HugeRun] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    file_id: int = field(init=False)

    def __post_init__(self) -> None:
        self.file_id = file_id(self.entry.path)

    def fail(self, cause: str, position: int | None = None) -> None:
        self.outcome, self.parts, self.huge, self.extends = "failed", [], [], set()
        self.reason = mask_text(cause if position is None else f"at line or record {position:,}: {cause}")
        self.problems = [Problem("error", cause, position)]

    def row(self, run_id: str | None, reader: str) -> FileRow:
        path, size, stamp, *_ = self.entry
        return FileRow(
            self.file_id,
            path,
            run_id,
            self.format,
            size,
            stamp,
            self.fingerprint,
            self.outcome,
            self.reason,
            reader,
        )


def fault(error: Exception) -> str:
    return f"a fault in losslake stopped its reading; please report it: {error!r}"


@contextmanager
def contained(readings: Iterable[Reading]) -> Iterator[None]:
    """Turn an error into the failure of these files. One that may pass leaves them to be tried again."""
    position, may_pass = None, False
    try:
        yield
        return
    except LogError as error:
        cause, position = str(error), error.position
    except LosslakeError:
        raise
    except OSError as error:
        # A refusal may pass too: the next ingest can be that of the log's owner.
        cause, may_pass = f"it cannot be read: {error.strerror or error}", True
    except MemoryError:
        cause, may_pass = "there was not enough memory to read it", True
    except Exception as error:  # a fault in one reader, or in a plugin, must not stop the other logs
        cause = fault(error)
    for reading in readings:
        reading.fail(cause, position)
        if may_pass:
            reading.entry = reading.entry._replace(stamp="")


def read_file(
    entry: Entry,
    options: Options,
    storage_options: dict[str, Any],
    *,
    earlier_sizes: Iterable[int] = (),
    under_events: bool = False,
    scratch: Path | None = None,
    opened: Opened | None = None,
) -> Reading:
    reading, sizes = Reading(entry), list(earlier_sizes)
    with contained([reading]):
        try:
            opened = opened or Opened(entry, storage_options, sizes)
            reading.entry = entry = opened.entry
            source = Source(entry.path, entry.size, opened.stream, under_events=under_events)
            _read(reading, source, options, scratch)
            reading.fingerprint = opened.fingerprint(entry.size)
            earlier = [opened.fingerprint(size) for size in sizes]
            reading.extends = {each for each in (reading.fingerprint, *earlier) if each}
        except (FileNotFoundError, NotADirectoryError):
            reading.outcome, reading.parts, reading.huge = "gone", [], []
        except NotALogError as error:
            reading.reason = mask_text(str(error))
            reading.problems = [Problem("warning", error.doubt)] if error.doubt else []
        finally:
            if opened:
                opened.close()
    return reading


def _read(reading: Reading, source: Source, options: Options, scratch: Path | None) -> None:
    if pieces.may_be_huge(source):
        forced = forced_format(options)
        claims = [(forced, Match(CERTAIN, "losslake.toml says so"))] if forced else registry.matches(source)
        best = next(iter(claims), None)
        if best and best[0].by_line and pieces.is_huge(source):
            chosen, match, reading.huge = pieces.read(source, options, reading.file_id, scratch)
            reading.outcome, reading.format, reading.reason = "read", chosen.name, match.reason
            return
    chosen, match, logs, _ = read(source, options)
    reading.outcome = "read" if any(map(has_points, logs)) else "settings"
    reading.format, reading.reason = chosen.name, match.reason
    reading.parts = [Part(log, source.path, reading.file_id, chosen.precision) for log in logs]
    reading.problems = [Problem("warning", message, position) for position, message in source.notes]
