"""What a user would write instead. `peers.py NAME LOGS OUTPUT` runs one, and prints the points it read.

The tables are left wide, one column a metric, which is the quickest way for pandas.
"""

import json
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

_NUMBER = r"([-+.\deE]+)"


def _save(frames: list[Any], output: str, metrics: list[str]) -> int:
    import pandas as pd

    table = pd.concat(frames, ignore_index=True)
    table.to_parquet(output)
    return int(table[metrics].count().sum())


def pandas_states(logs: Path, output: str) -> int:
    import pandas as pd

    frames = []
    for path in logs.rglob("trainer_state.json"):
        with open(path) as file:
            frames.append(pd.DataFrame(json.load(file)["log_history"]).assign(run=str(path.parent)))
    return _save(frames, output, ["loss", "grad_norm", "learning_rate", "eval_loss", "eval_runtime"])


def duckdb_states(logs: Path, output: str) -> int:
    import duckdb

    states = f"read_json('{logs}/**/*.json', filename = true)"
    rows = f"select filename, unnest(log_history, recursive := true) from {states}"
    duckdb.execute(f"copy ({rows}) to '{output}' (format parquet)")
    counts = duckdb.sql(
        f"select count(columns(* exclude (filename, epoch, step))) from read_parquet('{output}')"
    )
    return int(sum(counts.fetchall()[0]))


def pandas_marian(logs: Path, output: str) -> int:
    import pandas as pd

    update = re.compile(
        rf"\[([-\d: ]+)\] Ep\. (\d+) : Up\. (\d+) : Sen\. [\d,]+ : Cost {_NUMBER} : Time {_NUMBER}s : "
        rf"{_NUMBER} words/s : gNorm {_NUMBER} : L\.r\. {_NUMBER}"
    )
    valid = re.compile(rf"\[valid\] Ep\. (\d+) : Up\. (\d+) : ce-mean-words : {_NUMBER}")
    numbers = ["epoch", "step", "loss", "seconds", "words_per_s", "grad_norm", "lr"]
    frames = []
    for path in logs.rglob("train.log"):
        text = path.read_text()
        updates = pd.DataFrame(update.findall(text), columns=["time", *numbers])
        updates = updates.astype(dict.fromkeys(numbers, float)).assign(time=pd.to_datetime(updates["time"]))
        validations = pd.DataFrame(valid.findall(text), columns=["epoch", "step", "valid"]).astype(float)
        frames += [each.assign(run=str(path.parent)) for each in (updates, validations)]
    return _save(frames, output, ["loss", "grad_norm", "lr", "valid"])


def pandas_free_form(logs: Path, output: str) -> int:
    import pandas as pd

    line = re.compile(rf"epoch (\d+) \| step (\d+) \| loss {_NUMBER} \| lr {_NUMBER} \| grad_norm {_NUMBER}")
    names = ["epoch", "step", "loss", "lr", "grad_norm"]
    frames = [
        pd.DataFrame(line.findall(path.read_text()), columns=names).astype(float).assign(run=str(path.parent))
        for path in logs.rglob("train.log")
    ]
    return _save(frames, output, names[2:])


def tbparse_events(logs: Path, output: str) -> int:
    from tbparse import SummaryReader

    return _save(
        [SummaryReader(str(logs), extra_columns={"dir_name", "wall_time"}).scalars], output, ["value"]
    )


def rust_server_events(logs: Path, output: str) -> int:
    """The server only loads into memory. Its time leaves out the Python that counts the points."""
    import grpc
    import tensorboard_data_server
    from tensorboard.data.proto import data_provider_pb2, data_provider_pb2_grpc

    options = "--host 127.0.0.1 --port 0 --reload once --checksum --samples-per-plugin scalars=all --verbose"
    command = [
        tensorboard_data_server.server_binary(),
        "--logdir",
        logs,
        "--port-file",
        output,
        *options.split(),
    ]
    began = time.perf_counter()
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            next(line for line in server.stderr or () if "Finished load cycle" in line)
            print(f"seconds {time.perf_counter() - began}")
            limits = [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0)]
            channel = grpc.insecure_channel(f"127.0.0.1:{int(Path(output).read_text())}", limits)
            request = data_provider_pb2.ReadScalarsRequest(
                plugin_filter={"plugin_name": "scalars"}, downsample={"num_points": 1 << 30}
            )
            reply = data_provider_pb2_grpc.TensorBoardDataProviderStub(channel).ReadScalars(request)
            return sum(len(tag.data.step) for run in reply.runs for tag in run.tags)
        finally:
            server.terminate()


if __name__ == "__main__":
    print(f"points {globals()[sys.argv[1]](Path(sys.argv[2]), sys.argv[3])}")
