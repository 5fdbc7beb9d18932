"""Put line ends between records that were printed without any, or that lost their carriage returns."""

import re
from collections import defaultdict

from losslake.decode.unwrap import Text
from losslake.spooling import Spool

_LONG = 150
_TQDM_END = rb"\[[\d:]{4,9}(?:<[\d:?]{1,9})?, [^\[\]\n]{1,40}?(?:/s|s/\w{1,12})(?:[^\[\]\n]{0,600})\] *"
_AFTER_BAR = re.compile(rb"(" + _TQDM_END + rb")(?=[^\n]{0,200}?(?:\d%\||\dit \[))")
_UNCLOSED_BAR = re.compile(
    rb"(\[[\d:]{4,9}<[\d:?]{1,9}, {1,4}[\d.?]{1,12}(?:it/s|s/it))(?=[^,\]\n][^\]\n]{1,600}$)", re.MULTILINE
)
_BEFORE_BAR = re.compile(rb"(?<=\S) {1,200}(?=\d{1,9}/\d{1,9} (?:\[[=>.]{5}|\xe2\x94\x81))")
_BEFORE_FULL_BAR = re.compile(rb"(?<=\.\d{4}|\de-\d\d)(?=\d{1,9}/\d{1,9} (?:\[[=>.]{5}|\xe2\x94\x81))")
_OPENING = re.compile(
    rb"(?i)[\[( ]{0,3}(?:train(?:ing)? )?(?:epoch|step|iter(?:ation)?|batch)[ :=\[]{1,3}(?=0)"
)
_UP_TO_LOSS = re.compile(rb"(?i) *((?:\[|(?:epoch|step|iter)[^0]{1,8})0[^.]{0,60}?loss)")
_KERAS_BAR = re.compile(rb"0/0+ (?:\[[=>.]{2}|\x01)")


def rebroken(text: Text, shapes: list[bytes]) -> Text | None:
    """None where each line holds at most one record, as nearly always."""
    long = [shape for shape in shapes if len(shape) > _LONG]
    changes = []
    if any(shape.count(b"%|") + shape.count(b"0it [") > 1 for shape in long):
        changes.append((_AFTER_BAR, rb"\1\n"))
    if any(_UNCLOSED_BAR.search(shape) for shape in shapes if b"%|" in shape):
        changes.append((_UNCLOSED_BAR, rb"\1]\n"))  # what was printed next overwrote the bracket
    if any(len(_KERAS_BAR.findall(shape, 0, 2000)) > 1 for shape in long):
        changes += [(_BEFORE_BAR, b"\n"), (_BEFORE_FULL_BAR, b"\n")]
    for opening in {found[0].lstrip() for shape in long if (found := _OPENING.match(shape))}:
        if any(shape.count(opening + b"0") > 3 and shape.lower().count(b"loss") > 3 for shape in long):
            changes.append((re.compile(rb"(?<=[^\n])(?=" + re.escape(opening) + rb"\d)"), b"\n"))
    for opening in _run_on_openings(shapes):
        spelled = re.sub(rb"0+", rb"\\d+", re.escape(opening))
        changes.append((re.compile(rb"(?<=[^\n\d])(?=" + spelled + rb")"), b"\n"))
    if not changes or text.times is not None:
        return None
    spool, is_changed = Spool(), False
    for _, piece in text.pieces():
        data = piece.data
        for pattern, replacement in changes:
            data = pattern.sub(replacement, data)
        spool.add(data)
        is_changed = is_changed or data != piece.data
    wrappers = [*text.wrappers, "records without line ends"]
    return Text(spool.data(), None, text.is_ended, wrappers, text.notes) if is_changed else None


def _run_on_openings(shapes: list[bytes]) -> set[bytes]:
    """`[007] loss` that begins some lines by itself, and in others comes again further on."""
    times: dict[bytes, set[int]] = defaultdict(set)
    for shape in shapes:
        if found := _UP_TO_LOSS.match(shape):
            times[found[1]].add(shape.count(found[1]))
    return {opening for opening, counts in times.items() if 1 in counts and max(counts) > 2}
