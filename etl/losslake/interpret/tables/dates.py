"""Read a column of timestamps, as programs and spreadsheets write them."""

import re
from datetime import UTC, datetime

import numpy as np

from losslake.arrays import Floats
from losslake.formats.model import Problem
from losslake.formats.records.columns import Records

_COMPACT = re.compile(r"(\d{4})[-/.]?(\d\d)[-/.]?(\d\d)[ T_-](\d\d)[-:_]?(\d\d)[-:_]?(\d\d)")
_YEAR_LAST = re.compile(r"\d\d?([-/.])\d\d?\1\d{4},? \d")
_NAMED_MONTH = ("%d %b %Y {}", "%b %d %Y {}", "%d %B %Y {}", "%B %d %Y {}", "%a %b %d {} %Y")
_TIMES = ("%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%I:%M:%S %p", "%I:%M %p")
_SPREADSHEET_1970 = 25569
"""Spreadsheets count days from the end of 1899."""


def read_stamps(records: Records, name: str, problems: list[Problem]) -> Floats | None:
    """Seconds since 1970, with NaN for a record without one. None if the column holds something else."""
    if name in records.numbers:
        first, values = records.numbers[name].values[0], records.dense(name)
        if 40_000 < first < 70_000 and re.search("(?i)stamp|date", name) and np.nanmax(values) < first + 400:
            return np.round((values - _SPREADSHEET_1970) * 86400, 3)
        per_second = next((scale for scale in (1, 1e3, 1e6, 1e9) if 1e9 < first / scale < 4e9), None)
        return values / per_second if per_second else None
    words = records.words[name]
    texts = list(words.values())
    if not np.isnan(_year_first(texts[0])):
        readings = [[_year_first(text) for text in texts]]
    else:
        readings = [reading for layout in _layouts(texts[0]) if (reading := _read_all(texts, layout))]
    if len(readings) > 1 and readings[0] != readings[1]:
        message = f"left out {name}, as {texts[0]} may begin with the day or the month; put the year first"
        problems.append(Problem("warning", message, int(records.position[next(iter(words))])))
        return None
    if not readings:
        return None
    stamps = np.full(len(records), np.nan)
    stamps[list(words)] = readings[0]
    return stamps


def _year_first(text: str) -> float:
    if compact := _COMPACT.fullmatch(text):
        text = "{}-{}-{}T{}:{}:{}".format(*compact.groups())
    try:
        moment = datetime.fromisoformat(text.replace("/", "-").removesuffix(" UTC"))
    except ValueError:
        return np.nan
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() if ":" in text else np.nan


def _layouts(text: str) -> list[str]:
    dates: tuple[str, ...] = _NAMED_MONTH if re.search(r"[A-Z][a-z]{2}.*\d:\d", text[:60]) else ()
    if numeric := _YEAR_LAST.match(text):
        day_first, month_first = (
            numeric[1].join((*order, "%Y {}")) for order in (("%d", "%m"), ("%m", "%d"))
        )
        dates = (day_first,) if numeric[1] == "." else (day_first, month_first)
    return [date.format(time) for date in dates for time in _TIMES]


def _read_all(texts: list[str], layout: str) -> list[float] | None:
    try:
        return [
            datetime.strptime(text.replace(",", ""), layout).replace(tzinfo=UTC).timestamp() for text in texts
        ]
    except ValueError:
        return None
