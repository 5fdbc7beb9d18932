"""What a snapshot knows of files and runs, and whole runs read back from it."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from losslake.interpret.run import Curve, Problem, Run, RunEvent, add_curve
from losslake.store import parquet
from losslake.store.layout import Manifest, StoredFile
from losslake.store.rows import FileRow
from losslake.store.shard import is_in

_COPIED = (
    *("run_id", "name", "status", "planned_steps", "step_basis", "token_basis", "token_unit", "token_note"),
    *("loss_unit", "run_group", "parameters", "samples_per_step", "start_step", "time_note", "declared"),
)


class RunRow(NamedTuple):
    """Enough of a row of `runs` to know the run again."""

    run_id: str
    name: str
    path: str
    format: str
    opening: list[float]
    first_step: int
    last_step: int
    points: int
    declared: str | None
    shard: str


class Catalog:
    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.folder, self.has_configs = folder, bool(manifest.configs)
        self.shards: dict[str, list[StoredFile]] = defaultdict(list)
        for file in manifest.files:
            self.shards[file.shard].append(file)
        self.by_path: dict[str, list[FileRow]] = defaultdict(list)
        self.by_run: dict[str, list[FileRow]] = defaultdict(list)
        self.shard_of: dict[FileRow, str] = {}
        for shard, values in self._rows("files", FileRow._fields):
            row = FileRow(*values)
            self.by_path[row.path].append(row)
            self.shard_of[row] = shard
            if row.run_id:
                self.by_run[row.run_id].append(row)

    def _rows(self, table: str, columns: Iterable[str]) -> Iterable[tuple[str, tuple[Any, ...]]]:
        for shard, files in self.shards.items():
            for file in files:
                if file.table == table and file.rows:
                    found = parquet.read(self.folder, file, list(columns)).to_pydict()
                    yield from ((shard, values) for values in zip(*found.values(), strict=True))

    def forgotten(self) -> dict[str | None, str]:
        """The forgotten run of each fingerprint that no other run has."""
        found = {row.fingerprint: row.run_id or "" for row in self.shard_of if row.outcome == "forgotten"}
        for row in self.shard_of if found else ():
            if row.outcome == "read":
                found.pop(row.fingerprint, None)
        return found

    @cached_property
    def runs(self) -> dict[str, RunRow]:
        return {row[0]: RunRow._make((*row, shard)) for shard, row in self._rows("runs", RunRow._fields[:-1])}


class ShardReader:
    """Reads runs back, keeping the last shard in memory, since neighbours share one."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._tables: dict[StoredFile, pa.Table] = {}

    def _of_run(
        self, files: list[StoredFile], name: str, run_id: str
    ) -> Iterable[tuple[StoredFile, pa.Table]]:
        self._tables = {file: table for file, table in self._tables.items() if file.shard == files[0].shard}
        for file in files:
            if file.table == name and file.run_id == run_id:
                yield file, parquet.read(self._folder, file)
            elif file.table == name and file.run_id is None:
                if file not in self._tables:
                    self._tables[file] = parquet.read(self._folder, file)
                yield file, self._tables[file].filter(is_in(self._tables[file]["run_id"], [run_id]))

    def load(self, run_id: str, files: list[StoredFile], rows: list[FileRow], precision: int) -> Run:
        """`files` are those of the run's shard, and `rows` its rows in the table `files`."""

        def records(name: str) -> list[dict[str, Any]]:
            tables = [_in_seconds(table) for _, table in self._of_run(files, name, run_id)]
            return [record for table in tables for record in table.to_pylist()]

        (row,) = records("runs")
        ids = {each.path: each.file_id for each in sorted(rows, key=lambda each: each.outcome != "kept")}
        run = Run(row["path"], row["format"], precision, [], {each.file_id for each in rows})
        for name in (*_COPIED, "started_at"):
            setattr(run, name, row[name])
        run.goals = {each["metric"]: each["goal"] for each in row["goals"]}
        run.params = {each["name"]: _scalar(each["value"], each["number"]) for each in records("params")}
        run.events = [
            RunEvent(
                e["kind"], e["step"], e["logged_at"], e["elapsed_s"], e["detail"], e["file_id"], e["position"]
            )
            for e in records("events")
        ]
        run.problems = [
            (ids[each["path"]], Problem(each["severity"], each["message"], each["position"]))
            for each in records("problems")
            if each["path"] in ids
        ]
        for name, curves in (("metrics", run.curves), ("superseded", run.superseded)):
            for file, table in self._of_run(files, name, run_id):
                for curve in _curves(_in_seconds(table), file.path.split("/")[1].removeprefix("split=")):
                    add_curve(curves, curve)
        return run


def _in_seconds(table: pa.Table) -> pa.Table:
    for at, field in enumerate(table.schema):
        if pa.types.is_timestamp(field.type):
            seconds = table[at].cast(pa.int64()).to_numpy() / 1e6
            table = table.set_column(at, field.name, pa.array(seconds, from_pandas=True))
    return table


def _scalar(text: str | None, number: float | None) -> str | int | float | None:
    """The value that would be stored as this text and number again."""
    if text is None or number is None:
        return text
    if text == str(number):
        return number
    return int(text) if text.isascii() and text.isdigit() and text == str(int(text)) else text


def _curves(table: pa.Table, split: str) -> Iterable[Curve]:
    if not table.num_rows:
        return
    table = table.unify_dictionaries().combine_chunks()
    names = [name for name in parquet.NAMES[1:] if name in table.column_names]
    codes = np.stack([table[name].chunk(0).indices.fill_null(-1).to_numpy() for name in names])
    edges = np.flatnonzero((codes[:, 1:] != codes[:, :-1]).any(axis=0)) + 1
    for start, end in pairwise([0, *edges.tolist(), table.num_rows]):
        piece = table.slice(start, end - start)
        texts = {"split": split} | {name: piece[name][0].as_py() for name in names}
        numbers = [piece[name].to_numpy() for name in ("step", "value", "file_id", "position")]
        axes = [
            None if piece[name].null_count == len(piece) else piece[name].to_numpy().astype(np.float64)
            for name in ("epoch", "tokens", "elapsed_s", "logged_at")
        ]
        yield Curve(texts["split"], texts["dataset"], texts["metric"], texts["raw_name"], *numbers, *axes)
