"""Decode records by column: parse one, then read every record laid out like it at the same offsets.

A training loop writes the same few messages again and again, so a file of a million records has a few
dozen layouts. Two records share one if they are equal in every bit but those of their times, steps, tags,
numbers and unread bodies.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from losslake import limits
from losslake.arrays import Floats, Ints, Mask, rises
from losslake.errors import LogError
from losslake.formats import protobuf
from losslake.formats.model import Problem
from losslake.formats.tensorboard import events
from losslake.formats.tensorboard.events import Layout, Number, Span
from losslake.formats.tensorboard.records import Records, at_each_byte
from losslake.formats.tracks import Track, as_time

Bytes = NDArray[np.uint8]

_OPENING = np.dtype([("time_key", "u1"), ("time", "<f8"), ("step_key", "u1"), ("step", "u1", 6)])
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


class _Stamps(NamedTuple):
    position: Ints
    step: Floats
    time: Floats

    def take(self, rows: Ints | slice) -> "_Stamps":
        return _Stamps(self.position[rows], self.step[rows], self.time[rows])


@dataclass(slots=True)
class Contents:
    """What the records of one file hold."""

    problems: list[Problem]
    notes: list[Note] = field(default_factory=list)
    started_at: float | None = None
    _pieces: dict[bytes, list[tuple[Ints, Floats, Floats, Floats]]] = field(default_factory=dict)
    _plugins: dict[bytes, bytes] = field(default_factory=dict)

    def add(self, records: Records) -> None:
        stamps, skipped = _opening_fields(records)
        if records.position[0] == 1:
            self.started_at = as_time(float(stamps.time[0]))
        start, length = records.start + skipped, records.length - skipped
        order = np.argsort(np.minimum(length, 0xFFFF).astype(np.uint16), kind="stable")
        for group in _split_where(order, np.diff(length[order]) != 0):
            if size := int(length[group[0]]):
                bodies = at_each_byte(records.data, f"V{size}")[start[group]]
                self._add_equally_long(bodies.view(np.uint8).reshape(-1, size), stamps.take(group))
        if len(self._pieces) > limits.METRICS:
            message = f"it holds over {limits.METRICS:,} different tags, the limit"
            raise LogError(message, int(records.position[-1]))

    def tracks(self) -> list[Track]:
        """One per scalar tag, in the order they first appear."""
        tracks = []
        for tag, pieces in self._pieces.items():
            if self._plugins.get(tag, b"") in _SCALAR_PLUGINS:
                position, step, time, values = map(np.concatenate, zip(*pieces, strict=True))
                order = slice(None) if rises(position) else np.argsort(position, kind="stable")
                tracks.append(
                    Track(protobuf.text(tag), position[order], step[order], time[order], values[order])
                )
        return sorted(tracks, key=lambda track: track.position[0])

    def _add_equally_long(self, rows: Bytes, stamps: _Stamps) -> None:
        tries = _LAYOUTS_PER_LENGTH if rows.shape[1] <= _LONGEST_COMPARED else 0
        while len(rows):
            try:
                layout = events.parse(rows[0].tobytes())
            except protobuf.WireError as error:
                message = f"this record is no TensorBoard event ({error}) and was skipped"
                self.problems.append(Problem("error", message, int(stamps.position[0])))
                rows, stamps = rows[1:], stamps.take(slice(1, None))
                continue
            if len(rows) == 1 or tries == 0:
                self._add_alike(layout, rows[:1], stamps.take(slice(1)))
                rows, stamps = rows[1:], stamps.take(slice(1, None))
                continue
            tries -= 1
            fixed = np.frombuffer(_fixed_bits(layout, rows.shape[1]) * len(rows), np.uint8)
            skeletons = rows & fixed.reshape(rows.shape)
            if skeletons.tobytes() == skeletons[0].tobytes() * len(rows):
                self._add_alike(layout, rows, stamps)
                return
            texts = skeletons.view(f"S{rows.shape[1]}")[:, 0]
            alike, others = np.flatnonzero(texts == texts[0]), np.flatnonzero(texts != texts[0])
            self._add_alike(layout, rows.take(alike, axis=0), stamps.take(alike))
            rows, stamps = rows.take(others, axis=0), stamps.take(others)

    def _add_alike(self, layout: Layout, rows: Bytes, stamps: _Stamps) -> None:
        if layout.step:
            stamps = stamps._replace(step=_numbers(rows, Number(layout.step, "<i8", is_varint=True)))
        if layout.wall_time:
            stamps = stamps._replace(time=_numbers(rows, Number(layout.wall_time, "<f8")))

        def note(kind: str, row: int, tag: bytes, content: bytes) -> None:
            where = int(stamps.position[row]), int(stamps.step[row]), float(stamps.time[row])
            self.notes.append(Note(kind, *where, protobuf.text(tag), content))

        if layout.session_log is not None:
            for row in range(len(rows)):
                note("session", row, b"", layout.session_log)
        for value in layout.values:
            is_hparams = value.plugin == b"hparams"
            is_text = value.text is not None and value.plugin in (b"", b"text")
            if not (value.number or is_hparams or is_text):
                continue
            numbers = _numbers(rows, value.number) if value.number else None
            for tag, chosen in _by_tag(rows[:, slice(*value.tag)]):
                last = -1 if isinstance(chosen, slice) else int(chosen[-1])
                if is_hparams:
                    note("hparams", last, tag, value.plugin_content)
                elif value.text:
                    note("text", last, tag, rows[last, slice(*value.text)].tobytes())
                elif numbers is not None:
                    self._pieces.setdefault(tag, []).append((*stamps.take(chosen), numbers[chosen]))
                    if value.plugin:
                        self._plugins.setdefault(tag, value.plugin)


def _opening_fields(records: Records) -> tuple[_Stamps, Ints]:
    """Each record's time and step, where it opens with them as all writers do, and how many bytes they take.

    The step's length changes as it grows. With it set aside, one layout serves a tag throughout.
    """
    last_start = len(records.data) - _OPENING.itemsize
    if last_start < 0:
        unknown = np.full(len(records.start), np.nan)
        return _Stamps(records.position, np.zeros(len(unknown)), unknown), np.zeros(len(unknown), np.int64)
    start = np.minimum(records.start, last_start)
    opening = at_each_byte(records.data, f"V{_OPENING.itemsize}")[start].view(_OPENING)
    has_time = (opening["time_key"] == events.WALL_TIME) & (records.length >= _OPENING.itemsize)
    goes_on = has_step = has_time & (opening["step_key"] == events.STEP)
    step, size = np.zeros(len(start), np.int64), np.zeros(len(start), np.int64)
    for index, byte in enumerate(opening["step"].T):
        if not goes_on.any():
            break
        step |= ((byte & 0x7F) * goes_on).astype(np.int64) << 7 * index
        size += goes_on
        goes_on = goes_on & (byte >= 0x80)
    # A step that is longer still stays in the body, where the layout finds it.
    skipped = has_time * 9 + (size + 1) * (has_step > goes_on)
    time = np.where(has_time, opening["time"], np.nan)
    return _Stamps(records.position, step.astype(np.float64), time), skipped


def _split_where(order: Ints, is_boundary: Mask) -> Iterator[Ints]:
    bounds = [0, *(np.flatnonzero(is_boundary) + 1).tolist(), len(order)]
    return (order[start:stop] for start, stop in pairwise(bounds))


def _fixed_bits(layout: Layout, length: int) -> bytes:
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
    return bytes(mask)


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


def _by_tag(tags: Bytes) -> Iterator[tuple[bytes, Ints | slice]]:
    """Each distinct row of `tags`, and the rows that equal it."""
    first = tags[0].tobytes()
    if tags.tobytes() == first * len(tags):
        yield first, slice(None)
        return
    letters = np.ascontiguousarray(tags.T)
    letters = letters[(letters != letters[:, :1]).any(axis=1)]
    order = np.lexsort(letters)
    letters = letters.take(order, axis=1)
    for chosen in _split_where(order, (letters[:, 1:] != letters[:, :-1]).any(axis=0)):
        yield tags[chosen[0]].tobytes(), chosen
