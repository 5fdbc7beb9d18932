"""Work out what the times on a line measure: a running clock, one step, or a stretch of work."""

import re

import numpy as np

from losslake.arrays import Floats
from losslake.formats.text.cells import FIRST_REAL_TIME
from losslake.formats.text.kinds import Column, Kind
from losslake.formats.text.words import SECONDS, words_of

_PER_STEP = re.compile(
    r"(?i)(?:\b|_)(m?s|secs?|seconds?|time)(?:/|[ _]per[ _])(?:it|iter|iteration|step|batch)\b"
)
_DAY = 86400
_PARTS = {
    "data",
    "load",
    "loading",
    "forward",
    "backward",
    "fwd",
    "bwd",
    "io",
    "reader",
    "optim",
    "save",
    "last",
}
_STEP_WORDS = {"batch", "step", "iter", "iteration", "dt"}


def _seconds(column: Column) -> Floats | None:
    words = words_of(column.name)
    if (
        not column.sense.is_time
        and "dt" not in words
        or column.grain != "step"
        or not _PARTS.isdisjoint(words)
        or "/" in column.name
    ):
        return None
    unit = column.unit or next((word for word in words[1:] if word in SECONDS), "")
    return column.values * SECONDS[unit] if unit in SECONDS else None


def _is_running(seconds: Floats, kind: Kind) -> bool:
    """A running clock rises on nearly every line, except where an epoch starts it again."""
    moves = np.diff(seconds)
    if "epoch" in kind.marks and kind.counter is not None:
        moves = moves[np.diff(kind.marks["epoch"]) == 0]
    moves = moves[~np.isnan(moves)]
    if len(moves) < 2 or (moves < 0).mean() > 0.1 or not (moves > 0).any():
        return False
    return len(moves) > 8 or bool(np.median(moves) > 0.05 * np.nanmin(seconds))


def set_times(kinds: list[Kind], lead: Kind) -> str | None:
    """Mark the lead's clock and each evaluation's length. Returns how the clock was understood."""
    note = _time_lead(lead) if lead.rule is None else None
    is_timed = not {"elapsed", "duration", "step_seconds"}.isdisjoint(lead.marks)
    for kind in kinds:
        if kind is lead or kind.rule or kind.is_bar:
            continue
        for column in kind.columns:
            seconds = _seconds(column)
            if seconds is None or column.stated is not None:
                continue
            is_evaluation = column.split in ("eval", "test") and all(
                c.split != "train" and (c.split or not c.sense.is_outcome) for c in kind.columns
            )
            if is_evaluation and not _is_running(seconds, kind) and _is_shorter(seconds, kind, lead):
                column.metric, column.values = "runtime", seconds
                if is_timed:
                    kind.marks["duration"] = seconds
                break
            if (
                not is_timed
                and "logged_at" not in lead.marks
                and len(lead) - 1 <= len(kind) <= len(lead)
                and lead.counter is None
                and not is_evaluation
            ):
                name = "elapsed" if _is_running(seconds, kind) else "duration"
                lead.marks[name] = np.append(seconds, np.nan)[: len(lead)]
                note, is_timed = f"{column.name!r}, on a line of its own, gives the {name} time", True
                break
    return note


def _is_shorter(seconds: Floats, kind: Kind, lead: Kind) -> bool:
    """An evaluation's own time is not the reading of the lead's clock, nor the whole epoch's time."""
    if "epoch" in words_of(" ".join(column.name for column in kind.columns if column.sense.is_time)):
        return False
    if "elapsed" not in lead.marks:
        return "duration" in lead.marks or any(c.sense.is_time and c.sense.split for c in kind.columns)
    return bool(
        np.mean(seconds < lead.marks["elapsed"][np.maximum(np.searchsorted(lead.lines, kind.lines) - 1, 0)])
        > 0.5
    )


def _time_lead(lead: Kind) -> str | None:
    timed = [(column, seconds) for column in lead.columns if (seconds := _seconds(column)) is not None]
    for column, seconds in timed:
        if _is_running(seconds, lead):
            lead.marks["elapsed"] = seconds
            return f"{column.name!r} keeps rising, so it is a running clock"
    if lead.is_bar and "bar_clock" in lead.marks and (lead.marks["bar_clock"] > 0).all():
        lead.marks["duration"] = lead.marks["bar_clock"]
        return "each bar's own clock gives its duration"
    if lead.counter is None:
        if (
            timed and "epoch" in lead.marks and (np.diff(lead.marks["epoch"]) == 1).mean() > 0.9
            if len(lead) > 1
            else False
        ):
            lead.marks["duration"] = timed[0][1]
            return f"{timed[0][0].name!r} is taken as the length of each epoch"
        return None
    if lead.counts_samples:
        return None
    for column in lead.columns:
        rate = _PER_STEP.search(f"{column.name} {column.unit}")
        if rate and column.grain == "step" and _PARTS.isdisjoint(words_of(column.name)):
            scale = 1e-3 if "ms" in (rate[1].lower(), column.unit, *words_of(column.name)) else 1.0
            lead.marks["step_seconds"] = column.values * scale
            return f"{column.name!r} is the time of one step"
    for column, seconds in timed:
        is_metered = any(other.name == column.name and other.grain == "running" for other in lead.columns)
        has_data_time = any("data" in words_of(other.name) for other in lead.columns)
        is_every_step = bool((np.diff(lead.counter[:50]) == 1).mean() > 0.8) if len(lead) > 1 else False
        if is_metered or has_data_time or is_every_step or not _STEP_WORDS.isdisjoint(words_of(column.name)):
            lead.marks["step_seconds"] = seconds
            return f"{column.name!r} is taken as the time of one step"
    return None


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
        for name in ("duration", "step_seconds"):
            kind.marks.pop(name, None)
    lead.marks["elapsed"] = stamps + midnights * _DAY - stamps[~np.isnan(stamps)][0]
