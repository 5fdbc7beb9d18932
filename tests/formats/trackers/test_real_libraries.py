"""The trackers' own writers and readers as oracles. Each runs in a process of its own, offline."""

import json
import math
import os
import select
import socket
import subprocess
import sys
from importlib.util import find_spec

import pytest

from formats.trackers.builders import points, read_file, series

VALUES = [2.5, 1e-7, math.nan, math.inf, -math.inf, 0.1]


def needs(*modules):
    missing = [module for module in modules if find_spec(module) is None]
    return pytest.mark.skipif(
        bool(missing), reason=f"{', '.join(missing)} from the dev extra is not installed"
    )


@pytest.fixture
def run_script(tmp_path):
    """Every address that the libraries are given is a socket of the test's, and none may be used."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(tmp_path),
            "WANDB_MODE": "offline",
            "WANDB_ERROR_REPORTING": "false",
            "MLFLOW_DISABLE_TELEMETRY": "true",
            "MLFLOW_ALLOW_FILE_STORE": "true",
            "DO_NOT_TRACK": "true",
            **dict.fromkeys(("WANDB_BASE_URL", "HTTP_PROXY", "HTTPS_PROXY"), url),
        }

        def run(script):
            opening = f"import json, os\nfrom math import inf, nan\nVALUES = {VALUES}\n"
            command = [sys.executable, "-c", opening + script]
            done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, timeout=300)
            assert done.returncode == 0, done.stderr.decode()
            return done.stdout

        yield run
        assert not select.select([listener], [], [], 0)[0]


TENSORBOARD = """
import glob
from tensorboard.backend.event_processing.event_file_loader import EventFileLoader
from tensorboard.summary import Writer
from tensorboard.util.tensor_util import make_ndarray
from tensorboardX import SummaryWriter

with SummaryWriter("classic") as writer:
    for step, value in enumerate(VALUES * 30):
        writer.add_scalar("Loss/train", value, step * 7)
        writer.add_scalars("acc", {"val": step}, step)
    writer.add_histogram("weights", __import__("numpy").arange(9), 1)
    writer.add_text("args", json.dumps({"seed": 3}))
    writer.add_hparams({"lr": 0.5, "optimizer": "adam", "amp": True}, {"best": 1.0}, name="1700000000.5")
writer = Writer("tensors")
for step, value in enumerate(VALUES * 30):
    writer.add_scalar("loss", value, step)
writer.close()

found = {}
for path in glob.glob("**/*tfevents*", recursive=True):
    found[path] = [
        [event.step, event.wall_time, make_ndarray(value.tensor).item()]
        for event in EventFileLoader(path).Load()
        for value in event.summary.value
        if value.metadata.plugin_data.plugin_name == "scalars" or value.tag == "loss"
    ]
print(json.dumps(found))
"""


@needs("tensorboard", "tensorboardX")
def test_event_files_read_as_tensorboard_reads_them(run_script, tmp_path):
    found = json.loads(run_script(TENSORBOARD))
    logs = {os.path.dirname(path): (read_file(tmp_path / path)[0], rows) for path, rows in found.items()}
    for folder, tag in (("classic", "Loss/train"), ("classic/acc/val", "acc"), ("tensors", "loss")):
        log, rows = logs[folder]
        assert (list(series(log)), len(rows)) == ([tag], 180)
        assert str(points(log, tag)) == str([(float(step), value) for step, _, value in rows])
        assert [time for time, _ in points(log, tag, "logged_at")] == [time for _, time, _ in rows]
    assert logs["classic/acc/val"][0].key == logs["classic"][0].key
    assert logs["classic"][0].params == {"seed": 3}
    assert logs["classic/1700000000.5"][0].params == {"lr": 0.5, "optimizer": "adam", "amp": True}


WANDB = """
import wandb

# The monitor and the machine probe are off: they can ask a cloud's metadata service.
settings = wandb.Settings(
    x_disable_stats=True,
    x_disable_meta=True,
    x_disable_machine_info=True,
    x_stats_coreweave_metadata_base_url=os.environ["WANDB_BASE_URL"],
    disable_git=True,
)
run = wandb.init(name="first", config={"lr": 0.5, "net": {"depth": 2}}, settings=settings)
run.define_metric("*", step_metric="update")
for at, value in enumerate(VALUES * 100):
    run.log({"update": 10 * at, "train/loss": value, "opt": {"lr": at}, "weights": wandb.Histogram([1, 2])})
run.config.update({"late": "yes"})
run.summary["best"] = 7
run.finish(exit_code=3)
"""


@needs("wandb")
def test_an_offline_wandb_run(run_script, tmp_path):
    run_script(WANDB)
    (path,) = tmp_path.glob("wandb/offline-run-*/*.wandb")
    (log,) = read_file(path)
    assert sorted(series(log)) == ["opt.lr", "train/loss"]
    assert str(points(log, "train/loss")) == str(
        [(10.0 * at, value) for at, value in enumerate(VALUES * 100)]
    )
    assert log.params == {"lr": 0.5, "net.depth": 2, "late": "yes", "summary.best": 7}
    assert (log.label, log.status, log.problems, log.path) == ("first", "failed", [], str(path.parent))


MLFLOW = """
from mlflow import MlflowClient

for uri in ("mlruns", "sqlite:///mlflow.db"):
    client = MlflowClient(uri, registry_uri=uri)
    run = client.create_run(client.create_experiment("sweep"), run_name="first").info.run_id
    client.log_param(run, "lr", 0.5)
    for at, value in enumerate(VALUES):
        client.log_metric(run, "val/loss", value, timestamp=1_700_000_000_000 + 500 * at, step=10 * at)
    client.set_terminated(run)
"""


@needs("mlflow", "sqlalchemy", "alembic")
def test_both_mlflow_stores(run_script, tmp_path):
    run_script(MLFLOW)
    (run,) = [path.parent for path in tmp_path.glob("mlruns/*/*/metrics")]
    for paths in ([tmp_path / "mlflow.db"], [path for path in run.rglob("*") if path.is_file()]):
        logs = [log for path in paths for log in read_file(path)]
        (curve,) = [log for log in logs if log.blocks]
        assert str(points(curve, "val/loss")) == str([(10.0 * at, value) for at, value in enumerate(VALUES)])
        assert points(curve, "val/loss", "logged_at")[1][0] == 1_700_000_000.5
        assert len({log.key for log in logs}) == 1
        assert {log.label for log in logs} - {None} == {"first"}
        assert [log.params["lr"] for log in logs if "lr" in log.params] == ["0.5"]
        assert "finished" in {log.status for log in logs}
