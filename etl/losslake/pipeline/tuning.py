"""Set up a process that does nothing but ingest. The library never does this to its caller's process."""

import ctypes
import gc
import os
import sys

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # glibc's mallopt parameters


class _NoPandas:
    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ImportError(name)


def tune() -> None:
    """Call it before NumPy and PyArrow are imported."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Readers make few reference cycles, and much that a frequent collection would walk in vain.
    gc.set_threshold(200_000, 10, 10)
    # By default each large array is mapped afresh, and a page fault per 4 KiB costs more than the parsing.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_MMAP_THRESHOLD, 32 << 20)
        mallopt(_TRIM_THRESHOLD, 128 << 20)
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")

    import pyarrow as pa

    # PyArrow imports pandas at its first array if it can, which takes longer than a small ingest.
    sys.meta_path.insert(0, blocker := _NoPandas())
    pa.array([1])
    sys.meta_path.remove(blocker)
    gc.freeze()
