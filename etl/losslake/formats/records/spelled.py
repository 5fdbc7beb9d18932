"""Read the counters and lengths of time that records spell as text."""

import re

import numpy as np

from losslake.formats.records.columns import Records
from losslake.vocabulary import SECONDS, axis_of

_COUNTER = re.compile(r"(?i)\s*(?:(?:epoch|ep|step|iter)[ _:=-]*)?\[?(\d+)(?:\s*(?:/|of)\s*(\d+))?\]?:?\s*")
_CLOCK_FACE = re.compile(r"(?:(\d+) days?,? )?(?:(\d+):)?(\d\d?):(\d\d(?:\.\d+)?)")
_SPAN_PART = re.compile(r"(\d+(?:\.\d+)?) ?([a-z]+) ?")


def read_counters(records: Records) -> dict[str, int]:
    """Turn counters such as `3/10` and `Epoch 3` into numbers. Gives the totals that they state."""
    totals = {}
    for name in [name for name in records.words if axis_of(name)]:
        found = {
            row: match for row, word in records.words[name].items() if (match := _COUNTER.fullmatch(word))
        }
        if found:
            rows = sorted(found)
            records.words[name] = {row: word for row, word in records.words[name].items() if row not in found}
            if not records.words[name]:
                del records.words[name]
            records.add(name, np.array(rows), np.array([float(found[row][1]) for row in rows]))
            if (total := found[rows[-1]][2]) and len(total) < 16:
                totals[name] = int(total)
    return totals


def read_spans(records: Records, name: str) -> None:
    """Turn a column of `1 day, 0:08:23`, `08:23` or `49m 19s` into seconds, if it begins with such a text."""
    words = records.words.get(name)
    if words and not np.isnan(_seconds(next(iter(words.values())))):
        rows = sorted(records.words.pop(name))
        records.add(name, np.array(rows), np.array([_seconds(words[row]) for row in rows]))


def _seconds(text: str) -> float:
    if len(text) > 40:
        return np.nan
    if face := _CLOCK_FACE.fullmatch(text):
        return float(face[1] or 0) * 86400 + float(face[2] or 0) * 3600 + float(face[3]) * 60 + float(face[4])
    parts = _SPAN_PART.findall(text)
    if not parts or _SPAN_PART.sub("", text):
        return np.nan
    return float(sum(float(number) * SECONDS.get(unit, np.nan) for number, unit in parts))
