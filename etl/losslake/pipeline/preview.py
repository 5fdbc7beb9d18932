"""Read a log into frames, without a warehouse of the user's."""

import tempfile
from dataclasses import dataclass, fields

import polars as pl

from losslake.errors import LogError
from losslake.pipeline.coordinator import ingest
from losslake.pipeline.summary import IngestReport
from losslake.query import scan_table
from losslake.store.layout import PathLike
from losslake.store.snapshot import Snapshot


@dataclass(frozen=True)
class Frames:
    """The seven tables, as attributes or by name."""

    runs: pl.DataFrame
    metrics: pl.DataFrame
    superseded: pl.DataFrame
    params: pl.DataFrame
    events: pl.DataFrame
    files: pl.DataFrame
    problems: pl.DataFrame

    def __getitem__(self, name: str) -> pl.DataFrame:
        frame: pl.DataFrame = vars(self)[name]
        return frame


def preview(path: PathLike, config: PathLike | None) -> tuple[Frames, IngestReport]:
    """It goes through a scratch warehouse, so the frames are exactly what an ingest would store."""
    with tempfile.TemporaryDirectory(prefix="losslake-") as scratch:
        report = ingest(path, scratch, config=config)
        snapshot = Snapshot(scratch)
        frames = {each.name: scan_table(snapshot, each.name).collect() for each in fields(Frames)}
    frames["metrics"] = frames["metrics"].sort("run_id", "split", "dataset", "metric", "step", "position")
    return Frames(**frames), report


def read(path: PathLike, *, config: PathLike | None = None) -> Frames:
    """One log, or one folder of them, as Polars frames. Raises `LogError` if it gives no run."""
    frames, report = preview(path, config)
    if frames.runs.is_empty():
        where, cause = report.failed[0] if report.failed else (path, "it holds no training log")
        raise LogError(f"{where}: {cause}")
    return frames
