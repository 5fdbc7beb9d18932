"""Group a file's lines by shape, so that each shape is studied once and its numbers are cut by column.

1. A line's *mask* is the line with each digit turned to 0. Lines of one mask have their numbers at
   the same offsets.
2. A mask's *shape* is the mask with each long run of one byte cut short, so that floats of many
   lengths, padding and bars of any fill come to few shapes.
"""

from collections.abc import Sequence
from functools import cache, cached_property
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa

from losslake.arrays import Ints, Mask
from losslake.decode import Source
from losslake.decode.unwrap import Text
from losslake.formats.text.rebreak import rebroken
from losslake.spooling import Spool, by_piece, joined, slices

BAR_BYTE = 1
"""Stands in a shape for each byte of a block or line-drawing character."""

_LONGEST_RUN = 5
_CHUNK = 1 << 16
_WORDING = 32
_NO_WORD = (
    r"\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec|[AP]M|INFO|DEBUG)\b"
    r"|[^A-Za-z\x80-\xff]"
)


class Shapes:
    """The distinct shapes of a text, numbered in order of first appearance."""

    def __init__(self, text: Text) -> None:
        self.text = text
        self._matches: dict[str, Mask] = {}
        self._group(text)
        self.of_line: Ints = _looked_up(self._shape_of_mask, self._mask_of_line)
        self.counts: Ints = np.bincount(self.of_line, minlength=len(self._array))
        self.shapes: list[bytes] = self._array.to_pylist()

    def _group(self, text: Text) -> None:
        """Each piece of the text has masks of its own, and all share the shapes."""
        of_line, starts, kept, squeezed_starts, of_mask = (Spool() for _ in range(5))
        found, size, count = [], 0, 0
        for _, piece in text.pieces():
            own, masks = distinct(binary_array(_masked(piece.data), piece.offsets))
            own_starts, mask_bytes = _parts(masks)
            own_kept, squeezed = _squeeze(mask_bytes)
            edges = np.searchsorted(own_kept, own_starts)
            own_shapes, shapes = distinct(binary_array(squeezed, edges))
            of_line.add(own + starts.size)
            starts.add(own_starts[:-1] + size)
            squeezed_starts.add(edges[:-1] + kept.size)
            kept.add(own_kept + size)
            of_mask.add(own_shapes + count)
            found.append(shapes)
            size, count = size + len(mask_bytes), count + len(shapes)
        self._mask_of_line: Ints = of_line.array()
        self._mask_starts: Ints = starts.array()
        self._squeezed_starts: Ints = squeezed_starts.array()
        self._kept: Ints = kept.array()
        self._shape_of_mask: Ints = of_mask.array()
        self._array = found[0]
        if len(found) > 1:
            numbers, self._array = distinct(pa.concat_arrays(found))
            self._shape_of_mask = _looked_up(numbers, self._shape_of_mask)

    def line(self, index: int) -> str:
        start, end = self.text.offsets[index : index + 2]
        return self.text.data[start:end].decode(errors="replace").rstrip("\n")

    @cached_property
    def joined(self) -> bytes:
        return b"".join(self.shapes)

    def matching(self, pattern: str) -> Mask:
        """Which shapes hold a match of an RE2 pattern, in which every digit must be written 0."""
        import pyarrow.compute as pc

        if pattern in self._matches:
            return self._matches[pattern].copy()
        # On bytes, RE2 takes each byte as the character of that number.
        found = pc.match_substring_regex(self._array, pattern if pattern.isascii() else _by_byte(pattern))
        bits = np.frombuffer(found.buffers()[1] or b"", np.uint8)
        self._matches[pattern] = np.unpackbits(bits, count=len(found), bitorder="little").astype(bool)
        return self._matches[pattern].copy()

    @cached_property
    def wording_of_line(self) -> Ints:
        """Lines that open with the same words share a number, whatever values and paths they go on to."""
        import pyarrow.compute as pc

        heads = pc.binary_slice(self._array, 0, 200)
        letters = pc.replace_substring_regex(heads, _NO_WORD, "")
        return _looked_up(distinct(pc.binary_slice(letters, 0, _WORDING))[0], self.of_line)

    def lines_matching(self, pattern: str) -> Ints:
        return np.flatnonzero(self.matching(pattern)[self.of_line])

    def lines_of(self, shapes: Sequence[int]) -> Ints:
        if len(shapes) == 1:
            order, starts = self._by_shape
            return order[starts[shapes[0]] : starts[shapes[0] + 1]]
        if len(self.of_line) < 8 * self.counts[shapes].sum():
            wanted = np.zeros(len(self.shapes), bool)
            wanted[shapes] = True
            pieces = slices(len(self.of_line))
            lines: Ints = joined(np.flatnonzero(wanted[self.of_line[each]]) + each.start for each in pieces)
            return lines
        return np.sort(np.concatenate([self.lines_of([shape]) for shape in shapes]))

    @cached_property
    def _by_shape(self) -> tuple[Ints, Ints]:
        small = self.of_line.astype(np.uint16) if len(self.shapes) < 1 << 16 else self.of_line
        return joined([np.argsort(small, kind="stable")]), np.concatenate(([0], np.cumsum(self.counts)))

    def locate(self, lines: Ints, shapes: Sequence[int], edges: Ints) -> tuple[Ints, Ints]:
        """Turn offsets within shapes into offsets within lines.

        `shapes` rise, and `edges[i]` are offsets in `shapes[i]`. Gives a table of offsets with a row
        per mask, and the row of each line.
        """
        of_line = _looked_up(self._mask_of_line, lines)
        if len(lines) < len(self._shape_of_mask):
            masks, rows = np.unique(of_line, return_inverse=True)
        else:  # without sorting
            is_used = np.zeros(len(self._shape_of_mask), bool)
            is_used[of_line] = True
            masks, rows = np.flatnonzero(is_used), _looked_up(np.cumsum(is_used) - 1, of_line)
        in_shape = edges[np.searchsorted(shapes, self._shape_of_mask[masks])]
        table = self._kept[self._squeezed_starts[masks, None] + in_shape] - self._mask_starts[masks, None]
        return table, rows


_KNOWN: WeakKeyDictionary[Source, Shapes] = WeakKeyDictionary()


def shapes_of(source: Source) -> Shapes:
    """Worked out once, however many formats ask. Where records share a line, the text gets more lines."""
    if source not in _KNOWN or _KNOWN[source].text is not source.text:
        _KNOWN[source] = Shapes(source.text)
        if text := rebroken(source.text, _KNOWN[source].shapes):
            source.text, _KNOWN[source] = text, Shapes(text)
    return _KNOWN[source]


def _looked_up(table: Ints, indices: Ints) -> Ints:
    return by_piece(len(indices), lambda each: table[indices[each]])


def binary_array(data: bytes | np.ndarray, offsets: Ints) -> pa.Array:
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers)


def distinct(array: pa.Array) -> tuple[Ints, pa.Array]:
    """The number of each element among the distinct elements, and those."""
    encoded = array.dictionary_encode()
    indices = np.frombuffer(encoded.indices.buffers()[1] or b"", np.int32, len(array))
    return indices.astype(np.int64), encoded.dictionary


@cache
def _by_byte(pattern: str) -> str:
    return "".join(chr(byte) if byte < 128 else f"\\x{byte:x}" for byte in pattern.encode())


def _masked(data: bytes) -> np.ndarray:
    """Each digit turned to 0. In chunks that stay in the cache, this is faster than `bytes.translate`."""
    source = np.frombuffer(data, np.uint8)
    masked = np.empty_like(source)
    for at in range(0, len(source), _CHUNK):
        chunk = source[at : at + _CHUNK]
        excess = chunk - np.uint8(48)
        excess *= (excess < 10).view(np.uint8)
        np.subtract(chunk, excess, out=masked[at : at + _CHUNK])
    return masked


def _parts(array: pa.Array) -> tuple[Ints, np.ndarray]:
    _, offsets, data = array.buffers()
    starts = np.frombuffer(offsets, np.int64, len(array) + 1)
    return starts, np.frombuffer(data or b"", np.uint8, starts[-1]).copy()


def _squeeze(masks: np.ndarray) -> tuple[Ints, bytes]:
    """The offsets of the bytes that stay, then of the end; and those bytes."""
    masks[(masks == BAR_BYTE) | (masks == 0xF3)] = ord("?")  # 0xF3 leads the placeholders of templates
    leads = np.flatnonzero(masks[:-2] == 0xE2)
    leads = leads[(masks[leads + 1] >= 0x94) & (masks[leads + 1] <= 0x96)]
    is_rule = (masks[leads + 1] == 0x94) & (masks[leads + 2] >> 1 == 0x41)  # │ and ┃ part cells
    for byte, rule in enumerate(b" | "):
        masks[leads + byte] = np.where(is_rule, rule, BAR_BYTE)
    stays = np.ones(len(masks) + 1, bool)
    if len(masks) > _LONGEST_RUN:
        differs = masks[1:] != masks[:-1]
        tail = stays[_LONGEST_RUN:-1]
        tail[:] = False
        for back in range(_LONGEST_RUN):
            tail |= differs[back : back + len(tail)]
    kept = np.flatnonzero(stays)
    return kept, masks[kept[:-1]].tobytes()
