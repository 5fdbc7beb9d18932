"""Build plain values from YAML's events, within limits and without acting on any tag.

Lightning and argparse dump objects under `!!python/...` tags, which a safe loader refuses and any
other loader executes. Here such an object is the mapping or list that it was written as.
"""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from losslake import limits
from losslake.errors import LogError
from losslake.formats.model import Problem, Scalar

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_WORDS: dict[str, Scalar] = {"": None, "~": None, "null": None, "true": True, "false": False}
_WORDS |= {".inf": float("inf"), "-.inf": float("-inf"), ".nan": float("nan")}
_INTEGER = re.compile(r"[-+]?(?:0|[1-9][\d_]{0,30}(?<!_))", re.ASCII)
_FLOAT = re.compile(r"[-+]?(?:\d+\.\d*|\.\d+|\d+(?=[eE]))(?:[eE][-+]?\d+)?", re.ASCII)
_INDENT_AND_KEY = re.compile(rb"(?m)^(?:[ -]|\xc2\xa0)*+(?:[\w.-]++:\xc2\xa0)?")
_MOST_VALUES = 25 * limits.PARAMS
"""Elements of lists count too, so this is above the limit on settings."""


def parse_yaml(data: bytes) -> tuple[Any, list[Problem]]:
    """The first document. Of a broken one, the top-level settings before the fault."""
    if b"\xc2\xa0" in data:  # text copied from a web page has no-break spaces, which YAML takes for letters
        data = _INDENT_AND_KEY.sub(lambda match: match[0].replace(b"\xc2\xa0", b" "), data)
    builder = _Builder(yaml.parse(data, _LOADER))
    top: dict[str, Any] = {}
    try:
        for event in builder.events:
            if isinstance(event, yaml.MappingStartEvent):
                builder.fill(top, depth=1)
                return top, []
            # A first key that is mistyped passes for a text, and the fault shows only after it.
            if isinstance(event, yaml.SequenceStartEvent | yaml.DocumentEndEvent):
                break
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or "a character that YAML forbids"
        message = f"the YAML is broken ({cause}); only the settings before that were read"
        return top, [Problem("warning", message, mark.line + 1 if mark else None)]
    return None, []


class _Builder:
    def __init__(self, events: Iterator[yaml.Event]) -> None:
        self.events = events
        self._anchors: dict[str, tuple[Any, int, int, int]] = {}
        """A finished value, with the values, characters and levels that each alias of it adds."""
        self._values = self._characters = self._deepest = 0

    def fill(self, mapping: dict[str, Any], depth: int) -> None:
        while not isinstance(event := next(self.events), yaml.MappingEndEvent):
            key, value = self._build(event, depth), self._build(next(self.events), depth)
            if key != "<<":
                mapping[str(key)] = value
                continue
            for merged in value if isinstance(value, list) else [value]:
                if isinstance(merged, dict):
                    mapping |= {name: each for name, each in merged.items() if name not in mapping}

    def _build(self, event: yaml.Event, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            # An alias of a value that is still open would be a loop, and gives null.
            value, values, characters, levels = self._anchors.get(event.anchor or "", (None, 1, 0, 0))
            self._spend(event, values, characters, depth + levels)
            return value
        values, characters, outer_deepest = self._values, self._characters, self._deepest
        self._deepest = depth
        self._spend(event, 1, len(getattr(event, "value", "")), depth)
        if isinstance(event, yaml.ScalarEvent):
            value = event.value if event.style else _scalar(event.value)
        elif isinstance(event, yaml.MappingStartEvent):
            value = {}
            self.fill(value, depth + 1)
        else:
            value = []
            while not isinstance(inner := next(self.events), yaml.SequenceEndEvent):
                value.append(self._build(inner, depth + 1))
        if anchor := getattr(event, "anchor", None):
            self._anchors[anchor] = (
                value,
                self._values - values,
                self._characters - characters,
                self._deepest - depth,
            )
        self._deepest = max(self._deepest, outer_deepest)
        return value

    def _spend(self, event: yaml.Event, values: int, characters: int, depth: int) -> None:
        self._values += values
        self._characters += characters
        self._deepest = max(self._deepest, depth)
        line = event.start_mark.line + 1 if event.start_mark else None
        if depth > limits.NESTING:
            raise LogError(f"its YAML is nested over {limits.NESTING} levels deep, the limit", line)
        if self._values > _MOST_VALUES or self._characters > 4 * limits.SETTINGS_BYTES:
            raise LogError("its YAML, with aliases expanded, is past the limit for settings", line)


def _scalar(text: str) -> Scalar:
    if _INTEGER.fullmatch(text) and "__" not in text:
        return int(text)
    return float(text) if _FLOAT.fullmatch(text) else _WORDS.get(text.lower(), text)
