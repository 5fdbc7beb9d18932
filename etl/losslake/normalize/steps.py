"""Give every record a global step."""

from dataclasses import dataclass, field

import numpy as np

from losslake.arrays import Floats, Ints, Mask, fill_forward, last_true, rises, typical_gap
from losslake.normalize.run import starts_late
from losslake.normalize.timeline import Timeline, Track


@dataclass(slots=True)
class Steps:
    basis: str
    step: Ints
    is_own: Mask | None = None
    """Whether the record states its step, or else took the one that training had reached. None: all do."""
    epoch_end: Floats | None = None
    """The last step of each record's epoch, where the log states the epoch's length."""
    notes: list[str] = field(default_factory=list)


def decide(line: Timeline, lead: Track, basis: str) -> Steps:
    """Use the best counter on the lead's records: a step, a batch, an epoch, else their order."""
    step = line.columns.get("step")
    if step is not None and rises(step[lead.rows]) and not np.isnan(step).any():
        return Steps(basis, np.rint(step).astype(np.int64))

    rows = line.indices(lead)
    epoch, batch = line.columns.get("epoch"), line.columns.get("batch")
    if epoch is not None:
        epoch = fill_forward(epoch)
        epoch = None if np.isnan(epoch[rows]).mean() > 0.5 else epoch
    if step is not None and _counts(step, rows):
        on_lead = fill_forward(step)[rows]
        if epoch is not None and _restarts_with(on_lead, epoch[rows]):
            return _from_phases(line, lead, epoch, step)
        return _carried_on(line, lead, step, basis)
    if batch is not None and not np.isnan(batch[rows]).all():
        if epoch is None:
            epoch = _count_epochs(line, rows, batch)
        elif _runs_through(batch[rows], epoch[rows]):
            return _carried_on(line, lead, np.where(line.rows_of(lead.split), batch, np.nan), "logged")
        return _from_phases(line, lead, epoch, batch)
    if epoch is not None and _is_one_per_epoch(epoch[rows], lead.values):
        stated = line.columns["epoch"].copy()
        stated[rows] = epoch[rows]
        return _carried_on(line, lead, stated, "epoch")
    count = np.full(len(line), np.nan)
    count[rows] = np.arange(1, len(rows) + 1)
    return _complete(line, rows, count, "ordinal")


def _counts(step: Floats, rows: Ints) -> bool:
    """Whether a column follows the lead: stated about as often, and not stuck at one value."""
    own = step[rows][~np.isnan(step[rows])]
    if len(own) * 2 < len(rows):
        own = step[~np.isnan(step)]
        if len(own) < 0.9 * len(rows):
            return False
    return (len(own) < 20 and own[0] > 0) or len(own) < 3 or bool(own.min() < own.max())


def _restarts_with(counter: Floats, epoch: Floats) -> bool:
    """Whether a counter starts again at most changes of epoch."""
    is_new = np.diff(np.floor(epoch)) > 0
    moves = np.diff(counter)[is_new]
    is_whole = bool((epoch == np.floor(epoch))[~np.isnan(epoch)].all())
    return is_whole and len(moves) > 0 and bool((moves <= 0).mean() > 0.5)


def _runs_through(counter: Floats, epoch: Floats) -> bool:
    moves = np.diff(counter)[np.diff(np.floor(epoch)) > 0]
    return len(moves) > 0 and bool((moves > 0).all()) and len(counter) > 2


def _is_one_per_epoch(epoch: Floats, values: Floats) -> bool:
    known = epoch[~np.isnan(epoch)]
    repeats = (np.diff(epoch) == 0) & (np.diff(values) != 0) & ~np.isnan(values[1:])
    return bool((known == np.floor(known)).all()) and repeats.sum() <= 0.1 * len(epoch)


def _count_epochs(line: Timeline, rows: Ints, batch: Floats) -> Floats:
    """For a log that prints no epoch: one more each time the batch counter falls, or stays at its end."""
    moves = np.diff(fill_forward(batch[rows]))
    is_new = moves < 0 if (moves > 0).any() else moves <= 0
    epoch = np.full(len(line), np.nan)
    epoch[rows] = np.concatenate(([1], 1 + np.cumsum(is_new)))
    # An unfinished state of a bar comes before the bar's final one, so it looks ahead for its epoch.
    ahead = fill_forward(epoch[::-1])[::-1]
    behind = np.nan_to_num(fill_forward(epoch), nan=1)
    reached = np.full(len(line), np.nan)
    reached[rows] = batch[rows]
    return np.where(batch < fill_forward(reached), np.fmax(ahead, behind + (ahead != ahead)), behind)


def _carried_on(line: Timeline, lead: Track, counter: Floats, basis: str) -> Steps:
    """Steps from a counter, counting on where it starts again while the loss goes on.

    1. A loop prints iterations 100 to 900, then 100 again, and never the epoch.
    2. If the loss there is back near its first values, the job was launched again: that is a restart.
    3. If it is near the values just before, it is one more pass, so the count goes on from 900.
    Passes are of one length, so a step that goes back from different heights is always a restart.
    This misfires for a second launch whose loss happens to begin where the first one's ended.
    """
    rows = line.indices(lead)
    on_lead = fill_forward(counter)[rows]
    first = np.fmin.reduce(on_lead)
    returns = np.flatnonzero((on_lead[1:] < on_lead[:-1]) & (on_lead[1:] <= first + 1)) + 1
    if not len(returns) or "loss" not in lead.metric or starts_late(on_lead[: returns[0]]):
        return _complete(line, rows, counter, basis)
    is_even = np.ptp(on_lead[returns - 1]) == 0 and on_lead[-1] <= on_lead[returns[0] - 1]
    if basis != "epoch" and not (is_even and (len(returns) > 1 or line.is_printed)):
        return _complete(line, rows, counter, basis)
    added = np.zeros(len(line))
    span = int(np.clip(returns[0] // 4, 1, 10))
    opening, total = lead.values[:span].mean(), 0.0
    noise = np.median(np.abs(np.diff(lead.values[:2000]))) / np.sqrt(span)
    for at in returns:
        before, after = lead.values[max(at - span, 0) : at].mean(), lead.values[at : at + span].mean()
        goes_on = at > 2 and abs(after - before) < 0.5 * abs(after - opening)
        if abs(before - opening) < 2 * noise:  # the loss has hardly moved, so only the lengths tell
            goes_on = is_even and len(returns) > 1 and basis != "epoch"
        change = on_lead[at - 1] + (on_lead[at] == 0) if goes_on else -total
        between = np.arange(rows[at - 1] + 1, rows[at] + 1)
        added[between[np.argmax((counter[between] <= on_lead[at]) | (between == rows[at]))]] += change
        total += change
    if not added.any():
        return _complete(line, rows, counter, basis)
    steps = _complete(line, rows, counter + np.cumsum(added), "derived" if basis == "logged" else basis)
    steps.notes = ["the counter starts again while the loss goes on, so the steps are counted on from there"]
    return steps


def _from_phases(line: Timeline, lead: Track, epoch: Floats, batch: Floats) -> Steps:
    """A second call of `fit` counts its epochs from the first again. If the loss goes on, so do the steps."""
    rows = line.indices(lead)
    on_lead = epoch[rows]
    returns = on_lead[1:][on_lead[1:] < on_lead[:-1]]
    if len(returns) and (returns == on_lead[0]).all():
        phases = _carried_on(line, lead, epoch, "epoch")
        if phases.notes:
            steps = _from_batches(line, rows, np.where(np.isnan(epoch), np.nan, phases.step), batch)
            steps.notes += phases.notes
            return steps
    return _from_batches(line, rows, epoch, batch)


def _from_batches(line: Timeline, rows: Ints, epoch: Floats, batch: Floats) -> Steps:
    """The batches of all earlier epochs, plus the batch, counted from 1."""
    epoch = np.floor(np.nan_to_num(epoch, nan=np.nanmin(epoch)))
    counted = line.rows_of("train")
    counted[rows] = True
    counted &= ~np.isnan(batch)
    rows = rows[counted[rows]] if counted[rows].any() else rows
    seen, stated = batch[counted], line.columns.get("batches")
    gap = typical_gap(batch[rows])
    # Batches 0, 100, 200 and 99, 199, 299 both count from 0.
    is_from_zero = seen.min() == 0 or (gap >= 10 and bool(((batch[rows] + 1) % gap == 0).all()))
    numbers, which = np.unique(epoch, return_inverse=True)
    lengths = np.full(len(numbers), np.nan)
    if stated is not None:
        np.fmax.at(lengths, which[rows], stated[rows])
    is_stated = not np.isnan(lengths).all() and np.nanmax(lengths) >= seen.max()
    usual = float(np.nanmax(lengths)) if is_stated else float(seen.max()) + is_from_zero
    lengths = np.nan_to_num(lengths, nan=usual) if is_stated else np.full(len(numbers), usual)
    # Some loops count 0 to N of N, and then the counter is the number of batches done.
    shift = is_from_zero and not (is_stated and seen.max() >= usual)
    unseen = np.maximum(np.diff(numbers, prepend=min(numbers[0], 1) - 1) - 1, 0)
    ends = np.cumsum(lengths + unseen * usual)
    step = np.where(counted, (ends - lengths)[which] + batch + shift, np.nan)
    steps = _complete(line, rows, step, "derived")
    if not is_stated:
        if len(numbers) > 1 or numbers[0] > 1:
            steps.notes.append(f"no epoch length is stated, so steps assume the {usual:,.0f} batches seen")
        return steps

    # What comes after an epoch's last logged batch, such as its evaluation, is at the epoch's end.
    before = last_true(counted)
    end = np.where(before >= 0, ends[which][before], np.nan)
    following = fill_forward(step[::-1])[::-1]
    is_last = np.where(np.isnan(following), end - steps.step <= max(gap, 1), following > end)
    is_after = ~counted & is_last
    steps.step = np.where(is_after, end, steps.step).astype(np.int64)
    steps.epoch_end = end
    return steps


def _complete(line: Timeline, rows: Ints, step: Floats, basis: str) -> Steps:
    """Records without a step take the one that training had reached."""
    is_own = ~np.isnan(step)
    if is_own.all():
        return Steps(basis, np.rint(step).astype(np.int64))
    marks = np.zeros(len(line), bool)
    marks[rows] = True
    if is_own[rows].mean() < 0.5:
        marks = is_own
    reached = fill_forward(np.where(marks, step, np.nan))
    own = step[marks & is_own]
    start = own[0] if len(own) and starts_late(own) else 0.0
    filled = np.where(is_own, step, np.nan_to_num(reached, nan=start))
    return Steps(basis, np.rint(filled).astype(np.int64), is_own)
