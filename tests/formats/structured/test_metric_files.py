"""Runs that keep a file for each metric, and trainers' tables that say more than their names."""

import json

import pytest

import losslake
from losslake.errors import NotALogError
from support import points, read_text, write

CURVES = {
    "train_loss": [2.5, 1.5, 0.5],
    "val_loss": [3.5, 2.75, 2.25],
    "train_acc": [0.25, 0.5, 0.75],
    "val_acc": [0.125, 0.375, 0.625],
}


def rows(values, delimiter=","):
    return "".join(f"{count}{delimiter}{value}\n" for count, value in enumerate(values, 1))


LAYOUTS = {
    "bare": lambda name, values: (f"{name}.txt", "".join(f"{value}\n" for value in values)),
    "list": lambda name, values: (f"{name}.json", json.dumps(values)),
    "table": lambda name, values: (f"net_{name}.csv", f"epoch,{name}\n{rows(values)}"),
    "no header": lambda name, values: (f"{name}.csv", rows(values)),
    "dvclive": lambda name, values: (
        f"plots/metrics/{name.replace('_', '/')}.tsv",
        f"step\t{name.partition('_')[2]}\n" + rows(values, "\t"),
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_file_per_metric_is_one_run(tmp_path, layout):
    for name, values in CURVES.items():
        path, content = LAYOUTS[layout](name, values)
        write(tmp_path / path, content)
    frames = losslake.read(tmp_path)
    assert len(frames["runs"]) == 1
    found = [points(frames, metric, split) for metric in ("loss", "accuracy") for split in ("train", "eval")]
    assert found == [list(enumerate(values, 1)) for values in CURVES.values()]


def test_the_rest_of_a_name_keeps_runs_apart(tmp_path):
    for name, values in {"1.5": [2.5, 1.5, 0.5], "15": [4.5, 3.5, 2.5]}.items():
        write(tmp_path / f"loss_{name}.csv", "epoch,loss\n" + rows(values))
    assert len(losslake.read(tmp_path)["runs"]) == 2


def test_columns_named_for_splits_hold_the_metric_of_the_file_name(tmp_path):
    frames = read_text(tmp_path, "loss.csv", "epoch,train,val\n1,2.5,3.5\n2,1.5,2.75\n")
    assert (points(frames), points(frames, split="eval")) == ([(1, 2.5), (2, 1.5)], [(1, 3.5), (2, 2.75)])


@pytest.mark.parametrize(
    ("name", "content"), [("test_acc.txt", "0.5\n0.75\n0.25\n"), ("loss.txt", "7,0.5\n3,0.75\n9,0.25\n")]
)
def test_bare_numbers_that_may_be_trials_are_no_run(tmp_path, name, content):
    write(tmp_path / name, content)
    write(tmp_path / "other" / "log.csv", "epoch,loss\n1,2.5\n2,1.5\n")
    assert len(losslake.read(tmp_path)["runs"]) == 1


def test_stable_baselines_counts_timesteps_as_its_event_file_does(read):
    told = read("progress.csv", "time/iterations,time/total_timesteps,train/loss\n1,64,2.5\n2,128,1.5\n")
    assert told.axis("step", "train/loss") == [64, 128]


@pytest.mark.parametrize(("left", "status"), [(0.0, "finished"), (8.0, "partial")])
def test_detectron2_has_finished_when_no_time_is_left(read, left, status):
    record = {"data_time": 0.25, "time": 0.5, "total_loss": 1.5}
    lines = (record | {"iteration": 19, "eta_seconds": 18.0}, record | {"iteration": 39, "eta_seconds": left})
    assert read("metrics.json", lines).log.status == status


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("history.csv", "loss,4.5,3.5,2.5,1.5,0.5\nval_loss,5,4,3,2,1\n"),
        ("history.csv", ",0,1,2,3,4\nloss,4.5,3.5,2.5,1.5,0.5\n"),
        ("history.csv", "epoch,1,2,3,4,5,\nloss,4.5,3.5,2.5,1.5,0.5,\n"),
        ("history.csv", "loss;4.5;3.5;2.5;1.5;0.5\nval_loss;N/A;4;;2;1\n"),
        ("train_loss.csv", "4.5,3.5,2.5,1.5,0.5\n"),
        ("loss.csv", ",0\n0,4.5\n1,3.5\n2,2.5\n3,1.5\n4,0.5\n"),
    ],
)
def test_lists_saved_as_rows_or_without_a_name(tmp_path, name, content):
    assert points(read_text(tmp_path, name, content)) == list(enumerate([4.5, 3.5, 2.5, 1.5, 0.5], 1))


@pytest.mark.parametrize("header", ["fold,1,2,3,4,5", "metric,a,b,c,d,e"])
def test_a_row_of_losses_by_fold_or_model_is_no_run(read_all, header):
    with pytest.raises(NotALogError):
        read_all("scores.csv", f"{header}\nloss,4.5,3.5,2.5,1.5,0.5\n")


def test_exports_named_after_a_run_and_its_splits_are_one_run(tmp_path):
    for split, value in {"train": 1.5, "validation": 2.5}.items():
        write(tmp_path / f"wide_{split}.csv", f"Wall time,Step,Value\n1700000000,1,4\n1700000009,2,{value}\n")
    frames = losslake.read(tmp_path)
    assert len(frames["runs"]) == 1
    assert (points(frames, "Value")[-1], points(frames, "Value", "eval")[-1]) == ((2, 1.5), (2, 2.5))
