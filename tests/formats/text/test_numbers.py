"""Numbers are read as they are written, and times for what they measure."""

import math
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from losslake.decode import Source
from losslake.interpret.reading import read as read_source
from support import points, read_text


def losses(texts):
    data = "".join(f"step {step} | loss: {text} | lr 0.5\n" for step, text in enumerate(texts, 1))
    (log,) = read_source(Source.of_bytes("/job.out", data.encode()))[2]
    found = [
        (position, value)
        for block in log.blocks
        for series in block.series
        if series.metric == "loss"
        for position, value in zip(
            block.position if series.rows is None else block.position[series.rows], series.values, strict=True
        )
    ]
    return [value for _, value in sorted(found)]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.floats(), min_size=1, max_size=30),
    st.sampled_from(["{!r}", "{:.4f}", "{:e}", "{:.3E}", "{:g}", "{:12.5f}", "{:+.6f}", "{:,.2f}"]),
)
def test_numbers_are_read_as_float_reads_them(numbers, form):
    texts = ["0.5", *(form.format(number) for number in numbers)]
    assert list(map(repr, map(float, losses(texts)))) == [repr(float(t.replace(",", ""))) for t in texts]


def test_decimal_commas():
    assert losses(["2,5", "1,125", "0,750", "0,53125", "0,5"]) == [2.5, 1.125, 0.75, 0.53125, 0.5]


def test_thousands_are_no_decimal_commas():
    assert losses(["12,500", "1,125", "750"]) == [12500, 1125, 750]


def test_a_run_that_is_all_nan(tmp_path):
    frames = read_text(tmp_path, "job.out", "".join(f"step {step} loss nan\n" for step in (1, 2, 3)))
    assert [math.isnan(value) for _, value in points(frames)] == [True] * 3


def test_shares_percentages_and_numbered_names(tmp_path):
    text = "".join(
        f"epoch {e} loss {1 / e:.3f}\nTest set: Accuracy: {e}0/200 ({5 * e}%)\nval accuracy: {e}/8\n"
        f"top1: {e}.5\ntop5: {e}1.5\n"
        for e in (1, 2, 3)
    )
    frames = read_text(tmp_path, "job.out", text)
    assert points(frames, "accuracy", "test") == [(1, 5), (2, 10), (3, 15)]
    assert points(frames, "accuracy", "eval") == [(1, 0.125), (2, 0.25), (3, 0.375)]
    assert frames["metrics"].filter(metric="top5")["value"].sort().to_list() == [11.5, 21.5, 31.5]


def clock(tmp_path, lines, columns=("elapsed_s",)):
    return [row[0] for row in points(read_text(tmp_path, "job.out", "".join(lines)), columns=columns)]


@pytest.mark.parametrize(
    ("form", "readings", "elapsed"),
    [
        ("step {n}0 loss 0.{n}5 time {t}", ["10.5", "21", "33", "44"], [10.5, 21, 33, 44]),
        (
            "step {n}0 loss 0.{n}5 elapsed: {t}",
            ["0:00:50", "0:01:40", "1:00:00", "1 day, 0:00:01"],
            [50, 100, 3600, 86401],
        ),
        ("step {n}0 loss 0.{n}5 ({t} ms/step)", ["500", "250", "500", "250"], [5, 7.5, 12.5, 15]),
        ("epoch {n} loss 0.{n}5 time: {t}", ["1m 5s", "1m 0s", "0m 55s", "1m 0s"], [65, 125, 180, 240]),
        ("epoch {n} loss 0.{n}5\nepoch took {t} min", ["2.0", "1.5", "2.5", "2.0"], [120, 210, 360, 480]),
        ("step {n}0 loss 0.{n}5\nspeed: {t}s/iter", ["0.5", "0.25", "0.5", "0.25"], [5, 7.5, 12.5, 15]),
        ("[{t}] step {n}0 loss 0.{n}5", ["23:59:00", "23:59:50", "00:00:40", "00:01:30"], [0, 50, 100, 150]),
        ("step {n}0 loss 0.{n}5 time {t}", ["0.5", "0.25", "0.5", "0.25"], [None] * 4),
    ],
)
def test_the_clock(tmp_path, form, readings, elapsed):
    assert clock(tmp_path, (form.format(n=n, t=t) + "\n" for n, t in enumerate(readings, 1))) == elapsed


@pytest.mark.parametrize(
    ("first", "second", "when"),
    [
        ("Tue Mar  4 23:00:00 2031", "Wed Mar  5 01:00:00 2031", datetime(2031, 3, 4, 23)),
        ("INFO 2031-03-04 23:00:00,000", "INFO 2031-03-05 01:00:00,000", datetime(2031, 3, 4, 23)),
        ("[03/04/2031 11:00:00 PM]", "[03/05/2031 01:00:00 AM]", datetime(2031, 3, 4, 23)),
        ("[04/03/31 23:00:00]", "[05/03/31 01:00:00]", datetime(2031, 3, 4, 23)),
        ("I0304 23:00:00.000000 77 a.cc:1]", "I0305 01:00:00.000000 77 a.cc:1]", None),
    ],
)
def test_timestamps_in_a_prefix(tmp_path, first, second, when):
    lines = [f"{first} step 1 loss 0.75\n", f"{second} step 2 loss 0.5\n"]
    assert clock(tmp_path, lines) == [0, 7200]
    assert clock(tmp_path, lines, ("logged_at",))[0] == when


def test_a_clock_that_restarts_each_epoch_and_an_evaluations_own_time(tmp_path):
    text = "".join(
        "".join(f"Epoch {e} | Batch {b - 1}/300 | Loss: 0.{e}{b} | time {b / 10}\n" for b in (100, 200, 300))
        + f"Epoch {e} | Validation Acc: 0.{e}5 | time {4.5 - e}\nSaving at Epoch {e} | Learning rate: 7e-04\n"
        for e in (0, 1, 2)
    )
    frames = read_text(tmp_path, "job.out", text)
    assert points(frames, columns=("step", "elapsed_s"))[2:5] == [(300, 30), (400, 44.5), (500, 54.5)]
    assert points(frames, "runtime", "eval") == [(300, 4.5), (600, 3.5), (900, 2.5)]
    assert points(frames, "lr") == [(300, 7e-4), (600, 7e-4), (900, 7e-4)]


SAMPLES = "".join(
    f"Train Epoch: {e} [{n}/2560 ({n // 26}%)]\tLoss: 0.{9 - e}{n}\n"
    for e in (1, 2)
    for n in (0, 640, 1280, 1920)
)


def test_a_count_of_samples_is_no_step(tmp_path):
    frames = read_text(tmp_path, "job.out", SAMPLES)
    assert frames["runs"]["step_basis"].item() == "ordinal"
    assert "counts samples" in frames["problems"]["message"].item()


def test_a_count_of_samples_gives_steps_with_the_batch_size(tmp_path):
    frames = read_text(tmp_path, "job.out", "batch_size = 64\n" + SAMPLES)
    assert [step for step, _ in points(frames)] == [1, 11, 21, 31, 41, 51, 61, 71]
