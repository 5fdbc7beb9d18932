"""Split an event file into records, check their headers, and find the way back after damage.

A record is its length (8 bytes), a checksum of the length (4), the payload, and a checksum of that (4).
"""

import struct
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from typing import BinaryIO, NamedTuple

import numpy as np
from google_crc32c import extend
from google_crc32c import value as crc32c
from numpy.typing import NDArray

from losslake import limits
from losslake.arrays import Ints
from losslake.formats.model import Problem

Bytes = NDArray[np.uint8]

HEADER, FOOTER = 12, 4
_CHUNK = 4 * limits.MIB
_LARGE = 16 * limits.MIB
"""A record this long is a graph, a video or the like. It is checked as it passes, and never held."""
_SHORT = 512
"""Headers of records shorter than this are found by column."""
_WORTH_INDEXING = 48
"""Short records in a row, after which the rest of the chunk is taken to hold many more."""

_HEADER = struct.Struct("<QI")
_MASK_DELTA = 0xA282EAD8


class Records(NamedTuple):
    """Whole records with sound headers. Their payloads are not checked yet."""

    data: bytes
    start: Ints
    """Of each payload in `data`."""
    length: Ints
    position: Ints


def _masked(crc: int) -> int:
    return ((crc >> 15 | crc << 17) + _MASK_DELTA) & 0xFFFF_FFFF


def is_header(data: bytes, at: int = 0) -> bool:
    return len(data) - at >= HEADER and is_sound(data[at : at + HEADER])


def is_sound(checked: bytes) -> bool:
    """Whether bytes end in the checksum of those before."""
    return _masked(crc32c(checked[:-FOOTER])) == int.from_bytes(checked[-FOOTER:], "little")


def are_sound(rows: Bytes) -> bool:
    """`is_sound` for all rows of a matrix, with two passes of the checksum in place of one per row.

    Bytes followed by their own plain CRC leave the CRC register in a state that depends only on the
    state before them and on their length. So sound rows in a row give what any other sound rows give.
    """
    first = rows[0].tobytes()
    if not is_sound(first):
        return False
    plain = rows.copy()
    stored = plain[:, -FOOTER:].view("<u4")
    rotated = stored - np.uint32(_MASK_DELTA)
    stored[:] = rotated << 15 | rotated >> 17
    return crc32c(plain.tobytes()) == crc32c(plain[0].tobytes() * len(plain))


@cache
def _short_header_checksums() -> NDArray[np.uint32]:
    return np.array([_masked(crc32c(size.to_bytes(8, "little"))) for size in range(_SHORT)], np.uint32)


def _unaligned(data: bytes, dtype: str, offset: int) -> NDArray[np.uint32]:
    """The number that starts `offset` bytes into a header, for a header at each byte of `data`."""
    return np.ndarray(len(data) - HEADER + 1, dtype, data, offset, (1,))


def _possible_headers(data: bytes, zeros: int) -> Ints:
    """Where a length could start that is not 0 and whose top `zeros` bytes are."""
    count = len(data) - HEADER + 1
    is_zero = np.frombuffer(data, np.uint8) == 0
    possible = np.ones(count, np.bool_)
    for offset in range(8 - zeros, 8):
        possible &= is_zero[offset : offset + count]
    is_empty = is_zero[:count].copy()
    for offset in range(1, 8 - zeros):
        is_empty &= is_zero[offset : offset + count]
    return np.flatnonzero(possible > is_empty)


class _Chains:
    """The short records of a chunk, as stretches in which each ends where the next begins."""

    def __init__(self, data: bytes) -> None:
        at = _possible_headers(data, zeros=6)
        length = _unaligned(data, "<u2", 0)[at].astype(np.int64)
        expected = _short_header_checksums()[np.minimum(length, _SHORT - 1)]
        is_whole = (length < _SHORT) & (at + length + HEADER + FOOTER <= len(data))
        kept = is_whole & (_unaligned(data, "<u4", 8)[at] == expected)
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
                if not is_header(self._data, self._at):
                    self._skip_damage()
                elif (length := _HEADER.unpack_from(self._data, self._at)[0]) >= _LARGE:
                    self._skip_large(length)
                else:
                    break

    def _refill(self) -> bool:
        more = self._stream.read(_CHUNK)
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
        return Records(data, headers[order] + HEADER, lengths[order], np.arange(first, self._count + 1))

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
            self._problems.append(
                Problem("error", "this record fails its checksum and was skipped", self._count)
            )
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
            if is_header(self._data, self._maybe_headers[index]):
                return self._maybe_headers[index]
        return None
