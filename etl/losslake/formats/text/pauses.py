"""Make a clock from the times of single steps, of which a log shows only every so many."""

import numpy as np

from losslake.arrays import Floats
from losslake.formats.text.counters import pass_starts
from losslake.formats.text.kinds import Kind

_MUCH_LONGER = 2


def steady(times: Floats) -> Floats:
    """A step far longer than those logged on both sides held a pause, which the unlogged steps did not."""
    if len(times) < 2:
        return times
    beside = np.fmax(np.append(np.nan, times[:-1]), np.append(times[1:], np.nan))
    return np.where(times > _MUCH_LONGER * beside, beside, times)


def mark_sampled(kind: Kind, seconds: Floats, means: Floats | None) -> None:
    """Each pause counts once. `means` are the running means of a meter, as in `Time 0.31 (0.35)`."""
    pace = steady(seconds)
    pauses = seconds - pace
    if means is not None:
        pace = pace * _corrections(kind, pace, pauses, means)
    kind.marks["step_seconds"] = pace
    if (pauses > 0).any():
        kind.marks["duration"] = pauses


def _corrections(kind: Kind, pace: Floats, pauses: Floats, means: Floats) -> Floats:
    """Factors that bring each pass to the length that its last mean gives, which timed every step.

    The means of neighbouring lines are rounded too coarsely to give the time between them.
    """
    counter, starts = kind.counter, pass_starts(kind)
    assert counter is not None
    firsts = np.flatnonzero(starts)
    lasts = np.append(firsts[1:], len(kind)) - 1
    steps = np.where(starts, 1, np.diff(counter, prepend=0))
    opening = pace[firsts] + pauses[firsts]
    stated = means[lasts] * np.add.reduceat(steps, firsts) - pace[firsts] - np.add.reduceat(pauses, firsts)
    factors = stated / np.add.reduceat(np.where(starts, 0, pace * steps), firsts)
    is_fresh = (counter[firsts] <= 1) & np.isclose(opening, means[firsts])
    factors = np.where(is_fresh & np.isfinite(factors) & (factors > 0), factors, 1)
    return np.where(starts, 1.0, factors[np.cumsum(starts) - 1])
