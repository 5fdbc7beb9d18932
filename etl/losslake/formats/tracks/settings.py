"""Add the settings that a tracker keeps beside its curves to a log's params."""

from collections.abc import Mapping
from typing import Any

from losslake import limits
from losslake.errors import LogError
from losslake.formats.model import Log, Problem
from losslake.formats.records import json_text
from losslake.formats.records.params import flatten


def load_json(data: bytes) -> Any:
    """Raises `ValueError` if it is no JSON, and `LogError` if it is nested too deeply."""
    if len(data) > 2 * limits.NESTING:
        json_text.check_nesting(data)
    return json_text.parse(data)


def add_settings(log: Log, settings: Mapping[Any, Any], prefix: str = "") -> None:
    """Too many settings are no reason to lose the curves in the same file."""
    try:
        log.params |= flatten(settings, prefix)
    except LogError as error:
        log.problems.append(Problem("warning", f"some settings were left out: {error}"))
