"""Say how a console log was understood, and which of its lines with numbers were left unread."""

import re
from dataclasses import dataclass, field

import numpy as np

from losslake.decode import Source
from losslake.formats import trainers
from losslake.formats.text import captures
from losslake.formats.text.kinds import Kind
from losslake.formats.text.reader import Reading, read_text
from losslake.formats.text.shapes import Shapes, shapes_of

_MOST_UNREAD = 20
_MOST_KINDS = 12
_LONGEST_SAMPLE = 300
_VARYING = re.compile(rb"[0\x01 .=>#+-]+")
_GRAINS = {
    "batch": "the batches of an evaluation",
    "running": "the unfinished states of a bar",
    "echo": "repeats of other lines' numbers",
    "epoch": "summaries",
}


@dataclass
class Explanation:
    unread: list[tuple[int, int, str]] = field(default_factory=list)
    """Of each kind of line with numbers that gave nothing: count, first position, sample. Commonest first."""
    notes: list[str] = field(default_factory=list)


def explain(source: Source, format_name: str) -> Explanation:
    """Empty for a format that is not read by line shape."""
    if format_name not in ("text", "captured", *trainers.NAMES) or source.is_binary:
        return Explanation()
    if captures.kind_of_capture(source):
        with source.open() as stream:  # its text may already be the output
            source = captures.printed(Source.of_bytes(source.path, stream.read()))
    if format_name == "captured":
        format_name = next((name for name in trainers.NAMES if trainers.is_marked(name, source)), "text")
    reading = (
        read_text(source)
        if format_name == "text"
        else trainers.trainer(format_name).read(format_name, source)
    )
    shapes = shapes_of(source)
    is_read = np.zeros(len(shapes.of_line), bool)
    if reading is None:
        note = "no line has a loss or a score beside a counter, and none states a loss three times"
        return Explanation(_unread(shapes, is_read), [note])
    is_read[: reading.settings_end] = True
    for lines in reading.understood:
        is_read[lines] = True
    is_read[[event.position - 1 for event in reading.log.events if event.position]] = True
    kinds = sorted((kind for kind in reading.kinds if kind.columns), key=len, reverse=True)[:_MOST_KINDS]
    return Explanation(_unread(shapes, is_read), [_describe(kind, reading) for kind in kinds] + reading.notes)


def _unread(shapes: Shapes, is_read: np.ndarray) -> list[tuple[int, int, str]]:
    lines = np.flatnonzero(~is_read & shapes.matching("0")[shapes.of_line])
    ids, firsts, counts = np.unique(shapes.of_line[lines], return_index=True, return_counts=True)
    groups: dict[bytes, tuple[int, int]] = {}
    for shape, first, count in zip(ids.tolist(), lines[firsts].tolist(), counts.tolist(), strict=True):
        words = _VARYING.sub(b"", shapes.shapes[shape][:_LONGEST_SAMPLE])
        total, earliest = groups.get(words, (0, first))
        groups[words] = (total + count, min(earliest, first))
    commonest = sorted(groups.values(), key=lambda group: (-group[0], group[1]))[:_MOST_UNREAD]
    return [(count, line + 1, shapes.line(line)[:_LONGEST_SAMPLE]) for count, line in commonest]


def _describe(kind: Kind, reading: Reading) -> str:
    grains = {column.grain for column in kind.columns}
    splits = " and ".join(dict.fromkeys(column.split or "train" for column in kind.columns))
    what = _GRAINS.get(grains.pop()) if len(grains) == 1 else None
    what = what or ("the final states of bars" if kind.is_bar else f"{splits} records")
    counters = " and ".join(name for name in ("epoch", "batch", "step") if name in kind.marks)
    counted = f"counted by {counters}" if counters else "with no counter"
    declared = f", as {reading.log.format} prints them" if kind.rule else ""
    return f"{len(kind):,} lines from line {kind.lines[0] + 1:,} are {what}{declared}, {counted}"
