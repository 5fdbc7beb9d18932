"""Give back the console text that the warehouse keeps."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from losslake.decode import Source, unwrap
from losslake.errors import LosslakeError, UsageError
from losslake.formats.text.shapes import shapes_of
from losslake.query import scan_table
from losslake.store.catalog import Catalog
from losslake.store.chunks import Chunks
from losslake.store.evidence import BundleReader, Version
from losslake.store.layout import PathLike
from losslake.store.rows import FileRow, RunRow
from losslake.store.snapshot import Snapshot

if TYPE_CHECKING:
    import polars as pl

_LINE_END = re.compile(r"[\x08\r][\x08\r]*\n?|\n")
_ESCAPE = re.compile(r"\x1b\[[0-?]{0,32}[ -/]{0,4}[@-~]|[\0\ufeff]")


class Line(NamedTuple):
    run_id: str
    name: str
    path: str
    position: int
    text: str


def source(
    runs: str | Iterable[str],
    warehouse: PathLike | None = None,
    *,
    step: int | None = None,
    grep: str | None = None,
    context: int = 5,
) -> "pl.DataFrame":
    """The lines kept of the runs with these ids, names or name patterns, with credentials masked.

    `step` keeps the lines of that step, or of the nearest one, with `context` lines on each side. `grep`
    keeps those that hold the text. The columns are run_id, name, path, position and text.
    """
    import polars as pl

    found = list(lines(runs, warehouse, step=step, grep=grep, context=context))
    return pl.DataFrame(found, schema=Line.__annotations__, orient="row")


def lines(
    runs: str | Iterable[str], warehouse: PathLike | None, *, step: int | None, grep: str | None, context: int
) -> Iterator[Line]:
    if context < 0:
        raise UsageError("context must be 0 or more")
    snapshot = Snapshot(warehouse)
    catalog, reader = Catalog(snapshot.folder, snapshot.manifest), BundleReader(snapshot.folder)
    chosen, has_text = catalog.choose(runs), False
    for run in chosen:
        files, rows = catalog.shards[run.shard], catalog.by_run[run.run_id]
        chunks = Chunks(snapshot.folder, files)
        bundle = reader.joined(files, _paths_with(run, catalog))
        own = {(row.path, row.fingerprint): row for row in rows}
        versions = [each for each in bundle.versions if each.form in ("text", "outputs")]
        versions = [each for each in versions if (each.path, each.fingerprint) in own]
        has_text = has_text or bool(versions)
        near = _near(snapshot, run, step, context) if versions and step is not None else None
        shown = set()
        for version in sorted(versions, key=lambda each: (each.since, each.path)):
            row = own[version.path, version.fingerprint]
            spans = [_part_of(snapshot, run, row, catalog)] if near is None else near[row.file_id]
            if not spans or version.fingerprint in shown:
                continue
            shown.add(version.fingerprint)
            last = max(end for _, end in spans)
            for position, text in enumerate(_lines_of(version, chunks), 1):
                if position > last:
                    break
                if (grep is None or grep in text) and any(start <= position <= end for start, end in spans):
                    yield Line(run.run_id, run.name, version.path, position, text)
    if not has_text:
        raise LosslakeError(
            f"no text is kept of {chosen[0].name if len(chosen) == 1 else 'these runs'}: only console logs "
            "and notebooks are kept as text, and only if they existed once the warehouse had format 2"
        )


def _paths_with(run: RunRow, catalog: Catalog) -> set[str]:
    """Those of the run's files, of the other runs in these, and so on."""
    waiting, seen, paths = [run.run_id], {run.run_id}, set[str]()
    while waiting:
        for path in {row.path for row in catalog.by_run[waiting.pop()]} - paths:
            paths.add(path)
            ids = {row.run_id for row in catalog.by_path[path] if row.run_id} - seen
            seen |= ids
            waiting += ids
    return paths


def _points(snapshot: Snapshot) -> "pl.LazyFrame":
    import polars as pl

    return pl.concat(scan_table(snapshot, name) for name in ("metrics", "superseded"))


def _near(snapshot: Snapshot, run: RunRow, step: int, context: int) -> dict[int, list[tuple[int, float]]]:
    """By file id, the first and last line of each stretch to show. A step that was replayed has several."""
    import polars as pl

    away = (pl.col("step").cast(pl.Float64) - float(step)).abs()
    points = _points(snapshot).filter(run_id=run.run_id).filter(away == away.min())
    spans: dict[int, list[tuple[int, float]]] = defaultdict(list)
    for file_id, position in points.select("file_id", "position").unique().collect().rows():
        spans[file_id].append((position - context, position + context))
    return spans


def _part_of(snapshot: Snapshot, run: RunRow, row: FileRow, catalog: Catalog) -> tuple[int, float]:
    """Where a file holds several runs, the lines between the points of those before and after this one."""
    import polars as pl

    if sum(each.file_id == row.file_id for each in catalog.by_path[row.path]) == 1:
        return 1, float("inf")
    points = _points(snapshot).filter(file_id=row.file_id).group_by("run_id")
    spans = points.agg(first=pl.min("position"), last=pl.max("position")).collect().rows()
    first, last = next(
        ((first, last) for each, first, last in spans if each == run.run_id), (0, float("inf"))
    )
    start = max((end for _, _, end in spans if end < first), default=0) + 1
    return start, min((begin for _, begin, _ in spans if begin > last), default=float("inf")) - 1


def _lines_of(version: Version, chunks: Chunks) -> Iterator[str]:
    """Numbered as the readers number them, but with the timestamps and prefixes that those take off."""
    whole = Source(version.path, version.size, lambda: chunks.open(version.blobs[0]))
    for piece in whole.pieces():
        texts = _LINE_END.split(_ESCAPE.sub("", piece.decode(whole.encoding, "replace")))
        texts = texts if texts[-1] else texts[:-1]
        part = Source.of_bytes(version.path, piece)
        part.text = unwrap(piece, is_head=True, encoding=whole.encoding)
        shapes = shapes_of(part) if texts else None
        if shapes and len(shapes.of_line) != len(texts):  # records had been printed without line ends
            texts = [shapes.line(at) for at in range(len(shapes.of_line))]
        yield from texts
