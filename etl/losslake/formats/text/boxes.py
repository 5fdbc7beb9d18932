"""Read boxes of `| name | value |` rows, as Stable-Baselines3 prints them: a box is one record."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from losslake.arrays import Ints, last_true
from losslake.formats.text.kinds import Column, Count, Kind
from losslake.formats.text.layout import Field, Layout
from losslake.formats.text.shapes import Shapes
from losslake.formats.text.template import is_a, pattern, slot_of
from losslake.vocabulary import Split, axis_of, sense, split_in

_ROW = pattern(r"\|\s?([^|]{1,80}?)\s?\|\s?(<value>)?\s*\|")
_SPLITS: tuple[Split | None, ...] = (None, "train", "eval", "test")

Cutter = Callable[[Layout, list[int], Ints], Kind]


def boxes_of(shapes: Shapes, by_template: dict[str, list[int]], cut: Cutter) -> tuple[list[Kind], set[str]]:
    """One kind for all the boxes that hold a counter, and the templates so read. Nothing with under two."""
    rows = {text: row for text in by_template if text[:1] == "|" and (row := _ROW.fullmatch(text)) and row[2]}
    counters = {text: axis for text, row in rows.items() if (axis := axis_of(row[1])) and len(row[1]) > 1}
    if not counters:
        return [], set()
    is_row = shapes.matching(r"^\s*\|[^|]*\|[^|]*\|\s*$")[shapes.of_line]
    first_row = last_true(~is_row) + 1
    section = _sections(shapes, first_row)
    parts = []
    for text, row in rows.items():
        field = Field(row[1], slot_of(row[2]), sense(row[1]).split, is_clock=is_a(row[2], "clock"))
        ids = by_template[text]
        parts.append(cut(Layout((field,)), ids, shapes.lines_of(ids)))
    counter = rows[min(counters, key=lambda text: (counters[text].role != "step", counters[text].rank))][1]
    counted = [part.lines for part in parts if part.layout.fields[0].label == counter]
    lines = np.unique(first_row[np.concatenate(counted)])
    if len(lines) < 2 or 2 * len(lines) < sum(map(len, counted)):  # else it is a table of two columns
        return [], set()
    columns: dict[tuple[str, Split | None], Column] = {}
    for part in parts:
        box = np.minimum(np.searchsorted(lines, first_row[part.lines]), len(lines) - 1)
        for column in part.columns:
            is_own = (lines[box] == first_row[part.lines]) & (
                True if column.stated is None else column.stated
            )
            for code in np.unique(section[part.lines[is_own]]).tolist():
                split = column.split or (_SPLITS[code] if code > 1 else None)
                empty = replace(column, values=np.full(len(lines), np.nan), stated=np.zeros(len(lines), bool))
                whole = columns.setdefault((column.name, split), replace(empty, split=split or "train"))
                own = is_own & (section[part.lines] == code)
                assert whole.stated is not None
                whole.values[box[own]], whole.stated[box[own]] = column.values[own], True
    values = np.fmax.reduce([columns.pop(key).values for key in list(columns) if key[0] == counter])
    role = next(axis.role for text, axis in counters.items() if rows[text][1] == counter)
    kind = Kind(Layout(), lines, list(columns.values()), [Count(role, counter, values)])
    kind.layout = Layout(tuple(part.layout.fields[0] for part in parts))
    if shapes.text.times is not None:
        kind.marks["logged_at"] = shapes.text.times[lines]
    kind.spanned = np.concatenate([part.lines for part in parts])
    return [kind], set(rows)


def _sections(shapes: Shapes, first_row: Ints) -> Ints:
    """For each line, the split that the heading above it in its box names, as `eval/` does."""
    said = np.full(len(shapes.shapes), -1)
    for each in np.flatnonzero(shapes.matching(r"^\s*\|[^|]*/\s*\|\s*\|\s*$")).tolist():
        said[each] = _SPLITS.index(split_in(shapes.shapes[each].decode(errors="replace")))
    by_line = said[shapes.of_line]
    heading = last_true(by_line >= 0)
    return np.where(heading >= first_row, by_line[heading], 0)
