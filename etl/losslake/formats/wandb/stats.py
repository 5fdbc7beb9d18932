"""Name the hardware figures in the typed samples of recent clients, as their schema does."""

from typing import TypeAlias

from losslake.formats import protobuf
from losslake.formats.protobuf import BYTES, FIXED64

_Fields: TypeAlias = "dict[int, str | tuple[str, _Fields]]"

_INDEX = 2
_ACCELERATOR: _Fields = {
    20: "utilization_ratio",
    21: "memory_activity_ratio",
    22: "memory_used_ratio",
    23: "memory_used_bytes",
    25: "temperature_c",
    26: "power_w",
    27: "power_ratio",
    29: "clock_hz",
}
_SAMPLE: _Fields = {
    5: (
        "host",
        {
            1: ("memory", {1: "used_ratio", 2: "available_bytes"}),
            6: ("network", {1: "sent_bytes", 2: "recv_bytes"}),
        },
    ),
    6: ("process", {1: "cpu_ratio", 2: "rss_bytes", 3: "memory_ratio", 4: "threads"}),
    8: ("accelerators", _ACCELERATOR),
}


def sample_figures(message: bytes, known: _Fields = _SAMPLE, prefix: str = "") -> dict[str, float]:
    figures: dict[str, float] = {}
    for found, start, stop in protobuf.fields(message):
        field, wire_type = known.get(found >> 3), found & 7
        if isinstance(field, tuple) and wire_type == BYTES:
            (name, inner_fields), inner = field, message[start:stop]
            if inner_fields is _ACCELERATOR:
                name += f".{protobuf.number_in(inner, _INDEX)}"
            figures |= sample_figures(inner, inner_fields, f"{prefix}{name}.")
        elif isinstance(field, str) and wire_type == FIXED64:
            figures[prefix + field] = protobuf.double(message, start)
        elif isinstance(field, str) and wire_type == protobuf.VARINT:
            figures[prefix + field] = protobuf.integer(message, start)
    return figures
