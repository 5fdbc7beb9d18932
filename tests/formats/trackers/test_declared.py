"""What a tracker's records declare about goals, sizes and deleted runs."""

import sqlite3
from contextlib import closing

import pytest

import losslake
from formats.trackers.builders import (
    VERSION,
    event,
    field,
    history,
    mlflow_database,
    read_bytes,
    simple,
    text,
    wandb_file,
    write,
)


@pytest.mark.parametrize(("ends", "goals"), [([2], {"gini": "max"}), ([1], {"gini": "min"}), ([1, 2], {})])
def test_the_end_that_a_summary_keeps_is_the_goal(ends, goals):
    metric = field(12, field(1, "val/gini") + field(7, b"".join(field(end, 1) for end in ends)))
    log = read_bytes("/logs/run-a1.wandb", wandb_file([metric, history(0, {"val/gini": 0.5})]))
    assert log.goals == goals


def test_megatrons_samples_and_sequence_length_give_tokens(logs, house):
    records = b"".join(
        event(step, simple("lm loss", 9 / step)) + event(8 * step, simple("lm loss vs samples", 9 / step))
        for step in (1, 2, 3)
    )
    write(logs, {"events.out.tfevents.1.a": VERSION + event(0, text("seq_length", "512")) + records})
    losslake.ingest(logs, house, workers=1)
    found = losslake.sql("select tokens from loss_curves order by step", house)
    assert found["tokens"].to_list() == [4096, 8192, 12288]


def test_a_deleted_mlflow_run_has_no_best_checkpoint(logs, house):
    rows = [
        (run, "val_loss", base / step, 1000 * step, step, 0)
        for run, base in (("a", 3), ("b", 2))
        for step in (1, 2)
    ]
    with closing(sqlite3.connect(mlflow_database(logs / "mlflow.db", rows))) as db, db:
        db.execute("update runs set lifecycle_stage = 'deleted' where run_uuid = 'b'")
    losslake.ingest(logs, house, workers=1)
    assert losslake.sql("select value, (select count(*) from runs) from best_checkpoints", house).rows() == [
        (1.5, 2)
    ]
