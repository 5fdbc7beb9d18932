"""Warn of lines that carry the label of a stored series, but that gave no point."""

import re
from collections.abc import Iterator

import numpy as np

from losslake.arrays import Ints
from losslake.formats.model import Problem
from losslake.formats.text.kinds import Column, Kind
from losslake.formats.text.shapes import Shapes
from losslake.formats.text.template import LONGEST_LINE
from losslake.interpret.console.cutting import Cut
from losslake.interpret.console.lead import Entry
from losslake.interpret.doubts import doubt, pattern_line

_ECHO = r"(?i)best|improv|sav(?:e|ing)|checkpoint|wandb:|lowest|final"


def unread_lines(shapes: Shapes, kinds: list[Kind], understood: list[Ints], first: int) -> Iterator[Problem]:
    """`first` is the line of the first record. What lies above it are settings."""
    is_unread = np.ones(len(shapes.of_line), bool)
    is_unread[:first] = False
    for lines in understood:
        is_unread[lines] = False
    if not is_unread.any():
        return
    losses = {each.name: each for kind in kinds for each in kind.columns if _is_loss(each)}
    for name, column in list(losses.items())[:4]:
        spelled = re.sub(r"[^A-Za-z]+", "[^A-Za-z]{1,4}", name)
        has_label = shapes.matching(rf"(?:^|[^A-Za-z_]){spelled}(?:['\" :=]{{1,6}}| of | is )-?0+\.0")
        lines = np.flatnonzero(is_unread & (has_label & ~shapes.matching(_ECHO))[shapes.of_line])
        if len(lines):
            is_long = len(shapes.shapes[shapes.of_line[lines[0]]]) > LONGEST_LINE
            cause = f"are too long to read, at over {LONGEST_LINE >> 10} KiB" if is_long else "were not read"
            message = f"{len(lines):,} lines state {name!r} but {cause}; to read every such line"
            yield doubt(message, pattern_line(name, f"{column.split or 'train'}_loss"), int(lines[0]) + 1)
            is_unread[lines] = False


def unread_launches(lead: Entry, cuts: list[Cut], offsets: list[int]) -> Iterator[Problem]:
    """Parts of a file that hold values of its lead, but gave no run. `offsets` are of those that did."""
    starts = np.array([cut.line for cut in cuts])
    is_read = np.array([cut.is_idle for cut in cuts])
    is_read[np.searchsorted(starts, offsets, "right") - 1] = True
    lines = lead.lines[~is_read[np.searchsorted(starts, lead.lines, "right") - 1]]
    if len(lines) > 1:
        message = (
            f"{len(lines):,} values of {lead.column.name!r}, from line {lines[0] + 1:,}, lie in launches "
            "that gave no run; to read them with the rest"
        )
        yield doubt(message, 'restart = "pass"')


def _is_loss(column: Column) -> bool:
    return column.quantity == "loss" and column.grain == "step" and column.name.isascii()
