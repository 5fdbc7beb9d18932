"""Tell epochs, steps and batches apart by how they move, and lend them to lines that have none."""

import numpy as np

from losslake.arrays import Floats, Mask
from losslake.formats.text.kinds import Column, Count, Kind, all_lines, latest

_NEAR = 20
"""Lines from a heading to the results under it."""


def settle(kind: Kind) -> None:
    """Turn a kind's candidate counts into its `epoch`, `step` and `batch`."""
    counts = list(kind.counts)
    bar = counts.pop() if kind.is_bar else None
    for count in [each for each in counts if not _moves_like_a_counter(each, kind)]:
        counts.remove(count)
        if count.role != "unnamed" and kind.columns and np.ptp(count.values) > 0:
            kind.columns.append(Column(count.label, count.values))
    if any(count.role != "unnamed" or count.totals is not None for count in counts) and len(kind) < 10:
        counts = [count for count in counts if not count.is_bare]
    epoch = max((each for each in counts if each.role == "epoch"), key=_variety, default=None)
    finer = [each for each in counts if each.role != "epoch"] + ([bar] if bar else [])
    if epoch is None and len(finer) > 1 and _is_coarser(finer[0], finer[1]):
        epoch = finer.pop(0)
        while len(finer) > 1 and np.ptp(epoch.values) == 0 and _is_coarser(finer[0], finer[1]):
            epoch = finer.pop(0)
    if epoch is not None:
        _mark(kind, "epoch", epoch)
        kind.has_own_epoch = True
    # Of several steps, the one that seldom goes back is global.
    steps = [each for each in finer if each.role == "step" or (each.is_bare and epoch is None)]
    step = min(
        steps,
        key=lambda each: (_falls(each.values), "global" not in each.label.lower(), -_variety(each)),
        default=None,
    )
    batch = bar or max((each for each in finer if each is not step), key=_variety, default=None)
    if step is not None and not (
        batch is not None
        and (
            _falls(step.values) > 0.5 * _falls(batch.values) > 0
            or _variety(step) * 2 < _variety(batch)
            and not bar
        )
    ):
        _mark(kind, "step", step)
        if step.totals is not None and batch is None:
            kind.marks["batches"] = step.totals
    if batch is not None:
        kind.marks["batch"] = batch.values
        if batch.totals is not None:
            kind.marks["batches"] = batch.totals


def _mark(kind: Kind, name: str, count: Count) -> None:
    kind.marks[name] = count.values
    if count.totals is not None:
        kind.planned[name] = float(count.totals[-1])


def _variety(count: Count) -> int:
    return int(np.count_nonzero(count.values[1:] != count.values[:-1]))


def _falls(values: Floats) -> int:
    return int(np.count_nonzero(values[1:] < values[:-1]))


def _is_coarser(first: Count, second: Count) -> bool:
    """Whether `first` can be the epoch of `second`: it changes no more often, and seldom goes back."""
    if first.role == "batch" or (first.role == "step" and not _falls(second.values)):
        return False
    if _variety(first) == _variety(second) > 0:
        return False
    return _variety(first) < _variety(second) or _variety(second) == 0


def _moves_like_a_counter(count: Count, kind: Kind) -> bool:
    values = count.values
    if not np.isfinite(values).all() or (count.role != "epoch" and (values != np.floor(values)).any()):
        return False
    moves = np.diff(values[:5000])
    rises, falls = moves[moves > 0], np.flatnonzero(moves < 0)
    if count.is_bare:  # a process number stands still, and a clock rises by odd amounts
        usual = np.median(rises) if len(rises) else 0
        return (
            len(rises) >= 0.3 * len(moves) > 0
            and (rises == usual).mean() >= 0.6
            or _is_slow_count(moves, values)
        )
    if not len(rises) and not len(falls):
        return (
            count.role == "epoch"
            or len(values) < 3
            or count.totals is not None
            or len(kind.counts) == 1
            or count.role == "unnamed"
        )
    if count.totals is not None or len(falls) <= 0.25 * len(rises) or len(moves) < 4:
        return True
    restarts = values[falls + 1]
    return len(rises) > 0 and (
        (restarts == np.median(restarts)).mean() > 0.7 or (rises == np.median(rises)).mean() > 0.6
    )


def _is_slow_count(moves: Floats, values: Floats) -> bool:
    return bool(values[0] <= 1 and moves.any() and np.isin(moves, (0, 1)).all())


def lend_epochs(kinds: list[Kind]) -> None:
    """Lines with no epoch take that of the heading above them or, with no heading, of the summary below."""
    lenders = [kind for kind in kinds if kind.has_own_epoch and _is_dependable(kind)]
    if not lenders:
        return
    most = max(_epochs_seen(kind) for kind in lenders)
    lenders = [
        kind
        for kind in lenders
        if _epochs_seen(kind) >= 0.8 * most - 1 and (_epochs_seen(kind) > 1 or most == 1)
    ]
    for kind in kinds:
        if "epoch" in kind.marks or kind.rule or not kind.columns:
            continue
        lender = min(
            lenders,
            key=lambda each: (
                each.lines[0] > kind.lines[min(1, len(kind) - 1)],
                each.layout.is_aside,
                each.lines[0],
            ),
        )
        epochs, above = lender.marks["epoch"], np.searchsorted(lender.lines, kind.lines, side="right") - 1
        is_heading = not lender.has_outcome and lender.lines[0] < lender.lines[-1] < kind.lines[-1]
        if above[0] >= 0 or is_heading or not _trains(kind) or lender.counter is not None:
            kind.marks["epoch"] = np.where(above >= 0, epochs[above], np.nan)
        else:
            kind.marks["epoch"] = np.append(epochs, epochs[-1] + 1)[above + 1]


def _is_dependable(kind: Kind) -> bool:
    return not kind.columns or any(column.grain != "echo" for column in kind.columns)


def _epochs_seen(kind: Kind) -> int:
    return 1 + int(np.count_nonzero(np.diff(kind.marks["epoch"])))


def _trains(kind: Kind) -> bool:
    return any(column.split in (None, "train") and column.sense.is_outcome for column in kind.columns)


def pass_starts(kind: Kind) -> Mask:
    """The lines at which the finest counter begins again: a new bar, or a new pass over the data."""
    counter = kind.counter
    starts = np.ones(len(kind), bool)
    if counter is not None:
        starts[1:] = counter[1:] < counter[:-1]
        for name in ("batches", "epoch"):
            if name in kind.marks:
                values = np.floor(np.nan_to_num(kind.marks[name], nan=-1))
                starts[1:] |= values[1:] != values[:-1]
    return starts


def align(kinds: list[Kind], lead: Kind) -> None:
    """Take from other kinds the counters that do not count what the lead's do.

    1. Training prints `iters: 100, epoch: 2`, and its summary prints `Epoch: 2, Steps: 1035`.
    2. The summary's step does not lie between those of the lines round it, so it is something else.
    3. Without it, the summary takes the step that training had reached.
    """
    if lead.counter is None and lead.rule is None:
        _lend_steps(kinds, lead)
    for kind in kinds:
        if kind is lead or kind.rule:
            continue
        own = kind.marks.pop("step", None), kind.marks.pop("batch", None)
        totals = kind.marks.pop("batches", None)
        for name in ("step", "batch"):
            if name in lead.marks:
                fitting = next(
                    (each for each in own if each is not None and _follows(kind, each, lead, name)), None
                )
                if fitting is not None:
                    kind.marks[name] = fitting
                    if totals is not None and "batches" in lead.marks:
                        kind.marks["batches"] = totals
        if "epoch" in kind.marks and not (
            "epoch" in lead.marks and _follows(kind, kind.marks["epoch"], lead, "epoch")
        ):
            del kind.marks["epoch"]
    if "step" in lead.marks:
        _steps_from_headings(kinds, lead)


def _follows(kind: Kind, values: Floats, lead: Kind, name: str) -> bool:
    if any(column.grain == "batch" for column in kind.columns) and name != "epoch":
        return False
    counter = lead.marks[name]
    at = np.searchsorted(lead.lines, kind.lines)
    before, after = counter[np.maximum(at - 1, 0)], counter[np.minimum(at, len(lead) - 1)]
    if name == "epoch":
        is_apart = (at == len(lead)).all() and len(kind) > 2  # a table of its own, after training
        return is_apart or bool(((values == before) | (values == after) | np.isnan(values)).mean() >= 0.6)
    if (at == len(lead)).all() and len(kind) > 2:
        return bool(np.isin(values, counter).all()) and not _falls(counter)
    if kind.is_bar and lead.is_bar and any(column.grain == "running" for column in kind.columns):
        return any(column.split in (None, "train") for column in kind.columns)
    gap = 2 * np.abs(np.diff(counter[:1000])).max(initial=1)
    low = np.where(at == 0, 0, before)
    high = np.where((at == len(lead)) | (after < before), before + gap, after)
    return bool(((values >= low - 1) & (values <= high + 1)).mean() >= 0.8)


def _lend_steps(kinds: list[Kind], lead: Kind) -> None:
    """A record that spans lines has its step on one of them."""
    for kind in kinds:
        name = "step" if "step" in kind.marks else "batch"
        if (
            kind is lead
            or name not in kind.marks
            or kind.is_bar
            or not 0.9 * len(lead) - 1 <= len(kind) <= 1.5 * len(lead) + 1
        ):
            continue
        above = np.searchsorted(kind.lines, lead.lines) - (kind.lines[0] < lead.lines[0])
        if (
            len(np.unique(above)) == len(lead) > 1
            and above[-1] < len(kind)
            and not any(c.grain == "batch" for c in kind.columns)
        ):
            if np.ptp(kind.marks[name]) > 0:
                lead.marks.update(
                    {each: kind.marks[each][above] for each in (name, "batches") if each in kind.marks}
                )
                return


def _steps_from_headings(kinds: list[Kind], lead: Kind) -> None:
    """`Iteration 500, testing` gives its step to the results below it."""
    headings = max(
        (kind for kind in kinds if "step" in kind.marks and not kind.columns), key=len, default=None
    )
    for kind in kinds if headings else ():
        if headings and kind.columns and kind.counter is None and not kind.rule:
            above = np.searchsorted(headings.lines, kind.lines) - 1
            is_under = (above >= 0) & (headings.lines[above] > latest(all_lines([lead]), kind.lines))
            is_under &= kind.lines - headings.lines[above] <= _NEAR
            is_under[1:] &= above[1:] != above[:-1]
            if is_under.any():
                kind.marks["step"] = np.where(is_under, headings.marks["step"][above], np.nan)
