"""One file, as formats see it."""

import io
import posixpath
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import BinaryIO

from losslake import limits
from losslake.decode import compression
from losslake.decode.encoding import looks_binary
from losslake.decode.unwrap import Text, unwrap
from losslake.errors import LogError

HEAD_BYTES = 1 << 16


def plain_name(path: str) -> str:
    """The last part of a path, without a compression suffix."""
    name = posixpath.basename(path)
    stem, suffix = posixpath.splitext(name)
    return stem if suffix.lower() in compression.SUFFIXES else name


class Source:
    """A file's bytes, read when first asked for.

    Formats use nothing else to reach the disk, so they read compressed and remote files unchanged.
    """

    def __init__(
        self,
        path: str,
        size: int,
        opener: Callable[[], BinaryIO],
        *,
        under_events: bool = False,
    ) -> None:
        self.path = path
        """Absolute, or a URL."""
        self.size = size
        """As stored, so compressed."""
        self.folder, self.name = posixpath.dirname(path), plain_name(path)
        """The last part of the path, without a compression suffix."""
        self.under_events = under_events
        """Whether the folder above this file's folder holds a TensorBoard event file."""
        self.is_cut = False
        """Whether a compressed stream was found to stop early."""
        self._opener = opener

    @classmethod
    def of_bytes(cls, path: str, data: bytes) -> "Source":
        return cls(path, len(data), lambda: io.BytesIO(data))

    @cached_property
    def _stored_head(self) -> bytes:
        with self._opener() as stream:
            return stream.read(HEAD_BYTES)

    @cached_property
    def codec(self) -> str | None:
        return compression.codec_of(self._stored_head)

    def open(self) -> BinaryIO:
        """The decompressed bytes, from the start. Read forward only: it may not seek."""
        if self.codec is None:
            return self._opener()
        return compression.expand(
            self.codec, self._opener(), self.size, lambda: setattr(self, "is_cut", True)
        )

    @cached_property
    def head(self) -> bytes:
        """The first 64 KiB, decompressed but otherwise untouched."""
        if self.codec is None:
            return self._stored_head
        with self.open() as stream:
            return stream.read(HEAD_BYTES)

    @cached_property
    def is_binary(self) -> bool:
        return looks_binary(self.head)

    @cached_property
    def text_head(self) -> bytes:
        """The head as `text` would have it, maybe ending mid-line. Empty for a binary file."""
        return b"" if self.is_binary else unwrap(self.head, is_head=True).data

    @cached_property
    def text(self) -> Text:
        """The whole file as clean lines."""
        with self.open() as stream:
            data = stream.read() if self.size < limits.MIB and not self.codec else _read_document(stream)
        return unwrap(data)

    @property
    def notes(self) -> list[tuple[int | None, str]]:
        """What decoding had to repair or hold back so far, with the line."""
        notes = list(self.text.notes) if "text" in self.__dict__ else []
        if self.is_cut:
            notes.append((None, f"the {self.codec} stream stops early; what came before was read"))
        return notes

    @contextmanager
    def on_disk(self) -> Iterator[str]:
        """A local, decompressed path, for a library that cannot read a stream."""
        if self.codec is None and "://" not in self.path:
            yield self.path
            return
        import shutil
        import tempfile

        with tempfile.NamedTemporaryFile(prefix="losslake-") as copy, self.open() as stream:
            shutil.copyfileobj(stream, copy)
            copy.flush()
            yield copy.name


def _read_document(stream: BinaryIO) -> bytes:
    parts, size = [], 0
    while part := stream.read(32 * limits.MIB):
        size += len(part)
        if size > limits.DOCUMENT_BYTES:
            raise LogError(f"it is one document of over {limits.DOCUMENT_BYTES // limits.MIB} MiB, the limit")
        parts.append(part)
    return b"".join(parts)
