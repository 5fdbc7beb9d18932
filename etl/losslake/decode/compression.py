"""Open gzip, zstd, bzip2 and xz streams, recognised by their first bytes."""

import io
import sys
import zlib
from collections.abc import Callable
from typing import Any, BinaryIO, cast

from losslake import limits
from losslake.errors import LogError

SUFFIXES = (".gz", ".zst", ".bz2", ".xz")
_MAGIC = {b"\x1f\x8b\x08": "gzip", b"\x28\xb5\x2f\xfd": "zstd", b"\xfd7zXZ\x00": "xz"}


def codec_of(head: bytes) -> str | None:
    if head.startswith(b"BZh") and head[4:10] in (b"1AY&SY", b"\x17rE8P\x90"):
        return "bzip2"
    return next((codec for magic, codec in _MAGIC.items() if head.startswith(magic)), None)


def _decompressor(codec: str, raw: BinaryIO) -> tuple[Any, tuple[type[Exception], ...]]:
    """A stream of plain bytes, and the errors by which it reports damage."""
    if codec == "gzip":
        import gzip

        return gzip.GzipFile(fileobj=raw), (gzip.BadGzipFile, zlib.error)
    if codec == "bzip2":
        import bz2

        return bz2.BZ2File(raw), (OSError,)
    if codec == "xz":
        import lzma

        return lzma.LZMAFile(raw), (lzma.LZMAError,)
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    return zstd.ZstdFile(raw), (zstd.ZstdError,)


class _Expanding(io.RawIOBase):
    def __init__(self, codec: str, raw: BinaryIO, size: int, on_cut: Callable[[], None]) -> None:
        self._codec, self._raw, self._on_cut = codec, raw, on_cut
        self._stream, self._damage = _decompressor(codec, raw)
        self._allowed = max(limits.EXPANSION_FREE_BYTES, size * limits.EXPANSION)
        self._given = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            data = self._stream.read1(min(len(buffer), limits.MIB))
        except EOFError:
            self._on_cut()
            return 0
        except self._damage as error:
            raise LogError(
                f"its {self._codec} stream is damaged after {self._given:,} bytes: {error}"
            ) from error
        self._given += len(data)
        if self._given > self._allowed:
            raise LogError(
                f"it expands to over {limits.EXPANSION} times its size; if it is a log, decompress it first"
            )
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._raw.close()
        super().close()


def expand(codec: str, raw: BinaryIO, size: int, on_cut: Callable[[], None]) -> BinaryIO:
    """Decompress `raw` as it is read. A stream that stops early gives what it has and calls `on_cut`."""
    return cast(BinaryIO, io.BufferedReader(_Expanding(codec, raw, size, on_cut)))
