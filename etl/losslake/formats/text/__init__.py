"""The general reader of console logs. docs/text-logs.md says how it decides.

Its sniffers see every file, so the reader proper is imported only once a file gets that far.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from losslake.decode import Source
from losslake.formats.model import CERTAIN, PRINTED, Format, Log, Match
from losslake.formats.text import captures
from losslake.formats.text.patterns import pattern_format
from losslake.formats.text.sniffing import may_hold_training

if TYPE_CHECKING:
    from losslake.formats.text.explanation import Explanation

__all__ = ["FORMATS", "explain", "pattern_format"]


def explain(source: Source, format_name: str) -> "Explanation":
    """How a log was understood. `format_name` is its `Log.format`, or `text` for a file that gave no log."""
    from losslake.formats.text import explanation

    return explanation.explain(source, format_name)


def _sniff(source: Source) -> Match | None:
    if not may_hold_training(source):
        return None
    return Match(10, "it is text in no known trainer's format, with lines of labelled numbers")


def _read(source: Source) -> Iterator[Log]:
    from losslake.formats.text.reader import read_text

    if reading := read_text(source):
        yield from reading.logs


def _sniff_capture(source: Source) -> Match | None:
    kind = captures.kind_of_capture(source)
    return Match(CERTAIN, f"it is console output inside {kind}") if kind else None


def _read_capture(source: Source) -> Iterator[Log]:
    """Positions count the lines of the output, which from here on is the source's text."""
    from losslake.formats import trainers

    output = captures.printed(source)
    if not may_hold_training(output):
        return
    for candidate in (*trainers.FORMATS, _TEXT):
        if logs := list(candidate.read(output)):
            source.text = output.text
            yield from logs
            return


_TEXT = Format("text", _sniff, _read, precision=PRINTED, by_line=True)
FORMATS = [Format("captured", _sniff_capture, _read_capture, precision=PRINTED), _TEXT]
