"""Split an event file into records, check them, and find the way back after damage.

A record is its length (8 bytes), a checksum of the length (4), the payload, and a checksum of that (4).
"""

import struct
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from typing import Any, BinaryIO, Literal, NamedTuple

import numpy as np
from google_crc32c import extend
from google_crc32c import value as crc32c
from numpy.typing import NDArray

from losslake import limits
from losslake.arrays import Ints
from losslake.formats.model import Problem

HEADER, FOOTER = 12, 4
_CHUNK = 4 * limits.MIB
_LARGE = 16 * limits.MIB
"""A record this long is a graph, a video or the like. It is checked as it passes, and never held."""
_SHORT = 512
"""Headers of records shorter than this are found by column."""
_WORTH_INDEXING = 24
"""Short records in a row, after which the rest of the chunk is taken to hold many more."""

_HEADER = struct.Struct("<QI")
_MASK_DELTA = 0xA282EAD8
_ONES = 0xFFFF_FFFF
_BAD_CHECKSUM = "this record fails its checksum and was skipped"


class Records(NamedTuple):
    """Whole records that pass both checksums."""

    data: bytes
    start: Ints
    """Of each payload in `data`."""
    length: Ints
    position: Ints


def _masked(crc: int) -> int:
    return ((crc >> 15 | crc << 17) + _MASK_DELTA) & _ONES


def _is_checked(data: bytes, start: int, length: int) -> bool:
    """Whether these bytes are followed by their checksum."""
    stop = start + length
    return _masked(crc32c(data[start:stop])) == int.from_bytes(data[stop : stop + FOOTER], "little")


def at_each_byte(data: bytes | bytearray, dtype: str) -> NDArray[Any]:
    """A view whose element `i` is the value that starts at byte `i`."""
    return np.ndarray(len(data) - np.dtype(dtype).itemsize + 1, dtype, data, 0, (1,))


def _all_checked(data: bytes, start: Ints, length: Ints) -> bool:
    """`_is_checked` for records that follow each other, with one pass of the checksum in place of one each.

    A CRC is a remainder. Undo its masking and its two inversions (of the first four bytes and of the result),
    and a sound payload with its CRC leaves no remainder. Nor does a row of those, with zeros between.
    """
    plain = bytearray(memoryview(data)[start[0] - HEADER : start[-1] + length[-1] + FOOTER])
    start = start - start[0] + HEADER
    words = at_each_byte(plain, "<u4")
    rotated = words[start + length] - np.uint32(_MASK_DELTA)
    words[start + length] = ~(rotated << 15 | rotated >> 17)
    words[start] ^= _ONES
    at_each_byte(plain, f"V{HEADER}")[start - HEADER] = bytes(HEADER)
    return bool(extend(_ONES, bytes(plain)) == _ONES)


@cache
def _short_header_checksums() -> NDArray[np.uint32]:
    return np.array([_masked(crc32c(size.to_bytes(8, "little"))) for size in range(_SHORT)], np.uint32)


def _possible_headers(data: bytes, zeros: Literal[4, 6]) -> Ints:
    """Where a length could start that is not 0 and whose top `zeros` bytes are."""
    count = len(data) - HEADER + 1
    is_zero = np.frombuffer(data, np.uint8) == 0
    pairs = is_zero[:-1] & is_zero[1:]
    top_four = pairs[4 : count + 4] & pairs[6 : count + 6]
    if zeros == 6:
        return np.flatnonzero((top_four & pairs[2 : count + 2]) > pairs[:count])
    return np.flatnonzero(top_four > (pairs[:count] & pairs[2 : count + 2]))


class _Chains:
    """The short records of a chunk, as stretches in which each ends where the next begins."""

    def __init__(self, data: bytes) -> None:
        at = _possible_headers(data, zeros=6)
        octets = np.frombuffer(data, np.uint8)
        at = at.compress(octets[1:].take(at) < _SHORT >> 8)
        length = at_each_byte(data, "<u2")[at].astype(np.int64)
        kept = at_each_byte(data, "<u4")[at + 8] == _short_header_checksums().take(length)
        kept &= at + length + HEADER + FOOTER <= len(data)
        self._at, self._length = at[kept], length[kept]
        breaks = np.flatnonzero((self._at + self._length)[:-1] + HEADER + FOOTER != self._at[1:])
        self._last: list[int] = [*breaks.tolist(), len(self._at) - 1]

    def following(self, at: int) -> tuple[Ints, Ints] | None:
        """The headers and lengths from `at` to the end of its stretch."""
        first = int(self._at.searchsorted(at))
        if first == len(self._at) or self._at[first] != at:
            return None
        stop = self._last[bisect_left(self._last, first)] + 1
        return self._at[first:stop], self._length[first:stop]


class RecordReader:
    """Reads forward once, a chunk at a time. A half-written last record is left out without a word."""

    def __init__(self, stream: BinaryIO, problems: list[Problem]) -> None:
        self._stream, self._problems = stream, problems
        self._data, self._at = b"", 0
        self._offset = 0
        """Of `_data` in the file."""
        self._count = 0
        self._maybe_headers: list[int] | None = None

    def __iter__(self) -> Iterator[Records]:
        while self._refill():
            while True:
                if records := self._whole_records():
                    yield records
                if len(self._data) - self._at < HEADER:
                    break
                if not _is_checked(self._data, self._at, 8):
                    self._skip_damage()
                elif (length := _HEADER.unpack_from(self._data, self._at)[0]) >= _LARGE:
                    self._skip_large(length)
                else:
                    break

    def _refill(self) -> bool:
        more = self._stream.read(max(_CHUNK, len(self._data) - self._at))
        if more:
            self._offset += self._at
            self._data, self._at, self._maybe_headers = self._data[self._at :] + more, 0, None
        return bool(more)

    def _whole_records(self) -> Records | None:
        """All records up to the end of the chunk, a large record or a damaged header."""
        data, at = self._data, self._at
        singles: list[tuple[int, int]] = []
        stretches: list[tuple[Ints, Ints]] = []
        chains, short_in_a_row = None, 0
        while at + HEADER <= len(data):
            length, checksum = _HEADER.unpack_from(data, at)
            if length >= _LARGE or at + length + HEADER + FOOTER > len(data):
                break
            if length < _SHORT and chains and (stretch := chains.following(at)):
                stretches.append(stretch)
                at = int(stretch[0][-1] + stretch[1][-1]) + HEADER + FOOTER
                continue
            if _masked(crc32c(data[at : at + 8])) != checksum:
                break
            singles.append((at, length))
            at += length + HEADER + FOOTER
            short_in_a_row = short_in_a_row + 1 if length < _SHORT else 0
            if short_in_a_row == _WORTH_INDEXING and not chains and self._maybe_headers is None:
                chains = _Chains(data)
        self._at = at
        if not singles:
            return None
        single_headers, single_lengths = np.array(singles, np.int64).T
        headers = np.concatenate([single_headers, *(stretch[0] for stretch in stretches)])
        lengths = np.concatenate([single_lengths, *(stretch[1] for stretch in stretches)])
        order = np.argsort(headers, kind="stable")
        first, self._count = self._count + 1, self._count + len(order)
        return self._checked(headers[order] + HEADER, lengths[order], np.arange(first, self._count + 1))

    def _checked(self, start: Ints, length: Ints, position: Ints) -> Records | None:
        data = self._data
        if len(start) > _WORTH_INDEXING and length.mean() < _SHORT and _all_checked(data, start, length):
            return Records(data, start, length, position)
        spans = zip(start.tolist(), length.tolist(), strict=True)
        is_sound = np.array([_is_checked(data, *span) for span in spans])
        failed = position[~is_sound].tolist()
        if not is_sound[-1] and self._at + HEADER <= len(data) and not _is_checked(data, self._at, 8):
            # Its writer died midway and another appended, so the next record starts inside it.
            self._at, self._count = int(start[-1]), failed.pop() - 1
        self._problems += [Problem("error", _BAD_CHECKSUM, each) for each in failed]
        return (
            Records(data, start[is_sound], length[is_sound], position[is_sound]) if is_sound.any() else None
        )

    def _skip_large(self, length: int) -> None:
        self._count += 1
        self._at += HEADER
        crc = 0
        while length:
            if self._at == len(self._data) and not self._refill():
                return
            piece = self._data[self._at : self._at + length]
            crc, length, self._at = extend(crc, piece), length - len(piece), self._at + len(piece)
        while len(self._data) - self._at < FOOTER:
            if not self._refill():
                return
        if _masked(crc) != int.from_bytes(self._data[self._at : self._at + FOOTER], "little"):
            self._problems.append(Problem("error", _BAD_CHECKSUM, self._count))
        self._at += FOOTER

    def _skip_damage(self) -> None:
        """Move to the next sound header. The bytes passed over count as one record."""
        began, is_blank = self._offset + self._at, True
        while True:
            found = self._next_header()
            stop = max(self._at, len(self._data) - HEADER + 1) if found is None else found
            is_blank = is_blank and self._data.count(0, self._at, stop) == stop - self._at
            self._at = stop
            if found is not None or not self._refill():
                break
        self._count += 1
        if found is None:
            self._at = len(self._data)
        size = self._offset + self._at - began
        if found is None and is_blank:
            message = f"the file ends in {size:,} zero bytes, as a crash or a full disk leaves it"
            self._problems.append(Problem("warning", message, self._count))
        else:
            message = f"{size:,} bytes from byte {began:,} are damaged and were skipped"
            self._problems.append(Problem("error", message, self._count))

    def _next_header(self) -> int | None:
        if len(self._data) < HEADER:
            return None
        if self._maybe_headers is None:
            self._maybe_headers = _possible_headers(self._data, zeros=4).tolist()
        for index in range(bisect_left(self._maybe_headers, self._at), len(self._maybe_headers)):
            if _is_checked(self._data, self._maybe_headers[index], 8):
                return self._maybe_headers[index]
        return None
