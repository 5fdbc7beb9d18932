"""Decode records by column: parse one, then read every record laid out like it at the same offsets.

A training loop writes the same few messages again and again, so a file of a million records has a few
dozen layouts. Two records share one if they are equal in every bit but those of their times, steps, tags,
numbers and unread bodies.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from losslake import limits
from losslake.arrays import Floats, Ints
from losslake.errors import LogError
from losslake.formats import protobuf
from losslake.formats.model import Problem
from losslake.formats.tensorboard import events
from losslake.formats.tensorboard.events import Layout, Number, Span
from losslake.formats.tensorboard.records import FOOTER, Bytes, Records, are_sound, is_sound
from losslake.formats.tracks import Track

_LAYOUTS_PER_LENGTH = 64
"""Past this, records of one length have too little in common for comparing them to pay."""
_LONGEST_COMPARED = 16_384
_SCALAR_PLUGINS = (b"", b"scalars")


class Note(NamedTuple):
    """A record that holds something other than curve points."""

    kind: str
    """`text`, `hparams` or `session`."""
    position: int
    step: int
    wall_time: float
    tag: str
    content: bytes


@dataclass(slots=True)
class Contents:
    """What the records of one file hold."""

    problems: list[Problem]
    notes: list[Note] = field(default_factory=list)
    started_at: float | None = None
    _pieces: dict[bytes, list[tuple[Ints, Floats, Floats, Floats]]] = field(default_factory=dict)
    _plugins: dict[bytes, bytes] = field(default_factory=dict)

    def add(self, records: Records) -> None:
        order = np.argsort(np.minimum(records.length, 0xFFFF).astype(np.uint16), kind="stable")
        for group in np.split(order, np.flatnonzero(np.diff(records.length[order])) + 1):
            size = int(records.length[group[0]]) + FOOTER
            shape = (len(records.data) - size + 1, size)
            windows: Bytes = np.ndarray(shape, np.uint8, records.data, 0, (1, 1))
            self._add_equally_long(windows[records.start[group]], records.position[group])

    def tracks(self) -> list[Track]:
        """One per scalar tag, in the order they first appear."""
        tracks = []
        for tag, pieces in self._pieces.items():
            if self._plugins.get(tag, b"") in _SCALAR_PLUGINS:
                columns = [np.concatenate(column) for column in zip(*pieces, strict=True)]
                order = np.argsort(columns[0], kind="stable")
                tracks.append(Track(protobuf.text(tag), *(column[order] for column in columns)))
        return sorted(tracks, key=lambda track: track.position[0])

    def _add_equally_long(self, rows: Bytes, position: Ints) -> None:
        if len(rows) < 4 or not are_sound(rows):
            sound = np.array([is_sound(row.tobytes()) for row in rows])
            self._skip(position[~sound], "fails its checksum")
            rows, position = rows[sound], position[sound]
        rows = rows[:, :-FOOTER]
        tries = _LAYOUTS_PER_LENGTH if 0 < rows.shape[1] <= _LONGEST_COMPARED else 0
        while len(rows):
            try:
                layout = events.parse(rows[0].tobytes())
            except protobuf.WireError as error:
                self._skip(position[:1], f"is no TensorBoard event ({error})")
                rows, position = rows[1:], position[1:]
                continue
            if len(rows) == 1 or tries == 0:
                self._add_alike(layout, rows[:1], position[:1])
                rows, position = rows[1:], position[1:]
                continue
            tries -= 1
            differences = (rows ^ rows[0]) & _fixed_bits(layout, rows.shape[1])
            if not differences.any():
                self._add_alike(layout, rows, position)
                return
            differs = differences.any(axis=1)
            self._add_alike(layout, rows[~differs], position[~differs])
            rows, position = rows[differs], position[differs]

    def _skip(self, positions: Ints, fault: str) -> None:
        message = f"this record {fault} and was skipped"
        self.problems += [Problem("error", message, position) for position in positions.tolist()]

    def _add_alike(self, layout: Layout, rows: Bytes, position: Ints) -> None:
        is_read = layout.session_log is not None or any(
            value.number or value.text or value.plugin for value in layout.values
        )
        if not is_read and position[0] != 1:
            return
        step = _numbers(rows, Number(layout.step or (0, 0), "<i8", is_varint=True))
        time = _numbers(rows, Number(layout.wall_time, "<f8")) if layout.wall_time else step * np.nan
        if position[0] == 1 and time[0] > 0:
            self.started_at = float(time[0])

        def note(kind: str, row: int, tag: bytes, content: bytes) -> None:
            where = int(position[row]), int(step[row]), float(time[row])
            self.notes.append(Note(kind, *where, protobuf.text(tag), content))

        if layout.session_log is not None:
            for row in range(len(rows)):
                note("session", row, b"", layout.session_log)
        for value in layout.values:
            numbers = _numbers(rows, value.number) if value.number else None
            for tag, chosen in _by_tag(rows[:, slice(*value.tag)]):
                if value.plugin and numbers is not None:
                    self._plugins.setdefault(tag, value.plugin)
                last = int(chosen[-1])
                if value.plugin == b"hparams":
                    note("hparams", last, tag, value.plugin_content)
                elif value.text and value.plugin in (b"", b"text"):
                    note("text", last, tag, rows[last, slice(*value.text)].tobytes())
                elif numbers is not None:
                    piece = position[chosen], step[chosen], time[chosen], numbers[chosen]
                    self._pieces.setdefault(tag, []).append(piece)
        if len(self._pieces) > limits.METRICS:
            raise LogError(f"it holds over {limits.METRICS:,} different tags, the limit", int(position[0]))


def _fixed_bits(layout: Layout, length: int) -> Bytes:
    """The bits that say how a record is laid out. In a varint, those that say where it ends."""
    mask = bytearray(b"\xff") * length
    free: list[Span] = [*layout.unread, layout.wall_time or (0, 0)]
    varints: list[Span] = [layout.step or (0, 0)]
    for value in layout.values:
        free += [value.tag, value.text or (0, 0)]
        if value.number:
            (varints if value.number.is_varint else free).append(value.number.span)
    for spans, bits in ((free, b"\x00"), (varints, b"\x80")):
        for start, stop in spans:
            mask[start:stop] = bits * (stop - start)
    return np.frombuffer(mask, np.uint8)


def _numbers(rows: Bytes, number: Number) -> Floats:
    raw = rows[:, slice(*number.span)]
    dtype = "<u2" if number.dtype == events.BFLOAT16 else number.dtype
    if number.is_varint:
        whole = np.zeros(len(rows), "<u8")
        for index in range(raw.shape[1]):
            whole |= (raw[:, index] & 0x7F).astype("<u8") << np.uint64(7 * index)
        stored: NDArray[np.generic] = whole.view(dtype).reshape(len(rows), -1)[:, 0]
    else:
        stored = raw.view(dtype)[:, 0]
    if number.dtype == events.BFLOAT16:
        stored = (stored.astype("<u4") << 16).view("<f4")
    with np.errstate(invalid="ignore"):  # widening a signalling NaN
        return stored.astype(np.float64)


def _by_tag(tags: Bytes) -> Iterator[tuple[bytes, Ints]]:
    """Each distinct row of `tags`, and the rows that equal it."""
    first = tags[0].tobytes()
    if tags.tobytes() == first * len(tags):
        yield first, np.arange(len(tags))
        return
    letters = np.ascontiguousarray(tags.T)
    letters = letters[(letters != letters[:, :1]).any(axis=1)]
    order = np.lexsort(letters)
    letters = letters[:, order]
    for chosen in np.split(order, np.flatnonzero((letters[:, 1:] != letters[:, :-1]).any(axis=0)) + 1):
        yield tags[chosen[0]].tobytes(), chosen
