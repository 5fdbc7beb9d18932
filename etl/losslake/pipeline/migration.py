"""Give evidence to the shards that have none: all those of format 1, and those whose evidence is damaged."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from losslake.pipeline import finals
from losslake.store import parquet, rows, shard
from losslake.store.chunks import Chunks, digest_of
from losslake.store.evidence import Bundle, BundleReader
from losslake.store.layout import EVIDENCE, FORMAT_VERSION, StoredFile
from losslake.store.rows import FileRow
from losslake.store.transaction import Writer, writing


@contextmanager
def upgraded(root: Path, on_wait: Callable[[str], None]) -> Iterator[Writer]:
    """Hold the warehouse's lock, with the warehouse in the present format."""
    with writing(root, on_wait) as writer:
        if writer.manifest.version < FORMAT_VERSION:
            writer.publish(with_evidence(writer), writer.manifest.configs)
        yield writer


def with_evidence(writer: Writer, damaged: Collection[StoredFile] = ()) -> list[shard.Located]:
    """The snapshot's files, less the `damaged` ones, with evidence for every shard. No row changes."""
    is_old, folder = writer.manifest.version < FORMAT_VERSION, writer.folder
    shards: dict[str, list[StoredFile]] = defaultdict(list)
    for file in writer.manifest.files:
        shards[file.shard].append(file)
    intact = {name: [file for file in files if file not in damaged] for name, files in shards.items()}
    # In format 1 the row that marks a file's run as forgotten is not in the shard of the file's other rows.
    by_path: dict[str, list[FileRow]] = defaultdict(list)
    homes: dict[str, str] = {}
    for name, files in intact.items():
        for row in map(FileRow._make, map(dict.values, _records(folder, files, "files"))):
            by_path[row.path].append(row)
            homes[row.path] = homes.get(row.path, name) if row.outcome == "forgotten" else name
    paths: dict[str, list[str]] = defaultdict(list)
    for path, name in homes.items():
        paths[name].append(path)
    result: list[shard.Located] = []
    for name, files in shards.items():
        if not is_old and not any(file.table == EVIDENCE and file in damaged for file in files):
            result += [(folder, file) for file in intact[name]]
            continue
        for file in intact[name]:
            if is_old and file.table == "runs":
                table = pa.Table.from_pylist(parquet.read(folder, file).to_pylist(), rows.SCHEMAS["runs"])
                result.append((writer.staging, parquet.write(table, writer.staging, "runs", name)))
            elif file.table != EVIDENCE:
                result.append((folder, file))
        chunks, out = Chunks(folder, intact[name], writer.staging), shard.ShardWriter(writer.staging, name)
        for bundle in _bundles(
            folder, intact[name], [row for each in paths[name] for row in by_path[each]], chunks
        ):
            out.add_evidence(bundle.to_row(), chunks.staged(bundle.digests))
        out.flush()
        result += [(writer.staging, file) for file in out.written]
    return result


def _bundles(folder: Path, files: list[StoredFile], known: list[FileRow], chunks: Chunks) -> list[Bundle]:
    """A shard's whole bundles, and one of final runs for whatever else its intact `files` hold."""
    digests = {digest_of(file) for file in files if file.log}
    whole = [each for each in BundleReader(folder).bundles(files) if digests.issuperset(each.digests)]
    runs = finals.runs_in(folder, files, {run.run_id for each in whole for run in each.runs})
    paths, ids = {each.path for bundle in whole for each in bundle.versions}, {run.run_id for run, _ in runs}
    known = [
        row
        for row in known
        if row.path not in paths and (row.run_id in ids or row.run_id is None or row.outcome == "forgotten")
    ]
    return [*whole, *finals.bundle_of(runs, known, _records(folder, files, "problems"), chunks).apart()]


def _records(folder: Path, files: list[StoredFile], table: str) -> list[dict[str, object]]:
    return [row for file in files if file.table == table for row in parquet.read(folder, file).to_pylist()]
