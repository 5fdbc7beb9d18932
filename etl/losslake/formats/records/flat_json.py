"""Read JSON objects that hold only numbers straight into columns, without building the objects.

The text is cut into gaps and values: `{"loss": ` `2.5` `, "step": ` `10` `}, {"loss": ` `2.4` ...
A log has few distinct gaps, so each is checked and understood once, and the values are cast together.
Every byte lies in a gap or a value, so any other JSON fails a check and is left to the general parser.
"""

import re
from functools import lru_cache

import numpy as np
import pyarrow as pa

from losslake import limits
from losslake.arrays import Ints
from losslake.formats.records.columns import Numbers, Records

_KEY = rb'\s*"([^"\\\x00-\x1f]*)"\s*: ?'
_FIRST_GAP = re.compile(rb"\s*\{" + _KEY)
_GAP = re.compile(rb"\s*(,|\}\s*,?\s*\{)" + _KEY)
_END = re.compile(rb"\s*\}\s*")
_PROBE = re.compile(rb'": ?["\[{tfn]')


def read_flat(data: bytes) -> tuple[Records, Ints] | None:
    """Objects that follow each other, with or without commas, and the offset of each one's first value."""
    if _PROBE.search(data, 0, 600):
        return None
    cuts = _cuts(data)
    if cuts is None or len(cuts) < 5 or not _END.fullmatch(data, int(cuts[-1])):
        return None
    first = _FIRST_GAP.fullmatch(data, 0, int(cuts[1]))
    count = len(cuts) // 2
    try:
        cast = _every_other(data, cuts, pa.string(), 0b10101010).cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    gaps = _every_other(data, cuts[2:], pa.binary(), 0b01010101).dictionary_encode()
    if first is None or not 0 < len(gaps.dictionary) < limits.METRICS:
        return None
    meanings = [_understand(gap) for gap in gaps.dictionary.to_pylist()]
    known = [meaning for meaning in meanings if meaning]
    if len(known) < len(meanings):
        return None
    known.append((first[1].decode(), True))
    codes = np.empty(count, np.intp)
    codes[0], codes[1:] = (
        len(meanings),
        np.frombuffer(gaps.indices.buffers()[1], np.int32, 2 * count - 2)[::2],
    )
    opens = np.array([is_first for _, is_first in known])[codes]
    rows = np.cumsum(opens) - 1
    records = Records(np.arange(1, rows[-1] + 2))

    ids: dict[str, int] = {}
    keys = np.array([ids.setdefault(key, len(ids)) for key, _ in known], np.uint16)[codes]
    order = np.argsort(keys, kind="stable")
    keys, rows, values = (
        keys[order],
        rows[order],
        np.frombuffer(cast.buffers()[1], np.float64, 2 * count)[1::2][order],
    )
    if ((rows[1:] == rows[:-1]) & (keys[1:] == keys[:-1])).any():
        return None  # a key twice in one object
    bounds = np.searchsorted(keys, np.arange(len(ids) + 1, dtype=np.uint16)).tolist()
    for key in dict.fromkeys([known[-1][0], *ids]):
        own = slice(bounds[ids[key]], bounds[ids[key] + 1])
        records.numbers[key] = Numbers(rows[own], values[own])
    return records, cuts[1::2][opens].astype(np.int64)


def _cuts(data: bytes) -> np.ndarray | None:
    """0, then where each value starts and ends: after a colon, and at the next comma, brace or line end."""
    text = np.frombuffer(data, np.uint8)
    marks = np.flatnonzero((text == ord(":")) | (text == ord(",")) | (text == ord("}")) | (text == 10))
    colons = np.flatnonzero(text[marks] == ord(":"))
    if not len(colons) or colons[-1] == len(marks) - 1:
        return None
    starts, ends = marks[colons] + 1, marks[colons + 1]
    starts += text[starts] == ord(" ")
    cuts = np.zeros(2 * len(colons) + 1, np.int32)
    cuts[1::2], cuts[2::2] = starts, ends
    return cuts


def _every_other(data: bytes, cuts: np.ndarray, kind: pa.DataType, bits: int) -> pa.Array:
    """The pieces between the cuts, with either the gaps or the values marked null, so that none is copied."""
    buffers = (bytes([bits]) * (len(cuts) // 8 + 1), cuts, data)
    return pa.Array.from_buffers(kind, len(cuts) - 1, list(map(pa.py_buffer, buffers)))


@lru_cache(maxsize=4096)
def _understand(gap: bytes) -> tuple[str, bool] | None:
    """The key that a gap ends with, and whether that key opens an object."""
    match = _GAP.fullmatch(gap)
    return (match[2].decode(), match[1] != b",") if match else None
