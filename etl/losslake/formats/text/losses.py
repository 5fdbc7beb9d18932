"""Find the loss where nothing is called just that. Each such choice is recorded as a doubt."""

import re

import numpy as np

from losslake.formats.model import Problem
from losslake.formats.text.kinds import Column, Kind
from losslake.formats.text.rivals import Entry, entries_of, quantity_of

_NUMBERED = re.compile(r"(?i)(?<!l)\d")
_BOOSTER_NAME = re.compile(
    r"(?P<dataset>(?:validation|valid)_\d+|train(?:ing)?|test|eval|valid|val|dev|cv_agg)"
    r"(?:-|'s )(?P<metric>.+)"
)


def name_booster_series(kinds: list[Kind]) -> None:
    """XGBoost prints `validation_1-auc` and LightGBM `valid_1's auc`: a data set, then the metric."""
    found = [
        (column, match) for _, column in entries_of(kinds) if (match := _BOOSTER_NAME.fullmatch(column.name))
    ]
    numbered = {match["dataset"] for _, match in found if match["dataset"][-1].isdigit()}
    for column, match in found:
        if column.metric is None and (match["dataset"] in numbered or "'" in column.name):
            column.metric = column.sense.canonical or match["metric"].replace(" ", "_")
            column.split = column.split or "eval"
            column.dataset = match["dataset"] if len(numbered) > 1 and match["dataset"] in numbered else None


def find_losses(kinds: list[Kind], problems: list[Problem]) -> None:
    entries = entries_of(kinds)
    if any(column.sense.canonical == "loss" and "cost" not in column.name.lower() for _, column in entries):
        for kind, column in entries:  # beside a loss, a cost is a time
            if (
                column.metric is None
                and column.sense.canonical == "loss"
                and "cost" in column.name.lower()
                and not kind.rule
            ):
                column.metric = column.name.replace(" ", "_")
    measured = [entry for entry in entries if entry.column.grain == "step" and entry.column.is_real]
    training: set[str] | None = None
    for split in ("train", "eval", "test"):
        own = [entry for entry in measured if (entry.column.split or "train") == split]
        if any(quantity_of(entry.column) == "loss" for entry in own):
            training = set() if split == "train" else training
            continue
        found, why = _likely_loss(sorted(own, key=lambda entry: -entry.size), training)
        if split == "train" and own:
            training = {found.column.sense.core} if found else set()
        if found:
            for _, column in entries:
                if (column.sense.core, column.split or "train") == (found.column.sense.core, split) and (
                    column.sense.core or column.name == found.column.name
                ):
                    column.metric = "loss"
            message = f"nothing is named the {split} loss, so {found.column.name!r} is taken for it: {why}"
            problems.append(Problem("warning", message, int(found.kind.lines_with(found.column)[0]) + 1))


def _likely_loss(entries: list[Entry], training: set[str] | None) -> tuple[Entry | None, str]:
    """`training` holds the name that was taken for the training loss. It is None with no training."""
    entries = [entry for entry in entries if not entry.column.sense.is_time and not entry.column.unit]
    for entry in entries:
        if training and entry.column.sense.core in training:
            return entry, "it is named like the training loss"
        if entry.size > 1 and entry.column.sense.is_total and not entry.column.sense.core and _is_sum(entry):
            return entry, "it is the sum of other numbers on its line"
    losses = [
        entry
        for entry in entries
        if entry.column.sense.is_loss and entry.column.sense.core not in ("entropy", "obj")
    ]
    if len({entry.column.sense.core for entry in losses}) == 1:
        name = losses[0].column.metric or losses[0].column.name
        if not _NUMBERED.search(name) and (
            training is None or "loss" in name.lower() or losses[0].kind.rule or "entropy" in name.lower()
        ):
            return losses[0], "it is the only loss"
    unnamed = [entry for entry in entries if not entry.column.sense.core]
    if (
        not losses
        and not training
        and unnamed
        and (training is None or unnamed[0].column.split)
        and _falls(unnamed[0].column)
    ):
        return unnamed[0], "it has no other name, and it falls"
    return None, ""


def _is_sum(entry: Entry) -> bool:
    others = [
        column.values[:50]
        for column in entry.kind.columns
        if column is not entry.column and column.grain == "step" and column.is_real
        if not column.sense.is_time and column.sense.canonical != "lr"
    ]
    if len(others) < 2:
        return False
    sums = np.cumsum(others, axis=0)[1:]
    return any(np.allclose(each, entry.column.values[:50], rtol=0.02) for each in sums) or (
        any(column.sense.is_loss for column in entry.kind.columns) and _falls(entry.column)
    )


def _falls(column: Column) -> bool:
    values = column.points
    span = max(len(values) // 5, 1)
    return len(values) > 2 and bool(np.median(values[-span:]) < 0.95 * np.median(values[:span]))
