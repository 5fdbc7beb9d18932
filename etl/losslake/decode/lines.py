"""Find and cut lines by column."""

import numpy as np
import pyarrow as pa

from losslake.arrays import Ints


def line_offsets(data: bytes) -> Ints:
    """Where each line starts, and last of all where the data ends."""
    ends = np.flatnonzero(np.frombuffer(data, np.uint8) == 10) + 1
    tail = [len(data)] if data and not data.endswith(b"\n") else []
    return np.concatenate(([0], ends, tail), dtype=np.int64, casting="unsafe")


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
