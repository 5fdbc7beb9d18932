"""Smoothing, thinning and the choice of ranges."""

import numpy as np
import pytest

from losslake.charts.figure import Line, short_number, x_range, y_range
from losslake.charts.lines import mean_note, mean_of
from losslake.charts.series import smoothed, spread_epochs, thinned

FREE = (None, None)


def line(y, x=None):
    return Line("run", 0, np.array(x or range(len(y)), float), np.array(y, float))


def test_smoothing_is_debiased_and_passes_over_nan():
    result = smoothed(np.array([4, 1, np.nan, 8, np.inf]), 0.5)
    np.testing.assert_allclose(result, [4, (2 + 1) / 1.5, np.nan, (1 + 0.5 + 8) / 1.75, np.inf])


@pytest.mark.parametrize("seed", range(5))
def test_thinning_keeps_spikes_dips_gaps_and_ends(seed):
    random = np.random.default_rng(seed)
    values = random.normal(size=100_000)
    spike, dip, gap, infinite = np.arange(4) * 25_000 + random.integers(2_000, 20_000, 4)
    values[[spike, dip, gap, infinite]] = 50, -50, np.nan, np.inf
    kept = thinned(np.cumsum(random.random(100_000)), values, 200)
    assert {0, spike, dip, gap, infinite, 99_999} <= set(kept)
    assert 150 < len(kept) <= 210


def test_thinning_copes_with_one_x_and_no_finite_value():
    kept = thinned(np.zeros(1000), np.full(1000, np.nan), 50)
    assert 10 < len(kept) <= 50


def test_only_whole_epochs_that_repeat_are_spread():
    steps = np.array([10.0, 20, 30, 40, 50])
    np.testing.assert_allclose(spread_epochs(np.array([1, 1, 2, 2, np.nan]), steps), [1, 1.5, 2, 2.5, np.nan])
    for epochs in ([1.0, 2, 3, 4, 5], [0.1, 0.1, 0.2, 0.2, 0.3], [np.nan] * 5):
        np.testing.assert_array_equal(spread_epochs(np.array(epochs), steps), epochs)


def test_a_band_leaves_out_lines_that_have_ended_or_diverged():
    lines = [line([4, 3, 2, 1]), line([6, 4], x=[0, 2]), line([2, np.nan])]
    assert mean_note(lines) == "mean of 3, 1 with NaN"
    mean = mean_of(lines)
    np.testing.assert_allclose([mean.y, *mean.band], [[4, 4, 3, 1], [2, 3, 2, 1], [6, 5, 4, 1]])


def test_the_range_keeps_the_first_fall_but_not_an_explosion():
    assert y_range([line([10, 4, *[2.1, 2] * 50, 1e7])], FREE, False) == pytest.approx((1.68, 10.32))


@pytest.mark.parametrize("is_log", [False, True])
@pytest.mark.parametrize(
    "values", [[3], [0, 0], [np.nan], [-1, -2], [1e308, -1e308], [5e-324, 1e299], [5e-324]]
)
def test_a_range_is_never_empty(values, is_log):
    for low, high in (y_range([line(values)], FREE, is_log), x_range([line(values)], FREE, is_log)):
        assert (0 if is_log else -np.inf) < low < high < np.inf


def test_one_limit_beyond_the_data_still_gives_a_range():
    assert y_range([line([1, 2])], (5, None), False) == (5, 5.5)


def test_short_numbers():
    numbers = [0, 2.43109, -3e-4, 819_200, 1.5e9, 2e17, np.nan, -np.inf]
    assert list(map(short_number, numbers)) == [
        "0",
        "2.431",
        "-3e-4",
        "819.2k",
        "1.5B",
        "2e17",
        "NaN",
        "-inf",
    ]
