"""The `monitor.csv` of Stable-Baselines3 and Gym: a JSON comment, then a row for each episode."""

import re
from collections.abc import Iterator

import numpy as np

from losslake.decode import Source
from losslake.errors import LogError, NotALogError
from losslake.formats.model import CERTAIN, Block, Format, Log, Match, Series
from losslake.formats.records.json_text import parse_leniently
from losslake.formats.records.params import flatten
from losslake.formats.tables.cells import read_cells
from losslake.formats.tables.layout import Layout, header_names, split_line
from losslake.formats.tracks import as_time

NAME = "monitor"
_OPENING = re.compile(rb'# ?(\{.*"t_start".*\})\n+(r([,;])l\3t.*)\n')
_METRICS = {"r": "reward", "l": "episode_length"}


def sniff(source: Source) -> Match | None:
    if b'"t_start"' in source.text_head[:1000] and _OPENING.match(source.text_head):
        return Match(CERTAIN, "it has a Monitor's comment, and the columns r, l and t")
    return None


def read(source: Source) -> Iterator[Log]:
    if not (opening := _OPENING.match(source.text.data)):
        return
    delimiter = opening[3].decode()
    names = header_names(split_line(opening[2].decode(), delimiter))
    records, problems = read_cells(source.text, Layout(delimiter, opening[0].count(b"\n"), names))
    if not len(records):
        raise NotALogError("it is a Monitor's file in which no episode has ended")
    if not {"r", "l", "t"} <= records.numbers.keys():
        raise LogError("it is a Monitor's file, but r, l and t are not all numbers")
    params = flatten(next(iter(parse_leniently(opening[1])[0]), {}))
    start = params.pop("t_start", None)
    block = Block(records.position, step=np.nancumsum(records.dense("l")), elapsed=records.pop("t"))
    block.series = [
        Series(name, values, rows, metric=_METRICS.get(name))
        for name, (rows, values) in records.numbers.items()
    ]
    yield Log(
        NAME,
        [block],
        params=params,
        problems=problems + records.problems(),
        step_basis="derived",
        started_at=as_time(start) if isinstance(start, int | float) else None,
    )


FORMATS = [Format(NAME, sniff, read, precision=60)]
