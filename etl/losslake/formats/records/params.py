"""Flatten nested settings into params."""

import json
from collections.abc import Mapping
from typing import Any

from losslake import limits
from losslake.errors import LogError
from losslake.formats.model import Scalar


def flatten(settings: Mapping[Any, Any], prefix: str = "") -> dict[str, Scalar]:
    """Levels are joined by dots, and a list becomes JSON text."""
    params: dict[str, Scalar] = {}
    _add(params, settings, prefix)
    return params


def _add(params: dict[str, Scalar], settings: Mapping[Any, Any], prefix: str) -> None:
    for key, value in settings.items():
        name = _valid(f"{prefix}{key}")
        if isinstance(value, dict):
            _add(params, value, f"{name}.")
        elif isinstance(value, list):
            params[name] = _valid(json.dumps(value, ensure_ascii=False))
        else:
            params[name] = _valid(value) if isinstance(value, str) else value
        if len(params) > limits.PARAMS:
            raise LogError(f"it holds over {limits.PARAMS:,} settings, the limit")


def _valid(text: str) -> str:
    """An escape such as `\\ud800` gives half a character, which cannot be stored."""
    return text if text.isascii() else text.encode(errors="replace").decode()
