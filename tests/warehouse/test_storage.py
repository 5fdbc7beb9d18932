"""The warehouse on disk: plain readers, moving it, its version, `check` and `forget`."""

import gc
import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import polars as pl
import pytest

import losslake
from losslake.store import shard
from support import TABLES, append, cli, curve, loop_lines, losses, table, write

DUCKDB = Path(sys.executable).with_name("duckdb")


@pytest.fixture
def filled(logs, house):
    for seed in range(3):
        write(logs / f"run{seed}" / "train.log", loop_lines(range(1, 21), seed) + "val loss 1.2500\n" * 2)
    losslake.ingest(logs, house)
    return house


def grow(logs, house, step):
    append(logs / "run0" / "train.log", loop_lines([step]))
    losslake.ingest(logs, house)


def plain_shell(house, query):
    command = [DUCKDB, "-init", house / "current" / "views.sql", "-csv", "-noheader", "-c", query]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


def test_plain_duckdb_and_polars_read_it(filled):
    frame = pl.scan_parquet(filled / "current" / "metrics").collect()
    assert sorted(frame["split"].unique()) == ["eval", "train"]
    assert frame.schema["run_id"] == pl.String
    assert plain_shell(filled, "select count(*) from metrics") == str(frame.height)
    assert plain_shell(filled, "select count(*) from run_summary") == "3"
    assert (
        json.loads((filled / "current" / "manifest.json").read_text())["row_counts"]["metrics"]
        == frame.height
    )


def test_an_empty_warehouse_has_every_table(logs, house):
    losslake.ingest(logs, house)
    assert [pl.scan_parquet(house / "current" / name).collect().height for name in TABLES] == [0] * 7


def test_scan_gives_tables_and_views_alike(filled):
    assert losslake.scan("metrics", filled).collect().schema == losslake.sql("from metrics", filled).schema
    assert losslake.scan("run_summary", filled).filter(name="run1").collect()["last_step"].item() == 20
    with pytest.raises(losslake.UsageError, match="did you mean 'run_summary'"):
        losslake.scan("runs_summary", filled)


def test_no_file_is_ever_rewritten_under_its_name(logs, filled):
    def contents():
        return {path.name: path.read_bytes() for path in (filled / "current").rglob("*.parquet")}

    before = contents()
    grow(logs, filled, 21)
    after = contents()
    assert before.keys() != after.keys()
    assert all(before[name] == after[name] for name in before.keys() & after.keys())


def test_small_shards_are_packed_together(logs, house):
    for seed in range(2 * shard.MOST_SMALL):
        write(logs / f"run{seed}" / "train.log", loop_lines(range(1, 11), seed))
        losslake.ingest(logs, house)
    assert len(list((house / "current" / "runs").iterdir())) <= shard.MOST_SMALL + 2
    assert sorted(losses(house).values()) == [
        curve(range(1, 11), seed) for seed in range(2 * shard.MOST_SMALL)
    ]
    assert losslake.check(house) == []


@pytest.mark.parametrize(("runs", "sizes"), [(5, [5]), (7, [3, 4]), (9, [4, 5])])
def test_a_few_runs_past_a_full_shard_get_no_shard_of_their_own(logs, house, monkeypatch, runs, sizes):
    monkeypatch.setattr(shard, "FULL_ROWS", 4000)
    for seed in range(runs):
        write(
            logs / f"run{seed}" / "log.csv", "step,loss\n" + "".join(f"{i},{seed}.5\n" for i in range(1000))
        )
    losslake.ingest(logs, house, workers=1)
    heights = [pl.read_parquet(path).height for path in (house / "current" / "runs").iterdir()]
    assert sorted(filter(None, heights)) == sizes


def age(house):
    for manifest in house.glob("snapshots/*/manifest.json"):
        os.utime(manifest, (0, 0))


@pytest.mark.parametrize("hold", ["connect", "table", "view"])
def test_a_replaced_snapshot_goes_after_an_hour_unless_it_is_in_use(logs, filled, hold):
    if hold == "connect":
        held = losslake.connect(filled).sql("select max(step) from metrics")
    else:
        held = losslake.scan("metrics" if hold == "table" else "loss_curves", filled).select(pl.max("step"))
    for step in (21, 22):
        grow(logs, filled, step)
    assert len(os.listdir(filled / "snapshots")) == 3
    age(filled)
    losslake.ingest(logs, filled)
    assert sorted(os.listdir(filled / "snapshots")) == ["000001", "000003"]
    assert (held.fetchall() if hold == "connect" else held.collect().rows()) == [(20,)]
    del held
    gc.collect()
    losslake.ingest(logs, filled)
    assert os.listdir(filled / "snapshots") == ["000003"]


def without_links(source, target):
    shutil.copytree(
        source, target, ignore=lambda folder, names: ["current"] if Path(folder) == source else []
    )


def zipped(source, target):
    with zipfile.ZipFile(shutil.make_archive(f"{target}-archive", "zip", source)) as archive:
        archive.extractall(target)


def link_as_text(source, target):
    without_links(source, target)
    (target / "current").write_text(os.readlink(source / "current"))


def only_current(source, target):
    shutil.copytree(source / "current", target / "current")


@pytest.mark.parametrize(
    "carry", [shutil.move, shutil.copytree, without_links, zipped, link_as_text, only_current]
)
def test_a_moved_or_copied_warehouse_opens_and_goes_on(logs, filled, tmp_path, carry):
    grow(logs, filled, 21)
    before, target = losses(filled), tmp_path / "it's [a] step=5 *copy*"
    carry(filled, target)
    shutil.rmtree(filled, ignore_errors=True)
    assert losses(target) == before
    assert losslake.sql("select max(last_step) from run_summary", target).item() == 21
    grow(logs, target, 22)
    assert plain_shell(target, "select max(step) from metrics") == "22"
    assert losslake.check(target) == []


def unprivileged():
    """Root ignores permissions unless it gives up the capability to."""
    return ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []


def test_a_read_only_warehouse_opens_and_refuses_an_ingest_plainly(logs, filled, tmp_path):
    target = shutil.move(filled, tmp_path / "moved")
    subprocess.run(["chmod", "-R", "a-w", target], check=True)
    command = [*unprivileged(), sys.executable, "-m", "losslake"]
    try:
        shell = [*command, "shell", "-w", target, "--", "-csv", "-c", "select count(*) as n from run_summary"]
        assert subprocess.run(shell, capture_output=True, text=True).stdout == "n\n3\n"
        done = subprocess.run([*command, "ingest", logs, "-w", target], capture_output=True, text=True)
        assert (done.returncode, "permission denied" in done.stderr) == (1, True)
    finally:
        subprocess.run(["chmod", "-R", "u+w", target], check=True)


def test_an_unreadable_file_or_folder_fails_alone(logs, house):
    write(logs / "good.log", loop_lines(range(1, 11)))
    write(logs / "locked.log", loop_lines(range(1, 11), 1)).chmod(0)
    (logs / "shut").mkdir(0)
    command = [*unprivileged(), sys.executable, "-m", "losslake", "ingest", logs, "-w", house]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert f"{logs}/locked.log: it cannot be read: Permission denied" in done.stderr
    assert f"{logs}/shut: the folder cannot be listed" in done.stderr
    for name in ("locked.log", "shut"):
        (logs / name).chmod(0o700)
    assert [run.name for run in losslake.ingest(logs, house).added] == ["locked"]
    assert table(house, "problems") == []


def everything(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_newer_format_is_refused_untouched(logs, filled):
    manifest = filled / "current" / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"format_version": 2', '"format_version": 3'))
    before = everything(filled)
    for attempt in (lambda: losslake.ingest(logs, filled), lambda: losslake.connect(filled)):
        with pytest.raises(losslake.WarehouseError, match="format version 3"):
            attempt()
    assert everything(filled) == before


@pytest.mark.parametrize(
    "name", ["thesis.tex", "current/notes.txt", "snapshots/1/disk.img", "staging/app.py"]
)
def test_a_folder_that_holds_something_else_is_never_written_over(logs, house, name):
    write(house / name, "mine")
    before = everything(house)
    with pytest.raises(losslake.WarehouseError):
        losslake.ingest(logs, house)
    assert everything(house) == before


def test_a_warehouse_among_the_logs_is_not_ingested(logs):
    write(logs / "a.log", loop_lines(range(1, 11)))
    for _ in range(2):
        losslake.ingest(logs, logs / "lake")
    assert table(logs / "lake", "files", ["path"]) == [(str(logs / "a.log"),)]


@pytest.mark.parametrize(
    "damage", [os.unlink, lambda path: path.write_bytes(path.read_bytes()[:-9] + b"x" * 9)]
)
def test_check_names_the_damage_and_repair_lets_the_logs_be_read_again(logs, filled, damage):
    before = losses(filled)
    (victim,) = (filled / "current" / "metrics" / "split=eval").iterdir()
    damage(victim)
    done = cli("check", "-w", filled)
    assert done.returncode == 1
    assert all(text in done.stdout for text in (victim.name, "run0, run1, run2", "--repair"))
    append(logs / "run0" / "train.log", "\n")
    with pytest.raises(losslake.WarehouseError, match="losslake check"):
        losslake.ingest(logs, filled)
    assert losslake.check(filled, repair=True) == []
    losslake.ingest(logs, filled)
    assert losses(filled) == before


def test_check_finds_stray_files_and_broken_keys(filled):
    path = filled / "current" / "manifest.json"
    manifest = json.loads(path.read_text())
    entry = next(each for each in manifest["files"] if each["path"].startswith("runs") and each["rows"])
    shutil.copy(filled / "current" / entry["path"], filled / "current" / "runs" / "twin.parquet")
    assert "twin.parquet is not in the manifest" in losslake.check(filled)[0].what
    manifest["files"].append(entry | {"path": "runs/twin.parquet"})
    path.write_text(json.dumps(manifest))
    assert "more than once" in losslake.check(filled)[0].what


def test_forget_shows_first_and_the_run_stays_forgotten(logs, filled):
    done = cli("forget", "run1", "-w", filled, stdin=subprocess.DEVNULL)
    assert (done.returncode, "run1" in done.stdout, "--yes" in done.stderr, len(losses(filled))) == (
        1,
        True,
        True,
        3,
    )
    assert cli("forget", "run[12]", "--yes", "-w", filled).returncode == 0
    write(logs / "run1" / "notes.txt", "a neighbour changes\n")
    assert losslake.ingest(logs, filled).added == []
    assert table(filled, "runs", ["name"]) == [("run0",)]
    assert losslake.check(filled) == []
    append(logs / "run1" / "train.log", loop_lines([21], 1))
    assert [run.name for run in losslake.ingest(logs, filled).added] == ["run1"]
    assert [run.name for run in losslake.ingest(logs, filled, force=True).added] == ["run2"]
    assert table(filled, "files", ["outcome"]) == [("read",)] * 3 + [("skipped",)]


def test_forgetting_an_unknown_run_removes_nothing(filled):
    with pytest.raises(losslake.LosslakeError, match="no run has the id or name 'nope'"):
        losslake.forget(["run0", "nope"], filled)
    assert len(losses(filled)) == 3


@pytest.mark.parametrize("kind", ["view", "table"])
def test_a_user_s_own_points_takes_the_place_of_ours(filled, kind):
    own = f"create {kind} points as select 7 as mine;"
    with losslake.connect(filled) as db:
        assert (
            db.sql("select count(*) from points").fetchall()
            == db.sql("select count(*) from metrics").fetchall()
        )
        assert db.execute(own).sql("from points").fetchall() == [(7,)]
    write(filled / "views" / "points.sql", own)
    assert losslake.scan("points", filled).collect().rows() == [(7,)]
    assert cli("shell", "-w", filled, "--", "-csv", "-c", "from points").stdout == "mine\n7\n"
