"""Find the columns that tell the time, and read them as seconds."""

import re
from collections.abc import Callable

import numpy as np

from losslake.arrays import Floats
from losslake.decode import Text
from losslake.formats.model import Block, Problem
from losslake.formats.records.columns import Records
from losslake.formats.records.dates import read_stamps
from losslake.formats.records.names import words_of

_UNITS = {"ms": 0.001, "millis": 0.001, "milliseconds": 0.001, "us": 1e-6}
_UNITS |= dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0)
_UNITS |= dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60.0)
_UNITS |= dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600.0)
_UNITS |= dict.fromkeys(("d", "day", "days"), 86400.0)

# By name, in lower case and without separators or a unit.
_STAMPS = re.compile(
    r"timestamp(?:utc)?|ts|walltime|datetime|date|time(?:utc)?|(?:logged|created)at|unixtime|utc"
)
_RUNNING = re.compile(
    r"(?:time)?(?:total|cum|cumulative)(?:elapsed|train|training|wall)?time|timetotal|(?:time)?totalelapsed"
    r"|elapsedtotal|timesincestart|relativetime(?:process|wall)?"
)
_EITHER = re.compile(
    r"(?:time)*elapsed(?:time)?|time|wall(?:clock)?(?:time)?|runtime|duration|train(?:ing)?time|timetaken|t|"
)
_PER_EPOCH = re.compile(r"epoch(?:time|duration|elapsed)?|(?:time|duration)(?:per)?epoch")
_PER_STEP = re.compile(
    r"(?:train)?(?:step|iter|iteration)time|(?:time)?per(?:step|iter)|time(?:step|iter)|dt"
)

_CLOCK_FACE = re.compile(r"(?:(\d+) days?,? )?(?:(\d+):)?(\d\d?):(\d\d(?:\.\d+)?)")
_SPAN_PART = re.compile(r"(\d+(?:\.\d+)?) ?([a-z]+) ?")


def span_seconds(text: str) -> float:
    """`1 day, 0:08:23`, `08:23` or `49m 19s` as seconds, else NaN."""
    if len(text) > 40:
        return np.nan
    if face := _CLOCK_FACE.fullmatch(text):
        return float(face[1] or 0) * 86400 + float(face[2] or 0) * 3600 + float(face[3]) * 60 + float(face[4])
    parts = _SPAN_PART.findall(text)
    if not parts or _SPAN_PART.sub("", text):
        return np.nan
    return float(sum(float(number) * _UNITS.get(unit, np.nan) for number, unit in parts))


def read_words(records: Records, name: str, read: Callable[[str], float]) -> Floats | None:
    """A column of text as numbers, NaN where `read` finds none. None if it finds none at the start."""
    words = records.words.get(name)
    if not words or np.isnan(read(next(iter(words.values())))):
        return None
    values = np.full(len(records), np.nan)
    values[list(words)] = [read(word) for word in words.values()]
    return values


def add_line_times(records: Records, text: Text) -> None:
    """The timestamps that decoding took off the lines, as one more column."""
    if text.times is not None and "logged_at" not in records.numbers:
        times = text.times[records.position - 1]
        if len(rows := np.flatnonzero(~np.isnan(times))):
            records.add("logged_at", rows, times[rows])


def add_clocks(block: Block, records: Records, problems: list[Problem]) -> None:
    """Fill the block's clocks. Timestamps leave `records`; other times stay, as series."""
    for name in dict.fromkeys([*records.numbers, *records.words]):
        words = words_of(name) if len(name) < 60 else []
        units = [word for word in words if word in _UNITS]
        kind = "".join(word for word in words if word not in _UNITS and word != "in")
        if not kind and (not units or len(units[0]) < 4):
            continue
        if _STAMPS.fullmatch(kind) and (stamps := read_stamps(records, name, problems)) is not None:
            records.pop(name)
            block.logged_at = stamps if block.logged_at is None else block.logged_at
        elif any(pattern.fullmatch(kind) for pattern in (_RUNNING, _EITHER, _PER_EPOCH, _PER_STEP)):
            seconds = read_words(records, name, span_seconds)
            if seconds is None and name in records.numbers:
                seconds = records.dense(name) * _UNITS[units[0] if units else "s"]
            if seconds is not None:
                _add_span(block, kind, np.where(np.isfinite(seconds), seconds, np.nan))
    if block.elapsed is not None:
        block.duration = block.step_seconds = None
    elif block.logged_at is not None or block.duration is not None:
        block.step_seconds = None


def _add_span(block: Block, kind: str, seconds: Floats) -> None:
    known = ~np.isnan(seconds)
    if _PER_STEP.fullmatch(kind):
        if block.step_seconds is None and block.step is not None:
            block.step_seconds = seconds
    elif not _PER_EPOCH.fullmatch(kind) and _is_running(seconds[known], kind):
        if block.elapsed is None and not (seconds[known][1:] == seconds[known][:-1]).all():
            block.elapsed = seconds
    elif block.epoch is not None and (block.duration is None or _PER_EPOCH.fullmatch(kind)):
        # A time that is not cumulative covers its record's whole interval only if it comes once an epoch.
        gaps = np.diff(block.epoch[known])
        if ((gaps != 1) & (gaps >= 0)).sum() <= len(gaps) // 10 and not kind.startswith("train"):
            block.duration = seconds


def _is_running(seconds: Floats, kind: str) -> bool:
    """`time` is cumulative in some logs and per epoch in others. A running clock seldom falls, and grows."""
    if len(seconds) < 2:
        return "elapsed" in kind or bool(_RUNNING.fullmatch(kind))
    gaps = np.diff(seconds)
    falls = np.flatnonzero(gaps < 0)
    first_launch = seconds[: falls[0] + 1] if len(falls) else seconds
    grows = first_launch[-1] > 1.5 * first_launch[0] or (len(first_launch) > 10 and not len(falls))
    if _RUNNING.fullmatch(kind) and "total" not in kind:  # a total can be that of one step's parts
        return len(falls) <= len(gaps) // 3
    return bool(len(falls) <= len(gaps) // 8 and len(first_launch) > min(3, len(gaps)) and grows)
