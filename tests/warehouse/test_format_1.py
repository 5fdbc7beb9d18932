"""`format-1*/` are warehouses that the first release wrote, which every later version must open whole.

Never regenerate them. They have no `views.sql`, which names a path and is written when a warehouse is opened.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import losslake
from losslake.store.snapshot import Snapshot
from support import TABLES, curve, loop_lines, losses, table, tables, write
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


def frozen(name, house):
    return shutil.copytree(Path(__file__).with_name(name), house)


def version(house):
    return json.loads((house / "current" / "manifest.json").read_text())["format_version"]


def rows(house):
    """All but `files`, which tells how and when each was last looked at."""
    return tables(house) | {"files": table(house, "files", ["file_id", "path", "run_id", "fingerprint"])}


@pytest.mark.parametrize("name", ["format-1", "format-1-lives", "format-1-shared"])
def test_the_first_write_upgrades_it_and_runs_without_logs_keep_every_row(name, logs, house):
    before = rows(frozen(name, house))
    assert version(house) == 1
    losslake.ingest(logs, house, workers=1)
    assert (version(house), rows(house)) == (2, before)
    losslake.rebuild(house, workers=1)
    assert (rows(house), losslake.check(house)) == (before, [])


def test_an_upgrade_killed_at_any_stage_is_whole_in_one_version_or_the_other(lives):
    before, stride = rows(lives), 1 if os.environ.get("CI") else 7
    driver = [sys.executable, Path(__file__).with_name("kill_at_each_stage.py"), "", lives, str(stride)]
    last = int(subprocess.run(driver, capture_output=True, text=True, check=True).stdout)
    versions = []
    for count in range(0, last + 1, stride):
        killed = Path(f"{lives}-{count}")
        assert rows(killed) == before, count
        versions.append(Snapshot(killed).manifest.version)
        losslake.rebuild(killed, workers=1)
        assert (version(killed), rows(killed)) == (2, before), count
    assert (versions == sorted(versions), versions[0], versions[-1]) == (True, 1, 2)


def test_logs_that_still_exist_become_evidence(lives):
    with pytest.raises(losslake.LosslakeError, match="no text is kept"):
        losslake.source("seeds", lives)
    frozen_logs.put(frozen_logs.FILES)
    losslake.ingest(frozen_logs.ROOT, lives, workers=1)
    assert losslake.source("seeds", lives)["text"][0] == "seed 3"


@pytest.mark.parametrize("gone", [name for name in frozen_logs.FILES if "/" in name and "seeds" not in name])
def test_a_run_with_only_some_of_its_logs_left_has_each_point_once(lives, gone):
    before = losses(lives), losses(lives, "superseded"), table(lives, "params")
    left = {name: text for name, text in frozen_logs.FILES.items() if name not in (gone, "seeds/train.log")}
    frozen_logs.put(left)
    assert losslake.ingest(frozen_logs.ROOT, lives, workers=1).added == []
    assert (losses(lives), losses(lives, "superseded"), table(lives, "params")) == before
    assert losslake.check(lives) == []


def test_a_run_whose_first_logs_have_gone_goes_on_in_the_one_that_is_left(lives):
    run_id = next(run_id for run_id, points in losses(lives).items() if len(points) == 130)
    frozen_logs.put({"chain/slurm-3.out": loop_lines(range(101, 141), 4)})
    assert losslake.ingest(frozen_logs.ROOT, lives, workers=1).added == []
    assert losses(lives)[run_id] == curve(range(1, 141), 4)


def test_two_runs_of_one_file_stay_two_when_only_one_has_lost_a_log(house):
    before = losses(frozen("format-1-shared", house))
    frozen_logs.put({name: text for name, text in frozen_logs.SHARED.items() if "events" not in name})
    assert losslake.ingest(frozen_logs.ROOT, house, workers=1).added == []
    assert losses(house) == before
    assert ("sweep/a", 40) in table(house, "runs", ["name", "points"])


def test_runs_without_logs_can_be_annotated_merged_and_forgotten(house):
    frozen("format-1-shared", house)
    losslake.annotate("tie", house, name="kept")
    assert losslake.merge(["sweep/a", "sweep/b"], house).points == 60
    assert len(losslake.split("sweep/a", house)) == 2
    losslake.forget("sweep/a", house)
    assert table(house, "runs", ["name", "points"]) == [("kept", 40), ("sweep/b", 20)]
    assert losslake.check(house) == []
