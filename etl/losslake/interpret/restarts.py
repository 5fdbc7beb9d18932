"""Decide which points stand when steps repeat or go back."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from losslake.arrays import Floats, Ints, Mask, rises, typical_gap
from losslake.formats.model import Problem
from losslake.interpret.doubts import doubt
from losslake.interpret.steps import Steps
from losslake.interpret.timeline import Timeline, Trace

_NEVER = np.iinfo(np.int64).max


@dataclass(slots=True)
class Restarts:
    rows: Ints
    """The first record of each later attempt."""
    steps: Ints
    """The step at which each one takes over."""
    ceiling: Ints | None
    """Per record, the lowest step that a later attempt replays. None without restarts."""


def find(
    line: Timeline, lead: Trace, steps: Steps, launches: list[int], purges: list[tuple[int, int]]
) -> Restarts:
    """A restart is where the lead's step goes back, or where the log says that it voids earlier steps.

    `launches` are the records that follow a start event. A purge is such a record, and the first step voided.
    """
    found = _goings_back(line, lead, steps, launches)
    for row, step in purges:
        rows = line.indices(lead)
        if 0 < (after := int(np.searchsorted(rows, row))) < len(rows) and steps.step[rows[after - 1]] >= step:
            seen = [found.pop(each) for each in list(found) if rows[after - 1] < each <= rows[after]]
            found[row] = min([step, *seen])
    firsts = np.array(sorted(found), np.int64)
    resumed = np.array([found[row] for row in sorted(found)], np.int64)
    if not found:
        return Restarts(firsts, resumed, None)
    ceiling = np.full(len(line) + 1, _NEVER)
    ceiling[firsts] = resumed
    return Restarts(firsts, resumed, np.minimum.accumulate(ceiling[::-1])[::-1][1:])


def _goings_back(line: Timeline, lead: Trace, steps: Steps, launches: list[int]) -> dict[int, int]:
    """The step of each later attempt, by its first record.

    Ranks that write one file out of step go back a little, all the time. Then only a jump far
    beyond the usual one is a restart.
    """
    on_lead = steps.step[lead.rows]
    if rises(on_lead):
        return {}
    drops = on_lead[:-1] - on_lead[1:]
    backs = np.flatnonzero(drops > 0)
    if len(backs) > 5 and len(backs) > 0.03 * len(on_lead) and np.median(drops[backs]) < np.ptp(on_lead) / 4:
        backs = backs[drops[backs] > 5 * np.median(drops[backs])]
    rows = line.indices(lead)
    found = {}
    for back in backs:
        # The new attempt may evaluate before it logs its first loss.
        between = np.arange(rows[back] + 1, rows[back + 1] + 1)
        is_new = (steps.step[between] <= on_lead[back + 1]) | np.isin(between, launches)
        first = between[np.argmax(is_new)] if len(between) else rows[back]
        if steps.is_own is not None:
            waiting = between[(between >= first) & ~steps.is_own[between] & (between < rows[back + 1])]
            steps.step[waiting] = max(on_lead[back + 1] - 1, 0)
        found[int(first)] = int(on_lead[back + 1])
    return found


def doubts(
    line: Timeline, lead: Trace, steps: Steps, again: Restarts, launches: list[int]
) -> Iterator[Problem]:
    """A step that goes back with no word of a resume may as well be another training's."""
    if again.ceiling is None or any(row > line.row(lead, 0) for row in launches):
        return
    replayed = int((steps.step[lead.rows] >= again.ceiling[lead.rows]).sum())
    if replayed > 0.1 * len(lead.values):
        message = (
            f"the step goes back here with no word of a resume, so {replayed:,} values of "
            f"{lead.logged.raw_name!r} count as superseded; if they are another training's"
        )
        yield doubt(message, 'restart = "run"', int(line.position[again.rows[0]]))


def reached(line: Timeline, lead: Trace, steps: Steps, rows: Ints) -> Ints:
    """The lead's step at each of `rows`."""
    before = np.searchsorted(line.indices(lead), rows, side="right") - 1
    return steps.step[lead.rows][np.maximum(before, 0)]


def is_on_axis(line: Timeline, lead: Trace, steps: Steps, trace: Trace) -> bool:
    """Whether a series counts what the lead counts. A tracker may hold one by epoch and one by update."""
    if trace is lead or isinstance(lead.rows, slice) or len(lead.values) < 3:
        return True
    rows = line.indices(trace)
    is_amid = rows < lead.rows[-1]
    if not is_amid.any():  # written afterwards or kept in a file of its own, so its place tells nothing
        return True
    rows = rows[is_amid][-20:]
    own, training = steps.step[rows], reached(line, lead, steps, rows)
    is_near = np.abs(own - training) <= 3 * max(typical_gap(steps.step[lead.rows]), 1) + 0.2 * training
    return bool(is_near.mean() >= 0.5)


def sort_out(
    line: Timeline, trace: Trace, steps: Steps, restarts: Restarts, is_on_axis: bool
) -> tuple[Ints, Ints] | None:
    """The trace's standing points in step order, and its superseded ones. None if all stand as they are.

    What is in neither is an exact repeat, as when several ranks print one line.
    """
    step = steps.step[trace.rows]
    if restarts.ceiling is None and rises(step):
        return None
    rows = line.indices(trace)
    is_replayed = np.zeros(len(step), bool)
    if restarts.ceiling is not None and trace.split != "system":
        is_replayed = step >= (restarts.ceiling[rows] if is_on_axis else _own_ceiling(step, rows, restarts))
    order = np.flatnonzero(~is_replayed)
    order = order[np.argsort(step[order], kind="stable")]
    replaced = np.flatnonzero(is_replayed)
    replaced = replaced[~_is_repeat(step[replaced], trace.values[replaced])]
    if trace.split == "system" or trace.logged.grain in ("batch", "running"):
        return order, replaced

    is_own = np.ones(len(order), bool) if steps.is_own is None else steps.is_own[rows[order]]
    is_repeat = _is_repeat(step[order], trace.values[order]) & is_own
    order, is_own = order[~is_repeat], is_own[~is_repeat]
    is_outdated = np.append((step[order[1:]] == step[order[:-1]]) & is_own[1:] & is_own[:-1], False)
    if not len(order) or not is_outdated.any():
        return order, replaced
    # Several values an epoch, or at a step that never moves, are separate points and no corrections.
    if (steps.basis == "epoch" and is_outdated.mean() > 0.1) or (not is_on_axis and is_outdated.mean() > 0.5):
        return order, replaced
    return order[~is_outdated], np.union1d(replaced, order[is_outdated])


def _own_ceiling(step: Ints, rows: Ints, restarts: Restarts) -> Ints:
    """For a series on an axis of its own, the lowest of its first steps after each later restart."""
    ceiling = np.full(len(step) + 1, _NEVER)
    firsts = np.searchsorted(rows, restarts.rows)
    firsts = firsts[firsts < len(step)]
    ceiling[firsts] = step[firsts]
    return np.minimum.accumulate(ceiling[::-1])[::-1][1:]


def _is_repeat(step: Ints, values: Floats) -> Mask:
    is_repeat = np.zeros(len(step), bool)
    is_same = (values[1:] == values[:-1]) | (np.isnan(values[1:]) & np.isnan(values[:-1]))
    is_repeat[1:] = (step[1:] == step[:-1]) & is_same
    return is_repeat
