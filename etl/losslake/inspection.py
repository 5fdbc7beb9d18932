"""Show how logs are read, and why."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import polars as pl

from losslake.decode import Source
from losslake.discover.listing import look_up
from losslake.errors import LogError, NotALogError
from losslake.formats import registry
from losslake.formats.model import PRINTED
from losslake.interpret.reading import read
from losslake.limits import MIB
from losslake.masking import mask_text
from losslake.pipeline.keeping import first_piece
from losslake.pipeline.opening import Opened
from losslake.pipeline.preview import Frames, preview
from losslake.store.layout import PathLike
from losslake.terminal import plain

_MOST_LISTED = 40
_SAMPLE_WIDTH = 160
_STEP_BASES = {
    "logged": "as the log states them",
    "derived": "counted from epochs and batches",
    "epoch": "the log counts only epochs, so each is a step",
    "ordinal": "the log has no counter, so points are numbered in order",
}


class Inspection(NamedTuple):
    text: str
    """For people; safe to print."""
    frames: Frames
    is_read: bool
    """Whether it gave a run, and no log failed."""

    def __str__(self) -> str:
        return self.text


def inspect(path: PathLike, *, config: PathLike | None = None) -> Inspection:
    """Read a log or a folder as an ingest would, and explain the result."""
    frames, report = preview(path, config)
    lines = []
    for run in frames.runs.sort("name").iter_rows(named=True):
        lines += [*_describe(run, frames), ""]
    for kind, notes in (("failed", report.failed), ("skipped", report.skipped)):
        lines += _capped([f"{kind}: {each.path}: {each.reason}" for each in notes])
    if frames.runs.is_empty() and len(report.failed) == 1:
        lines += _reading_notes(_source(report.failed[0].path), "text")
        lines.append("If it is a log, give losslake.toml a `format` or a `pattern` for it.")
    text = (
        "\n".join(plain(mask_text(line)) for line in (*lines, *report.notes)).strip() or "There are no files."
    )
    return Inspection(text, frames, not frames.runs.is_empty() and not report.failed)


def _capped(lines: list[str]) -> list[str]:
    rest = len(lines) - _MOST_LISTED
    return lines if rest <= 1 else [*lines[:_MOST_LISTED], f"  and {rest:,} more"]


def _source(path: str) -> Source | None:
    """The start of a local text file."""
    if (entry := look_up(path)) is None:
        return None
    try:
        opened = Opened(entry, {})
    except OSError:
        return None
    try:
        source = Source(path, entry.size, opened.stream)
        if source.is_binary:
            return None
        piece = first_piece(source)
        with suppress(NotALogError):
            read(piece)  # which puts the lines of a notebook or a captured log in their place
        return piece
    except (OSError, LogError):
        return None
    finally:
        opened.close()


def _describe(run: dict[str, Any], frames: Frames) -> Iterator[str]:
    own = pl.col("run_id") == run["run_id"]
    files = frames.files.filter(own).sort("outcome", "path")
    points = frames.metrics.filter(own)
    read_from = files.filter(pl.col("file_id").is_in(points["file_id"].unique().to_list()))
    sources = {
        each: _source(path) for each, path in read_from.select("file_id", "path").head(_MOST_LISTED).rows()
    }
    yield f"{run['name']}  ({run['format']}, {run['status']}, {run['points']:,} points)"
    listed = files.select("path", "format", "reason").rows()
    yield from _capped(
        [f"  file     {path}: {name}, chosen because {reason}" for path, name, reason in listed]
    )
    if wrappers := {each for source in sources.values() if source for each in source.text.wrappers}:
        yield f"  undone   {', '.join(sorted(wrappers))}"
    yield f"  steps    {run['first_step']:,} to {run['last_step']:,}: {_STEP_BASES[run['step_basis']]}"
    yield f"  time     {run['time_note'] or 'the log has no clock'}"
    first, *rest = run["token_note"].split("\n")
    count = f"{run['tokens']:,}, {run['token_basis']}" if run["tokens"] is not None else "unknown"
    yield f"  tokens   {count}: {first}"
    yield from (f"             {line}" for line in rest)
    counts = [
        f"{getattr(frames, name).filter(own).height:,} {name}" for name in ("params", "events", "superseded")
    ]
    yield f"  also     {', '.join(counts)}"
    yield from _series(points, sources)
    problems = frames.problems.filter(own).select("severity", "position", "message").rows()
    yield from _capped(
        [f"  {kind:<8} {f'line {at:,}: ' if at else ''}{message}" for kind, at, message in problems]
    )
    for each, name in read_from.select("file_id", "format").rows():
        yield from _reading_notes(sources.get(each), name)


def _series(points: pl.DataFrame, sources: dict[int, Source | None]) -> Iterator[str]:
    series = points.group_by("split", "dataset", "metric", maintain_order=True).agg(
        pl.col("raw_name", "file_id", "position", "value").first(),
        last=pl.col("value").last(),
        count=pl.len(),
    )
    yield "  series"
    shown = None
    for each in series.sort(
        pl.col("split") != "train", pl.col("metric") != "loss", maintain_order=True
    ).iter_rows(named=True):
        name = "/".join(filter(None, (each["split"], each["dataset"], each["metric"])))
        span = f"{each['value']:.6g} to {each['last']:.6g}"
        yield f"    {name:<28} {each['count']:>8,} points  {span:<24} logged as {each['raw_name']}"
        sample = _line(sources.get(each["file_id"]), each["position"])
        if sample != shown:
            yield f"      {sample}"
        shown = sample


def _line(source: Source | None, position: int) -> str:
    if source is None or not _counts_lines(source) or not 0 < position < len(source.text.offsets):
        return f"first in record {position:,}"
    start, end = source.text.offsets[position - 1 : position + 1]
    line = source.text.data[start : min(end, start + MIB)].decode(errors="ignore")
    return f"line {position:,}: {_shortened(line)}"


def _counts_lines(source: Source) -> bool:
    best = next(registry.matches(source), None)
    return best is not None and (best[0].by_line or best[0].precision <= PRINTED)


def _shortened(line: str) -> str:
    line = " ".join(mask_text(line).split())
    return line if len(line) <= _SAMPLE_WIDTH else f"{line[: _SAMPLE_WIDTH - 3]}..."


def _reading_notes(source: Source | None, format_name: str) -> Iterator[str]:
    from losslake.formats import text, trainers
    from losslake.interpret.console.explanation import explain

    if source is None or format_name not in {each.name for each in (*text.FORMATS, *trainers.FORMATS)}:
        return
    explanation = explain(source, format_name)
    yield from (f"  layout   {note}" for note in explanation.notes)
    if explanation.unread:
        yield f"  lines with numbers left unread in {source.name}, commonest first"
    for count, position, sample in explanation.unread:
        yield f"    {count:>7,} like line {position:,}: {_shortened(sample)}"
