"""Verify a warehouse's files, checksums and keys, and mend it from what is intact."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from losslake.errors import WarehouseError
from losslake.pipeline import configs
from losslake.pipeline.coordinator import remake
from losslake.pipeline.migration import with_evidence
from losslake.store import parquet
from losslake.store.catalog import Catalog
from losslake.store.layout import EVIDENCE, PathLike, StoredFile
from losslake.store.shard import EMPTY
from losslake.store.snapshot import Snapshot
from losslake.store.transaction import writing

_REPAIR = "Run `losslake check --repair`, which makes the damaged tables again from the evidence."
RESTORE = (
    "Restore the file from a backup. Or run `losslake check --repair`, which keeps what the intact tables "
    "hold, and then ingest the logs that still exist."
)
_REREAD = "Run `losslake rebuild`."

# Each query gives the ids of the runs that break a rule.
_RULES = {
    "is in `runs` more than once": "select run_id from runs group by run_id having count(*) > 1",
    "has rows in other tables but none in `runs`": """
        select run_id from metrics union select run_id from superseded union select run_id from params
        union select run_id from events union select run_id from files where outcome != 'forgotten'
        except select run_id from runs except select null""",
    "has a number of points other than `runs.points`": """
        select run_id from runs left join (select run_id, count(*) as found from metrics group by run_id)
        using (run_id) where found is distinct from points""",
    "has a setting twice": "select distinct run_id from params group by run_id, name having count(*) > 1",
    "has points from a file that `files` does not list for it": """
        select distinct run_id from (
            select run_id, file_id from metrics union select run_id, file_id from superseded
            except select run_id, file_id from files)""",
}


class Fault(NamedTuple):
    what: str
    remedy: str


def check(
    warehouse: PathLike | None = None,
    *,
    repair: bool = False,
    on_wait: Callable[[str], None] = lambda message: None,
) -> list[Fault]:
    """What is damaged, if anything. With `repair`, what can be mended is mended first."""
    if repair:
        _repair(Snapshot(warehouse).root, on_wait)
    snapshot = Snapshot(warehouse)
    faults = [
        Fault(
            f"{snapshot.folder / file.path} is missing or fails its checksum{_runs_of(snapshot, file)}",
            _REPAIR if file.table != EVIDENCE and snapshot.manifest.version > 1 else RESTORE,
        )
        for file in _damaged(snapshot.folder, snapshot.manifest.files)
    ]
    listed = {snapshot.folder / file.path for file in snapshot.manifest.files}
    faults += [
        Fault(f"{path} is not in the manifest, yet queries would read it", "Move it out of the warehouse.")
        for path in sorted(set(snapshot.folder.rglob("*.parquet")) - listed)
    ]
    return faults or list(_broken_keys(snapshot))


def _damaged(folder: Path, files: list[StoredFile]) -> Iterator[StoredFile]:
    return (file for file in files if parquet.verified_bytes(folder, file) is None)


def _runs_of(snapshot: Snapshot, damaged: StoredFile) -> str:
    for table, column in (("runs", "name"), ("files", "path")):
        for file in snapshot.manifest.files:
            if (file.shard, file.table) == (damaged.shard, table) and file.rows:
                with contextlib.suppress(WarehouseError):
                    return f"; it belongs to {_some(parquet.read(snapshot.folder, file)[column].to_pylist())}"
    return ""


def _some(names: list[str]) -> str:
    return ", ".join(sorted(names)[:10]) + (f" and {len(names) - 10:,} more" if len(names) > 10 else "")


def _broken_keys(snapshot: Snapshot) -> Iterator[Fault]:
    from losslake import engine
    from losslake.store.views import script

    with engine.start() as connection:
        connection.execute(script(str(snapshot.folder)))
        for rule, query in _RULES.items():
            if run_ids := [row[0] for row in connection.sql(query).fetchall()]:
                yield Fault(f"each of these runs {rule}: {_some(run_ids)}", _REREAD)


def _repair(root: Path, on_wait: Callable[[str], None]) -> None:
    """Tables are made again from the evidence. Where that is damaged, what the tables hold becomes final.

    Something can be lost in that case, so every file of the shard is first set aside in `damaged/`.
    """
    with writing(root, on_wait) as writer:
        files = writer.manifest.files
        damaged = set(_damaged(writer.folder, files))
        if not damaged:
            return
        shards = {file.shard for file in damaged}
        unproven = {file.shard for file in damaged if file.table == EVIDENCE or writer.manifest.version == 1}
        for file in files:
            target = root / "damaged" / file.path
            if file.shard in unproven and (writer.folder / file.path).exists() and not target.exists():
                parquet.link_or_copy(writer.folder / file.path, target)
        sound = with_evidence(writer, damaged)
        writer.assume([each for each in sound if each[1].shard not in shards & {EMPTY}])
        catalog = Catalog(writer.folder, writer.manifest, shards)
        paths = {row.path for row, name in catalog.shard_of.items() if name in shards}
        remake(writer, configs.remembered(writer), paths, damaged=shards)
