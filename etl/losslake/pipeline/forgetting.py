"""Remove runs and their evidence, the only way that one leaves the warehouse."""

from collections.abc import Callable, Iterable

from losslake.pipeline import configs
from losslake.pipeline.coordinator import remake
from losslake.pipeline.migration import upgraded
from losslake.store.catalog import Catalog
from losslake.store.layout import PathLike
from losslake.store.rows import RunRow
from losslake.store.snapshot import Snapshot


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
    chosen = Catalog(snapshot.folder, snapshot.manifest).choose(wanted)
    snapshot.close()
    if not dry_run:
        with upgraded(snapshot.root, on_wait) as writer:
            catalog = Catalog(writer.folder, writer.manifest)
            chosen = catalog.choose(wanted)
            paths = {row.path for run in chosen for row in catalog.by_run[run.run_id]}
            remake(writer, configs.remembered(writer), paths, to_forget={run.run_id for run in chosen})
            writer.clear_old_evidence()
    return sorted(chosen, key=lambda run: run.name)
