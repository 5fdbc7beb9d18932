"""What an event file's folder, tags and notes say of its run."""

import json

import pytest

import support
from formats.trackers.builders import (
    EVENTS,
    START,
    VERSION,
    curves,
    event,
    field,
    points,
    read_bytes,
    record,
    series,
    simple,
    text,
)

PATH = f"/logs/run/{EVENTS}"


@pytest.mark.parametrize(
    ("folder", "tags", "under_events", "run", "named"),
    [
        ("run", ["loss"], False, "run", ("loss", None, None)),
        ("run/train", ["loss"], False, "run", ("loss", "train", None)),
        ("run/validation", ["loss", "acc"], False, "run", ("loss", "eval", None)),
        ("run/eval_wiki", ["loss", "acc"], True, "run", ("loss", "eval", "wiki")),
        ("run/metrics", ["lr"], False, "run", ("lr", None, None)),
        ("detect/train", ["train/box", "val/box"], False, "detect/train", ("train/box", None, None)),
        ("run/loss_val", ["loss"], False, "run", ("loss", "eval", None)),
        ("run/a_b_head1", ["a/b"], True, "run", ("a/b/head1", None, None)),
        ("sweep/loss_l2", ["loss"], False, "sweep/loss_l2", ("loss", None, None)),
        ("run/data/loss/test", ["data/loss"], False, "run", ("data/loss", "test", None)),
        ("run/Train vs. Val Loss_Val", ["Train vs. Val Loss"], True, "run", ("Val/Loss", None, None)),
    ],
)
def test_folders_that_are_parts_of_a_run(folder, tags, under_events, run, named):
    log = read_bytes(f"/{folder}/{EVENTS}", curves([1, 2], **dict.fromkeys(tags, (2, 1))), under_events)
    first = log.blocks[0].series[0]
    assert (first.raw_name, first.split, first.dataset) == named
    assert log.path == f"/{run}"
    assert log.key == read_bytes(f"/{run}/{EVENTS}", curves([1], **{"val/x": [1], "train/x": [1]})).key


def test_hugging_face_settings_and_closing_summary_are_params():
    closing = {"train_runtime": 50, "train_samples_per_second": 4, "total_flos": 1024, "train_loss": 1.75}
    data = VERSION + event(0, text("args", json.dumps({"max_steps": 20, "logging_steps": 10, "betas": [1]})))
    data += event(0, text("model_config", json.dumps({"n_layer": 2, "id2label": {"0": "a"}})))
    for step, loss in ((10, 2), (20, 1.5)):
        data += event(step, simple("train/loss", loss)) + event(step, simple("train/train_runtime", step))
    data += b"".join(event(20, simple(f"train/{name}", value)) for name, value in closing.items())
    log = read_bytes(PATH, data)
    assert log.params == {"max_steps": 20, "logging_steps": 10, "betas": "[1]", "model.n_layer": 2, **closing}
    assert (log.status, log.planned_steps) == ("finished", 20)
    assert list(series(log)) == ["train/loss", "train/train_runtime"]
    assert points(log, "train/train_runtime") == [(10, 10), (20, 20)]


def test_a_loop_of_ones_own_may_log_train_loss():
    log = read_bytes(PATH, curves([1], **{"train/train_loss": [2]}))
    assert (points(log, "train/train_loss"), log.params) == ([(1, 2)], {})


def test_evaluation_sets_are_found_by_their_runtimes():
    tags = [
        f"eval/{name}_{what}"
        for name in ("web", "web_de")
        for what in ("loss", "runtime", "samples_per_second")
    ]
    found = series(read_bytes(PATH, curves([5], **dict.fromkeys(tags, (1,)))))
    assert [(found[tag].dataset, found[tag].metric) for tag in (tags[0], tags[3])] == [
        ("web", "loss"),
        ("web_de", "loss"),
    ]


def test_keras_counts_epochs_and_repeats_its_evaluation():
    data = b"".join(
        event(30 * (epoch + 1), simple("evaluation_loss_vs_iterations", loss))
        + event(epoch, simple("epoch_loss", loss))
        for epoch, loss in enumerate((3, 2))
    )
    log = read_bytes(f"/run/validation/{EVENTS}", data)
    assert points(log, "epoch_loss") == [(None, 3), (None, 2)]
    assert points(log, "epoch_loss", "epoch") == points(log, "evaluation_loss_vs_iterations", "epoch")
    assert points(log, "epoch_loss", "epoch") == [(0, 3), (1, 2)]
    assert series(log)["evaluation_loss_vs_iterations"].grain == "echo"


def test_an_epoch_loss_logged_by_step_keeps_its_steps():
    assert points(read_bytes(PATH, curves([50, 100], epoch_loss=[2, 1])), "epoch_loss") == [(50, 2), (100, 1)]


def test_megatrons_series_against_tokens_give_the_tokens():
    data = b"".join(
        event(step, simple("lm loss", 4)) + event(step * 4096, simple("lm loss vs tokens", 4))
        for step in (1, 2)
    )
    log = read_bytes(PATH, data)
    assert points(log, "lm loss vs tokens") == [(1, 4), (2, 4)]
    assert points(log, "lm loss vs tokens", "tokens") == [(4096, 4), (8192, 4)]


def test_a_step_that_was_never_passed_is_no_step():
    assert points(read_bytes(PATH, curves([0, 0], loss=[2, 1])), "loss") == [(None, 2), (None, 1)]


def test_many_values_at_each_step_are_the_batches_of_an_epoch(tmp_path):
    data = curves([1, 1, 1, 2, 2, 2], loss=[6, 5, 4, 3, 2, 1]) + event(2, simple("val/loss", 7))
    frames = support.read_text(tmp_path, "a/events.out.tfevents.1.host", data)
    assert support.points(frames) == [(1, 6), (2, 5), (3, 4), (4, 3), (5, 2), (6, 1)]
    assert support.points(frames, split="eval", columns=("step", "epoch")) == [(6, 2)]
    from_ranks = curves([1, 1, 1, 2, 2, 2], loss=[6, 6, 6, 3, 3, 3])
    frames = support.read_text(tmp_path, "b/events.out.tfevents.1.host", from_ranks)
    assert support.points(frames) == [(1, 6), (2, 3)]


@pytest.mark.parametrize("time", [0.0, 1e242])
def test_a_start_that_is_no_time_is_unknown(time):
    assert read_bytes(PATH, event(1, simple("loss", 1), time=time)).started_at is None


def test_only_lightnings_placeholder_is_dropped():
    assert not read_bytes(PATH, curves([0], hp_metric=[-1])).blocks
    assert points(read_bytes(PATH, curves([7], hp_metric=[0.5])), "hp_metric") == [(7, 0.5)]


def test_settings_as_text():
    table = "|param|value|\n|-|-|\n|seed|1|\n|env|Pong|"
    data = event(0, text("hyperparameters", table)) + event(0, text("micro_batch_size", "4"))
    data += event(100, text("sample", "once upon a time"))
    assert read_bytes(PATH, data).params == {"seed": "1", "env": "Pong", "micro_batch_size": "4"}


def test_session_logs_are_events():
    def session(step, body):
        return record(field(1, START) + field(2, step) + field(7, body))

    data = session(501, field(1, 1)) + session(600, field(1, 3) + field(2, "model.ckpt"))
    log = read_bytes(PATH, data + session(0, field(1, 2)))
    assert [(each.kind, each.step, each.detail) for each in log.events] == [
        ("resume", 500, None),
        ("checkpoint", 600, "model.ckpt"),
        ("end", None, None),
    ]
    assert log.status == "finished"
