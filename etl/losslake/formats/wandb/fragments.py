"""Join the fragments of a .wandb file into records, checking each, and go on after damage.

The file is a row of 32 KiB blocks, the first of which opens with a 7-byte header. A fragment is a checksum
(4 bytes), a length (2), a kind (1) and data, and never crosses from one block into the next.
"""

import re
import struct
from collections.abc import Iterator
from typing import BinaryIO
from zlib import crc32

from losslake import limits
from losslake.errors import LogError
from losslake.formats.model import Problem

MAGIC = b":W&B\xe1\xbe"

_BLOCK = 32_768
_HEADER = struct.Struct("<IHB")
_WHOLE, _FIRST, _MIDDLE, _LAST = 1, 2, 3, 4
_KIND = re.compile(rb"(?<=[\x00-\x7f])[\x01-\x04]")
"""A kind, behind the high byte of a length."""


def records(stream: BinaryIO, problems: list[Problem]) -> Iterator[tuple[int, bytes]]:
    """Each record and its number. A damaged stretch counts as one; a half-written last one is left out."""
    count = 0
    pieces: list[bytes] | None = None
    damaged_from: int | None = None
    for offset, kind, data in _fragments(stream):
        is_opening = kind in (_WHOLE, _FIRST)
        if damaged_from is None and (kind is None or is_opening == (pieces is not None)):
            count, pieces, damaged_from = count + 1, None, offset
            problems.append(
                Problem("error", f"the record at byte {offset:,} is damaged and was skipped", count)
            )
        if is_opening:
            pieces, damaged_from = [], None
        if pieces is None:
            continue
        pieces.append(data)
        if len(pieces) > limits.DOCUMENT_BYTES // _BLOCK:
            raise LogError(
                f"a record is over {limits.DOCUMENT_BYTES // limits.MIB} MiB, the limit", count + 1
            )
        if kind in (_WHOLE, _LAST):
            count += 1
            yield count, b"".join(pieces)
            pieces = None


def _fragments(stream: BinaryIO) -> Iterator[tuple[int, int | None, bytes]]:
    """Each fragment's offset in the file, kind and data. The kind is None for damaged bytes."""
    offset, at = 0, len(MAGIC) + 1
    while block := stream.read(_BLOCK):
        while at + _HEADER.size <= len(block):
            if fragment := _fragment(block, at):
                yield offset + at, *fragment
                at += _HEADER.size + len(fragment[1])
                continue
            following = _next_fragment(block, at + 1)
            end = at + _HEADER.size + _HEADER.unpack_from(block, at)[1]
            is_half_written = following is None and len(block) < end <= _BLOCK
            if not is_half_written:
                yield offset + at, None, b""
            at = following or _BLOCK
        offset, at = offset + len(block), 0


def _fragment(block: bytes, at: int) -> tuple[int, bytes] | None:
    checksum, length, kind = _HEADER.unpack_from(block, at)
    end = at + _HEADER.size + length
    if not _WHOLE <= kind <= _LAST or end > len(block):
        return None
    checked = block[at + _HEADER.size - 1 : end]
    return (kind, checked[1:]) if crc32(checked) == checksum else None


def _next_fragment(block: bytes, at: int) -> int | None:
    starts = (match.start() - _HEADER.size + 1 for match in _KIND.finditer(block, at + _HEADER.size - 1))
    return next((start for start in starts if _fragment(block, start)), None)
