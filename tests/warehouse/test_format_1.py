"""`format-1/` is a warehouse of format version 1, which every later version must open whole.

Never regenerate it. It has no `views.sql`, which names a path and is written when a warehouse is opened.
"""

import shutil
from pathlib import Path

import pytest

import losslake
from support import TABLES, curve, loop_lines, losses, table, write
from warehouse import frozen_logs

CURVES = [curve(range(1, 31)), curve(range(1, 21), 1), curve(range(1, 11), 2), curve(range(1, 13), 3)]


@pytest.fixture
def old(house):
    return shutil.copytree(Path(__file__).with_name("format-1"), house)


def test_it_opens_whole(old):
    counts = {name: losslake.sql(f"select count(*) from {name}", old).item() for name in TABLES}
    assert counts == {
        "runs": 4,
        "metrics": 95,
        "superseded": 5,
        "params": 3,
        "events": 2,
        "files": 7,
        "problems": 1,
    }
    assert sorted(losses(old).values()) == CURVES
    assert list(losses(old, "superseded").values()) == [curve(range(16, 21))]
    summary = losslake.sql("select tokens, tags, final_eval_loss from run_summary where name = 'loop'", old)
    assert summary.rows() == [(300, ["old"], 2.25)]
    added = ["parent_run_id", "fork_step", "stage", "note"]
    assert table(old, "runs", added) == losslake.sql("from runs", old)[added].rows() == [(None,) * 4] * 4
    assert losslake.check(old) == []


def test_it_takes_new_runs_and_declarations(old, logs):
    write(logs / "new.log", loop_lines(range(1, 11), 5))
    write(logs / "losslake.toml", '[[runs]]\npath = "memory://logs/state"\ntokens_per_step = 2\n')
    losslake.ingest(logs, old)
    assert sorted(losses(old).values()) == [*CURVES, curve(range(1, 11), 5)]
    assert {("loop", 300), ("state", 40)} <= set(table(old, "runs", ["name", "tokens"]))
    assert losslake.check(old) == []


@pytest.fixture
def lives(house):
    """Written from `frozen_logs` by the first release."""
    return shutil.copytree(Path(__file__).with_name("format-1-lives"), house)


def test_where_a_stored_run_turns_out_to_be_several_the_training_that_stood_keeps_its_id(lives):
    ids = dict(table(lives, "runs", ["name", "run_id"]))
    assert losses(lives)[ids["seeds"]] == curve(range(1, 31), 3)
    frozen_logs.put(frozen_logs.FILES)
    report = losslake.ingest(frozen_logs.ROOT, lives, workers=1)
    found = losses(lives)
    assert found[ids["seeds"]] == curve(range(1, 31), 3)
    assert [found[run.run_id] for run in report.added] == [curve(range(1, 31), seed) for seed in (1, 2)]
    assert set(ids.values()) <= found.keys()
