"""Where several statements print one quantity, choose the curve and name the others for what they are."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from losslake.arrays import Ints, typical_gap
from losslake.formats.model import Problem
from losslake.formats.text.kinds import Column, Kind
from losslake.interpret.doubts import columns_line, doubt, pattern_line
from losslake.vocabulary import sense, words_of

_MUCH_DENSER = 1.5


class Entry(NamedTuple):
    kind: Kind
    column: Column

    @property
    def size(self) -> int:
        return len(self.kind) if self.column.stated is None else int(np.count_nonzero(self.column.stated))

    @property
    def lines(self) -> Ints:
        return self.kind.lines_with(self.column)

    @property
    def is_training(self) -> bool:
        return self.column.split in (None, "train")


def entries_of(kinds: list[Kind]) -> list[Entry]:
    return [Entry(kind, column) for kind in kinds for column in kind.columns]


def _underscored(name: str) -> str:
    return re.sub(r"\s+", "_", name.strip())


def lead_of(kinds: list[Kind]) -> Entry | None:
    """The series that marks progress: the training loss, else the densest that is left."""
    entries = [entry for entry in entries_of(kinds) if entry.column.grain == "step"]
    if losses := [entry for entry in entries if entry.is_training and entry.column.quantity == "loss"]:
        return _winner(losses)
    most = max((entry.size for entry in entries if entry.column.sense.is_outcome), default=0)

    def rank(entry: Entry) -> tuple[bool, bool, bool, bool, bool, int]:
        meant, is_counted = entry.column.sense, entry.kind.has_own_epoch or entry.kind.counter is not None
        is_measure = entry.kind.has_outcome or (
            is_counted and entry.column.is_real and not (meant.is_time or meant.canonical)
        )
        return (
            bool(entry.kind.rule),
            entry.size > 2 or most < 3,
            is_measure,
            entry.is_training and entry.kind.layout.split in (None, "train"),
            meant.is_loss,
            entry.size,
        )

    return max(entries, key=rank, default=None)


def name_all(kinds: list[Kind], lead: Entry, problems: list[Problem]) -> None:
    contests: dict[tuple[str, str | None, str, str], list[Entry]] = defaultdict(list)
    for entry in entries_of(kinds):
        column = entry.column
        contests[column.split or "train", column.dataset, column.quantity, column.grain].append(entry)
    for (_, _, quantity, grain), entries in contests.items():
        winner = lead if lead in entries else _winner(entries, lead.kind)
        if winner.column.sense.canonical or winner.column.sense.split != winner.column.split:
            winner.column.metric = quantity
        taken = {quantity}
        for entry in entries:
            if entry == winner:
                continue
            if entry.kind is not winner.kind and (
                entry.column.name == winner.column.name if grain != "step" else _continues(entry, winner)
            ):
                entry.column.name, entry.column.metric = winner.column.name, winner.column.metric
            elif grain != "step":
                entry.column.metric = _free_name(entry, quantity, taken)
            else:
                _demote(entry, winner, quantity, taken, problems)
    _tell_apart(entries_of(kinds))


def _winner(entries: list[Entry], lead: Kind | None = None) -> Entry:
    """Training wants the finest grain. For an evaluation that is the whole pass, not its batches."""
    if len(entries) == 1:
        return entries[0]
    is_training = entries[0].is_training
    if not is_training and lead is not None:
        entries = [entry for entry in entries if not _comes_in_runs(entry, lead)] or entries
    if is_training and any(_is_every_step(entry.kind) for entry in entries):
        entries = [
            entry for entry in entries if entry.kind.counter is not None
        ]  # nothing is finer than a step
    most = max(entry.size for entry in entries)
    crowded = {kind for kind, count in Counter(entry.kind for entry in entries).items() if count > 1}

    # A label that says what it is outranks frequency: what only follows a `train_loss` is some other pass.
    stated = [each.lines[-1] for each in entries if is_training and each.column.split and each.size > 2]
    stated_end = max(stated, default=np.inf)

    def faults(entry: Entry) -> tuple[int, ...]:
        kind, column = entry
        words = words_of(column.name)
        return (
            not column.is_declared,
            kind.rule is None,
            column.split is None and entry.lines[0] > stated_end,
            entry.size * _MUCH_DENSER < most and (most - entry.size > 2 or entry.size == 1),
            is_training and lead is not None and kind is not lead,
            kind.layout.is_aside,
            kind.is_bar != is_training,
            "epoch" in words if is_training else "batch" in words,
            is_training and kind.counter is None,
            kind in crowded and _accumulates(column, entries),
            not (kind in crowded and column.sense.is_total),
            column.sense.is_average == is_training,
            -entry.size,
            len(words) if kind in crowded else 0,
        )

    return min(entries, key=faults)


def _is_every_step(kind: Kind) -> bool:
    """A short count by ones is as likely one of epochs, whatever it is called."""
    is_counted = "step" in kind.marks and any(count.role == "step" for count in kind.counts)
    return is_counted and len(kind) > 200 and typical_gap(kind.marks["step"]) == 1


def _accumulates(column: Column, rivals: list[Entry]) -> bool:
    """Whether it is a running sum, which `total loss` sometimes is. Negative terms add up to no rise."""
    moves = np.diff(column.points[:500])
    has_terms = any(other is not column and (other.points[:500] > 0).mean() > 0.5 for _, other in rivals)
    return has_terms and len(moves) > 5 and bool((moves > 0).mean() > 0.75)


def _comes_in_runs(entry: Entry, lead: Kind) -> bool:
    between = np.searchsorted(lead.lines, entry.lines)
    return entry.size > 2 and bool((between[1:] == between[:-1]).mean() > 0.55)


def _demote(entry: Entry, winner: Entry, quantity: str, taken: set[str], problems: list[Problem]) -> None:
    kind, column = entry
    is_coarser = entry.size * _MUCH_DENSER < winner.size or (
        winner.kind.counter is not None and kind.counter is None
    )
    is_per_epoch = (
        kind.counter is None
        and "epoch" in kind.marks
        and np.count_nonzero(np.diff(kind.marks["epoch"]) == 0) <= 0.2 * len(kind)
    )
    if kind is winner.kind:
        column.metric = _free_name(entry, quantity, taken)
    elif entry.is_training and is_coarser and is_per_epoch:
        column.grain, column.metric = "epoch", _free_name(entry, f"{quantity}_epoch", taken)
    elif _echoes(entry, winner):
        column.grain, column.metric = "echo", _free_name(entry, quantity, taken, "_echo")
    elif not entry.is_training and entry.size > _MUCH_DENSER * winner.size:
        column.grain, column.metric = "batch", _free_name(entry, quantity, taken, "_batch")
    else:
        column.metric = _free_name(entry, quantity, taken)
        if (
            quantity == "loss"
            and entry.size > 1
            and not (kind.is_bar or kind.layout.is_aside or winner.kind.rule or winner.column.is_declared)
        ):
            problems.append(_about_second_loss(entry, winner))


def _about_second_loss(entry: Entry, winner: Entry) -> Problem:
    name, split = entry.column.name, entry.column.split or "train"
    message = (
        f"two kinds of line state the {split} loss: the one with {winner.size:,} values of "
        f"{winner.column.name!r} is taken for it, and this one is kept as {entry.column.metric}; "
        "to use this one"
    )
    is_told_apart = name != winner.column.name
    opening = " ".join([*entry.kind.layout.opening.split()[-1:], ""]).replace(" ", ".*")
    line = (
        columns_line(name, f"{split}/loss") if is_told_apart else pattern_line(name, f"{split}_loss", opening)
    )
    return doubt(message, line, int(entry.lines[0]) + 1)


def _continues(entry: Entry, winner: Entry) -> bool:
    """Whether it is the same curve in other words, from a later or an earlier stretch of the file."""
    if entry.kind.rule or winner.kind.rule:
        return entry.kind.rule == winner.kind.rule
    is_apart = entry.lines[-1] < winner.lines[0] or winner.lines[-1] < entry.lines[0]
    counted = [
        (kind.counter is not None, kind.has_own_epoch, kind.is_bar) for kind in (entry.kind, winner.kind)
    ]
    is_like = counted[0] == counted[1] and entry.size > 2 and not entry.kind.layout.is_aside
    counter = entry.kind.counter
    is_like = is_like and (counter is None or (np.diff(counter) >= 0).mean() > 0.5)
    return is_apart and is_like and not _echoes(entry, winner)


def _echoes(entry: Entry, winner: Entry) -> bool:
    own, other = entry.column.points, winner.column.points
    at = np.searchsorted(winner.lines, entry.lines)
    if at[0] == len(other) and len(own) > 1:  # a listing after training
        return bool(np.isclose(own[:100, None], other[None, :2000], rtol=1e-4).any(axis=1).all())
    before, after = (
        np.isclose(own, other[np.clip(at + shift, 0, len(other) - 1)], rtol=1e-3) for shift in (-1, 0)
    )
    return bool((before | after).mean() > 0.9)


def _free_name(entry: Entry, wanted: str, taken: set[str], suffix: str = "") -> str:
    """`wanted` if it is free; else with the line's opening word, as the log spells it, or with a number."""
    spelled = _underscored(entry.column.name)
    first = entry.kind.columns[0]
    opening = entry.kind.layout.opening.split()[-1:] if entry.column is first else first.name.split()[:-1][:1]
    opening = [word for word in opening if not sense(word).split]
    choices = [
        wanted,
        *(f"{word}_{wanted}" for word in opening),
        *([spelled] if spelled.lower() != wanted.lower() else []),
    ]
    choices += [f"{wanted}_{number}" for number in range(2, len(taken) + 3)]
    name = next(name for name in choices if name + suffix not in taken)
    taken.add(name + suffix)
    return name


def _tell_apart(entries: list[Entry]) -> None:
    """Where two series are spelled alike, the lesser says what it is, so that a name means one curve."""
    spelled: dict[tuple[str, str | None, str], list[Column]] = defaultdict(list)
    for _, column in entries:
        if column.grain != "running":
            spelled[column.split or "train", column.dataset, column.name].append(column)
    for columns in spelled.values():
        main = min(
            columns,
            key=lambda column: (
                column.grain != "step",
                column.quantity != column.sense.canonical,
                len(column.quantity),
            ),
        )
        for column in columns:
            quantity = column.quantity
            if (quantity, column.grain) != (main.quantity, main.grain):
                note = (
                    quantity.replace(main.quantity, "", 1).strip("_")
                    if column.grain == "step"
                    else column.grain
                )
                column.name, column.metric = f"{column.name}_{note if note != column.name else 2}", quantity
