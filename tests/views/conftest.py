"""A warehouse of handmade rows in real Parquet files, with every view loaded over it."""

import itertools
import shutil
from collections import defaultdict
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from losslake.store.schema import TABLES
from losslake.store.views import script

_FILE_NUMBERS = itertools.count()


class Lake:
    """Add runs, then query. A run's `run_id` is `id-` and its name."""

    def __init__(self, folder: Path, connection=None):
        self.folder, self.connection = folder, connection
        self.tables = defaultdict(list)
        self.is_written = False

    def run(self, name, params=None, events=(), **facts):
        run_id = f"id-{name}"
        usual = {"path": f"/logs/{name}", "format": "text", "status": "partial", "step_basis": "logged"}
        usual |= {"run_group": "all", "lead_split": "train", "lead_metric": "loss", "start_step": 0}
        self.tables["runs"].append({"run_id": run_id, "name": name} | usual | facts)
        for key, value in (params or {}).items():
            number = None if isinstance(value, str) else value
            self.tables["params"].append(
                {"run_id": run_id, "name": key, "value": str(value), "number": number}
            )
        for event in events:
            fields = dict(zip(("kind", "step", "detail", "elapsed_s"), event, strict=False))
            self.tables["events"].append({"run_id": run_id, "file_id": 1} | fields)
        self.is_written = False
        return self

    def series(self, metric, values, steps=None, split="train", dataset=None, raw_name=None, **axes):
        """Points of the last run, at steps 1, 2, ... unless given. `axes` are lists, such as `tokens`."""
        fixed = {
            "run_id": self.tables["runs"][-1]["run_id"],
            "split": split,
            "dataset": dataset,
            "file_id": 1,
        }
        fixed |= {"metric": metric, "raw_name": raw_name or metric}
        for at, (step, value) in enumerate(zip(steps or range(1, len(values) + 1), values, strict=True)):
            point = {"step": step, "value": value, "position": at + 1}
            self.tables["metrics"].append(fixed | point | {axis: each[at] for axis, each in axes.items()})
        self.is_written = False
        return self

    def write(self):
        for run in self.tables["runs"]:
            points = [row for row in self.tables["metrics"] if row["run_id"] == run["run_id"]]
            steps = [row["step"] for row in points] or [0]
            times = [row["elapsed_s"] for row in points if row.get("elapsed_s") is not None]
            known = {"first_step": min(steps), "last_step": max(steps), "points": len(points)}
            known |= {"tokens": max((row.get("tokens") or 0 for row in points), default=0) or None}
            known |= {"duration_s": max(times), "time_note": "timestamps"} if times else {}
            run |= known | run
        shutil.rmtree(self.folder, ignore_errors=True)
        for name, table in TABLES.items():
            # Rows are stored backwards, so that no view can lean on their order.
            rows = self.tables[name][::-1]
            if name != "metrics":
                self._write(name, rows, table.schema)
                continue
            schema = table.schema.remove(table.schema.get_field_index("split"))
            for split in {"train", *(row["split"] for row in rows)}:
                self._write(f"metrics/split={split}", [row for row in rows if row["split"] == split], schema)
        self.is_written = True

    def _write(self, folder, rows, schema):
        (self.folder / folder).mkdir(parents=True)
        pq.write_table(
            pa.Table.from_pylist(rows, schema), self.folder / folder / f"{next(_FILE_NUMBERS)}.parquet"
        )

    def rows(self, query, *values):
        if not self.is_written:
            self.write()
        return self.connection.execute(query, values).fetchall()

    def one(self, query):
        (row,) = self.rows(query)
        return row


@pytest.fixture(scope="session")
def loaded(tmp_path_factory):
    """Loading the views is the slow part, so the tests share them and change the files underneath."""
    folder = tmp_path_factory.mktemp("views") / "snapshot"
    Lake(folder).write()
    with duckdb.connect() as connection:
        connection.execute(script(str(folder)))
        yield folder, connection


@pytest.fixture
def lake(loaded):
    return Lake(*loaded)


@pytest.fixture
def lake_in():
    """Makes a lake in a given folder, with no connection."""
    return Lake
