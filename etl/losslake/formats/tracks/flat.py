"""Turn the JSON that trackers keep settings in into flat params."""

import json
from typing import Any

import orjson

from losslake import limits
from losslake.formats.model import Scalar


def load_json(data: bytes) -> Any:
    """As Python writes it, with bare NaN. Raises ValueError."""
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        try:
            return json.loads(data.decode("utf-8", "replace"))
        except RecursionError as error:
            raise ValueError("it is nested too deeply") from error


def flatten(value: Any, name: str, params: dict[str, Scalar], depth: int = 0) -> None:
    """Add `value` to `params`, with dots between levels. A list becomes JSON."""
    if len(params) >= limits.PARAMS or depth > limits.NESTING:
        return
    if isinstance(value, dict) and value:
        for key, inner in value.items():
            flatten(inner, f"{name}.{key}" if name else str(key), params, depth + 1)
    elif name:
        params[name] = value if isinstance(value, str | int | float | None) else _as_text(value)


def _as_text(value: Any) -> str | None:
    try:
        return json.dumps(value, ensure_ascii=False, default=str)
    except RecursionError:
        return None
