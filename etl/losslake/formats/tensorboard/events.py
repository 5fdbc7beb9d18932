"""Parse one Event message into a layout: where its time, step, tags and numbers lie."""

from dataclasses import dataclass, field
from typing import NamedTuple

from losslake.formats import protobuf
from losslake.formats.protobuf import BYTES, FIXED32, FIXED64, VARINT, fields, key

Span = tuple[int, int]

WALL_TIME, STEP, _SUMMARY, _SESSION_LOG = key(1, FIXED64), key(2, VARINT), key(5, BYTES), key(7, BYTES)
_VALUE = key(1, BYTES)
_TAG, _SIMPLE_VALUE, _NODE_NAME = key(1, BYTES), key(2, FIXED32), key(7, BYTES)
_TENSOR, _METADATA = key(8, BYTES), key(9, BYTES)
_DTYPE, _SHAPE, _CONTENT, _STRING_VAL = key(1, VARINT), key(2, BYTES), key(4, BYTES), 8

BFLOAT16 = "bfloat16"
_STRING = 7
# TensorFlow's DataType: how it lies in `tensor_content`, its size, and the field that holds it otherwise.
_DTYPES = {
    1: ("<f4", 4, 5),
    2: ("<f8", 8, 6),
    3: ("<i4", 4, 7),
    4: ("u1", 1, 7),
    5: ("<i2", 2, 7),
    6: ("i1", 1, 7),
    9: ("<i8", 8, 10),
    10: ("u1", 1, 11),
    14: (BFLOAT16, 2, 13),
    17: ("<u2", 2, 7),
    19: ("<f2", 2, 13),
    22: ("<u4", 4, 16),
    23: ("<u8", 8, 17),
}


class Number(NamedTuple):
    span: Span
    """Empty for a tensor that states no value, which means 0."""
    dtype: str
    is_varint: bool = False


class Value(NamedTuple):
    tag: Span
    plugin: bytes
    """Empty where it is left to the tag's first value."""
    plugin_content: bytes
    number: Number | None
    text: Span | None


@dataclass(slots=True)
class Layout:
    wall_time: Span | None = None
    step: Span | None = None
    values: list[Value] = field(default_factory=list)
    session_log: bytes | None = None
    unread: list[Span] = field(default_factory=list)
    """Images, histograms, graphs and other bytes that make no difference to what is read."""


def parse(event: bytes) -> Layout:
    """Raises `WireError`."""
    layout = Layout()
    for found, start, stop in fields(event):
        if found == WALL_TIME:
            layout.wall_time = start, stop
        elif found == STEP:
            layout.step = start, stop
        elif found == _SUMMARY:
            for inner, value_start, value_stop in fields(event, start, stop):
                if inner == _VALUE:
                    layout.values.append(_value(event, value_start, value_stop, layout.unread))
        elif found == _SESSION_LOG:
            layout.session_log = event[start:stop]
        elif found & 7 == BYTES:
            layout.unread.append((start, stop))
    return layout


def _value(event: bytes, at: int, end: int, unread: list[Span]) -> Value:
    tag, plugin, content, number, text = (0, 0), b"", b"", None, None
    for found, start, stop in fields(event, at, end):
        if found == _TAG or (found == _NODE_NAME and tag == (0, 0)):
            tag = start, stop
        elif found == _SIMPLE_VALUE:
            number = Number((start, stop), "<f4")
        elif found == _TENSOR:
            number, text = _tensor(event, start, stop, unread)
        elif found == _METADATA:
            plugin_data = protobuf.part(event[start:stop], 1)
            plugin, content = protobuf.part(plugin_data, 1), protobuf.part(plugin_data, 2)
        elif found & 7 == BYTES:
            unread.append((start, stop))
    return Value(tag, plugin, content, number, text)


def _tensor(event: bytes, at: int, end: int, unread: list[Span]) -> tuple[Number | None, Span | None]:
    """The tensor's number or text, if it holds just one."""
    dtype, is_single = 0, True
    data: dict[int, Span] = {}
    for found, start, stop in fields(event, at, end):
        if found == _DTYPE:
            dtype = protobuf.integer(event, start)
        elif found == _SHAPE:
            is_single = all(protobuf.number_in(dim, 1) == 1 for dim in protobuf.parts(event[start:stop], 2))
        else:
            data[found >> 3] = start, stop
    if is_single and dtype == _STRING:
        return None, data.get(_STRING_VAL)
    if not is_single or dtype not in _DTYPES:
        unread.extend(span for number, span in data.items() if number in (_CONTENT >> 3, 5, 6, _STRING_VAL))
        return None, None
    stored_as, size, own_field = _DTYPES[dtype]
    span = data.get(_CONTENT >> 3)
    if span is None or span[0] == span[1]:
        span = data.get(own_field, (0, 0))
        if span[0] == span[1]:
            return Number((0, 0), "<i8", is_varint=True), None
        if stored_as not in ("<f4", "<f8"):
            is_one = protobuf.varint(event, span[0])[1] == span[1]
            return (Number(span, stored_as, is_varint=True) if is_one else None), None
    return (Number(span, stored_as) if span[1] - span[0] == size else None), None
