"""The rules of the interpreter, on records as a reader would hand them over."""

import numpy as np
import pytest

from losslake.formats.model import Block, Event, Log, Series
from losslake.interpret.build import runs_of
from losslake.interpret.timeline import Part

COLUMNS = {"step", "epoch", "batch", "batches", "logged_at", "elapsed", "duration", "step_seconds"}
COLUMNS |= {"tokens", "token_gain", "tokens_per_step"}


def run_of(records, grains=None, **facts):
    [run] = runs_in(records, grains, **facts)
    return run


def runs_in(records, grains=None, **facts):
    def column(name):
        return np.array([record.get(name, np.nan) for record in records], float)

    names = dict.fromkeys(name for record in records for name in record)
    series = []
    for name in (name for name in names if name not in COLUMNS):
        rows = np.array([at for at, record in enumerate(records) if name in record])
        series.append(Series(name, column(name)[rows], rows, grain=(grains or {}).get(name, "step")))
    block = Block(np.arange(1, len(records) + 1), series, **{n: column(n) for n in names if n in COLUMNS})
    with np.errstate(all="ignore"):
        return runs_of([Part(Log("test", [block], **facts), "/logs/a.log", 1, 10)])


def of(run, column, metric="loss", split="train", where="curves"):
    (found,) = [each for each in getattr(run, where) if each.key == (split, None, metric)]
    return getattr(found, column).tolist()


def falling(steps, **more):
    return [{"step": step, "loss": 100 / (step + 10)} | more for step in steps]


@pytest.mark.parametrize(
    ("raw_name", "split", "metric"),
    [
        ("total_loss", "train", "loss"),
        ("Loss/val", "eval", "loss"),
        ("Validation Acc", "eval", "accuracy"),
        ("train/val_loss", "eval", "loss"),
        ("dev ppl", "eval", "perplexity"),
        ("testLoss", "test", "loss"),
        ("L.r.", "train", "lr"),
        ("rewards/chosen", "train", "rewards/chosen"),
        ("loss/crossentropy", "train", "loss/crossentropy"),
        ("best loss", "train", "best_loss"),
        ("value_loss", "train", "value_loss"),
        ("验证集损失", "eval", "loss"),
    ],
)
def test_a_name_gives_split_and_metric(raw_name, split, metric):
    (found,) = run_of([{"step": 1, raw_name: 0.5}]).curves
    assert (found.split, found.metric, found.raw_name) == (split, metric, raw_name)


def test_the_finest_series_gets_the_canonical_name_and_the_others_keep_their_own():
    records = [{"step": step, "train_loss_step": 1 / step} for step in range(1, 21)]
    records.append({"step": 20, "loss": 0.3, "train_loss_epoch": 0.3, "avg loss": 0.2})
    run = run_of(records, grains={"loss": "epoch", "avg loss": "running"})
    assert {each.raw_name: each.metric for each in run.curves} == {
        "train_loss_step": "loss",
        "train_loss_epoch": "loss_epoch",
        "loss": "loss_2",
        "avg loss_running": "loss_running",
    }


def test_an_evaluation_without_a_step_takes_the_one_reached():
    run = run_of([{"val_loss": 9.0}, *falling([10, 20]), {"val_loss": 4.0}, *falling([30])])
    assert of(run, "step", split="eval") == [0, 20]


@pytest.mark.parametrize(("first", "steps"), [(0, [1, 51, 101, 151]), (1, [1, 51, 101, 151])])
def test_epoch_and_batch_give_a_global_step(first, steps):
    records = []
    for epoch in (first, first + 1):
        records += [{"epoch": epoch, "batch": first + at, "batches": 100, "loss": 1.0} for at in (0, 50)]
        records.append({"val_acc": 0.5 + epoch})
    run = run_of(records)
    assert (run.step_basis, of(run, "step"), run.superseded) == ("derived", steps, [])
    assert of(run, "step", "accuracy", "eval") == [100, 200]


def test_a_step_that_restarts_with_each_epoch_is_no_restart():
    run = run_of([{"epoch": epoch, "step": step, "loss": 1.0} for epoch in (1, 2) for step in (10, 20)])
    assert (run.step_basis, of(run, "step"), run.events) == ("derived", [10, 20, 30, 40], [])


def test_a_counter_that_starts_again_while_the_loss_goes_on_is_counted_on():
    run = run_of([{"step": (at - 1) % 8 + 1, "loss": 10 / at} for at in range(1, 25)])
    assert (run.step_basis, of(run, "step")) == ("derived", list(range(1, 25)))


def test_a_step_that_starts_again_while_the_loss_goes_on_is_counted_on():
    steps = [*range(1, 9), *range(1, 21), *range(1, 6)]
    run = run_of([{"step": step, "loss": 10 / at} for at, step in enumerate(steps, 1)])
    assert (run.step_basis, of(run, "step")) == ("derived", list(range(1, 34)))


def test_a_second_launch_from_the_start_is_a_run_of_its_own():
    runs = runs_in(falling(range(1, 30)) + falling(range(1, 6)))
    assert [(len(of(run, "step")), run.superseded) for run in runs] == [(29, []), (5, [])]


@pytest.mark.parametrize(
    ("epochs", "basis", "steps"),
    [
        ([0, 1, 2], "epoch", [0, 1, 2]),
        ([0.5, 1, 1.5], "ordinal", [1, 2, 3]),
        ([1, 1, 2], "ordinal", [1, 2, 3]),
    ],
)
def test_without_steps_the_epoch_or_the_order_counts(epochs, basis, steps):
    run = run_of([{"epoch": epoch, "loss": 3.0 - at} for at, epoch in enumerate(epochs)])
    assert (run.step_basis, of(run, "step"), of(run, "epoch")) == (basis, steps, epochs)


def test_a_restart_supersedes_every_series_from_its_step_but_not_its_own_first_evaluation():
    before = [
        *falling([10, 20]),
        {"step": 20, "val_loss": 2.0},
        *falling([30, 40]),
        {"step": 40, "val_loss": 1.0},
    ]
    run = run_of([*before, {"step": 30, "val_loss": 1.5}, *falling([30], loss=7.0)])
    assert of(run, "value")[-1] == 7.0
    assert of(run, "step", where="superseded") == [30, 40]
    assert of(run, "value", split="eval") == [2.0, 1.5]
    assert [(event.kind, event.step) for event in run.events] == [("resume", 20)]


def test_a_restart_that_the_reader_saw_is_one_event():
    run = run_of(falling([10, 20, 30, 20, 30]), events=[Event("resume", position=4)])
    assert [event.kind for event in run.events] == ["resume"]


def test_lines_repeated_by_ranks_count_once():
    run = run_of(falling([1, 1, 2, 2, 3, 3], duration=2.0))
    assert (of(run, "step"), of(run, "elapsed"), run.superseded) == ([1, 2, 3], [2, 4, 6], [])


def test_ranks_out_of_step_are_no_restarts():
    run = run_of(falling(step for ahead in range(3, 100) for step in (ahead, ahead - 2)))
    assert (of(run, "step"), run.events) == (list(range(1, 100)), [])


def test_a_series_on_an_axis_of_its_own_keeps_its_steps_and_takes_the_tokens_reached():
    records = [
        each
        for e in range(5)
        for each in (*falling(range(e * 100 + 10, e * 100 + 101, 10)), {"step": e, "val_acc": 0.1 * e})
    ]
    run = run_of(records, tokens_per_step=2, token_basis="derived")
    assert of(run, "step", "accuracy", "eval") == [0, 1, 2, 3, 4]
    assert of(run, "tokens", "accuracy", "eval") == [200, 400, 600, 800, 1000]


def test_stated_times_stand_over_timestamps_only_if_they_add_up_to_them():
    def timed(stated):
        return run_of(
            [{"step": at, "loss": 1.0, "logged_at": 1e9 + 10 * at, "duration": stated} for at in (1, 2, 3)]
        )

    assert of(timed(10.25), "elapsed") == [10.25, 20.5, 30.75]
    assert of(timed(1.0), "elapsed") == [0, 10, 20]
    assert (timed(10.25).start_step, timed(1.0).start_step) == (0, None)


def test_a_clock_that_restarts_with_each_epoch_gains_the_untimed_tail():
    records = [
        {"epoch": epoch, "batch": batch, "batches": 25, "elapsed": 2.0 * batch, "loss": 1.0}
        for epoch in (1, 2)
        for batch in (10, 20)
    ]
    assert of(run_of(records), "elapsed") == [20, 40, 70, 90]


def test_evaluation_times_alone_are_no_clock():
    assert run_of([*falling([1, 2]), {"val_loss": 1.0, "duration": 5.0}]).time_note is None


def test_replayed_steps_add_time_but_no_tokens():
    run = run_of(falling([1, 2, 3, 2, 3, 4], token_gain=100, duration=1.0), token_basis="estimated")
    assert (of(run, "tokens"), of(run, "elapsed")) == ([100, 200, 300, 400], [1, 4, 5, 6])


def test_a_log_that_begins_mid_run_has_its_earlier_tokens_estimated():
    run = run_of(falling([1000, 1010, 1020], token_gain=50), token_basis="derived")
    assert (of(run, "tokens"), run.token_basis) == ([5000, 5050, 5100], "estimated")


@pytest.mark.parametrize(
    ("name", "values", "tokens", "basis"),
    [
        ("num_tokens", [10, 20, 30, 10, 20], [10, 20, 30, 40, 50], "logged"),
        ("tokens_seen (B)", [1, 2, 3, 4, 5], [1e9, 2e9, 3e9, 4e9, 5e9], "logged"),
        (
            "tokens_trained",
            [0.01638272 * at for at in range(1, 6)],
            [16382720 * at for at in range(1, 6)],
            "estimated",
        ),
        ("num_input_tokens_seen", [0, 0, 0, 0, 0], None, None),
        ("num_tokens", [512, 498, 530, 501, 490], None, None),
        ("total_tokens", [500, 501, 502, 503, 504], None, None),
        ("tokens_trained", [0.5, 1.0, 1.5, 2.0, 2.5], None, None),
    ],
)
def test_a_token_counter_is_known_by_its_name_and_its_course(name, values, tokens, basis):
    run = run_of([{"step": at, "loss": 1.0, name: value} for at, value in enumerate(values, 1)])
    assert (run.token_basis, tokens and of(run, "tokens")) == (basis, tokens)


def test_reaching_the_planned_step_is_finishing():
    assert [run_of(falling([5, last]), planned_steps=10).status for last in (9, 10)] == [
        "partial",
        "finished",
    ]
