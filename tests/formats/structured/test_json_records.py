"""JSON and JSON Lines in the shapes that trainers and hand-written loops give them."""

import io
import json

import pytest

from losslake.decode import Source
from losslake.errors import NotALogError
from losslake.interpret.reading import read as read_source

LOSS = [0.75, 0.5, 0.25]
RECORDS = [{"epoch": n + 1, "loss": loss} for n, loss in enumerate(LOSS)]


@pytest.mark.parametrize(
    "content",
    [
        RECORDS,
        tuple(RECORDS),
        {"seed": 1, "history": RECORDS},
        {"epochs": [1, 2, 3], "loss": LOSS, "betas": [0.9, 0.99]},
        {"1": {"loss": 0.75}, "3": {"loss": 0.25}, "2": {"loss": 0.5}},
        {f"epoch_{n + 1}": {"loss": loss} for n, loss in enumerate(LOSS)},
        {"epoch": {"0": 1, "1": 2, "2": 3}, "loss": {"0": 0.75, "1": 0.5, "2": 0.25}},
        {"columns": ["epoch", "loss"], "data": [[1, 0.75], [2, 0.5], [3, 0.25]]},
        {"loss": [{"epoch": n + 1, "value": loss} for n, loss in enumerate(LOSS)]},
        tuple({"epoch": f"{n + 1}/3", "loss": str(loss)} for n, loss in enumerate(LOSS)),
        tuple({"epoch": n + 1, "name": "loss", "value": loss} for n, loss in enumerate(LOSS)),
        "".join(json.dumps(each, indent=2) for each in RECORDS),
        "".join(json.dumps(each) + ",\n" for each in RECORDS),
        "// saved by train.py\n" + json.dumps(RECORDS),
        str({"epoch": [1, 2, 3], "loss": LOSS}),
    ],
)
@pytest.mark.parametrize("name", ["out.json", "out.txt"])
def test_shapes(read, name, content):
    told = read(name, content)
    assert (told.names, told.values("loss"), told.axis("epoch", "loss")) == ({"loss"}, LOSS, [1, 2, 3])


def test_series_with_steps_of_their_own(read):
    told = read(
        "out.json", {"loss": [[5, 0.75], [10, 0.5]], "mfu": [[5, 0.1], [10, 0.2]], "val_acc": {"10": 0.5}}
    )
    assert [told.axis("step", name) for name in ("loss", "mfu", "val_acc")] == [[5, 10], [5, 10], [10]]
    told = read("out.json", {"steps": [2, 4, 6], "loss": LOSS, "eval_steps": [4], "eval_loss": [1.0]})
    assert (told.axis("step", "eval_loss"), told.messages) == ([4], "")


def test_keys_above_a_series_name_its_split_or_metric(read):
    told = read(
        "out.json", {"train": {"loss": LOSS}, "val": {"loss": [3, 2, 1]}, "config": {"lr": [0.1, 0.2]}}
    )
    assert (told.values("loss", split="train"), told.values("loss", split="eval")) == (LOSS, [3, 2, 1])
    assert told.log.params == {"config.lr": "[0.1, 0.2]"}
    assert read("out.json", {"loss": {"train": LOSS, "val": LOSS}}).names == {"loss.train", "loss.val"}
    named = {name: {"steps": [2, 4, 6], "values": LOSS} for name in ("lm loss", "zeros")}
    assert read("out.json", named).axis("step", "zeros") == [2, 4, 6]
    assert read("out.json", {"loss": LOSS, "sparsity": LOSS, "input_shape": [3, 8, 8]}).names == {
        "loss",
        "sparsity",
    }
    assert read("train_loss.json", LOSS).values("train_loss") == LOSS


def test_a_shorter_list_is_spread_over_the_longer_and_that_is_said(read):
    told = read("out.json", {"train_loss": [6, 5, 4, 3, 2, 1], "val_loss": [5, 2]})
    assert (told.axis("step", "val_loss"), told.log.step_basis) == ([3, 6], "ordinal")
    assert "spread" in told.messages


@pytest.mark.parametrize(
    "content",
    [
        {"focal_loss": {"train_loss": LOSS, "seed": 1}, "vgg": {"train_loss": [3, 2, 1], "seed": 2}},
        [
            {"name": "focal_loss", "seed": 1, "history": {"train_loss": LOSS}},
            {"name": "vgg", "seed": 2, "history": {"train_loss": [3, 2, 1]}},
        ],
    ],
)
def test_several_runs_in_one_document(read_all, content):
    runs = [
        (run.log.label, run.log.params["seed"], run.values("train_loss"))
        for run in read_all("out.json", content)
    ]
    assert runs == [("focal_loss", 1, LOSS), ("vgg", 2, [3, 2, 1])]


def test_an_epochs_list_of_batch_losses_is_a_point_for_each(read):
    told = read("out.json", [{"epoch": n, "batch_losses": [n, n + 0.5], "val_loss": 1} for n in (1, 2)])
    assert (told.values("batch_losses"), told.axis("batch", "batch_losses")) == (
        [1, 1.5, 2, 2.5],
        [1, 2, 1, 2],
    )
    assert told.axis("epoch", "val_loss") == [1, 2]


def test_a_log_that_has_reached_one_step(read):
    assert read("log.jsonl", ({"step": 10, "loss": 2}, {"step": 10, "val_loss": 3})).names == {
        "loss",
        "val_loss",
    }


@pytest.mark.parametrize("first", ["step", "learning_rate"])
def test_the_loss_may_come_after_the_head(read, first):
    assert (
        len(read("out.json", {first: list(range(20_000)), "loss": [0.5] * 20_000}).values("loss")) == 20_000
    )


def test_mmengine_numbers_validations_by_epoch(read):
    times = {"data_time": 0.01, "time": 0.25}
    lines = tuple(
        line
        for n in (1, 2)
        for line in (
            {"lr": 0.1, "loss": 1 / n, "epoch": n, "iter": 40 * n, "step": 40 * n} | times,
            {"top1": 30.0 * n, "step": n} | times,
        )
    )
    told = read("vis_data/scalars.json", lines)
    assert (told.log.path, told.axis("step", "loss"), told.elapsed()) == ("/runs/a", [40, 80], [10, 20])
    assert told.axis("step", "top1", split="eval") == [None, None]
    assert "iter" not in told.names


def test_mmcv_has_settings_first_and_counts_validation_batches(read):
    train = {"mode": "train", "epoch": 1, "iter": 50, "data_time": 0.1, "loss": 0.5, "time": 0.2}
    val = {"mode": "val", "epoch": 1, "iter": 625, "bbox_mAP": 0.25}
    told = read(
        "x.log.json", ({"env_info": "linux", "config": "x" * 70_000, "seed": 3, "epoch": 1}, train, val)
    )
    assert (told.log.params["seed"], told.axis("position", "loss")) == (3, [2])
    assert told.axis("step", "bbox_mAP", split="eval") == [None]


def test_detectron2(read):
    line = {"data_time": 0.1, "iteration": 19, "time": 0.5, "total_loss": 2.5}
    told = read("metrics.json", (line, line | {"iteration": 39, "bbox/AP": 11.0}))
    assert (told.axis("step", "bbox/AP", split="eval"), told.elapsed()) == ([39], [9.5, 19.5])


def test_deit(read):
    told = read(
        "log.txt",
        tuple({"train_loss": 1 / (n + 1), "test_acc1": n, "epoch": n, "n_parameters": 5000} for n in (0, 1)),
    )
    assert (told.names, told.log.parameters) == ({"train_loss", "test_acc1"}, 5000)


def test_ray_tune(read):
    lines = tuple(
        {
            "loss": 1 / n,
            "done": False,
            "training_iteration": n,
            "timestamp": 1_900_000_000 + 4 * n,
            "time_total_s": 4.0 * n,
            "config": {"lr": 0.5, "act": "relu"},
        }
        for n in (1, 2)
    )
    told = read("result.json", lines)
    assert (told.axis("step", "loss"), told.elapsed()) == ([1, 2], [4, 8])
    assert told.axis("logged_at", "loss") == [1_900_000_004, 1_900_000_008]
    assert told.log.params == {"config.lr": 0.5, "config.act": "relu"}


def test_an_event_field_gives_the_split_and_nested_records_their_names(read):
    lines = (
        {"event": "start", "lr": 0.1, "batch_size": 8, "epochs": 2},
        {"event": "train_step", "step": 1, "metrics": {"loss": 2.0}},
        {"event": "eval_end", "step": 1, "metrics": {"loss": 3.0}},
    )
    told = read("events.jsonl", lines)
    assert (told.values("metrics.loss", split="eval"), told.log.params["lr"]) == ([3], 0.1)
    assert told.names == {"metrics.loss"}


def test_a_bad_line_costs_that_line_only(read):
    lines = [
        '{"step": 1, "loss": NaN}',
        '{"step": 2, "lo{"step": 3, "loss": 0.5}',
        "restarting",
        '{"step": 4, "loss": 0.2',
    ]
    told = read("log.jsonl", "\n".join(lines))
    assert told.axis("step", "loss") == [1, 3]
    assert sorted((p.position, p.severity) for p in told.log.problems) == [
        (2, "error"),
        (3, "info"),
        (4, "warning"),
    ]


def test_timestamps_before_the_lines_are_the_clock(read):
    text = "".join(f'2030-01-01T00:00:0{n}Z {{"step": {n}, "loss": 0.5}}\n' for n in (1, 2))
    assert read("job.log", text).axis("logged_at", "loss") == [1893456001, 1893456002]


def test_a_tensorboard_download(read):
    told = read("run-.-tag-val_loss.json", [[1_900_000_000.5, 5, 0.75], [1_900_000_001.5, 10, 0.5]])
    assert (told.axis("step", "val_loss"), told.values("val_loss")) == ([5, 10], [0.75, 0.5])


NOT_LOGS = {
    "train.jsonl": '{"text": "the loss was 0.5 at step 3", "label": 1}\n' * 20_000,
    "completions.jsonl": '{"step": 1, "prompt": "a", "completion": "b", "reward": 1.0}\n' * 20_000,
    "predictions.json": json.dumps([{"id": n, "label": 1, "loss": 0.5} for n in range(30_000)]),
    "test_results.json": json.dumps({"label": {str(n): 1 for n in range(90_000)}}),
    "vocab.json": json.dumps({word: n for n, word in enumerate(["loss", "step", *map(hex, range(60_000))])}),
    "tokenizer.json": json.dumps({"model": {"vocab": {"loss": 0}, "merges": ["ep och"] * 99_000}}, indent=1),
    "package-lock.json": json.dumps({"packages": {f"step{n}": {"version": "1.0"} for n in range(30_000)}}),
    "train.csv": "id,text,label\n" + "1,the epoch and its loss,0.5\n" * 40_000,
    "claims.csv": "id,age,region,cover,loss\n" + "1,40,3,2,1500.5\n" * 70_000,
}


@pytest.mark.parametrize("name", NOT_LOGS)
def test_data_is_dismissed_from_its_first_bytes(name):
    data, furthest = NOT_LOGS[name].encode(), []

    class Watched(io.BytesIO):
        def close(self):
            furthest.append(self.tell())

    with pytest.raises(NotALogError):
        read_source(Source(f"/runs/a/{name}", len(data), lambda: Watched(data)))
    assert max(furthest) <= 1 << 16 < len(data) / 4


@pytest.mark.parametrize(
    "grid",
    [
        {"lr": [0.1, 0.01], "epochs": [10, 20]},
        {"iou": {"values": [0.2]}, "epochs": {"values": [5]}, "batch_size": {"values": [8, 16]}},
    ],
)
def test_the_grid_of_a_sweep_is_no_run(read, grid):
    assert not read("sweep_config.json", grid).log.blocks


def test_scores_by_class_or_fold_are_no_curves(read):
    report = {"accuracy": [0.5, 0.75, 0.5], "per_class_loss": [1, 2, 3], "0": {"precision": 0.5}}
    assert not read("results.json", report).log.blocks


def test_spaces_around_a_text_do_not_count(read):
    rows = [(" cnn ", 0.75), ("cnn", " n/a "), ("cnn ", 0.25)]
    told = read("log.jsonl", tuple({"step": n, "net": net, "loss": x} for n, (net, x) in enumerate(rows, 1)))
    assert (told.values("loss"), told.log.params, told.messages) == ([0.75, 0.25], {"net": "cnn"}, "")
