"""MLflow's file store and database."""

import gzip
import math
import shutil
import sqlite3
import sys
from contextlib import closing

import pytest

from formats.trackers.builders import RUN_ID, START, mlflow_database, points, read_bytes, read_file, series
from losslake.errors import LogError, NotALogError

RUN = f"/project/mlruns/7/{RUN_ID}"
LINES = "1700000000000 2.5 10\n1700000001500 inf 20\n"
ROWS = [("a", "loss", 2.5, 1000, 1, 0), ("a", "loss", 1.5, 2000, 2, 0)]


@pytest.mark.parametrize(
    "data",
    [
        LINES.encode(),
        LINES.replace("\n", "\r\n").encode(),
        LINES.encode("utf-16"),
        (LINES + "\n").encode("utf-8-sig"),
    ],
)
def test_a_metric_file(data):
    log = read_bytes(f"{RUN}/metrics/train/loss", data)
    assert points(log, "train/loss") == [(10, 2.5), (20, math.inf)]
    assert points(log, "train/loss", "logged_at")[1][0] == START + 1.5
    assert (log.path, log.problems) == (RUN, [])


def test_a_bad_line_costs_that_line_only_and_a_half_written_one_waits():
    data = b"1700000000000 3 1\n1700000000001 tensor(2) 2\n1700000000002 1 3 set d1\n1700000000003 0.5 4"
    log = read_bytes(f"{RUN}/metrics/loss", data)
    assert points(log, "loss") == [(1, 3), (3, 1)]
    assert sorted((each.position, each.severity) for each in log.problems) == [(2, "error"), (4, "warning")]


@pytest.mark.parametrize(("ending", "steps"), [("3", [10, 20]), ("30", [10, 20, 30])])
def test_a_last_line_without_its_end_counts_once_its_step_is_whole(ending, steps):
    log = read_bytes(f"{RUN}/metrics/loss", f"{LINES}1700000002000 1.5 {ending}".encode())
    assert [step for step, _ in points(log, "loss")] == steps


def test_lines_of_the_first_clients_have_seconds_and_no_step():
    log = read_bytes(f"{RUN}/metrics/loss", b"1550000000 2\n1550000009 1\n")
    assert points(log, "loss") == [(None, 2), (None, 1)]
    assert points(log, "loss", "logged_at")[1][0] == 1550000009


def test_data_sets_of_one_metric_stay_apart():
    log = read_bytes(f"{RUN}/metrics/acc", b"1700000000000 0.5 1 web d1\n1700000000000 0.25 1 books d2\n")
    assert [(each.dataset, *each.values) for each in log.blocks[0].series] == [("web", 0.5), ("books", 0.25)]


def test_the_monitors_counter_is_no_step():
    log = read_bytes(f"{RUN}/metrics/system/cpu", LINES.encode())
    assert (log.blocks[0].step, series(log)["system/cpu"].split) == (None, "system")


def test_the_files_of_a_run_share_a_key():
    meta = read_bytes(f"{RUN}/meta.yaml", b"end_time: null\nrun_name: owl-1\nstart_time: 5000\nstatus: 4\n")
    param, tag = read_bytes(f"{RUN}/params/opt/lr", b"0.1"), read_bytes(f"{RUN}/tags/team", b"")
    flops = read_bytes(f"{RUN}/metrics/total_flos", b"1700000000000 64.0 9\n")
    assert (meta.status, meta.label, meta.started_at) == ("failed", "owl-1", 5)
    assert (param.params, tag.params, flops.params) == (
        {"opt/lr": "0.1"},
        {"tags.team": ""},
        {"total_flos": 64},
    )
    assert len({meta.key, param.key, tag.key, flops.key}) == 1


def test_a_renamed_run_folder_is_known_by_its_lines():
    assert read_bytes("/saved/best/metrics/loss", LINES.encode()).path == "/saved/best"


@pytest.mark.parametrize(
    "name",
    [
        "7/meta.yaml",
        f"7/models/m-{RUN_ID}/metrics/loss",
        f"7/{RUN_ID}/artifacts/table.csv",
        f"7/traces/{RUN_ID}/tags/name",
        "models/best/version-1/meta.yaml",
    ],
)
def test_the_rest_of_a_store_is_dismissed(name):
    with pytest.raises(NotALogError, match="MLflow store"):
        read_bytes(f"/project/mlruns/{name}", LINES.encode())


def test_a_database_gives_each_run_in_order_of_time(tmp_path):
    rows = [*reversed(ROWS), ("b", "x", 0.0, 1, 1, 1), ("b", "x", -sys.float_info.max, 2, 2, 0)]
    first, second = read_file(mlflow_database(tmp_path / "a #?%.db", [*rows, ("b", "x", "oops", 3, 3, 0)]))
    assert points(first, "loss") == [(1, 2.5), (2, 1.5)]
    assert (first.label, first.status, first.params["lr"]) == ("baseline", "finished", "0.1")
    assert str(points(second, "x")) == "[(1.0, nan), (2.0, -inf)]"
    assert "1 rows" in second.problems[0].message
    assert first.key != second.key
    assert second.label == "baseline-b"


def test_a_compressed_database(tmp_path):
    packed = tmp_path / "mlflow.db.gz"
    packed.write_bytes(gzip.compress(mlflow_database(tmp_path / "plain", ROWS).read_bytes()))
    assert len(points(read_file(packed)[0], "loss")) == 2


def test_a_database_in_wal_mode_is_read_in_full_and_nothing_is_written(tmp_path):
    path = mlflow_database(tmp_path / "mlflow.db", ROWS)
    (saved := tmp_path / "saved").mkdir()
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.execute("pragma journal_mode = wal")
        writer.execute("insert into metrics values ('a', 'loss', 0.5, 3000, 3, 0)")
        assert len(points(read_file(path)[0], "loss")) == 3
        for name in ("mlflow.db", "mlflow.db-wal"):
            shutil.copy(tmp_path / name, saved)
    for folder in (tmp_path, saved):
        before = {each: each.read_bytes() for each in folder.glob("mlflow*")}
        folder.chmod(0o555)
        assert len(points(read_file(folder / "mlflow.db")[0], "loss")) == 3
        folder.chmod(0o755)
        assert {each: each.read_bytes() for each in folder.glob("mlflow*")} == before


def test_a_linked_database_is_read_with_the_wal_beside_its_real_path(tmp_path):
    path = mlflow_database(tmp_path / "store.db", ROWS)
    (saved := tmp_path / "saved").mkdir()
    (links := tmp_path / "links").mkdir()
    (links / "live.db").symlink_to(path)
    (links / "mlflow.db").symlink_to("../saved/store.db")
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.execute("pragma journal_mode = wal")
        writer.execute("insert into metrics values ('a', 'loss', 0.5, 3000, 3, 0)")
        assert points(read_file(links / "live.db")[0], "loss")[-1] == (3, 0.5)
        for name in ("store.db", "store.db-wal"):
            shutil.copy(tmp_path / name, saved)
    assert points(read_file(links / "mlflow.db")[0], "loss")[-1] == (3, 0.5)
    assert sorted(each.name for each in saved.iterdir()) == ["store.db", "store.db-wal"]


def test_other_databases_are_dismissed(tmp_path):
    with closing(sqlite3.connect(tmp_path / "other.db")) as db:
        db.executescript("create table runs (run_uuid); create view metrics as select 1 as run_uuid")
    with pytest.raises(NotALogError, match="not MLflow's"):
        read_file(tmp_path / "other.db")


def test_a_damaged_database_is_an_error(tmp_path):
    path = mlflow_database(tmp_path / "mlflow.db", ROWS)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(LogError, match="SQLite cannot read it"):
        read_file(path)
