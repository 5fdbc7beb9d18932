"""NumPy types and the few array idioms that every layer uses."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]


def last_true(mask: Mask) -> Ints:
    """For each element, the index of the latest true one at or before it, or -1."""
    return np.maximum.accumulate(np.where(mask, np.arange(len(mask)), -1))


def fill_forward(values: Floats) -> Floats:
    """Replace each NaN by the number before it. Leading NaNs stay."""
    known = ~np.isnan(values)
    return values if known.all() else values[np.maximum(last_true(known), 0)]


def rises(values: Floats | Ints) -> bool:
    """Whether every value is above the one before."""
    return bool((values[1:] > values[:-1]).all())


def typical_gap(values: Floats | Ints) -> float:
    """The median rise between neighbours, or 0 where there is none."""
    gaps = values[1:2000] - values[: min(len(values), 2000) - 1]
    gaps = gaps[gaps > 0]
    gaps.sort()
    return float(gaps[len(gaps) // 2]) if len(gaps) else 0.0


def without_spikes(values: Floats) -> Floats:
    """A value over twice as high as both its neighbours takes the higher of them."""
    if len(values) < 2:
        return values
    beside = np.fmax(np.append(np.nan, values[:-1]), np.append(values[1:], np.nan))
    return np.where(values > 2 * beside, beside, values)


def falls_overall(values: Floats, share: float = 0.95) -> bool:
    """Whether the last fifth lies below that share of the first."""
    span = max(len(values) // 5, 1)
    return len(values) > 2 and bool(np.median(values[-span:]) < share * np.median(values[:span]))
