"""Choose which logged length of time is the run's clock, and work out what it measures."""

from typing import NamedTuple

import numpy as np

from losslake.arrays import Floats, Ints, fill_forward, rises, without_spikes
from losslake.interpret.steps import Steps
from losslake.interpret.timeline import Timeline, Trace
from losslake.vocabulary import Timing, split_in, timing, words_of

STATED = ("elapsed", "duration", "step_seconds")
"""The columns of a timeline that give it a clock."""


class _Time(NamedTuple):
    trace: Trace
    meant: Timing
    rows: Ints
    seconds: Floats


def mark(line: Timeline, lead: Trace, steps: Steps) -> None:
    """Add a clock column to the timeline, unless the format has stated one, and time each evaluation."""
    times = [
        _Time(trace, meant, line.indices(trace), trace.values * meant.seconds)
        for trace in line.traces
        if trace.logged.grain in ("step", "epoch") and trace.split != "system"
        if (meant := timing(trace.logged.raw_name, trace.logged.unit)) and meant.is_plain
    ]
    if not times:
        return
    is_lead = np.zeros(len(line), bool)
    is_lead[lead.rows] = True
    own = [time for time in times if is_lead[time.rows].mean() > 0.5 and time.trace.split == lead.split]
    others = [
        _on_lead(time, line.indices(lead))
        for time in times
        if time.trace.split == "train" and not is_lead[time.rows].any()
    ]
    stamps = line.columns.get("logged_at")
    is_stamped = stamps is not None and not np.isnan(stamps[lead.rows]).all()
    # A tracker's own timestamps are finer than any time that is logged to it.
    is_finely_stamped = stamps is not None and not line.is_printed and (stamps[:100] % 1 > 0).any()
    if line.columns.keys().isdisjoint(STATED) and not is_finely_stamped:
        _ = _choose(line, own, steps, lead) or is_stamped or _choose(line, others, steps, lead)
    for time in times:
        is_open = time.trace.logged.metric is None or (line.is_printed and timing(time.trace.metric))
        if time.trace.split != "train" and is_open and time.trace is not lead:
            _time_evaluation(line, time, bool(is_lead[time.rows].any()))


def _on_lead(time: _Time, lead_rows: Ints) -> _Time:
    """A time on a line of its own is that of the record above it."""
    above = np.searchsorted(lead_rows, time.rows) - 1
    return time._replace(rows=lead_rows[above]) if above[0] >= 0 and rises(above) else time


def _choose(line: Timeline, times: list[_Time], steps: Steps, lead: Trace) -> bool:
    for time in times:
        if time.meant.span in (None, "running") and _is_running(line, time):
            return _put(line, "elapsed", time.rows, time.seconds)
    # Beside the time that loading a batch took, a plain `time` is that of a step.
    has_data_time = steps.basis != "epoch" and any("data" in words_of(t.logged.raw_name) for t in line.traces)
    for time in sorted(times, key=lambda each: each.meant.span != "epoch"):
        if time.meant.span in ("running", "epoch", "epoch" if has_data_time else None) and _is_per_epoch(
            line, time, steps, lead
        ):
            return _put(line, "duration", time.rows, time.seconds)
    if steps.basis not in ("logged", "derived"):
        return False
    for time in sorted(times, key=lambda each: each.meant.span != "step"):
        name = time.trace.logged.raw_name
        means = next(
            (t for t in line.traces if (t.logged.raw_name, t.logged.grain) == (name, "running")), None
        )
        if len(time.rows) < 0.9 * len(lead.values) or time.meant.span == "epoch":
            continue
        if means is not None and len(means.values) == len(time.rows):
            return _put_sampled(line, time, means.values * time.meant.seconds)
        if time.meant.span == "sample":
            return _put_sampled(line, time, None)
        is_every_step = len(time.rows) > 1 and (np.diff(steps.step[time.rows[:50]]) == 1).mean() > 0.8
        if time.meant.span == "step" or has_data_time or is_every_step:
            return _put(line, "step_seconds", time.rows, time.seconds)
    return False


def _put(line: Timeline, name: str, rows: Ints, seconds: Floats) -> bool:
    column = line.columns[name] = line.columns.get(name, np.full(len(line), np.nan)).copy()
    column[rows] = np.where(np.isfinite(seconds), seconds, np.nan)
    return True


def _epochs(line: Timeline, rows: Ints) -> Floats | None:
    return np.floor(fill_forward(line.columns["epoch"])[rows]) if "epoch" in line.columns else None


def _is_running(line: Timeline, time: _Time) -> bool:
    """A running clock rises on nearly every record, except where an epoch or a launch starts it again."""
    seconds, epoch = time.seconds, _epochs(line, time.rows)
    moves = np.diff(seconds)
    if epoch is not None and 2 * (np.diff(epoch) == 0).sum() > len(moves):
        moves = moves[np.diff(epoch) == 0]
    moves = moves[np.isfinite(moves)]
    if len(moves) < 2 and time.meant.span == "running":
        return bool((moves > 0).all())
    if not (moves > 0).any() or (moves < 0).mean() > (0.34 if time.meant.span == "running" else 0.12):
        return False
    # A time per step can creep up too, but not to a multiple of where it began.
    first, highest = seconds[np.isfinite(seconds)][0], np.nanmax(seconds)
    return bool(highest > 1.8 * first or first > 1e9 or (len(moves) > 10 and (moves > 0).mean() > 0.95))


def _is_per_epoch(line: Timeline, time: _Time, steps: Steps, lead: Trace) -> bool:
    """Only then does a time that is not cumulative cover all since the record before."""
    if steps.basis == "epoch" and len(lead.values) - 1 <= len(time.rows) <= len(lead.values):
        moves = np.diff(steps.step[lead.rows])
    elif (epoch := _epochs(line, time.rows)) is not None and len(epoch) > 1:
        moves = np.diff(epoch)
    else:
        return False
    return bool(((moves != 1) & (moves >= 0)).sum() <= len(moves) // 10)


def _put_sampled(line: Timeline, time: _Time, means: Floats | None) -> bool:
    """The times of single steps, of which a log shows only every so many.

    A step far longer than those logged on both sides held a pause, which the unlogged steps did not, so it
    counts once. `means` are the running means of a meter, as in `Time 0.31 (0.35)`.
    """
    pace = without_spikes(time.seconds)
    pauses = time.seconds - pace
    counter = line.columns.get("batch", line.columns.get("step"))
    if means is not None and counter is not None:
        pace = pace * _corrections(counter[time.rows], pace, pauses, means)
    if (pauses > 0).any():
        _put(line, "duration", time.rows, pauses)
    return _put(line, "step_seconds", time.rows, pace)


def _corrections(counter: Floats, pace: Floats, pauses: Floats, means: Floats) -> Floats:
    """Factors that bring each pass to the length that its last mean gives, which timed every step.

    The means of neighbouring lines are rounded too coarsely to give the time between them.
    """
    starts = np.diff(counter, prepend=np.inf) <= 0
    firsts = np.flatnonzero(starts)
    if not len(firsts) or firsts[0]:
        return np.ones(len(pace))
    lasts = np.append(firsts[1:], len(counter)) - 1
    steps = np.where(starts, 1, np.diff(counter, prepend=0))
    opening = pace[firsts] + pauses[firsts]
    stated = means[lasts] * np.add.reduceat(steps, firsts) - pace[firsts] - np.add.reduceat(pauses, firsts)
    factors = stated / np.add.reduceat(np.where(starts, 0, pace * steps), firsts)
    is_fresh = (counter[firsts] <= 1) & np.isclose(opening, means[firsts])
    factors = np.where(is_fresh & np.isfinite(factors) & (factors > 0), factors, 1)
    return np.where(starts, 1.0, factors[np.cumsum(starts) - 1])


def _time_evaluation(line: Timeline, time: _Time, shares_records: bool) -> None:
    """An evaluation's own time is not a reading of the lead's clock, nor the whole epoch's time."""
    trace, columns = time.trace, line.columns
    if time.meant.span not in (None, "running") or (len(time.rows) > 2 and _is_running(line, time)):
        return
    is_outside = "duration" in columns or "step_seconds" in columns
    if "elapsed" in columns:
        reached = fill_forward(columns["elapsed"])[time.rows]
        following = fill_forward(columns["elapsed"][::-1])[::-1][time.rows]
        is_own, is_outside = (time.seconds < 0.9 * reached).mean() > 0.5, not (following >= reached).any()
    else:
        is_own = ("duration" in columns and "step_seconds" not in columns) or split_in(trace.logged.raw_name)
    taken = any(
        (t.split, t.logged.dataset, t.metric) == (trace.split, trace.logged.dataset, "runtime")
        for t in line.traces
    )
    if is_own and not taken:
        trace.metric, trace.values = "runtime", time.seconds
        if is_outside and not shares_records:
            _put(line, "duration", time.rows, time.seconds)
