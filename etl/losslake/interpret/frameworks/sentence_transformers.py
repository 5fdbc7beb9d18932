"""The tables that sentence-transformers' evaluators write, one row an evaluation."""

import numpy as np

from losslake.formats.records.columns import Records


def is_evaluation(records: Records, file_name: str) -> bool:
    return list(records.numbers)[:2] == ["epoch", "steps"] and file_name.endswith("_results.csv")


def place_epoch_ends(records: Records) -> None:
    """`steps` counts within the epoch, and is -1 at its end."""
    rows, steps = records.numbers.pop("steps")
    if (steps >= 0).any():
        records.add("batch", rows, np.where(steps < 0, steps.max() + 1, steps))
