"""Work out the seconds since the run began, for every record."""

from typing import NamedTuple

import numpy as np

from losslake.arrays import Floats, Ints, Mask, fill_forward, last_true, typical_gap
from losslake.decode.dates import FIRST_REAL_TIME
from losslake.interpret.restarts import Restarts
from losslake.interpret.run import starts_late
from losslake.interpret.steps import Steps
from losslake.interpret.timeline import Timeline, Trace, new_epochs
from losslake.interpret.times import STATED

_DAY = 86400


class Clock(NamedTuple):
    elapsed: Floats | None = None
    note: str | None = None
    started_at: float | None = None
    has_start: bool = False
    """Whether the clock was running before the first point, so that it times the first interval too."""


def decide(line: Timeline, lead: Trace, steps: Steps, restarts: Restarts, began_at: float | None) -> Clock:
    """A timestamp with no year, or no date, says how long things took but not when, so it is then dropped."""
    stamps = line.columns.get("logged_at")
    if stamps is None or not line.is_printed or np.nanmax(stamps) > FIRST_REAL_TIME:
        return _choose(line, lead, steps, restarts, began_at)
    if np.nanmax(stamps) < _DAY:
        midnights = np.cumsum(np.diff(fill_forward(stamps), prepend=np.nan) < -_DAY / 2)
        line.columns["logged_at"] = stamps + midnights * _DAY
    clock = _choose(line, lead, steps, restarts, None)
    del line.columns["logged_at"]
    return clock._replace(started_at=None)


def _choose(line: Timeline, lead: Trace, steps: Steps, restarts: Restarts, began_at: float | None) -> Clock:
    """Times that the log states are finer than its timestamps, so they stand unless they miss time.

    The time of steps that were later replayed counts: it was spent.
    """
    stamps = line.columns.get("logged_at")
    stated = _stated(line, lead, steps) if any(name in line.columns for name in STATED) else Clock()
    if stamps is None:
        return stated._replace(started_at=began_at)
    first = float(np.nanmin(stamps))
    origin = first if began_at is None else min(began_at, first)
    on_lead = stamps[lead.rows]
    if stated.elapsed is not None and _covers(
        stated.elapsed[lead.rows], on_lead, line.indices(lead), restarts
    ):
        implied = np.fmin.reduce((stamps - stated.elapsed)[:1000])
        return stated._replace(started_at=float(np.fmin(origin, implied)))
    if np.isnan(on_lead).all():
        return Clock(started_at=origin)
    elapsed = np.fmax.accumulate(stamps) - origin
    elapsed = _spread(np.where(np.isnan(stamps), np.nan, elapsed), steps)
    has_start = began_at is not None and began_at < float(np.nanmin(on_lead))
    return Clock(elapsed, "timestamps", origin, has_start)


def _covers(elapsed: Floats, stamps: Floats, rows: Ints, restarts: Restarts) -> bool:
    """Whether the stated times add up to about what the timestamps show, waits between launches aside."""
    if np.isnan(elapsed).mean() > np.isnan(stamps).mean() + 0.5:
        return False
    stated, seen = np.diff(elapsed), np.diff(stamps)
    counts = ~np.isnan(stated + seen)
    counts[np.searchsorted(rows, restarts.rows) - 1] = False
    return bool(abs(stated[counts].sum() - seen[counts].sum()) <= 0.1 * seen[counts].sum() + 2)


def _stated(line: Timeline, lead: Trace, steps: Steps) -> Clock:
    gain = np.full(len(line), np.nan)
    notes = []
    is_timed = {name: ~np.isnan(line.columns[name]) for name in STATED if name in line.columns}
    if "elapsed" in is_timed:
        rows = np.flatnonzero(is_timed["elapsed"])
        gain[rows], has_tails = _running_gains(line, rows, steps)
        notes.append("the log's running clock")
        if has_tails:
            notes.append("the untimed end of each epoch at that epoch's pace")
    elif "step_seconds" in is_timed:
        rows = np.flatnonzero(is_timed["step_seconds"])
        gain[rows] = line.columns["step_seconds"][rows] * _steps_done(steps.step[rows])
        notes.append("the logged seconds per step, times the steps between records")
    if "duration" in is_timed:
        counts = is_timed["duration"] & ~_is_echo(line, steps)
        gain = np.where(counts, np.nan_to_num(gain) + line.columns["duration"], gain)
        notes.append("the logged durations")
    is_known = ~np.isnan(gain)
    if not (is_known & line.rows_of(lead.split)).any():
        return Clock()
    elapsed = np.where(is_known, np.nancumsum(gain), np.nan)
    return Clock(_spread(elapsed, steps), ", plus ".join(notes), None, True)


def _is_echo(line: Timeline, steps: Steps) -> Mask:
    """Records that time the same step as the one before, as a second rank's line does."""
    is_echo = np.zeros(len(line), bool)
    timed = ~np.isnan(line.columns["duration"])
    if steps.basis in ("logged", "derived") and (timed[1:] & (steps.step[1:] == steps.step[:-1])).any():
        timed &= line.rows_of("train") if steps.is_own is None else line.rows_of("train") & steps.is_own
        rows = np.flatnonzero(timed)
        is_echo[rows[1:]] = steps.step[rows[1:]] == steps.step[rows[:-1]]
    return is_echo


def _steps_done(step: Ints) -> Floats:
    """Steps since the record before. After a jump back, or at a late start, the usual number."""
    usual = max(typical_gap(step), 1)
    done = np.diff(step, prepend=step[0] - usual if starts_late(step) else min(step[0] - 1, 0)).astype(float)
    return np.where(done < 0, usual, done)


def _running_gains(line: Timeline, rows: Ints, steps: Steps) -> tuple[Floats, bool]:
    """Seconds added by each reading of a clock that may start again, and whether tails were estimated.

    A clock that restarts with each epoch never shows the batches after the epoch's last line.
    """
    clock, epoch = line.columns["elapsed"][rows], line.columns.get("epoch")
    gain = np.diff(clock, prepend=0.0)
    gain[np.abs(gain) > FIRST_REAL_TIME] = 0  # a Unix time, where a launch logged that for its clock
    is_reset = (gain < 0) & (clock < np.maximum(-gain, 2 * typical_gap(clock)))
    if epoch is not None:
        is_new = np.append(False, new_epochs(fill_forward(epoch)[rows]))
        is_reset |= is_new & ((gain[is_new] < 0).sum() >= 0.3 * is_new.sum())
    resets = np.flatnonzero(is_reset)
    gain[resets] = clock[resets]
    if (gain < 0).mean() < 0.03:  # a clock put back to its checkpoint, and not ranks out of step
        gain = np.maximum(gain, 0)
    if steps.epoch_end is None or not len(resets):
        return gain, False
    step, last = steps.step[rows], resets - 1
    first = np.concatenate(([0], resets[:-1]))
    pace = (clock[last] - clock[first]) / np.maximum(step[last] - step[first], 1)
    end = steps.epoch_end[rows[last]]
    tails = np.where(step[resets] > end, (end - step[last]) * pace, 0.0)
    gain[resets] += tails
    return gain, bool(tails.any())


def _spread(elapsed: Floats, steps: Steps) -> Floats:
    """A record with no time takes that of the one before it, if no step lies between them."""
    is_known = ~np.isnan(elapsed)
    if is_known.all():
        return elapsed
    is_level = steps.step == steps.step[np.maximum(last_true(is_known), 0)]
    return np.where(is_level, fill_forward(elapsed), np.nan)
