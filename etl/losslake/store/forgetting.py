"""Remove runs, the only way that one leaves the warehouse."""

import fnmatch
from collections import defaultdict
from collections.abc import Callable, Iterable

from losslake.errors import LosslakeError
from losslake.store.catalog import Catalog, RunRow
from losslake.store.layout import PathLike
from losslake.store.shard import Removal, ShardWriter
from losslake.store.snapshot import Snapshot
from losslake.store.transaction import writing


def forget(
    runs: str | Iterable[str],
    warehouse: PathLike | None = None,
    *,
    dry_run: bool = False,
    on_wait: Callable[[str], None] = lambda message: None,
) -> list[RunRow]:
    """Remove the runs with these ids, names or name patterns, and return them. The logs are not touched."""
    wanted = [runs] if isinstance(runs, str) else list(runs)
    snapshot = Snapshot(warehouse)
    if dry_run:
        return _choose(Catalog(snapshot.folder, snapshot.manifest), wanted)
    snapshot.close()
    with writing(snapshot.root, on_wait) as writer:
        catalog = Catalog(writer.folder, writer.manifest)
        chosen = _choose(catalog, wanted)
        removals: dict[str, Removal] = defaultdict(Removal)
        marks = ShardWriter(writer.staging)
        for run in chosen:
            removals[run.shard].run_ids.add(run.run_id)
            rows = [row for row in catalog.by_run[run.run_id] if row.outcome != "kept"]
            marks.add_rows("files", [row.as_forgotten() for row in rows])
        marks.flush()
        writer.commit(marks.written, removals, writer.manifest.configs)
    return chosen


def _choose(catalog: Catalog, wanted: list[str]) -> list[RunRow]:
    by_name = defaultdict(list)
    for run in catalog.runs.values():
        by_name[run.name].append(run)
    chosen: dict[str, RunRow] = {}
    for word in wanted:
        names = [word] if word in by_name else fnmatch.filter(by_name, word)
        found = (
            [catalog.runs[word]] if word in catalog.runs else [run for name in names for run in by_name[name]]
        )
        if not found:
            raise LosslakeError(f"no run has the id or name {word!r}; `losslake runs` lists them")
        chosen |= {run.run_id: run for run in found}
    return sorted(chosen.values(), key=lambda run: run.name)
