"""Work out what the times on a line measure: a running clock, one step, or a stretch of work."""

import re

import numpy as np

from losslake.arrays import Floats
from losslake.formats.text.cells import FIRST_REAL_TIME
from losslake.formats.text.kinds import Column, Kind
from losslake.formats.text.pauses import mark_sampled
from losslake.formats.text.words import SECONDS, words_of

_DAY = 86400
_PER_STEP = re.compile(r"(?i)(?<![a-z])(m?s|secs?|seconds?|time)(?:/|[ _]per[ _])(?:it|iter\w*|step|batch)\b")
_PART = re.compile(r"(?i)data|load|forward|backward|fwd|bwd|\bio\b|reader|optim|save|last")
_STEP_WORDS = {"batch", "step", "iter", "iteration", "dt"}
_CLOCKS = ("elapsed", "duration", "step_seconds")


def _unit(column: Column) -> str:
    return column.unit or next((word for word in words_of(column.name)[1:] if word in SECONDS), "")


def _times(kind: Kind) -> list[tuple[Column, Floats]]:
    """The columns that time a whole piece of work, each in seconds."""
    found = []
    for column in kind.columns:
        words, unit = words_of(column.name), _unit(column)
        is_whole = (
            column.grain == "step" and not _PART.search(column.name) and not _PER_STEP.search(column.name)
        )
        is_whole = is_whole and "/" not in column.name
        if (column.sense.is_time or "dt" in words) and is_whole and unit in SECONDS:
            found.append((column, column.values * SECONDS[unit]))
    return found


def _is_running(seconds: Floats, kind: Kind) -> bool:
    """A running clock rises on nearly every line, except where an epoch starts it again."""
    moves = np.diff(seconds)
    if "epoch" in kind.marks and kind.counter is not None:
        moves = moves[np.diff(kind.marks["epoch"]) == 0]
    moves = moves[np.isfinite(moves)]
    if len(moves) < 2 or (moves < 0).mean() > 0.1 or not (moves > 0).any():
        return False
    # A time per step can creep up too, but not to a multiple of where it began.
    first, highest = seconds[np.isfinite(seconds)][0], np.nanmax(seconds)
    return bool(highest > 1.8 * first or (len(moves) > 20 and (moves > 0).mean() > 0.95))


def set_times(kinds: list[Kind], lead: Kind) -> str | None:
    """Mark the lead's clock and each evaluation's length. Returns how the clock was understood."""
    others = [kind for kind in kinds if kind is not lead and not kind.rule and not kind.is_bar]
    note = None if lead.rule else _time_lead(lead) or _borrow_time(others, lead)
    for kind in others:
        if _is_evaluation(kind):
            _time_evaluation(kind, lead)
    return note


def _is_evaluation(kind: Kind) -> bool:
    return not kind.trains and any(column.split in ("eval", "test") for column in kind.columns)


def _is_per_epoch(kind: Kind) -> bool:
    moves = np.diff(kind.marks.get("epoch", np.zeros(2)))
    return kind.counter is None and int(np.count_nonzero(moves != 1)) <= 0.1 * len(moves)


def _time_lead(lead: Kind) -> str | None:
    times = _times(lead)
    for column, seconds in times:
        if "dt" not in words_of(column.name) and _is_running(seconds, lead):
            lead.marks["elapsed"] = seconds
            return f"{column.name!r} keeps rising, so it is a running clock"
    if lead.is_bar and "bar_clock" in lead.marks and (lead.marks["bar_clock"] > 0).all():
        lead.marks["duration"] = lead.marks["bar_clock"]
        return "each bar's own clock gives its duration"
    if times and _is_per_epoch(lead):
        lead.marks["duration"] = times[0][1]
        return f"{times[0][0].name!r} is taken as the length of each epoch"
    if lead.counter is None or lead.counts_samples:
        return None
    if pace := _pace(lead):
        lead.marks["step_seconds"] = pace[1]
        return f"{pace[0].name!r} is the time of one step"
    is_every_step = len(lead) > 1 and (np.diff(lead.counter[:50]) == 1).mean() > 0.8
    has_data_time = any("data" in words_of(column.name) for column in lead.columns)
    for column, seconds in times:
        meter = next(
            (each for each in lead.columns if (each.name, each.grain) == (column.name, "running")), None
        )
        if meter or "dt" in words_of(column.name):
            mark_sampled(lead, seconds, meter.values * SECONDS[_unit(column)] if meter else None)
            return f"{column.name!r} is taken as the time of one step, and a pause in it counts once"
        if has_data_time or is_every_step or not _STEP_WORDS.isdisjoint(words_of(column.name)):
            lead.marks["step_seconds"] = seconds
            return f"{column.name!r} is taken as the time of one step"
    return None


def _borrow_time(others: list[Kind], lead: Kind) -> str | None:
    """The time of a step or an epoch is often on a line of its own."""
    if "logged_at" in lead.marks:
        return None
    others = [kind for kind in others if not _is_evaluation(kind)]
    for kind in others if lead.counter is not None and not lead.counts_samples else ():
        if len(kind) == len(lead) and (pace := _pace(kind)):
            lead.marks["step_seconds"] = pace[1]
            return f"{pace[0].name!r}, on a line of its own, is the time of one step"
    for kind in others:
        pairs_off = _is_per_epoch(lead) and len(lead) - 1 <= len(kind) <= len(lead)
        for column, seconds in _times(kind) if pairs_off or (len(kind) > 1 and _is_per_epoch(kind)) else ():
            name = "elapsed" if _is_running(seconds, kind) else "duration"
            timed = lead if pairs_off else kind
            timed.marks[name] = np.append(seconds, np.nan)[: len(timed)]
            return f"{column.name!r}, printed once an epoch, gives the {name} time"
    return None


def _pace(kind: Kind) -> tuple[Column, Floats] | None:
    """Seconds per step, where a name or a unit says that it is that."""
    for column in kind.columns:
        rate = _PER_STEP.search(f"{column.name} {column.unit}")
        if rate and column.grain == "step" and not _PART.search(column.name):
            is_ms = "ms" in (rate[1].lower(), column.unit, *words_of(column.name))
            return column, column.values / 1000 if is_ms else column.values
    return None


def _time_evaluation(kind: Kind, lead: Kind) -> None:
    """An evaluation's own time is not a reading of the lead's clock, nor the whole epoch's time."""
    for column, seconds in _times(kind):
        if (
            column.split not in ("eval", "test")
            or "epoch" in words_of(column.name)
            or _is_running(seconds, kind)
        ):
            continue
        if "elapsed" in lead.marks:
            reached = lead.marks["elapsed"][np.maximum(np.searchsorted(lead.lines, kind.lines) - 1, 0)]
            is_own = (seconds < reached).mean() > 0.5
        else:
            is_timed_whole = "duration" in lead.marks and "step_seconds" not in lead.marks
            is_own = is_timed_whole or column.sense.split is not None
        if is_own:
            column.metric, column.values = "runtime", seconds
            if any(name in lead.marks for name in _CLOCKS):
                kind.marks["duration"] = seconds
            return


def drop_dateless(kinds: list[Kind], lead: Kind) -> None:
    """A timestamp with no year, or no date, says how long things took but not when."""
    stamps = lead.marks.get("logged_at")
    for kind in kinds:
        if "logged_at" in kind.marks and not (kind.marks["logged_at"] > FIRST_REAL_TIME).any():
            del kind.marks["logged_at"]
    if stamps is None or "logged_at" in lead.marks or "elapsed" in lead.marks or np.isnan(stamps).all():
        return
    midnights = np.cumsum(np.diff(stamps, prepend=stamps[0]) < -_DAY / 2) * (np.nanmax(stamps) < _DAY)
    for kind in kinds:
        kind.marks = {name: values for name, values in kind.marks.items() if name not in _CLOCKS}
    lead.marks["elapsed"] = stamps + midnights * _DAY - stamps[~np.isnan(stamps)][0]
