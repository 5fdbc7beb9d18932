"""Parse JSON as training code writes it: with bare NaN, in several documents, or cut off mid-write."""

import json
import re
from contextlib import suppress
from typing import Any

import jiter
import numpy as np

from losslake import limits
from losslake.errors import LogError
from losslake.formats.model import Problem

_OPENING = re.compile(rb"""\s*+(?:\[\s*+){0,3}(?:\{\s*["'}]|\[\s*(?:"|\]\s*\Z|-?[\d.e-]+\s*,\s*[-\dN]))""")
_PREAMBLE = re.compile(rb"(?:\s*+(?://|#|```)[^\n]*\n){1,50}")
_SURROGATE = re.compile(rb"\\(?:\\|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(u[dD][89a-fA-F]\w\w))")
_FAULT = re.compile(r"(.*) at line (\d+) column (\d+)")
_WORD_BYTES = b"+-." + bytes(byte for byte in range(128) if chr(byte).isalnum())
_PLAIN = bytes(set(range(256)) - set(b'[]{}"'))
_DEPTH_CHANGE = np.zeros(256, np.int8)
_DEPTH_CHANGE[list(b"[{")], _DEPTH_CHANGE[list(b"]}")] = 1, -1

# What `str()` of a Python dict, or an edit by hand, spells otherwise than JSON does.
_DIALECT = re.compile(
    r""""(?:[^"\\\n]|\\.)*+"?|'(?P<quoted>(?:[^'\\\n]|\\.)*+)(?:'|(?P<unclosed>))"""
    r"|\b(?:np\.\w+|array|tensor)\((?P<wrapped>[-+.\w]+)(?:,[^()\n]{0,80})?\)"
    r"|\b(?P<word>nan|inf|True|False|None)\b|(?P<comma>,)(?=\s*+[\]}])"
    r"|(?P<joint>[\]}])(?=\s*+[\[{])"
)
_WORDS = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}
_WORDS |= {"True": "true", "False": "false", "None": "null"}


def opens_as_json(head: bytes) -> bool:
    return bool(_OPENING.match(without_preamble(head)))


def without_preamble(data: bytes) -> bytes:
    """Blank out comments above the JSON and a Markdown fence around it. Lines keep their numbers."""
    preamble = _PREAMBLE.match(data)
    if not preamble:
        return data
    rest = data[preamble.end() :]
    if b"```" in preamble[0] and rest.rstrip().endswith(b"\n```"):
        rest = rest.rstrip()[:-3]
    return b"\n" * preamble[0].count(b"\n") + rest


def parse(data: bytes) -> Any:
    """One whole document. Raises `ValueError` if it is not one. Call `check_nesting` first."""
    return jiter.from_json(_without_half_characters(data))


def parse_leniently(data: bytes, *, close: bool = True) -> tuple[list[Any], list[Problem]]:
    """The documents that follow each other in a file. With `close`, a broken one gives its whole records."""
    data = without_preamble(data)
    check_nesting(data)
    with suppress(ValueError):
        return [parse(data)], []
    data = _without_half_characters(_DIALECT.sub(_respell, data.decode(errors="ignore")).encode())
    check_nesting(data)
    listed = data.rstrip(b", \t\r\n")
    try:
        return jiter.from_json(b"[" + listed + b"]"), []
    except ValueError as error:
        [(cause, line, column)] = _FAULT.findall(str(error))
    column = int(column) - (line == "1")
    at = len(data) - len(data.split(b"\n", int(line) - 1)[-1]) + column - 1
    documents = _whole_part(data[:at] if at < len(listed) else data.rstrip(b"\r\n"), close)
    if cause != "trailing characters" and not re.search(rb"[\n\]}]", listed[at:]):
        message = "the JSON is cut off, as if still being written; its complete records were read"
        return documents, [Problem("warning", message)]
    message = f"the JSON is broken at line {line}, column {column} ({cause})"
    return documents, [Problem("error", f"{message}; only the records before that were read")]


def check_nesting(data: bytes) -> None:
    """Our own code recurses, so the depth is measured before it sees the data."""
    if _depths(data).max(initial=0) > limits.NESTING:
        raise LogError(f"its JSON is nested over {limits.NESTING} levels deep, the limit")


def _depths(data: bytes) -> np.ndarray:
    """How many lists and objects are open after each bracket or quote."""
    if b"\\" in data:
        data = data.replace(b"\\\\", b"  ").replace(b'\\"', b"  ")
    marks = np.frombuffer(data.translate(None, _PLAIN), np.uint8)
    is_outside = ~np.logical_xor.accumulate(marks == ord('"'))
    return np.cumsum(_DEPTH_CHANGE[marks] * is_outside, dtype=np.int32)


def _without_half_characters(data: bytes) -> bytes:
    """Python escapes a file name that is not UTF-8 as half a character, which no table can store."""
    return _SURROGATE.sub(lambda match: rb"\ufffd" if match[1] else match[0], data) if b"\\" in data else data


def _respell(match: re.Match[str]) -> str:
    if match["quoted"] is not None:
        return json.dumps(match["quoted"])[: None if match["unclosed"] is None else -1]
    if word := match["wrapped"] or match["word"]:
        return _WORDS.get(word, word + "0" if word.endswith(".") else word)
    return "" if match["comma"] else match[0] + "," * bool(match["joint"])


def _whole_part(data: bytes, close: bool) -> list[Any]:
    """The documents in the valid start of a file, leaving out whatever may be unfinished.

    1. `[{"step": 1}, {"loss": 0.5, "st` ends in a record: that record goes whole, as its step may be missing.
    2. `{"loss": [0.5, 0.4` ends in a list of numbers: only the last one goes.
    """
    documents: list[Any] = jiter.from_json(b"[" + data.rstrip(_WORD_BYTES), partial_mode=True)
    depth = int(_depths(data)[-1:].sum())
    if depth > 0 and (len(documents) > 1 or not close):
        return documents[:-1]
    inner: Any = documents[-1] if documents else None
    records: list[Any] = []
    for _ in range(depth - 1):
        outer = inner
        inner = next(reversed(outer.values() if isinstance(outer, dict) else outer), None)
        if not isinstance(inner, list | dict):  # a key that came twice keeps its first place
            break
        records = outer if isinstance(outer, list) and isinstance(inner, dict) else records
    del records[-1:]
    return documents
