"""Pack whole runs into shards, and take runs out of them again."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from losslake.interpret.run import Curve, Run
from losslake.store import parquet, rows
from losslake.store.layout import StoredFile
from losslake.store.schema import TABLES

EMPTY = "empty"
FULL_ROWS = 700_000
SMALL_ROWS = 100_000
MOST_SMALL = 8
"""Shards under `SMALL_ROWS`, past which they are packed together."""

Located = tuple[Path, StoredFile]
"""A file and the folder that its path is below."""


class ShardWriter:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.written: list[StoredFile] = []
        self._start()

    def _start(self) -> None:
        self.shard = parquet.new_name()
        self._curves: dict[str, list[tuple[str, Curve]]] = defaultdict(list)
        self._rows: dict[str, list[rows.Row]] = defaultdict(list)
        self._size = 0

    @property
    def is_full(self) -> bool:
        return self._size >= FULL_ROWS

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """If the block fails, what it added is taken back."""
        lists: list[list[Any]] = [self.written, *self._curves.values(), *self._rows.values()]
        lengths = {id(each): len(each) for each in lists}
        try:
            yield
        except Exception:
            lists = [self.written, *self._curves.values(), *self._rows.values()]
            for each in lists:
                del each[lengths.get(id(each), 0) :]
            raise

    def add_rows(self, table: str, new: Iterable[rows.Row]) -> None:
        before = len(self._rows[table])
        self._rows[table] += new
        self._size += 5 * (len(self._rows[table]) - before)  # as tuples they weigh more than points

    def add_run(self, run: Run, pieces: Iterable[Run] | None = None) -> int:
        """Counts its points. A run too large for memory has them in `pieces`, each given its own files."""
        points = 0
        for piece in (run,) if pieces is None else pieces:
            curves = self._curves if pieces is None else defaultdict(list)
            for curve in piece.curves:
                curves[f"metrics/split={curve.split}"].append((run.run_id, curve))
            for curve in piece.superseded:
                curves["superseded"].append((run.run_id, curve))
            points += piece.points
            if pieces is not None:
                self._write_points(curves, run.run_id)
        self._size += points
        self.add_rows("runs", [rows.run_row(run, points)])
        self.add_rows("params", rows.param_rows(run))
        self.add_rows("events", rows.event_rows(run))
        return points

    def _write_points(self, curves: dict[str, list[tuple[str, Curve]]], run_id: str | None = None) -> None:
        for folder, members in curves.items():
            table = rows.points_table(members, has_split=folder == "superseded")
            self.written.append(parquet.write(table, self.root, folder, self.shard, run_id))

    def flush(self) -> None:
        self._write_points(self._curves)
        for name, members in self._rows.items():
            if members:
                self.written.append(parquet.write(rows.table_of(name, members), self.root, name, self.shard))
        self._start()


def empty_shard(root: Path) -> list[StoredFile]:
    """A file with no rows for each table, so that every view binds in every state."""
    return [
        parquet.write(rows.points_table([], has_split=False), root, "metrics/split=train", EMPTY)
        if name == "metrics"
        else parquet.write(rows.table_of(name, []), root, name, EMPTY)
        for name in TABLES
    ]


@dataclass
class Removal:
    """What to take out of one shard."""

    run_ids: set[str] = field(default_factory=set)
    paths: set[str] = field(default_factory=set)
    """Files whose rows in `files` and `problems` go, where those name no run."""


def without(root: Path, file: StoredFile, removal: Removal, into: Path) -> list[Located]:
    """What takes a file's place: itself, a shorter copy, or nothing."""
    if file.run_id is not None:
        return [] if file.run_id in removal.run_ids else [(root, file)]
    is_by_path = file.table in ("files", "problems")
    keys = parquet.read(root, file, ["run_id", "path"] if is_by_path else ["run_id"])
    goes = is_in(keys["run_id"], removal.run_ids)
    if is_by_path:
        goes = pc.or_(goes, pc.and_(pc.is_null(keys["run_id"]), is_in(keys["path"], removal.paths)))
    count = pc.sum(goes).as_py()
    if count in (0, file.rows):
        return [] if count else [(root, file)]
    table = parquet.read(root, file).filter(pc.invert(goes))
    return [(into, parquet.write(table, into, file.path.rpartition("/")[0], file.shard))]


def is_in(column: pa.ChunkedArray, texts: Iterable[str]) -> pa.ChunkedArray:
    wanted = pa.array(list(texts), pa.string())
    if not pa.types.is_dictionary(column.type):
        return pc.is_in(column, wanted)
    return pa.chunked_array(
        [pc.is_in(c.dictionary, wanted).take(c.indices) for c in column.chunks], pa.bool_()
    )


def compact(files: Sequence[Located], into: Path, leave: set[str]) -> list[Located]:
    """Pack small shards together once there are many, except those to `leave`, which may still change."""
    sizes: dict[str, int] = defaultdict(int)
    for _, file in files:
        sizes[file.shard] += file.rows
    small = [name for name, size in sizes.items() if 0 < size < SMALL_ROWS and name not in leave]
    if len(small) <= MOST_SMALL:
        return list(files)
    packed: dict[str, str] = {}
    shard, size = parquet.new_name(), 0
    for name in small:
        if size >= FULL_ROWS:
            shard, size = parquet.new_name(), 0
        packed[name], size = shard, size + sizes[name]
    result, groups = [], defaultdict(list)
    for root, file in files:
        if file.shard in packed:
            groups[packed[file.shard], file.path.rpartition("/")[0]].append((root, file))
        else:
            result.append((root, file))
    for (shard, folder), members in groups.items():
        table = pa.concat_tables((parquet.read(*member) for member in members), promote_options="default")
        if folder.startswith(parquet.POINT_TABLES):
            keys = pa.table({name: table[name].cast(pa.string()) for name in ("metric", "run_id")})
            order = pc.sort_indices(keys, [("metric", "ascending"), ("run_id", "ascending")])
            table = table.unify_dictionaries().take(order)
        result.append((into, parquet.write(table, into, folder, shard)))
    return result
