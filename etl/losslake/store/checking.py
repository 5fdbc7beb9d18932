"""Verify a warehouse's files, checksums and keys, and mend it by dropping what is damaged."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from losslake.errors import WarehouseError
from losslake.store import parquet, shard
from losslake.store.layout import PathLike, StoredFile
from losslake.store.sharing import make_folder
from losslake.store.snapshot import Snapshot
from losslake.store.transaction import link_or_copy, writing

_REPAIR = (
    "Restore the file from a backup. Or run `losslake check --repair`, which drops the runs stored with it, "
    "and ingest their logs again."
)
_REREAD = "Ingest their logs again with --force; if the logs have gone, `losslake forget` these runs."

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
    """What is damaged, if anything. With `repair`, damaged shards are first dropped."""
    if repair:
        _repair(Snapshot(warehouse).root, on_wait)
    snapshot = Snapshot(warehouse)
    faults = [
        Fault(
            f"{snapshot.folder / file.path} is missing or fails its checksum{_runs_of(snapshot, file)}",
            _REPAIR,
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
    """What is left of a damaged shard is set aside in `damaged/`, so that nothing more is lost."""
    with writing(root, on_wait) as writer:
        lost = {file.shard for file in _damaged(writer.folder, writer.manifest.files)}
        if not lost:
            return
        files = [(writer.folder, file) for file in writer.manifest.files if file.shard not in lost]
        for file in writer.manifest.files:
            target = root / "damaged" / file.path
            if file.shard in lost and (writer.folder / file.path).exists() and not target.exists():
                make_folder(target.parent)
                link_or_copy(writer.folder / file.path, target)
        if shard.EMPTY in lost:
            files += [(writer.staging, file) for file in shard.empty_shard(writer.staging)]
        writer.publish(files, writer.manifest.configs)
