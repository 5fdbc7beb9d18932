"""Run folders in which a framework tells one training in an event file and in a table of its own."""

import json

import polars as pl

import losslake
from formats.trackers.builders import EVENTS, START, VERSION, event, simple, write
from support import points


def events(*records):
    """Records of step and values, ten seconds apart."""
    return VERSION + b"".join(
        event(step, simple(tag, value), time=START + 10 * at)
        for at, (step, values) in enumerate(records, 1)
        for tag, value in values.items()
    )


def read(folder, files):
    return losslake.read(write(folder / "run", files))


def json_lines(*records):
    return "".join(json.dumps(each) + "\n" for each in records).encode()


def test_ultralytics_running_means_and_closing_scores_do_not_pass_as_epochs(tmp_path):
    records = []
    for epoch, (loss, score) in enumerate([(4, 0.125), (3, 0.25), (2, 0.5)], 1):
        records += [(epoch, {"train/box_loss": loss + above}) for above in (0.5, 0.25, 0)]
        records.append((epoch, {"metrics/mAP50(B)": score, "val/box_loss": loss + 1}))
    table = b"epoch,train/box_loss,metrics/mAP50(B),val/box_loss,lr/pg0\n"
    table += b"0,4,0.125,5,0.01\n1,3,0.25,4,0.01\n2,2,0.5,3,0.01\n"
    frames = read(tmp_path, {EVENTS: events(*records, (3, {"metrics/mAP50(B)": 0.75})), "results.csv": table})
    assert frames["runs"]["step_basis"].to_list() == ["epoch"]
    assert points(frames) == [(0, 4), (1, 3), (2, 2)]
    assert len(points(frames, "box_loss_running")) == 6
    assert points(frames, "metrics/mAP50(B)", "eval") == [(0, 0.125), (1, 0.25), (2, 0.5)]
    assert points(frames, "metrics/mAP50(B)") == []


def test_a_loop_that_only_shares_a_tag_with_ultralytics_keeps_its_steps(tmp_path):
    values = {"train/loss": 1, "val/loss": 2, "metrics/precision": 0.5}
    frames = read(tmp_path, {EVENTS: events((100, values), (200, values))})
    assert frames["runs"]["step_basis"].to_list() == ["logged"]


def test_mmengine_scores_are_evaluations_at_the_step_reached(tmp_path):
    records = []
    for epoch in (1, 2):
        for step in (epoch * 40 - 20, epoch * 40):
            records.append((step, {"lr": 0.5, "data_time": 1, "loss": 80 // step, "time": 2, "epoch": epoch}))
        records.append((epoch, {"mIoU": 30 * epoch, "data_time": 3, "time": 4}))
    frames = read(tmp_path, {f"vis_data/{EVENTS}": events(*records)})
    assert points(frames, "mIoU", "eval") == [(40, 30), (80, 60)]
    assert points(frames, "time") == [(20, 2), (40, 2), (60, 2), (80, 2)]
    assert points(frames, "time", "eval") == [(40, 4), (80, 4)]
    assert frames["superseded"].is_empty()


def test_detectron2_scores_are_evaluations(tmp_path):
    frames = read(tmp_path, {EVENTS: events((19, {"total_loss": 2}), (39, {"total_loss": 1, "bbox/AP": 25}))})
    assert points(frames, "bbox/AP", "eval") == [(39, 25)]


def test_a_writer_opened_at_its_first_point_does_not_time_the_steps_before(tmp_path):
    data = VERSION + event(19, simple("loss", 2), time=START + 0.001)
    data += event(39, simple("loss", 1), time=START + 10.001)
    frames = read(tmp_path, {EVENTS: data})
    assert frames["runs"]["start_step"].to_list() == [None]


def test_the_three_files_of_a_ray_trial_are_one_run(tmp_path):
    counts = [{"training_iteration": n, "time_total_s": 4.0 * n} for n in (1, 2, 4)]
    rows = [each | {"learner": {"policy_loss": 1 / each["training_iteration"]}} for each in counts]
    table = b"training_iteration,time_total_s,learner/policy_loss\n1,4.0,1.0\n2,8.0,0.5\n4,16.0,0.25\n"
    logged = [(n, {"ray/tune/learner/policy_loss": 1 / n, "ray/tune/val_acc": n / 8}) for n in (1, 2, 4)]
    frames = read(
        tmp_path, {"result.json": json_lines(*rows), "progress.csv": table, EVENTS: events(*logged)}
    )
    assert len(frames["runs"]) == 1
    assert points(frames) == [(1, 1), (2, 0.5), (4, 0.25)]
    assert points(frames, "accuracy", "eval") == [(1, 0.125), (2, 0.25), (4, 0.5)]
    assert frames["metrics"].filter(pl.col("metric").str.starts_with("ray/")).is_empty()
