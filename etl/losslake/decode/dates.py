"""Read dates with a time of day, as programs and spreadsheets write them."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from losslake.arrays import Floats
from losslake.decode.lines import Alike

FIRST_REAL_TIME = 1e8
"""Seconds since 1970. An earlier timestamp had no year, or no date at all."""
_NO_YEAR = b"1972"  # a leap year
_LONGEST = 60
_HALF_DAY = 43200
_TIME = re.compile(
    rb"(?<!0)(?:(?P<H>00?):(?P<M>00)(?::(?P<S>00))?|(?<=0[ T_-])(00)(?P<mark>[-_]?)(00)(?P=mark)(00)(?=Z?$))"
    rb"(?:[.,](?P<fraction>0+))? ?(?P<half>[AaPp][Mm])? ?(?:(?P<sign>[+-])(?P<zone>00):?(?P<zone_m>00)?)?"
)
_MONTH = re.compile(rb"(?i)(?<![a-z])(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)")
_Fields = dict[str, tuple[int, int]]
"""Where each part lies in a text, by its letter in a format for `strptime`."""


class Dates(NamedTuple):
    seconds: Floats
    """Since 1970, or NaN for a text that is no date. Without a zone it is UTC; without a year, in 1972."""
    is_ambiguous: bool
    """Whether day, month and year fit in another order too. `seconds` has that with the shortest span."""


def read_dates(groups: Sequence[Alike], count: int) -> Dates:
    """Read `count` texts in one order, so that `13/04/2031` in any row settles `03/04/2031`."""
    layouts = [(group, layout) for group in groups if (layout := _layout(group.mask))]
    readings = np.full((max((len(orders) for _, (_, orders) in layouts), default=1), count), np.nan)
    for group, (time, orders) in layouts:
        for at, reading in enumerate(readings):
            reading[group.rows] = _seconds(group.grid, time, orders[min(at, len(orders) - 1)])
    if len(readings) == 1 or np.isnan(readings).all():
        return Dates(readings[0], False)
    unread = np.isnan(readings).sum(axis=1)
    fitting = readings[unread == unread.min()]
    best = min(fitting, key=lambda reading: np.nanmax(reading) - np.nanmin(reading))
    shifts = fitting - best
    if np.nanmax(best) < FIRST_REAL_TIME:  # without a year, a date only tells how long things took
        shifts = np.diff(shifts)
    return Dates(best, bool(np.nan_to_num(shifts).any()))


@lru_cache(maxsize=1024)
def _layout(mask: bytes) -> tuple[re.Match[bytes], list[_Fields]] | None:
    """The time of day in a mask, and each way to take the rest as a date."""
    if len(mask) > _LONGEST or not (time := _TIME.search(mask)):
        return None
    parts: tuple[str | int, ...] = ("H", "M", "S") if time["H"] else (4, 6, 7)
    fixed = {letter: time.span(part) for letter, part in zip("HMS", parts, strict=True) if time[part]}
    runs = [run.span() for run in re.finditer(rb"0+", mask) if not time.start() <= run.start() < time.end()]
    match [end - start for start, end in runs], _MONTH.search(mask):
        case [8] | [4 | 5], None:  # 20241226, or glog's 1226
            start, end = runs[0]
            runs = [(start, end - 4)] * (end - start == 8) + [(end - 4, end - 2), (end - 2, end)]
            orders = ["Ymd"[-len(runs) :]]
        case [_, _], None:
            orders = ["md", "dm"]
        case [4, _, _], None:
            orders = ["Ymd"]
        case [_, _, 4], None:
            orders = ["dmY"] if b"0.0000" in mask[: runs[2][1]] else ["mdY", "dmY"]
        case [_, _, _], None:
            orders = ["ymd", "mdy", "dmy"]
        case [first, *year], re.Match() as month if len(year) < 2:
            fixed["b"] = month.span()
            orders = ["d" if not year else "Yd" if first == 4 else "dY" if year == [4] else "dy"]
        case _:
            return None
    return time, [fixed | dict(zip(order, runs, strict=False)) for order in orders]


def _seconds(grid: np.ndarray, time: re.Match[bytes], fields: _Fields) -> Floats:
    import pyarrow.compute as pc

    def number(part: str) -> Floats:
        digits = grid[:, slice(*time.span(part))] - 48
        return np.asarray(digits @ 10.0 ** np.arange(digits.shape[1])[::-1])

    # Only the fields are copied, with a space before each. A year among them overrides the first.
    blank = _NO_YEAR + b"".join(b" " * (1 + end - start) for start, end in fields.values())
    texts, at = np.tile(np.frombuffer(blank, np.uint8), (len(grid), 1)), len(_NO_YEAR)
    for start, end in fields.values():
        at += 1 + end - start
        texts[:, at - (end - start) : at] = grid[:, start:end]
    buffers = [None, pa.py_buffer(np.arange(len(grid) + 1) * len(blank)), pa.py_buffer(texts)]
    array = pa.Array.from_buffers(pa.large_string(), len(grid), buffers)
    parsed = pc.strptime(array, " %".join(["%Y", *fields]), "s", error_is_null=True)
    seconds = np.frombuffer(parsed.buffers()[1], np.int64, len(grid)).astype(np.float64)
    if parsed.null_count:
        bits = np.frombuffer(parsed.buffers()[0], np.uint8)
        seconds[np.unpackbits(bits, count=len(grid), bitorder="little") == 0] = np.nan
    # `strptime` has no fractions, refuses the `13:00 PM` that loggers print, and reads zones by platform.
    if time["half"]:
        seconds += _HALF_DAY * ((time["half"].upper() == b"PM") - seconds // _HALF_DAY % 2)
    if time["fraction"]:
        seconds += number("fraction") / 10 ** len(time["fraction"])
    if time["sign"]:
        seconds -= (number("zone") * 3600 + number("zone_m") * 60) * (1 if time["sign"] == b"+" else -1)
    return seconds
