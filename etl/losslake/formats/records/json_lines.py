"""Parse a JSON object per line. A bad line costs that line only."""

from contextlib import suppress
from typing import Any

import jiter
import numpy as np

from losslake import limits
from losslake.arrays import Ints
from losslake.decode import Text
from losslake.formats.model import Problem
from losslake.formats.records.json_text import check_nesting, parse, parse_leniently

_NAMED_LINES = 10


def parse_lines(text: Text) -> tuple[list[dict[str, Any]], Ints, list[Problem]]:
    """The objects, and the line that each is on."""
    lines = text.data.split(b"\n")
    for line in [line for line in lines if len(line) > 2 * limits.NESTING]:
        if line.count(b"[") + line.count(b"{") > limits.NESTING:
            check_nesting(line)
    with suppress(ValueError):
        whole = list(map(jiter.from_json, lines if lines[-1] else lines[:-1]))
        if set(map(type, whole)) == {dict}:
            return whole, np.arange(1, len(whole) + 1), []
    objects, numbers, broken, plain = [], [], [], []
    for number, line in enumerate(lines, 1):
        try:
            found = [parse(line)]
        except ValueError:
            if b'{"' not in line and not line.lstrip().startswith(b"{"):
                plain += [number] if line.strip(b" \t[],") else []
                continue
            found, is_whole = _salvage(line)
            broken += [] if is_whole else [number]
        for each in found:
            if type(each) is dict:
                objects.append(each)
                numbers.append(number)
    problems = []
    if broken and broken[-1] == len(lines):
        problems.append(Problem("warning", "left out the last line, which is half written", broken.pop()))
    problems += [Problem("error", "left out a line of broken JSON", line) for line in broken[:_NAMED_LINES]]
    if rest := broken[_NAMED_LINES:]:
        problems.append(Problem("error", f"left out {len(rest):,} more lines of broken JSON", rest[0]))
    if plain:
        problems.append(Problem("info", f"passed over lines that are not JSON: {len(plain):,}", plain[0]))
    return objects, np.array(numbers, np.int64), problems


def _salvage(line: bytes) -> tuple[list[Any], bool]:
    """The whole objects on a line, and whether nothing else is on it.

    A job killed mid-line leaves half a record, and the next launch appends its first record to that.
    """
    found, problems = parse_leniently(line, close=False)
    if not problems:
        return found, True
    opening = line.lstrip()[: line.lstrip().find(b":") + 1]
    if not found and opening and (start := line.rfind(opening)) > 0:
        found, problems = parse_leniently(line[start:], close=False)
        return ([] if problems else found), False
    return found, False
