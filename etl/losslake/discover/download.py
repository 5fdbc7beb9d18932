"""Read a remote file that has no known size, or whose server may ignore requests for ranges."""

import os
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

from losslake.discover.listing import Entry, is_web
from losslake.discover.requests import file_system, retried
from losslake.limits import MIB


class Download:
    """One request, copied to a temporary file only as far as it is read. A checkpoint costs its head."""

    def __init__(self, entry: Entry, options: Mapping[str, Any]) -> None:
        self._entry, self._options = entry, options
        self._copy = tempfile.TemporaryFile(prefix="losslake-")  # noqa: SIM115
        self._request = ExitStack()
        self._stream: Any = None
        self._received = 0
        """By the present request. After a dropped connection it lags behind the copy."""

    def read(self, start: int, count: int) -> bytes:
        retried(lambda: self._copy_up_to(start + count))
        return os.pread(self._copy.fileno(), count, start)

    def size(self) -> int:
        retried(lambda: self._copy_up_to(None))
        return self._copy.tell()

    def close(self) -> None:
        self._request.close()
        self._copy.close()

    def _copy_up_to(self, end: int | None) -> None:
        try:
            while end is None or self._copy.tell() < end:
                if self._stream is None:
                    self._stream, self._received = self._request.enter_context(self._open()), 0
                if not (data := self._stream.read(MIB)):
                    break
                self._copy.write(data[self._copy.tell() - self._received :])
                self._received += len(data)
            self._copy.flush()
        except Exception:
            self._stream = None
            raise

    def _open(self) -> Any:
        system, path = file_system(self._entry.location, self._options)
        return system.open(path, block_size=0) if is_web(path) else system.open(path)
