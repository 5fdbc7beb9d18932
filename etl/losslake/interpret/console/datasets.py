"""Keep evaluations apart that name their data set or task, as in `Evaluating: riddles... accuracy: 0.2`."""

import re

import numpy as np

from losslake.formats.text.kinds import Kind
from losslake.formats.text.shapes import Shapes
from losslake.vocabulary import counter_role, sense

_NAMED = re.compile(
    r"(?i)\b(?:(?:evaluating|testing|validating)(?::| on)|(?:data ?set|task|benchmark) ?[:=])"
    r" ?['\"]?([a-z][\w.-]*\w)"
)
_CUE = r"(?i)(?:evaluating|testing|validating)(?::| on)|(?:set|task|benchmark) ?[:=]"
_MOST_LINES = 50_000


def name_datasets(shapes: Shapes, kinds: list[Kind]) -> list[Kind]:
    """Only where the log names several, since one set is simply the evaluation."""
    held_out = [
        kind
        for kind in kinds
        if kind.has_outcome and not (kind.trains or kind.rule) and len(kind) < _MOST_LINES
    ]
    is_cued = shapes.matching(_CUE) if held_out else np.zeros(0, bool)
    names = {
        kind: np.array([_name(shapes.line(line)) for line in kind.lines.tolist()])
        for kind in held_out
        if is_cued[shapes.of_line[kind.lines]].any()
    }
    if len({name for own in names.values() for name in own.tolist() if name}) < 2:
        return kinds
    parts = []
    for kind, own in names.items():
        for name in dict.fromkeys(own.tolist()):
            parts.append(kind.take(own == name))
            for column in parts[-1].columns:
                column.dataset = name or None
    return sorted([*(kind for kind in kinds if kind not in names), *parts], key=lambda kind: kind.lines[0])


def _name(line: str) -> str:
    found = _NAMED.search(line[:400])
    is_name = found and sense(found[1]).core and not (sense(found[1]).is_outcome or counter_role(found[1]))
    return found[1] if found and is_name else ""
