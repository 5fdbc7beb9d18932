"""Read a table that has a row for each metric, as `csv.writer` makes of a history's lists."""

import posixpath
import re

import numpy as np

from losslake import vocabulary
from losslake.formats.records.columns import Records, is_missing
from losslake.formats.tables.layout import is_numeric, split_line

NAMED_LIST = re.compile(rb"^([\w /-]{1,60}?) ?[:=] ?\[(.*?)\]?\s*$")
"""A row as `print(name, values)` spells it: `val_loss: [0.9, 0.7, ...]`."""
_FEWEST_POINTS = 4


def read_transposed(data: bytes, file_name: str) -> Records | None:
    """Rows such as `val_loss,0.9,0.7,...`, or the one bare row of `train_loss.csv`. None for other text."""
    rows: dict[str, list[str]] = {}
    for line in filter(bytes.strip, data.split(b"\n")):
        text = NAMED_LIST.sub(rb"\1,\2", line).decode(errors="ignore")
        delimiter = max(",;\t", key=text.count)
        cells = split_line(text.rstrip(delimiter), delimiter)
        if len(cells) <= _FEWEST_POINTS or not all(
            is_numeric(cell) or is_missing(cell) for cell in cells[1:]
        ):
            return None
        is_bare = is_numeric(cells[0])
        name = posixpath.splitext(file_name)[0] if is_bare else cells[0]
        if name in rows or (is_bare and not vocabulary.is_curve(name)):
            return None
        rows[name] = cells if is_bare else cells[1:]
    # Rows of other lengths may be of other grains, which nothing here would align.
    if len(lengths := {len(cells) for cells in rows.values()}) != 1 or not any(map(vocabulary.is_loss, rows)):
        return None
    index = np.arange(lengths.pop())
    records = Records(index + 1)
    for name, cells in rows.items():
        records.add_strings(name, index, cells)
    return records
