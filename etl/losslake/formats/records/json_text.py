"""Parse JSON as training code writes it: with bare NaN, in several documents, or cut off mid-write."""

import json
import re
from typing import Any

import numpy as np
import orjson

from losslake import limits
from losslake.arrays import Ints
from losslake.errors import LogError
from losslake.formats.model import Problem

_DECODER = json.JSONDecoder(parse_int=lambda text: int(text) if len(text) < 400 else float(text))
_OPENING = re.compile(rb"""\s*+(?:\[\s*+){0,3}(?:\{\s*["'}]|\[\s*(?:"|\]\s*\Z|-?[\d.e-]+\s*,\s*[-\dN]))""")
_PREAMBLE = re.compile(rb"(?:\s*+(?://|#|```)[^\n]*\n){1,50}")
_SURROGATE = re.compile(r"\\(?:\\|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(u[dD][89a-fA-F]\w\w))")
_BETWEEN_DOCUMENTS = re.compile(r"[\s,]*")
_PLAIN = bytes(set(range(256)) - set(b'[]{}"'))
_DEPTH_CHANGE = np.zeros(256, np.int8)
_DEPTH_CHANGE[list(b"[{")], _DEPTH_CHANGE[list(b"]}")] = 1, -1

# What `str()` of a Python dict, or an edit by hand, spells otherwise than JSON does.
_DIALECT = re.compile(
    r""""(?:[^"\\\n]|\\.)*+"?|'(?P<quoted>(?:[^'\\\n]|\\.)*+)'?"""
    r"|\b(?:np\.\w+|array|tensor)\((?P<wrapped>[-+.\w]+)(?:,[^()\n]{0,80})?\)"
    r"|\b(?P<word>nan|inf|True|False|None)\b|(?P<comma>,)(?=\s*+[\]}])"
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
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        return _DECODER.decode(_text(data))


def parse_leniently(data: bytes, *, close: bool = True) -> tuple[list[Any], list[Problem]]:
    """The documents that follow each other in a file. With `close`, a broken one gives its whole records."""
    data = without_preamble(data)
    check_nesting(data)
    try:
        return [orjson.loads(data)], []
    except orjson.JSONDecodeError:
        text = _text(data)
    documents, start, error = _documents(text)
    if error and (respelled := _DIALECT.sub(_respell, text)) != text:
        text = respelled
        check_nesting(text.encode())
        documents, start, error = _documents(text)
    if error is None:
        return documents, []
    if close and not documents and (closed := _close(text[start : error.pos].encode())):
        documents += _documents(closed.decode())[0]
    rest = text[error.pos :].rstrip()
    if error.msg.startswith("Unterminated string") or not re.search(r"[\n\]}]", rest):
        message = "the JSON is cut off, as if still being written; its complete records were read"
        return documents, [Problem("warning", message)]
    message = f"the JSON is broken at line {error.lineno}, column {error.colno} ({error.msg})"
    return documents, [Problem("error", f"{message}; only the records before that were read")]


def check_nesting(data: bytes) -> None:
    """Python's parser and our own code recurse, so the depth is measured before they see the data."""
    if b"\\" in data:
        data = data.replace(b"\\\\", b"  ").replace(b'\\"', b"  ")
    marks = np.frombuffer(data.translate(None, _PLAIN), np.uint8)
    if len(marks) <= limits.NESTING:
        return
    is_outside = ~np.logical_xor.accumulate(marks == ord('"'))
    if np.cumsum(_DEPTH_CHANGE[marks] * is_outside, dtype=np.int32).max() > limits.NESTING:
        raise LogError(f"its JSON is nested over {limits.NESTING} levels deep, the limit")


def _text(data: bytes) -> str:
    """Without escapes for half a character, which Python's parser accepts and no table can store."""
    return _SURROGATE.sub(lambda match: "\ufffd" if match[1] else match[0], data.decode(errors="ignore"))


def _documents(text: str) -> tuple[list[Any], int, json.JSONDecodeError | None]:
    """The complete documents, where the next one starts, and what is wrong with that one."""
    documents: list[Any] = []
    at = 0
    while (at := _skip(text, at)) < len(text):
        try:
            document, at = _DECODER.raw_decode(text, at)
        except json.JSONDecodeError as error:
            return documents, at, error
        documents.append(document)
    return documents, at, None


def _skip(text: str, at: int) -> int:
    match = _BETWEEN_DOCUMENTS.match(text, at)
    return match.end() if match else at


def _respell(match: re.Match[str]) -> str:
    if match["quoted"] is not None:
        return json.dumps(match["quoted"])
    if word := match["wrapped"] or match["word"]:
        return _WORDS.get(word, word + "0" if word.endswith(".") else word)
    return "" if match["comma"] else match[0]


def _structure(data: bytes) -> tuple[Ints, np.ndarray]:
    """The offsets of the brackets and commas outside strings, and those bytes."""
    text = np.frombuffer(data.replace(b"\\\\", b"  ").replace(b'\\"', b"  "), np.uint8)
    offsets = np.flatnonzero((_DEPTH_CHANGE[text] != 0) | (text == ord(",")) | (text == ord('"')))
    is_quote = text[offsets] == ord('"')
    offsets = offsets[~np.logical_xor.accumulate(is_quote) & ~is_quote]
    return offsets, text[offsets]


def _close(data: bytes) -> bytes:
    """Make a document of the valid start of one, leaving out whatever may be unfinished.

    1. `[{"step": 1}, {"loss": 0.5, "st` ends in a record: that record goes whole, as its step may be missing.
    2. `{"loss": [0.5, 0.4` ends in a list of numbers: only the last one goes.
    """
    offsets, marks = _structure(data)
    if not len(marks):
        return b""
    depth = np.cumsum(_DEPTH_CHANGE[marks], dtype=np.int32)
    opens = _DEPTH_CHANGE[marks] > 0
    stack = [int(np.flatnonzero(opens & (depth == level))[-1]) for level in range(1, depth[-1] + 1)]
    kinds = bytes(marks[stack])
    if b"[{" in kinds:
        stack = stack[: kinds.rindex(b"[{") + 1]
    if not stack:
        return b""
    # The last mark at that depth is its opening bracket, a comma, or the end of a complete member.
    last = int(np.flatnonzero(depth == len(stack))[-1])
    end = offsets[last] + (marks[last] != ord(","))
    return data[:end] + bytes(marks[stack[::-1]]).translate(bytes.maketrans(b"[{", b"]}"))
