"""Where several statements print one quantity, choose the curve and name the others for what they are."""

import re
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from losslake.formats.model import Problem
from losslake.formats.text.kinds import Column, Kind
from losslake.formats.text.words import words_of
from losslake.normalize.vocabulary import split_name

_MUCH_DENSER = 1.5
_NOT_THE_LOSS = {"error", "entropy", "obj"}


class Entry(NamedTuple):
    kind: Kind
    column: Column

    @property
    def size(self) -> int:
        return len(self.column.points)


def _entries(kinds: list[Kind]) -> list[Entry]:
    return [Entry(kind, column) for kind in kinds for column in kind.columns]


def quantity_of(column: Column) -> str:
    return column.metric or column.sense.canonical or re.sub(r"\s+", "_", split_name(column.name)[1].strip())


def find_losses(kinds: list[Kind], problems: list[Problem]) -> None:
    """In a split where nothing is called just the loss, see whether something plainly is. Say so if it is."""
    by_split = defaultdict(list)
    for entry in _entries(kinds):
        if entry.column.grain == "step" and entry.column.is_real:
            by_split[entry.column.split or "train"].append(entry)
    chosen: set[str] = set()
    for split in ("train", "eval", "test"):
        entries = by_split[split]
        most = max((entry.size for entry in entries if entry.column.sense.is_outcome), default=0)
        if any(
            quantity_of(entry.column) == "loss" and (split != "train" or entry.size > 1 or most < 3)
            for entry in entries
        ):
            continue
        found, why = _likely_loss(entries, chosen if split != "train" and by_split["train"] else None)
        if not found:
            continue
        chosen.add(found.column.sense.core)
        for _, column in _entries(kinds):
            if (column.name, column.split or "train") == (found.column.name, split):
                column.metric = "loss"
        message = f"nothing is named the {split} loss, so {found.column.name!r} is taken for it: {why}"
        problems.append(Problem("warning", message, int(found.kind.lines_with(found.column)[0]) + 1))


def _likely_loss(entries: list[Entry], like: set[str] | None) -> tuple[Entry | None, str]:
    entries = sorted(entries, key=lambda entry: -entry.size)
    if like:
        alike = [
            entry for entry in entries if entry.column.sense.core in like and not entry.column.sense.is_time
        ]
        if alike:
            return alike[0], "it is named like the training loss"
    for entry in entries:
        if entry.size > 1 and _is_sum(entry):
            return entry, "it is the sum of other numbers on its line"
    losses = [
        entry
        for entry in entries
        if entry.column.sense.is_loss and entry.column.sense.core not in _NOT_THE_LOSS
    ]
    if len({entry.column.sense.core for entry in losses}) == 1 and not re.search(
        r"\d", losses[0].column.name.lower().replace("l1", "").replace("l2", "")
    ):
        return losses[0], "it is the only loss"
    unnamed = [
        entry
        for entry in entries
        if not entry.column.sense.core and not entry.column.sense.is_time and not entry.column.unit
    ]
    if not losses and like is None and unnamed and _falls(unnamed[0].column):
        return unnamed[0], "it has no other name, and it falls"
    return None, ""


def _is_sum(entry: Entry) -> bool:
    meant = entry.column.sense
    if meant.is_time or entry.column.unit or not (meant.is_total and not meant.core):
        return False
    others = [
        c.values[:50]
        for c in entry.kind.columns
        if c is not entry.column and c.grain == "step" and not c.sense.is_time and c.sense.canonical != "lr"
    ]
    parts = np.cumsum(others, axis=0) if len(others) > 1 else []
    return any(np.allclose(part, entry.column.values[:50], rtol=0.02) for part in parts[1:]) or _falls(
        entry.column
    )


def _falls(column: Column) -> bool:
    values = column.points
    span = max(len(values) // 5, 1)
    return len(values) > 2 and bool(np.median(values[-span:]) < 0.95 * np.median(values[:span]))


def lead_of(kinds: list[Kind]) -> Entry | None:
    """The series that marks progress: the training loss, else the densest that is left."""
    entries = [entry for entry in _entries(kinds) if entry.column.grain == "step"]
    losses = [
        each
        for each in entries
        if quantity_of(each.column) == "loss" and each.column.split in (None, "train")
    ]
    if losses:
        return _winner(losses)
    return max(
        entries,
        key=lambda each: (
            bool(each.kind.rule),
            each.column.split in (None, "train") and each.column.sense.is_outcome,
            each.column.sense.is_loss,
            each.column.sense.is_outcome,
            each.size,
        ),
        default=None,
    )


def name_all(kinds: list[Kind], lead: Entry, problems: list[Problem]) -> None:
    contests: dict[tuple[object, ...], list[Entry]] = defaultdict(list)
    for entry in _entries(kinds):
        column = entry.column
        contests[column.split or "train", column.dataset, quantity_of(column), column.grain].append(entry)
    for (_, _, quantity, grain), entries in contests.items():
        winner = lead if lead in entries else _winner(entries, lead.kind)
        if winner.column.sense.canonical:
            winner.column.metric = str(quantity)
        taken = {str(quantity)}
        for entry in entries:
            if entry is winner or entry == winner:
                continue
            if grain != "step":
                is_alike = entry.column.name == winner.column.name and entry.kind is not winner.kind
                entry.column.metric = (
                    winner.column.metric if is_alike else _free_name(entry, str(quantity), taken)
                )
            else:
                _demote(entry, winner, str(quantity), taken, problems)


def _winner(entries: list[Entry], lead: Kind | None = None) -> Entry:
    if len(entries) == 1:
        return entries[0]
    is_training = entries[0].column.split in (None, "train")
    if not is_training and lead is not None:  # of an evaluation, the whole and not its batches
        whole = [entry for entry in entries if not _comes_in_runs(entry, lead)]
        entries = whole or entries
    most = max(entry.size for entry in entries)

    def rank(entry: Entry) -> tuple[object, ...]:
        kind, column = entry
        words = words_of(column.name)
        return (
            kind.rule is None,
            entry.size * _MUCH_DENSER < most and (most - entry.size > 2 or entry.size == 1),
            kind.layout.is_aside,
            kind.is_bar,
            "batch" in words if not is_training else "epoch" in words,
            kind.counter is None and is_training,
            not (column.sense.is_total and not _accumulates(column)),
            column.sense.is_average == is_training,
            _accumulates(column),
            -entry.size,
            len(words) if any(other.kind is kind for other in entries if other.column is not column) else 0,
        )

    return min(entries, key=rank)


def _accumulates(column: Column) -> bool:
    """Whether it is a running sum, which `total loss` sometimes is."""
    moves = np.diff(column.points[:500])
    return len(moves) > 5 and bool((moves > 0).mean() > 0.8)


def _comes_in_runs(entry: Entry, lead: Kind) -> bool:
    between = np.searchsorted(lead.lines, entry.kind.lines_with(entry.column))
    return entry.size > 2 and bool((between[1:] == between[:-1]).mean() > 0.55)


def _demote(entry: Entry, winner: Entry, quantity: str, taken: set[str], problems: list[Problem]) -> None:
    kind, column = entry
    lines, others = kind.lines_with(column), winner.kind.lines_with(winner.column)
    if kind is not winner.kind and _continues(entry, winner):
        column.name, column.metric = winner.column.name, winner.column.metric
        return
    if kind is not winner.kind and _echoes(entry, winner):
        column.grain, column.metric = "echo", _free_name(entry, quantity, taken, "echo")
    elif kind is winner.kind and column.name != winner.column.name:
        column.metric = _free_name(entry, quantity, taken)
    elif column.split in (None, "train") and (
        entry.size * _MUCH_DENSER < winner.size or winner.kind.counter is not None and kind.counter is None
    ):
        is_epoch = (
            kind.counter is None
            and "epoch" in kind.marks
            and len(np.unique(kind.marks["epoch"])) == len(kind)
        )
        column.grain = "epoch"
        column.metric = _free_name(entry, f"{quantity}_epoch" if is_epoch else quantity, taken)
    elif entry.size > _MUCH_DENSER * winner.size and column.split in ("eval", "test"):
        column.grain, column.metric = "batch", _free_name(entry, quantity, taken, "batch")
    else:
        column.metric = _free_name(entry, quantity, taken)
        if (
            quantity == "loss"
            and entry.size > 1
            and not (kind.is_bar or kind.layout.is_aside or winner.kind.rule)
        ):
            message = (
                f"two kinds of line state the {column.split or 'train'} loss: the one on line {others[0] + 1} "
                f"is taken for it, and this one is kept as {column.metric}"
            )
            problems.append(Problem("warning", message, int(lines[0]) + 1))


def _continues(entry: Entry, winner: Entry) -> bool:
    """Whether it is the same curve in other words, from a later or an earlier stretch of the file."""
    own, other = entry.kind.lines_with(entry.column), winner.kind.lines_with(winner.column)
    if entry.kind.rule or winner.kind.rule:
        return entry.kind.rule == winner.kind.rule
    is_apart = own[-1] < other[0] or other[-1] < own[0]
    counters = [{"step", "batch"} & kind.marks.keys() for kind in (entry.kind, winner.kind)]
    is_alike = counters[0] == counters[1] and entry.kind.has_own_epoch == winner.kind.has_own_epoch
    return (
        is_apart
        and is_alike
        and entry.size > 2
        and not entry.kind.layout.is_aside
        and not _echoes(entry, winner)
    )


def _echoes(entry: Entry, winner: Entry) -> bool:
    own, other = entry.column.points, winner.column.points
    at = np.searchsorted(winner.kind.lines_with(winner.column), entry.kind.lines_with(entry.column))
    if (at == len(other)).all():
        return bool(np.isclose(own[:200, None], other[None, :2000], rtol=1e-3).any(axis=1).all())
    near = [other[np.clip(at + shift, 0, len(other) - 1)] for shift in (-1, 0)]
    return bool((np.isclose(own, near[0], rtol=1e-3) | np.isclose(own, near[1], rtol=1e-3)).mean() > 0.9)


def _free_name(entry: Entry, wanted: str, taken: set[str], suffix: str = "") -> str:
    """`wanted` if it is free, else the log's own spelling, else with the line's words or a number."""
    spelled = re.sub(r"\s+", "_", entry.column.name.strip())
    choices = [wanted, *([spelled] if spelled.lower() != wanted.lower() else [])]
    if entry.kind.layout.opening:
        choices.append(f"{entry.kind.layout.opening.split()[-1]}_{wanted}")
    choices += [f"{wanted}_{number}" for number in range(2, len(taken) + 3)]
    name = next(name for name in choices if name + suffix not in taken)
    taken.add(name + suffix)
    return name
