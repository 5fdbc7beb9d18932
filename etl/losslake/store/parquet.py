"""Write and read single Parquet files."""

import os
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import xxhash

from losslake.errors import WarehouseError
from losslake.store.layout import StoredFile
from losslake.store.sharing import make_folder, share

POINT_TABLES = ("metrics", "superseded")
ROW_GROUP = 122_880
NAMES = ["run_id", "split", "dataset", "metric", "raw_name"]
"""The text columns of a point, held as dictionaries."""

_ENCODINGS = dict.fromkeys(("step", "position", "tokens", "logged_at"), "DELTA_BINARY_PACKED")
_ENCODINGS["elapsed_s"] = "BYTE_STREAM_SPLIT"
_STATISTICS = ["run_id", "split", "metric", "step"]


def new_name() -> str:
    return os.urandom(8).hex()


def write(table: pa.Table, root: Path, folder: str, shard: str, run_id: str | None = None) -> StoredFile:
    """Write a table under a name never used before, and sync it."""
    sink = pa.BufferOutputStream()
    options: dict[str, object] = {}
    if folder.startswith(POINT_TABLES):
        options = {
            "use_dictionary": [*NAMES, "file_id"],
            "column_encoding": _ENCODINGS,
            "write_statistics": _STATISTICS,
            # Sorted by metric, a row group spans most runs of its shard, so ranges cannot rule one out.
            "bloom_filter_options": {"run_id": {"ndv": 1000, "fpp": 0.01}},
            "write_batch_size": 1 << 15,
        }
    pq.write_table(table, sink, ROW_GROUP, compression="zstd", store_schema=False, **options)
    data = sink.getvalue()
    path = f"{folder}/{new_name()}.parquet"
    make_folder(root / folder)
    with open(root / path, "xb") as stream:
        share(root / path)
        stream.write(data)
        stream.flush()
        os.fsync(stream.fileno())
    return StoredFile(path, shard, table.num_rows, data.size, xxhash.xxh3_64_hexdigest(data), run_id)


def verified_bytes(root: Path, file: StoredFile) -> bytes | None:
    try:
        data = (root / file.path).read_bytes()
    except FileNotFoundError:
        return None
    return data if xxhash.xxh3_64_hexdigest(data) == file.xxh3 else None


def read(root: Path, file: StoredFile, columns: Sequence[str] | None = None) -> pa.Table:
    """A damaged file is refused, since its rows would otherwise be copied on under a new checksum."""
    if (data := verified_bytes(root, file)) is None:
        raise WarehouseError(f"{root / file.path} is missing or damaged; run `losslake check`")
    names = [name for name in NAMES if name != "split" or file.table != "metrics"]
    reader = pq.ParquetFile(
        pa.BufferReader(data), read_dictionary=names if file.table in POINT_TABLES else None
    )
    return reader.read(columns, use_threads=False)
