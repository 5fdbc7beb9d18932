"""Lay the blocks of one or more files out as one sequence of records."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from losslake import limits
from losslake.arrays import Floats, Ints, Mask, fill_forward, rises
from losslake.errors import LogError
from losslake.formats.model import Block, Grain, Log, Series, Split
from losslake.spooling import by_piece

_COLUMNS = (
    *("step", "epoch", "batch", "batches"),
    *("logged_at", "elapsed", "duration", "step_seconds"),
    *("tokens", "token_gain", "tokens_per_step"),
)


class Part(NamedTuple):
    """A log and where it came from."""

    log: Log
    path: str
    file_id: int
    precision: int


class Logged(NamedTuple):
    """What a reader says a series is."""

    raw_name: str
    split: Split | None
    dataset: str | None
    metric: str | None
    grain: Grain
    unit: str


@dataclass(slots=True)
class Trace:
    """One series on the timeline. `names` fills in `split` and `metric`."""

    logged: Logged
    values: Floats
    rows: Ints | slice
    split: str = "train"
    metric: str = ""
    is_guessed: bool = False
    """Whether it is taken for the loss without being called that."""


@dataclass(slots=True)
class Timeline:
    position: Ints
    file_id: Ints
    columns: dict[str, Floats]
    """The fields of `Block` that some record states."""
    traces: list[Trace]
    is_printed: bool = False
    """Whether it is console output, whose counters are only as global as their labels suggest."""

    def __len__(self) -> int:
        return len(self.position)

    def indices(self, trace: Trace) -> Ints:
        if isinstance(trace.rows, slice):
            return by_piece(len(self), lambda at: np.arange(at.start, at.stop))
        return trace.rows

    def row(self, trace: Trace, point: int) -> int:
        """One of `indices`, without making them all."""
        return range(len(self))[point] if isinstance(trace.rows, slice) else int(trace.rows[point])

    def between(self, start: int, end: int) -> "Timeline":
        """Those records as a timeline by themselves."""
        traces = []
        for trace in self.traces:
            rows = self.indices(trace)
            own = slice(*np.searchsorted(rows, [start, end]).tolist())
            if len(rows[own]):
                traces.append(Trace(trace.logged, trace.values[own], rows[own] - start))
        columns = _stated({name: values[start:end] for name, values in self.columns.items()})
        return Timeline(self.position[start:end], self.file_id[start:end], columns, traces, self.is_printed)

    def rows_of(self, split: str) -> Mask:
        """The records that hold a point of that split."""
        found = np.zeros(len(self), bool)
        for trace in self.traces:
            if trace.split == split:
                found[trace.rows] = True
        return found


def new_epochs(epoch: Floats) -> Mask:
    """For each record after the first, whether it lies in a later epoch than the one before."""
    after, before = epoch[1:], epoch[:-1]
    return by_piece(len(after), lambda at: np.floor(after[at]) > np.floor(before[at]))


def has_points(log: Log) -> bool:
    return any(len(series.values) for block in log.blocks for series in block.series)


def first_time(log: Log) -> float | None:
    """When a log's first record was written, if it says."""
    times = [
        float(np.fmin.reduce(block.logged_at))
        for block in log.blocks
        if block.logged_at is not None and len(block.logged_at)
    ]
    return min((time for time in times if not np.isnan(time)), default=None)


def flatten(parts: Sequence[Part]) -> Timeline:
    """Files interleave by time where all have timestamps, and otherwise follow each other."""
    blocks = [
        (at, block) for at, part in enumerate(parts) for block in part.log.blocks if len(block.position)
    ]
    if len(blocks) == 1 and rises(blocks[0][1].position):
        at, block = blocks[0]
        columns = {name: values for name in _COLUMNS if (values := getattr(block, name)) is not None}
        found = [(series, slice(None) if series.rows is None else series.rows) for series in block.series]
        file_id = np.broadcast_to(np.int64(parts[at].file_id), len(block.position))
        return Timeline(block.position, file_id, _stated(columns), _traces(found, len(file_id)))

    sizes = [len(block.position) for _, block in blocks]
    position = np.concatenate([block.position for _, block in blocks])
    part = np.repeat([at for at, _ in blocks], sizes)
    columns = {
        name: np.concatenate([_column(block, name) for _, block in blocks])
        for name in _COLUMNS
        if any(getattr(block, name) is not None for _, block in blocks)
    }
    order = np.argsort(position + (part << 40), kind="stable")
    if part[0] != part[-1] and "logged_at" in columns:
        order = order[_by_time(part[order], columns["logged_at"][order])]
    place = np.empty_like(order)
    place[order] = np.arange(len(order))
    found = []
    for (_, block), start, size in zip(blocks, np.cumsum([0, *sizes]), sizes, strict=False):
        own = place[start : start + size]
        found += [(series, own if series.rows is None else own[series.rows]) for series in block.series]
    file_id = np.array([each.file_id for each in parts])[part[order]]
    columns = {name: values[order] for name, values in columns.items()}
    return Timeline(position[order], file_id, _stated(columns), _traces(found, len(order)))


def _column(block: Block, name: str) -> Floats:
    values: Floats | None = getattr(block, name)
    return np.full(len(block.position), np.nan) if values is None else values


def _stated(columns: dict[str, Floats]) -> dict[str, Floats]:
    """Without empty columns, and without numbers too large to be a count or a time."""
    stated = {}
    for name, values in columns.items():
        is_sane = np.abs(values) < (2e11 if name == "logged_at" else 1e18)
        if is_sane.all():
            stated[name] = values
        elif is_sane.any():
            stated[name] = np.where(is_sane, values, np.nan)
    return stated


def _by_time(part: Ints, times: Floats) -> Ints:
    """An order by time that leaves each file's own order alone."""
    steady = []
    for own in np.split(times, np.flatnonzero(np.diff(part)) + 1):
        if np.isnan(own).all():
            return np.arange(len(part))
        steady.append(np.maximum.accumulate(np.nan_to_num(fill_forward(own), nan=np.nanmin(own))))
    return np.argsort(np.concatenate(steady), kind="stable")


def _traces(found: Sequence[tuple[Series, Ints | slice]], length: int) -> list[Trace]:
    pieces: dict[Logged, list[Trace]] = {}
    for series, rows in found:
        if len(series.values):
            logged = Logged(
                series.raw_name, series.split, series.dataset, series.metric, series.grain, series.unit
            )
            pieces.setdefault(logged._replace(unit=""), []).append(Trace(logged, series.values, rows))
    if len(pieces) > limits.METRICS:
        raise LogError(f"it has {len(pieces):,} distinct metrics, and the limit is {limits.METRICS:,} a run")
    return [each[0] if len(each) == 1 else _join(each, length) for each in pieces.values()]


def _join(pieces: list[Trace], length: int) -> Trace:
    rows = np.concatenate([np.arange(length) if isinstance(p.rows, slice) else p.rows for p in pieces])
    order = np.argsort(rows, kind="stable")
    return Trace(pieces[0].logged, np.concatenate([piece.values for piece in pieces])[order], rows[order])
