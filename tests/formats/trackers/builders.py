"""Write event files, .wandb files and MLflow stores byte by byte, and look at what was read."""

import json
import sqlite3
import struct
import zlib
from contextlib import closing
from pathlib import Path

from google_crc32c import value as crc32c

from losslake.decode import Source
from losslake.interpret.reading import read as read_source

EVENTS = "events.out.tfevents.1700000000.host.1.0"
RUN_ID = "0123456789abcdef0123456789abcdef"
START = 1_700_000_000.0


def varint(number):
    number &= (1 << 64) - 1
    out = bytearray()
    while number > 0x7F:
        out.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*out, number])


def field(number, value):
    """An int is a varint, a float a double, and text or bytes are delimited."""
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    if isinstance(value, float):
        return varint(number << 3 | 1) + struct.pack("<d", value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def record(payload):
    def checksum(data):
        crc = crc32c(data)
        return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)

    length = struct.pack("<Q", len(payload))
    return length + checksum(length) + payload + checksum(payload)


def event(step, *values, time=None):
    opening = field(1, START + abs(step) % 10**6 if time is None else time) + (
        field(2, step) if step else b""
    )
    return record(opening + field(5, b"".join(field(1, value) for value in values)))


def simple(tag, value):
    return field(1, tag) + b"\x15" + struct.pack("<f", value)


def tensor(tag, body, plugin="scalars", content=b""):
    metadata = field(9, field(1, field(1, plugin) + field(2, content))) if plugin else b""
    return field(1, tag) + field(8, body) + metadata


def float_tensor(tag, value, plugin="scalars"):
    return tensor(tag, field(1, 1) + field(2, b"") + field(4, struct.pack("<f", value)), plugin)


def text(tag, words):
    return tensor(
        f"{tag}/text_summary", field(1, 7) + field(2, field(2, field(1, 1))) + field(8, words), "text"
    )


def image(tag, data):
    return field(1, tag) + field(4, field(4, data))


VERSION = record(field(1, START) + field(3, "brain.Event:2"))


def curves(steps, start=START, **series):
    """An event file in which each series has a value at each step, a second apart."""
    return VERSION + b"".join(
        event(step, simple(tag, values[at]), time=start + at)
        for at, step in enumerate(steps)
        for tag, values in series.items()
    )


def item(name, value, old=False):
    path = [name] if isinstance(name, str) else name
    return b"".join(field(1 if old else 2, part) for part in path) + field(16, json.dumps(value))


def history(call, row, old=False):
    row = {**row, "_step": call, "_timestamp": START + call}
    items = b"".join(field(1, item(name, value, old)) for name, value in row.items())
    return field(2, items + field(2, field(1, call)))


def wandb_file(records):
    out = bytearray(b":W&B\xe1\xbe\0")
    for data in records:
        is_first = True
        while True:
            left = -len(out) % 32768 or 32768
            if left < 7:
                out += bytes(left)
                continue
            piece, data = data[: left - 7], data[left - 7 :]
            kind = {(True, False): 1, (True, True): 2, (False, True): 3, (False, False): 4}[
                is_first, bool(data)
            ]
            out += struct.pack("<IHB", zlib.crc32(bytes([kind]) + piece), len(piece), kind) + piece
            is_first = False
            if not data:
                break
    return bytes(out)


def mlflow_database(path, metrics, status="FINISHED"):
    """`metrics` are rows of run, key, value, milliseconds, step and the NaN flag."""
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript(
            """create table runs (
                   run_uuid, name, status, start_time, end_time, lifecycle_stage, experiment_id);
               create table metrics (run_uuid, key, value, timestamp, step, is_nan);
               create table params (run_uuid, key, value)"""
        )
        db.executemany("insert into metrics values (?, ?, ?, ?, ?, ?)", metrics)
        for run in {row[0] for row in metrics}:
            db.execute(
                "insert into runs values (?, ?, ?, 1000, 9000, 'active', 0)", [run, "baseline", status]
            )
            db.execute("insert into params values (?, 'lr', '0.1')", [run])
    return path


def write(root, files):
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def read_bytes(path, data, under_events=False):
    source = Source.of_bytes(path, data)
    source.under_events = under_events
    (log,) = read_source(source)[2]
    return log


def read_file(path: Path):
    return read_source(Source(str(path), path.stat().st_size, lambda: path.open("rb")))[2]


def series(log):
    return {each.raw_name: each for block in log.blocks for each in block.series}


def points(log, name, axis="step"):
    """Pairs of an axis and the value. The axis is None where the block has none."""
    for block in log.blocks:
        for each in block.series:
            if each.raw_name == name:
                column = getattr(block, axis)
                along = [None] * len(each.rows) if column is None else column[each.rows].tolist()
                return list(zip(along, each.values.tolist(), strict=True))
    return []
