"""The table of results in the README.md that the Hugging Face Trainer writes for a model."""

import re
from collections.abc import Iterator

from losslake.decode import Source, Text
from losslake.formats.model import CERTAIN, Format, Log, Match
from losslake.formats.records.columns import Table
from losslake.formats.tables.cells import read_cells
from losslake.formats.tables.layout import Layout, header_names, split_line

NAME = "model_card"
_TABLE = re.compile(rb"^(\| *Training Loss *\| *Epoch *\| *Step *\|.*)\n(?:\|.*\n?)+", re.MULTILINE)


def sniff(source: Source) -> Match | None:
    if source.name.lower().endswith(".md") and _TABLE.search(source.text_head):
        return Match(CERTAIN, "it is a model card with a table of training results")
    return None


def read(source: Source) -> Iterator[Log]:
    data = source.text.data
    if table := _TABLE.search(data):
        names = header_names(split_line(table[1].decode(), "|"))
        layout = Layout("|", data.count(b"\n", 0, table.start()) + 1, names)
        records, problems = read_cells(Text(data[: table.end()].replace(b"No log", b"")), layout)
        folder = source.folder if source.name == "README.md" else None
        if len(records):
            yield Log(NAME, path=folder, tables=[Table(records, is_known=True)], problems=problems)


FORMATS = [Format(NAME, sniff, read, precision=20)]
