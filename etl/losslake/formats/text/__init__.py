"""The general reader of console logs. docs/text-logs.md says how it decides."""

from collections.abc import Iterator

from losslake.decode import Source
from losslake.formats.model import Format, Log, Match
from losslake.formats.text.sniffing import may_hold_training


def _sniff(source: Source) -> Match | None:
    if not may_hold_training(source):
        return None
    return Match(10, "it is text in no known trainer's format, with lines of labelled numbers")


def _read(source: Source) -> Iterator[Log]:
    from losslake.formats.text.reader import read_text

    if reading := read_text(source):
        yield reading.log


FORMATS = [Format("text", _sniff, _read, precision=10, by_line=True)]
