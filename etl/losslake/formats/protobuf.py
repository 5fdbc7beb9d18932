"""Walk the protobuf wire format without a schema. Callers know their own field numbers."""

import struct
from collections.abc import Iterator

VARINT, FIXED64, BYTES, FIXED32 = 0, 1, 2, 5

_DOUBLE = struct.Struct("<d")


class WireError(ValueError):
    """The bytes are no protobuf message."""


def key(number: int, wire_type: int) -> int:
    """How a field is announced. Matching on it skips a field of an unexpected type, as protobuf does."""
    return number << 3 | wire_type


def varint(data: bytes, at: int) -> tuple[int, int]:
    """The unsigned number that starts at `at`, and where it ends."""
    number = 0
    for index, byte in enumerate(data[at : at + 10]):
        number |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return number & 0xFFFF_FFFF_FFFF_FFFF, at + index + 1
    raise WireError("a number has no end")


def integer(data: bytes, at: int) -> int:
    """An int32, int64 or enum field."""
    number = varint(data, at)[0]
    return number - (1 << 64) if number >> 63 else number


def double(data: bytes, at: int) -> float:
    return float(_DOUBLE.unpack_from(data, at)[0])


def text(data: bytes) -> str:
    return data.decode("utf-8", "replace")


def fields(data: bytes, at: int = 0, end: int | None = None) -> Iterator[tuple[int, int, int]]:
    """The key of each field in `data[at:end]`, and where its value starts and stops."""
    if end is None:
        end = len(data)
    while at < end:
        found = data[at]
        at += 1
        if found >= 0x80:
            found, at = varint(data, at - 1)
        wire_type = found & 7
        if wire_type == BYTES:
            if at < end and data[at] < 0x80:
                size, at = data[at], at + 1
            else:
                size, at = varint(data, at)
            stop = at + size
        elif wire_type == VARINT:
            stop = varint(data, at)[1]
        elif wire_type in (FIXED64, FIXED32):
            stop = at + (8 if wire_type == FIXED64 else 4)
        else:
            raise WireError(f"a field has the unknown wire type {wire_type}")
        if stop > end:
            raise WireError("a field runs past the end of its message")
        yield found, at, stop
        at = stop


def parts(data: bytes, number: int) -> list[bytes]:
    """Every value of a repeated string or message field."""
    wanted = key(number, BYTES)
    return [data[start:stop] for found, start, stop in fields(data) if found == wanted]


def part(data: bytes, *path: int) -> bytes:
    """The string or message reached through these field numbers. Empty if it is absent."""
    for number in path:
        found = parts(data, number)
        data = found[-1] if found else b""
    return data


def number_in(data: bytes, number: int) -> int:
    """An integer field of a message. 0 if it is absent."""
    wanted = key(number, VARINT)
    return next((integer(data, start) for found, start, _ in fields(data) if found == wanted), 0)
