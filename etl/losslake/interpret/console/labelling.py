"""Name the trainings of one console log for what tells them apart."""

import re
from collections.abc import Mapping, Sequence

from losslake.formats.model import Scalar
from losslake.formats.text.shapes import Shapes
from losslake.vocabulary import RUN_WORDS, counter_role, sense

_NEAR = 40
"""Lines above a training's first record in which its tag is looked for."""
_TAG = re.compile(
    rf"(?i)(?<![a-z-])({'|'.join(RUN_WORDS)})(?:[ _]?(?:id|idx|name|no|num))?"
    r"(?:[ :=#_\[-]{0,4}(\d{1,10})(?![\d.]\d|\w)| ?[:=] ?['\"]?([a-z][\w.-]{0,40})(?![\w./(-]))"
)
_OWN_NAME = re.compile(r"(?i)\[([a-z][\w .+-]{0,30})\]|^([a-z][\w.+-]{1,30})[ :|,-]{1,4}epoch\W{0,3}\d")
"""On a record's own line: `[ResNet]`, or `ResNet Epoch 1`."""
_TITLE = re.compile(
    r"(?i)^\W*(?:(?:now )?training|running|fitting|starting)(?: the)? ([\w.+-]{2,30})(?: model)?\W*$"
)
_PLACES = re.compile(r"(?i)time|date|dir|path|file|job|pid|host|port|node|url")


def tags_of(shapes: Shapes, start: int, record: int) -> dict[str, str]:
    """What a record's line and those above it say of which training it is, as in `Fold 3` or `[ResNet]`."""
    tags: dict[str, str] = {}
    for at in range(max(start, record - _NEAR), record + 1):
        line = shapes.line(at)[:400]
        tags |= {found[1].lower(): found[2] or found[3] for found in _TAG.finditer(line)}
        if title := _TITLE.match(line):
            tags[""] = title[1]
    for text in map("".join, _OWN_NAME.findall(line)):
        if not (
            counter_role(text) or sense(text).split or text in ("INFO", "DEBUG") or re.search(r" \d", text)
        ):
            tags[""] = text
    return tags


def labels_of(tags: Sequence[Mapping[str, str]], params: Sequence[Mapping[str, Scalar]]) -> list[str]:
    """The fewest tags or settings that tell all the trainings apart, else each one's number."""
    said = [
        {name: f"{name} {value}".strip() for name, value in own.items()}
        | {
            f"={name}": f"{name}={value}"
            for name, value in settings.items()
            if not _PLACES.search(name) and len(f"{name}{value}") < 40 and "/" not in f"{name}{value}"
            if not sense(name).is_outcome
        }
        for own, settings in zip(tags, params, strict=True)
    ]
    labels: list[tuple[str, ...]] = [()] * len(said)
    for name in (name for name in said[0] if all(name in own for own in said)):
        finer = [(*label, own[name]) for label, own in zip(labels, said, strict=True)]
        if len(set(finer)) > len(set(labels)) and len(finer[0]) <= 2:
            labels = finer
    is_enough = len(set(labels)) == len(labels)
    return [
        ", ".join(label if is_enough else (f"launch {number}", *label))
        for number, label in enumerate(labels, 1)
    ]
