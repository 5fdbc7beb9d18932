"""Read one slot of many lines at once: as numbers, lengths of time, timestamps or text."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

from losslake.arrays import Floats, Ints
from losslake.formats.text.shapes import Shapes, binary_array, distinct
from losslake.formats.text.template import template_of

_ZEROED = bytes.maketrans(b"123456789", b"000000000")
_PART = re.compile(rb"(0+(?:\.0+)?) ?(ms|[a-z]?)")
_UNIT_SECONDS = {b"d": 86400, b"h": 3600, b"m": 60, b"s": 1, b"ms": 0.001}
_MONTHS = [b"Jan", b"Feb", b"Mar", b"Apr", b"May", b"Jun", b"Jul", b"Aug", b"Sep", b"Oct", b"Nov", b"Dec"]
_DATE_ORDERS = {0: ["ymd"], 2: ["mdy", "dmy"], None: ["ymd", "mdy", "dmy"]}
"""By the place of a year of four digits."""
_DATE_AND_TIME = re.compile(rb"(.*?)(00?):(00):(00(?:[.,]0+)?) ?([AP]M)?(?:([+-])(00):?(00))?(.*)")


class Cells:
    """The slots of some lines whose templates agree on what each slot is."""

    def __init__(self, shapes: Shapes, ids: Sequence[int], lines: Ints) -> None:
        templates = [template_of(shapes.shapes[each]) for each in ids]
        width = min(len(template.edges) for template in templates)
        edges = np.array([template.edges[:width] for template in templates], np.int64)
        self._grouped = frozenset[int]().union(*(template.grouped for template in templates))
        self._table, self._rows = shapes.locate(lines, ids, edges)
        self._starts = shapes.text.offsets[lines]
        self._data = shapes.text.data

    def numbers(self, slot: int) -> Floats:
        """Exactly as `float` would read them."""
        if slot in self._grouped:
            return _without_commas(self._texts(slot))
        # Every other element is the text between two cells. Marked null, it is passed over unread.
        cuts = self._cuts(slot)
        buffers = [pa.py_buffer(b"\x55" * (len(cuts) // 8 + 1)), pa.py_buffer(cuts), pa.py_buffer(self._data)]
        return _floats(pa.Array.from_buffers(pa.large_string(), len(cuts) - 1, buffers))[::2].copy()

    def has_decimal_commas(self, slot: int) -> bool:
        """`0,125` looks like a thousands separator, but none follows a 0."""
        if slot not in self._grouped:
            return False
        texts = self.words(slot)[1]
        is_plain = all(text.count(",") <= 1 and "." not in text for text in texts)
        return is_plain and any(text.lstrip("+-").startswith("0,") for text in texts)

    def with_decimal_commas(self, first: int, last: int) -> Floats:
        """Numbers that run from the start of one slot to the end of another."""
        cuts = zip(self._cuts(first)[::2].tolist(), self._cuts(last)[1::2].tolist(), strict=True)
        parts = (self._data[start:end].rpartition(b",") for start, end in cuts)
        return np.array(
            [
                float(whole.replace(b",", b"") + comma.replace(b",", b".") + rest)
                for whole, comma, rest in parts
            ]
        )

    def seconds(self, slot: int) -> Floats:
        """From `1:02:03`, `2 days, 1:02:03`, `02:03` or `2m 3s`."""
        return self._by_mask(slot, _length_of_time)

    def stamps(self, slot: int) -> Floats:
        """Seconds since 1970, or NaN without a time of day. A date without a year is put in 1972."""
        return self._by_mask(slot, _timestamp)

    def words(self, slot: int) -> tuple[Ints, list[str]]:
        """The distinct texts, and which of them each line has."""
        which, texts = distinct(self._texts(slot))
        return which, [text.decode(errors="replace") for text in texts.to_pylist()]

    def _cuts(self, slot: int) -> Ints:
        cuts = np.empty(2 * len(self._rows), np.int64)
        for side in (0, 1):
            np.add(self._starts, self._table[:, 2 * slot + side][self._rows], out=cuts[side::2])
        return cuts

    def _texts(self, slot: int) -> pa.Array:
        even = np.arange(0, 2 * len(self._rows), 2)
        indices = pa.Array.from_buffers(pa.int64(), len(even), [None, pa.py_buffer(even)])
        return binary_array(self._data, self._cuts(slot)).take(indices)

    def _by_mask(self, slot: int, read: Callable[[bytes, np.ndarray], Floats]) -> Floats:
        _, offsets, data = self._texts(slot).buffers()
        starts, text = np.frombuffer(offsets, np.int64, len(self._rows) + 1), data.to_pybytes()
        which, masks = distinct(binary_array(text.translate(_ZEROED), starts))
        values = np.empty(len(which))
        for index, mask in enumerate(masks.to_pylist()):
            rows = np.flatnonzero(which == index)
            windows = np.lib.stride_tricks.sliding_window_view(np.frombuffer(text, np.uint8), len(mask))
            values[rows] = read(mask, windows[starts[rows]])
        return values


def _floats(texts: pa.Array) -> Floats:
    return np.frombuffer(texts.cast(pa.float64()).buffers()[1], np.float64, len(texts))


def _without_commas(texts: pa.Array) -> Floats:
    _, offsets, data = texts.buffers()
    starts = np.frombuffer(offsets, np.int64, len(texts) + 1)
    text = np.frombuffer(data, np.uint8, starts[-1])
    commas = np.concatenate(([0], np.cumsum(text == ord(","), dtype=np.int32)))
    return _floats(binary_array(text.tobytes().translate(None, b","), starts - commas[starts])).copy()


def _number(mask: bytes, grid: np.ndarray, span: tuple[int, int]) -> Floats:
    value, scale = np.zeros(len(grid)), 1.0
    for column in range(*span):
        if mask[column] == ord("0"):
            value = value * 10 + (grid[:, column] - 48)
        else:
            scale = 10.0 ** (span[1] - column - 1)
    return value / scale


def _length_of_time(mask: bytes, grid: np.ndarray) -> Floats:
    total, unmarked = np.zeros(len(grid)), 1
    for part in reversed(list(_PART.finditer(mask))):
        total += _number(mask, grid, part.span(1)) * _UNIT_SECONDS.get(part[2], unmarked)
        unmarked *= 60
    return total


def _timestamp(mask: bytes, grid: np.ndarray) -> Floats:
    match = _DATE_AND_TIME.fullmatch(mask)
    if not match:
        return np.full(len(grid), np.nan)
    hours, minutes, seconds = (_number(mask, grid, match.span(group)) for group in (2, 3, 4))
    if match[5]:
        hours = hours % 12 + 12 * (match[5] == b"PM")
    if match[6]:
        zone = _number(mask, grid, match.span(7)) * 60 + _number(mask, grid, match.span(8))
        minutes -= zone if match[6] == b"+" else -zone
    runs = [
        run.span() for run in re.finditer(rb"0+", mask) if not match.end(1) <= run.start() < match.start(9)
    ]
    return _days(mask, grid, runs) * 86400 + hours * 3600 + minutes * 60 + seconds


def _days(mask: bytes, grid: np.ndarray, runs: list[tuple[int, int]]) -> Floats:
    """Days since 1970. Where the order of day, month and year is open, that which gives the shortest run."""
    named = next((number for number, name in enumerate(_MONTHS, 1) if name in mask), None)
    if len(runs) == 1 and not named:  # 1226 or 20241226
        start, end = runs[0]
        runs = [(start, end - 4)] * (end - start == 8) + [(end - 4, end - 2), (end - 2, end)]
    if not runs:
        return np.zeros(len(grid))
    parts = [_number(mask, grid, run) for run in runs]
    long = next((index for index, (start, end) in enumerate(runs) if end - start == 4), None)
    if named:
        orders = ["d"] if len(runs) == 1 else ["yd" if long == 0 else "dy"]
    else:
        orders = ["md", "dm"] if len(runs) == 2 else _DATE_ORDERS.get(long, [])
    readings = []
    for order in orders:
        part = {
            "y": np.array([1972.0]),
            "m": np.array([named or 0.0]),
            **dict(zip(order, parts, strict=False)),
        }
        if ((part["m"] >= 1) & (part["m"] <= 12) & (part["d"] >= 1) & (part["d"] <= 31)).all():
            year = np.where(part["y"] < 100, part["y"] + 2000, part["y"])
            months = ((year - 1970) * 12 + part["m"] - 1).astype(np.int64).astype("datetime64[M]")
            readings.append(months.astype("datetime64[D]").astype(np.int64) + part["d"] - 1)
    return min(readings, key=np.ptp, default=np.full(len(grid), np.nan))
