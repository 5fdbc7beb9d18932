"""Part a log of cross-validation into one run per fold, since a fold is no restart of the one before."""

import re
from dataclasses import replace

import numpy as np

from losslake.formats.model import Log
from losslake.formats.text.kinds import Kind
from losslake.formats.text.shapes import Shapes

_CUE = r"(?i)(?:^|[^a-z_-])fold[ :=#_\[]{0,4}0"
_NUMBER = re.compile(r"(?i)(?<![a-z_-])fold[ :=#_\[]{0,4}(\d{1,4})(?![\d.]\d)")


def by_fold(shapes: Shapes, kinds: list[Kind], lead: Kind, log: Log) -> list[Log]:
    """Just `log`, unless the count starts again under at least two differently numbered folds."""
    counter = lead.marks.get("epoch", lead.marks.get("step"))
    if counter is None or b"fold" not in shapes.joined.lower():
        return [log]
    restarts = np.flatnonzero(counter[1:] < counter[:-1]) + 1
    mentions = shapes.lines_matching(_CUE)
    if not len(restarts) or not len(mentions):
        return [log]
    numbers: list[str] = []
    starts: list[int] = []
    for row in (0, *restarts.tolist()):
        above = mentions[mentions <= lead.lines[row]]
        above = above[above > lead.lines[row - 1]] if row else above
        found = _NUMBER.search(shapes.line(int(above[-1]))) if len(above) else None
        if found and found[1] not in numbers:
            numbers.append(found[1])
            named = (
                line
                for line in above.tolist()
                if (other := _NUMBER.search(shapes.line(line))) and other[1] == found[1]
            )
            starts.append(next(named) if starts else 0)
    if len(numbers) < 2:
        return [log]
    ends = [*starts[1:], len(shapes.of_line)]
    return [
        _part(kinds, log, f"fold {number}", start, end, is_last=end == ends[-1])
        for number, start, end in zip(numbers, starts, ends, strict=True)
    ]


def _part(kinds: list[Kind], log: Log, label: str, start: int, end: int, *, is_last: bool) -> Log:
    parts = (kind.take((kind.lines >= start) & (kind.lines < end)) for kind in kinds)
    return replace(
        log,
        label=label,
        blocks=[part.block() for part in parts if part.columns],
        events=[event for event in log.events if start < (event.position or 0) <= end],
        problems=[problem for problem in log.problems if start < (problem.position or 1) <= end],
        params=dict(log.params),
        status=log.status if is_last else "finished",
        started_at=None if start else log.started_at,
    )
