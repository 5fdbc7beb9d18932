"""Find and cut lines by column."""

from typing import NamedTuple, cast

import numpy as np
import pyarrow as pa

from losslake.arrays import Ints
from losslake.spooling import Spool, slices

ZEROED = bytes.maketrans(b"123456789", b"000000000")


class Alike(NamedTuple):
    """Texts that differ only in their digits, so that their parts lie in the same columns."""

    mask: bytes
    """Any of them, with each digit turned to 0."""
    rows: Ints
    grid: np.ndarray
    """Their bytes, a text to a row."""


def by_mask(data: bytes, offsets: Ints) -> list[Alike]:
    """Group the texts that lie between the offsets."""
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data.translate(ZEROED))]
    masks = pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers).dictionary_encode()
    which = np.frombuffer(masks.indices.buffers()[1] or b"", np.int32, len(masks))
    groups = np.split(np.argsort(which, kind="stable"), np.cumsum(np.bincount(which))[:-1])
    text = np.frombuffer(data, np.uint8)
    return [
        Alike(mask, rows, np.lib.stride_tricks.sliding_window_view(text, len(mask))[offsets[rows]])
        for mask, rows in zip(masks.dictionary.to_pylist(), groups, strict=False)
    ]


def line_offsets(data: bytes) -> Ints:
    """Where each line starts, and last of all where the data ends."""
    text, offsets = np.frombuffer(data, np.uint8), Spool()
    offsets.add(np.zeros(1, np.int64))
    for piece in slices(len(text), 1):
        offsets.add(np.flatnonzero(text[piece] == 10) + (piece.start + 1))
    if len(text) and text[-1] != 10:
        offsets.add(np.array([len(text)]))
    return cast(Ints, offsets.array())


def drop_prefixes(data: bytes, offsets: Ints, widths: Ints) -> bytes:
    """Remove the first `widths[i]` bytes of each line."""
    cuts = np.empty(2 * len(widths) + 1, np.int64)
    cuts[0::2] = offsets
    cuts[1::2] = offsets[:-1] + widths
    pieces = pa.Array.from_buffers(
        pa.large_binary(), len(cuts) - 1, [None, pa.py_buffer(cuts), pa.py_buffer(data)]
    )
    odd = np.arange(1, len(cuts) - 1, 2)
    kept = pieces.take(pa.Array.from_buffers(pa.int64(), len(odd), [None, pa.py_buffer(odd)]))
    return bytes(kept.buffers()[2][: len(data) - int(widths.sum())])
