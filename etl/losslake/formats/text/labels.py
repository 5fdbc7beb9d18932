"""Find a number's label in the text before it."""

import re
from functools import lru_cache

from losslake.formats.text.template import BAR, pattern
from losslake.vocabulary import counter_role, sense, split_in

_LONGEST = 160
_MOST_WORDS = 8
_TIE = re.compile(r"(?:[\s:=\[({~≈$]|->|-->|=>|→|\.{2,}|\b(?:is|was|are|to|of)\b(?=[\s:=]|$)|为|是)*$")
_DASH = re.compile(r"\s?-{1,5}>?\s?$")
_BREAK = pattern(
    rf"[,;|\t{{}}\[\]():=<>*!?•{BAR}]|\s-+\s|-{{2,}}|^-|\.{{2,}}|(?<!\b[Vv]al)(?<!\b[Aa]vg)(?<!\b[Vv]alid)\.\s"
    r"|\s/\s|\#{2,}|<stamp>|<path>|[\u2190-\u2bff\U0001f000-\U0001faff]"
)
_CLOSING_NOTE = pattern(
    r"(?<=[\w\U000f0000-\U000fffff]) ?(?:\((?:[^()]|\([^()]{0,20}\)){1,30}\)|\[[^\[\]]{1,20}\])$"
)
_BRACKETED = re.compile(r"\[([^\[\]]{1,40})\]$|\(([^()]{1,40})\)$")
_ALTERNATIVES = re.compile(r"[^\s/(\[]+(?: ?/ ?[^\s/)\]]+)+")


@lru_cache(maxsize=1 << 14)
def label_before(gap: str) -> tuple[str, str, bool]:
    """The text before the label, the label, and whether a mark ties it to the number."""
    earlier, gap = gap[:-_LONGEST][:_LONGEST], gap[-_LONGEST:]
    tie = _TIE.search(gap)
    text, mark = (gap[: tie.start()], tie[0]) if tie else (gap, "")
    if dash := _DASH.search(text):
        context, label = _last_phrase(text[: dash.start()])
        if sense(label).is_outcome or sense(label).canonical or counter_role(label):
            return earlier + context, label, True
    context, label = _last_phrase(text)
    is_marked = bool(mark.strip(" \t[({"))
    if not is_marked and "(" in mark and not (counter_role(label) or sense(label).is_outcome):
        return earlier + text, "", False
    return earlier + context, label, is_marked


def _last_phrase(text: str) -> tuple[str, str]:
    note = _CLOSING_NOTE.search(text)
    if not note and (whole := _BRACKETED.search(text)):  # [loss] 0.3
        return text[: whole.start()], (whole[1] or whole[2]).strip()
    stem = text[: note.start()] if note else text
    start = max((found.end() for found in _BREAK.finditer(stem)), default=0)
    if not stem[start:].strip() and start and stem[start - 1] == "\t":
        return _last_phrase(stem.rstrip())
    words = text[start:].lstrip(".").strip(" -_/%+#&@").split(" ")
    if len(words) > 4 and split_in(words[-2]) and sense(words[-1]).canonical:  # the end of a sentence
        return text[:start] + " ".join(words[:-2]), " ".join(words[-2:])
    if len(words) > _MOST_WORDS:
        return text[:start] + " ".join(words[:-_MOST_WORDS]), " ".join(words[-_MOST_WORDS:])
    label = " ".join(words)
    return (text[:start], label) if any(letter.isalpha() for letter in label) else (text, "")


def shared_labels(label: str, count: int) -> list[str] | None:
    """One label each for `count` numbers that share one, as in `train/val loss: 0.3/0.4`."""
    found = _ALTERNATIVES.search(label)
    if count < 2 or not found or found[0].count("/") != count - 1:
        return None
    parts = [part.strip() for part in found[0].split("/")]
    if split_in(parts[0]) and not split_in(parts[1]) and not sense(parts[0]).core:
        return None  # train/loss
    return [label[: found.start()] + part + label[found.end() :] for part in parts]
