"""A warehouse among other users, other processes and jobs that are still writing."""

import errno
import json
import multiprocessing
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from queue import Queue

import distributed
import pytest

import losslake
from formats.trackers.builders import mlflow_database
from support import append, cli, curve, loop_lines, losses, table, write

ANN, BOB, LAB = 61001, 61002, 61000

# The interpreter may lie where only root can read, so a first ingest imports all that the second needs.
AS_USER = """
import os, sys, tempfile, losslake
from losslake.store import transaction, views
user, group, umask, logs, house = sys.argv[1:]
with tempfile.TemporaryDirectory() as scratch:
    losslake.ingest(logs, scratch, workers=1)
transaction.GRACE_SECONDS = 0
os.chdir("/")
os.setgroups([int(group)]), os.setgid(int(user)), os.setuid(int(user)), os.umask(int(umask))
print(*(failure.reason for failure in losslake.ingest(logs, house, workers=1).failed), end="")
"""


@pytest.fixture
def lab():
    """A group's project folder. Pytest's own folders are closed to other users."""
    if os.geteuid():
        pytest.skip("only root can act as two users")
    folder = Path(tempfile.mkdtemp(prefix="losslake-"))
    os.chown(folder, 0, LAB)
    folder.chmod(0o2775)
    yield folder
    shutil.rmtree(folder)


def ingest_as(user, logs, house, umask=0o022):
    """The causes of the failures."""
    command = [sys.executable, "-c", AS_USER, *map(str, (user, LAB, umask, logs, house))]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def private(path, user):
    os.chown(path, user, user)
    path.chmod(0o600)
    return path


def test_one_users_refusal_is_not_held_against_the_logs_owner(lab):
    log = private(write(lab / "logs" / "train.log", loop_lines(range(1, 21))), ANN)
    for last in (20, 30):
        assert ingest_as(BOB, lab / "logs", lab / "house") == "it cannot be read: Permission denied"
        assert ingest_as(ANN, lab / "logs", lab / "house") == ""
        assert list(losses(lab / "house").values()) == [curve(range(1, last + 1))]
        assert table(lab / "house", "problems") == []
        append(log, loop_lines(range(last + 1, last + 11)))


def test_one_users_private_declarations_stay_in_force_and_stop_no_one(lab):
    write(lab / "ann" / "train.log", loop_lines(range(1, 21)))
    write(lab / "bob" / "train.log", loop_lines(range(1, 21), 1))
    private(write(lab / "ann" / "losslake.toml", '[[runs]]\npath = "*"\ntokens_per_step = 2\n'), ANN)
    assert ingest_as(ANN, lab / "ann", lab / "house") == ingest_as(BOB, lab / "bob", lab / "house") == ""
    assert table(lab / "house", "runs", ["tokens"]) == [(40,), (None,)]


@pytest.mark.parametrize("umask", [0o022, 0o077])
def test_a_group_takes_turns_at_a_setgid_warehouse(lab, umask):
    house = lab / "data" / "house"
    for seed, user in enumerate((ANN, BOB, ANN, BOB)):
        write(lab / "logs" / f"run{seed}" / "train.log", loop_lines(range(1, 21), seed))
        assert ingest_as(user, lab / "logs", house, umask) == ""
    assert len(losses(house)) == 4
    assert sorted(os.listdir(house / "snapshots")) == ["000003", "000004"]
    modes = [path.stat().st_mode for path in house.rglob("*")]
    assert {mode & 0o062 for mode in modes} == {0o060}


def test_elsewhere_the_umask_decides(logs, house):
    write(logs / "train.log", loop_lines(range(1, 21)))
    house.mkdir()
    house.chmod(0o775)
    subprocess.run([sys.executable, "-m", "losslake", "ingest", logs, "-w", house], umask=0o022, check=True)
    assert {path.stat().st_mode & 0o022 for path in house.rglob("*")} == {0}


def test_a_worker_of_a_process_pool_can_ingest(logs, house):
    for seed in range(6):
        write(logs / f"run{seed}" / "train.log", loop_lines(range(1, 25_000), seed))
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert len(pool.apply(losslake.ingest, (logs, house), {"workers": 2}).added) == 6


def test_a_scheduler_without_workers_is_reported_and_the_ingest_goes_on_when_one_comes(logs, house):
    write(logs / "train.log", loop_lines(range(1, 21)))
    said = Queue()
    place = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=0, processes=False, **place) as cluster,
        ThreadPoolExecutor() as pool,
    ):
        address = cluster.scheduler_address
        ingest = pool.submit(losslake.ingest, logs, house, scheduler=address, on_wait=said.put)
        try:
            assert said.get(timeout=60) == f"waiting for workers: the Dask scheduler at {address} has none"
        finally:
            cluster.scale(1)
        assert (len(ingest.result().added), said.empty()) == (1, True)


@pytest.mark.parametrize("given", ["jobs", "jobs/tracking.sqlite", "link.sqlite"])
def test_a_database_that_grows_in_its_write_ahead_log_is_updated(logs, house, tmp_path, given):
    path = mlflow_database(logs / "tracking.sqlite", [("a", "loss", 2.5, 1000, 1, 0)])
    (tmp_path / "link.sqlite").symlink_to(path)

    def ingest():
        """In another process, since closing a file drops this one's SQLite locks on it."""
        summary = json.loads(cli("ingest", tmp_path / given, "-w", house, "--json", check=True).stdout)
        return len(summary["added"]), len(summary["updated"]), summary["unchanged"]

    with closing(sqlite3.connect(path, isolation_level=None)) as job:
        job.execute("pragma journal_mode = wal")
        job.execute("insert into metrics values ('a', 'loss', 1.5, 2000, 2, 0)")
        assert ingest() == (1, 0, 0)
        job.execute("insert into metrics values ('a', 'loss', 0.5, 3000, 3, 0)")
        assert (ingest(), ingest()) == ((0, 1, 0), (0, 0, 1))
    assert list(losses(house).values()) == [[(1, 2.5), (2, 1.5), (3, 0.5)]]


@pytest.mark.parametrize("code", [errno.EPERM, errno.EOPNOTSUPP, errno.ENOSYS])
def test_a_file_system_without_symbolic_links_is_named_before_any_work(logs, house, monkeypatch, code):
    def refuse(*arguments):
        raise OSError(code, os.strerror(code))

    write(logs / "train.log", loop_lines(range(1, 21)))
    monkeypatch.setattr(os, "symlink", refuse)
    with pytest.raises(losslake.WarehouseError, match=f"{house}: its file system allows no symbolic links"):
        losslake.ingest(logs, house)
    assert list(house.rglob("*.parquet")) == []
