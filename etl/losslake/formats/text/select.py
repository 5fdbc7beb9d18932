"""Decide whether a file is a training log, and which of its kinds of line belong to the training."""

import numpy as np

from losslake.formats.text.kinds import Column, Kind, all_lines
from losslake.formats.text.words import words_of

_NEAR = 6
"""Lines before the first record within which a lone `lr: 0.1` is a point and not a setting."""


def records_among(kinds: list[Kind]) -> list[Kind]:
    """Empty for a file that is no training log."""
    has_epochs = any(_names_epochs(kind) and len(kind) > 1 for kind in kinds)
    proofs = [kind for kind in kinds if kind.rule or _proves_training(kind, has_epochs)]
    if not proofs:
        return []
    first = int(all_lines(proofs)[0])
    kept = []
    for kind in kinds:
        if kind not in proofs:
            kind = _after_settings(kind, first, has_epochs)
            kind.columns = [column for column in kind.columns if _is_measured(column, kind)]
        elif not kind.rule:
            kind.columns = [
                c for c in kind.columns if c.is_marked or c.sense.is_outcome or kind.counts or c.is_real
            ]
        is_heading = (
            not kind.layout.fields and not kind.is_bar and ("epoch" in kind.marks or "step" in kind.marks)
        )
        if len(kind) and (kind.columns or kind.rule or is_heading or kind.has_own_epoch and len(kind) > 1):
            kept.append(kind)
    return kept


def _names_epochs(kind: Kind) -> bool:
    return kind.has_own_epoch and any(
        word.startswith(("epo", "轮")) for c in kind.counts for word in words_of(c.label)
    )


def _proves_training(kind: Kind, has_epochs: bool) -> bool:
    real = [
        c
        for c in kind.columns
        if c.grain == "step" and not c.sense.is_time and c.unit in ("", "%", "dB") and c.is_real
    ]
    is_named = any(count.role != "unnamed" for count in kind.counts) and (
        kind.has_own_epoch or kind.counter is not None
    )
    is_counted = is_named or kind.counter is not None
    says_loss = [
        c
        for c in real
        if c.sense.is_loss
        and "loss" in c.name.lower()
        and c.unit != "%"
        or c.sense.canonical == "loss"
        and not c.name.isascii()
    ]
    if says_loss and (is_named or kind.is_bar):
        return True
    if len(kind) < 2:
        return False
    if any(
        c.sense.is_outcome and (is_named or c.sense.is_loss or c.split or c.sense.canonical) for c in real
    ) and (is_counted or has_epochs):
        return _moves(kind) or has_epochs
    if any(
        np.ptp(np.nan_to_num(c.points)) > 0 or np.isnan(c.points).all()
        for c in says_loss
        if c.sense.canonical or c.split or c.is_marked
    ):
        return len(kind) > 2
    if is_counted and len(kind) > 2 and _moves(kind) and real:
        has_rate = any(column.sense.canonical == "lr" for column in real) and len(real) > 1
        return (
            _names_epochs(kind)
            and any(c.sense.canonical != "lr" for c in real)
            or has_rate
            or any(c.split and not c.sense.core for c in real)
        )
    return False


def _moves(kind: Kind) -> bool:
    return (
        any(np.ptp(kind.marks[name]) > 0 for name in ("epoch", "step", "batch") if name in kind.marks)
        or kind.is_bar
    )


def _after_settings(kind: Kind, first: int, has_epochs: bool) -> Kind:
    """Drop the lines that come well before training, unless they state a result that recurs in it."""
    is_early = kind.lines < first - (_NEAR if kind.lines[-1] > first else 0)
    if not is_early.any() or (kind.has_outcome and kind.lines[-1] > first):
        return kind
    if (
        not kind.layout.fields
        and kind.has_own_epoch
        and (kind.counts[0].totals is not None or kind.lines[-1] > first)
    ):
        return kind
    return kind.take(~is_early)


def _is_measured(column: Column, kind: Kind) -> bool:
    """Whether a number on a line that proves nothing by itself is still a measurement of this run."""
    size, meant = len(column.points), column.sense
    is_counted = kind.has_own_epoch or kind.counter is not None
    if meant.is_outcome:
        return (
            column.is_real
            and (column.is_marked or bool(meant.canonical or meant.split) or size > 1)
            or column.is_marked
            and bool(meant.canonical)
        )
    if meant.canonical:
        return size > 1 or is_counted or not column.is_marked or len(words_of(column.name)) > 2
    if (
        kind.has_outcome
        and (column.is_marked or column.is_real or column.split)
        or meant.split
        and not meant.core
        and column.is_real
        and size > 1
    ):
        return True
    if size < 2 + (not is_counted) or not (
        column.is_marked or is_counted and (column.is_real or meant.is_time)
    ):
        return False
    return bool(np.ptp(np.nan_to_num(column.points)) > 0)
