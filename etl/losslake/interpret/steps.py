"""Give every record a global step."""

from dataclasses import dataclass, field

import numpy as np

from losslake.arrays import Floats, Ints, Mask, fill_forward, last_true, rises, typical_gap
from losslake.interpret.run import starts_late
from losslake.interpret.timeline import Timeline, Trace, new_epochs
from losslake.spooling import by_piece

_FEWEST_BATCHES, _MOST_RANKS, _MOST_EPOCHS = 3, 8, 1000


@dataclass(slots=True)
class Steps:
    basis: str
    step: Ints
    is_own: Mask | None = None
    """Whether the record states its step, or else took the one that training had reached. None: all do."""
    epoch_end: Floats | None = None
    """The last step of each record's epoch, where the log states the epoch's length."""
    notes: list[str] = field(default_factory=list)


def decide(line: Timeline, lead: Trace, basis: str, passes: Ints) -> Steps:
    """Use the best counter on the lead's records: a step, a batch, an epoch, else their order.

    `passes` are the lead's points at which its counter starts again while training goes on.
    """
    step = line.columns.get("step")
    if step is not None and rises(step[lead.rows]) and not np.isnan(step).any():
        return Steps(basis, _whole(step))
    rows = line.indices(lead)
    steps = _by_best_counter(line, lead, rows, basis, passes)
    if len(passes) and not line.columns.keys().isdisjoint(("step", "epoch")):
        steps.basis = "derived" if steps.basis == "logged" else steps.basis
        steps.notes.append("the counter starts again while the loss goes on, so the steps are counted on")
    return steps


def _whole(step: Floats) -> Ints:
    return by_piece(len(step), lambda rows: np.rint(step[rows]).astype(np.int64))


def _by_best_counter(line: Timeline, lead: Trace, rows: Ints, basis: str, passes: Ints) -> Steps:
    step, stated, batch = (line.columns.get(name) for name in ("step", "epoch", "batch"))
    stated = None if stated is None else _counted_on(stated, rows, passes)
    epoch = None if stated is None else fill_forward(stated)
    epoch = None if epoch is None or np.isnan(epoch[rows]).mean() > 0.5 else epoch
    if step is not None and _counts(step, rows):
        if epoch is not None and _restarts_with(fill_forward(step)[rows], epoch[rows]):
            return _from_batches(line, rows, epoch, step)
        if (is_first := _first_of_many(line, step[rows], lead.values)) is not None:
            batch = np.full(len(line), np.nan)
            batch[rows] = np.arange(1.0, len(rows) + 1) - last_true(is_first)
            line.columns["epoch"] = step
            steps = _from_batches(line, rows, fill_forward(step), batch)
            steps.notes.append(f"{lead.logged.raw_name} has many values at each step, so those are epochs")
            return steps
        return _complete(line, rows, _counted_on(step, rows, passes), basis)
    if batch is not None and not np.isnan(batch[rows]).all():
        if epoch is None:
            epoch = _count_epochs(line, rows, batch)
        elif _runs_through(batch[rows], epoch[rows]):
            own = np.where(line.rows_of(lead.split), batch, np.nan)
            return _complete(line, rows, _counted_on(own, rows, passes), "logged")
        return _from_batches(line, rows, epoch, batch)
    if stated is not None and epoch is not None and _is_one_per_epoch(epoch[rows], lead.values):
        stated = stated.copy()
        stated[rows] = epoch[rows]
        return _complete(line, rows, stated, "epoch")
    # Evaluations that come more often than the lead would otherwise pile up on its few steps.
    evaluations = [each for each in line.traces if (each.split, each.metric) == ("eval", "loss")]
    if len(evaluations) == 1 and len(evaluations[0].values) > len(rows) + 1:
        rows = line.indices(evaluations[0])
        if stated is not None and rises(stated[rows]) and (stated[rows] % 1 == 0).all():
            return _complete(line, rows, np.ceil(stated), "epoch")
    count = np.full(len(line), np.nan)
    count[rows] = np.arange(1, len(rows) + 1)
    return _complete(line, rows, count, "ordinal")


def _first_of_many(line: Timeline, step: Floats, values: Floats) -> Mask | None:
    """Some loops log every batch with the epoch as its step. Gives the first point of each such epoch.

    1. The lead has steps 1, 1, 1, 2, 2, 2 and a new value each time.
    2. Read as steps, all but the last value of each would count as corrected by a later one.
    3. So the step is the epoch, and the points within it are its batches.

    Ranks also log several values at a step, so printed lines must be more than a machine has devices. This
    misfires for a short run that logs each micro-batch, whose steps are then taken for epochs.
    """
    moves = np.diff(step)
    count = np.count_nonzero(moves) + 1
    has_ranks = any(trace.logged.raw_name.lower().endswith("rank") for trace in line.traces)
    fewest = _MOST_RANKS + 1 if line.is_printed else _FEWEST_BATCHES
    if has_ranks or count * fewest > len(step) or not 1 < count <= _MOST_EPOCHS or moves.max() != 1:
        return None
    return np.append(True, moves != 0) if (np.diff(values) != 0)[moves == 0].mean() > 0.5 else None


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
    moves = np.diff(counter)[new_epochs(epoch)]
    is_whole = bool((epoch == np.floor(epoch))[~np.isnan(epoch)].all())
    return is_whole and len(moves) > 0 and bool((moves <= 0).mean() > 0.5)


def _runs_through(counter: Floats, epoch: Floats) -> bool:
    moves = np.diff(counter)[new_epochs(epoch)]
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


def _counted_on(counter: Floats, rows: Ints, passes: Ints) -> Floats:
    """Iterations 100 to 900 and then 100 again become 100 to 900 and then 1,000."""
    if not len(passes):
        return counter
    on_lead, added = fill_forward(counter)[rows], np.zeros(len(counter))
    for at in passes[on_lead[passes] <= on_lead[passes - 1]].tolist():
        between = np.arange(rows[at - 1] + 1, rows[at] + 1)
        is_new = (counter[between] <= on_lead[at]) | (between == rows[at])
        added[between[np.argmax(is_new)]] += np.ceil(on_lead[at - 1]) + (on_lead[at] == 0)
    return counter + np.cumsum(added)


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
        return Steps(basis, _whole(step))
    marks = np.zeros(len(line), bool)
    marks[rows] = True
    if is_own[rows].mean() < 0.5:
        marks = is_own
    reached = fill_forward(np.where(marks, step, np.nan))
    if len(rows) > 1 and basis == "logged":  # an evaluation after the lead's last point shows a further step
        tail, limit = slice(rows[-1], None), reached[rows[-1]] + 2 * typical_gap(reached[rows[-200:]])
        reached[tail] = np.fmax(
            reached[tail], np.fmax.accumulate(np.where(step <= limit, step, np.nan)[tail])
        )
    own = step[marks & is_own]
    start = own[0] if len(own) and starts_late(own) else 0.0
    filled = np.where(is_own, step, np.nan_to_num(reached, nan=start))
    return Steps(basis, _whole(filled), is_own)
