"""Ingesting on a real Dask cluster on loopback."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import distributed
import pytest

import losslake
from support import TABLES, append, cli, install_plugin, loop_lines, table, trainer_state, write

DASK = Path(sys.executable).with_name("dask")

# The first worker to reach this file is killed, with the shards of its batch half written.
KILLER = """
import os, signal
from losslake.formats.model import Format

def sniff(source):
    if source.folder.endswith("run3") and (mark := os.environ.get("KILL_MARK")) and not os.path.exists(mark):
        open(mark, "w").close()
        os.kill(os.getpid(), signal.SIGKILL)

FORMAT = Format("killer", sniff, list, 1)
"""


@pytest.fixture
def cluster(tmp_path):
    """The scheduler's address, the workers, and the environment that has their plugin."""
    plugin = install_plugin(tmp_path / "plugin", KILLER)
    contact, processes = tmp_path / "scheduler.json", []
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]

    def start(*words):
        environment = os.environ | plugin | {"KILL_MARK": str(tmp_path / "killed")}
        command = [DASK, *words, *common, "--scheduler-file", contact]
        processes.append(subprocess.Popen(command, cwd=tmp_path, env=environment, stderr=subprocess.DEVNULL))

    try:
        start("scheduler", "--port", "0")
        for _ in range(2):
            start("worker", "--no-nanny", "--nthreads", "1", "--local-directory", tmp_path)
        while not (contact.exists() and contact.read_text().endswith("}")):
            assert processes[0].poll() is None
            time.sleep(0.1)
        address = json.loads(contact.read_text())["address"]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, processes[1:], plugin
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_the_tables_equal_a_local_ingests_though_a_worker_is_killed(cluster, logs, house, tmp_path):
    address, workers, plugin = cluster
    for seed in range(6):
        write(logs / f"run{seed}" / "train.log", loop_lines(range(1, 25_000), seed))
    write(logs / "state" / "trainer_state.json", trainer_state(range(1, 50)))
    write(logs / "copy" / "trainer_state.json", trainer_state(range(1, 50)))
    done = cli("ingest", logs, "-w", house, "--scheduler", address, env=plugin)
    assert done.returncode == 0, done.stderr
    assert sorted(worker.poll() or 0 for worker in workers) == [-9, 0]
    cli("ingest", logs, "-w", tmp_path / "local", env=plugin, check=True)
    for name in TABLES:
        ours, local = (losslake.scan(name, each).collect() for each in (house, tmp_path / "local"))
        assert ours.sort(ours.columns).equals(local.sort(local.columns)), name

    append(logs / "run0" / "train.log", loop_lines([25_000]))
    script = "import distributed, losslake, sys\nclient = distributed.Client(sys.argv[1])\n"
    script += "print(len(losslake.ingest(sys.argv[2], sys.argv[3], scheduler=client).updated))"
    command = [sys.executable, "-c", script, address, logs, house]
    assert subprocess.run(command, env=os.environ | plugin, capture_output=True).stdout == b"1\n"
    assert max(table(house, "runs", ["last_step"])) == (25_000,)

    with pytest.raises(losslake.UsageError, match="same losslake and plugins"):
        losslake.ingest(logs, tmp_path / "mismatch", scheduler=address)

    before, snapshot = losslake.scan("metrics", house).collect(), (house / "current").readlink()
    shutil.rmtree(logs)
    cli("rebuild", "-w", house, "--scheduler", address, env=plugin, check=True)
    after = losslake.scan("metrics", house).collect()
    assert (house / "current").readlink() != snapshot
    assert after.sort(after.columns).equals(before.sort(before.columns))
