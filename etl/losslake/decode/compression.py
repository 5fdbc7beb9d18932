"""Open gzip, zstd, bzip2 and xz streams, recognised by their first bytes."""

import io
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
    import zstandard

    return _Frames(raw, zstandard.ZstdDecompressor().decompressobj), (zstandard.ZstdError,)


class _Frames:
    """zstd frames, one after another. The library's own reader does not tell a cut from an end."""

    _INPUT_BYTES = 1024
    """A call's output has no bound of its own, and this much input gives 32 MiB at most."""

    def __init__(self, raw: BinaryIO, new_frame: Callable[[], Any]) -> None:
        self._raw, self._new_frame = raw, new_frame
        self._frame: Any = None
        self._unused, self._output = b"", io.BytesIO()

    def read1(self, size: int) -> bytes:
        while not (data := self._output.read(size)):
            packed, self._unused = self._unused or self._raw.read(self._INPUT_BYTES), b""
            if not packed and self._frame is not None:
                raise EOFError
            if not packed:
                break
            self._frame = self._frame or self._new_frame()
            self._output = io.BytesIO(self._frame.decompress(packed))
            if self._frame.eof:
                self._frame, self._unused = None, self._frame.unused_data
        return data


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
