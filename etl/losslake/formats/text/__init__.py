"""Extract the labelled numbers of console output. `interpret.console` decides what they mean.

Its sniffers see every file, so the reader proper is imported only once a file gets that far.
"""

from collections.abc import Iterator

from losslake.decode import Source
from losslake.formats.model import CERTAIN, PRINTED, Format, Log, Match
from losslake.formats.text import captures
from losslake.formats.text.patterns import pattern_format
from losslake.formats.text.sniffing import may_hold_training

__all__ = ["FORMATS", "pattern_format", "read_output"]


def _sniff(source: Source) -> Match | None:
    if not may_hold_training(source):
        return None
    return Match(10, "it is text in no known trainer's format, with lines of labelled numbers")


def _read(source: Source) -> Iterator[Log]:
    from losslake.formats.text.printed import extract

    if printed := extract(source):
        yield Log("text", printed=printed)


def read_output(source: Source) -> list[Log]:
    """Text that is known to be console output, as the first trainer that it suits has it, or as any text."""
    from losslake.formats import trainers

    return next(filter(None, (list(each.read(source)) for each in (*trainers.FORMATS, _TEXT))), [])


def _sniff_capture(source: Source) -> Match | None:
    kind = captures.kind_of_capture(source)
    return Match(CERTAIN, f"it is console output inside {kind}") if kind else None


def _read_capture(source: Source) -> Iterator[Log]:
    """Positions count the lines of the output, which from here on is the source's text."""
    output = captures.printed(source)
    output.declared = source.declared
    if may_hold_training(output):
        logs = read_output(output)
        source.text = output.text
        yield from logs


_TEXT = Format("text", _sniff, _read, precision=PRINTED, by_line=True)
FORMATS = [Format("captured", _sniff_capture, _read_capture, precision=PRINTED), _TEXT]
