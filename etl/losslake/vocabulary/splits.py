"""The words for training, evaluation and test data."""

import re
from collections.abc import Collection
from functools import lru_cache
from typing import Literal

from losslake.vocabulary.words import listed, words_of

Split = Literal["train", "eval", "test", "system"]

# Words after the bar have other meanings too, so they count only in the name of a measure or on its line.
_SPELLINGS: dict[Split, str] = {
    "train": "train training trn tr 训练 训练集 | learn entrenamiento treino",
    "eval": """eval val valid validation validate validating vali evaluation evaluate evaluating dev
        验证 验证集
        | va vl vld vaild validacion validación devel development holdout heldout""",
    "test": "test testing tst 测试 测试集 | te ts",
    "system": "system |",
}
SPLIT_WORDS: dict[str, Split] = {
    word: split for split, words in _SPELLINGS.items() for word in listed(words.partition("|")[0])
}
"""The words that name a split wherever they stand, as in a folder's name."""
ANY_SPLIT_WORD: dict[str, Split] = {
    word: split for split, words in _SPELLINGS.items() for word in words.split() if split != "system"
}
del ANY_SPLIT_WORD["|"]

_SPLIT = "|".join(sorted(SPLIT_WORDS, key=len, reverse=True))
_RARER = "|".join(ANY_SPLIT_WORD.keys() - SPLIT_WORDS.keys())
# These tell of a line, but in a name such as `tokens_trained` they are no split.
ANY_SPLIT_WORD |= {"trained": "train", "validated": "eval", "evaluated": "eval", "tested": "test"}
_SEPARATOR = r"[\s_/.:\-]+"
_LEADING = re.compile(
    rf"(?i:({_SPLIT}|(?:{_RARER})(?!{_SEPARATOR}rate)))"
    rf"(?:{_SEPARATOR}(?:set{_SEPARATOR})?|(?<=[a-z])(?=[A-Z][a-z])|(?<=[^\0-~]))(.+)"
)
_TRAILING = re.compile(rf"(?i)(.+?){_SEPARATOR}\(?({_SPLIT}|{_RARER})\)?")
_INNER = re.compile(rf"(?i)(.+?{_SEPARATOR})({_SPLIT}){_SEPARATOR}(.+)")
_FUSED = re.compile(rf"(?i)({_SPLIT}|te)(loss|acc|accuracy|ppl)")


@lru_cache(maxsize=1 << 16)
def split_name(raw_name: str) -> tuple[Split | None, str]:
    """The split that a name states and the name without it: `Loss/val` gives `("eval", "Loss")`."""
    name = raw_name.strip()
    if len(name) > 300:
        return None, name
    if match := _LEADING.fullmatch(name) or _FUSED.fullmatch(name):
        split, rest = _split_of(match[1]), match[2]
        # In `train/val_loss` the first word is only the logger's folder.
        if split == "train" and "/" in name and (inner := split_name(rest))[0] in ("eval", "test"):
            return inner
        return split, rest
    if match := _TRAILING.fullmatch(name):
        return _split_of(match[2]), match[1]
    if match := _INNER.fullmatch(name):
        return _split_of(match[2]), match[1] + match[3]
    return None, name


def _split_of(word: str) -> Split | None:
    return SPLIT_WORDS.get(word.lower()) or ANY_SPLIT_WORD.get(word.lower())


def split_in(text: str) -> Split | None:
    """The split that the last split word names. In "test after training" that is still the test."""
    words = words_of(text)
    found = [
        ANY_SPLIT_WORD[word]
        for before, word in zip(("", *words), words, strict=False)
        if word in ANY_SPLIT_WORD and before not in ("after", "during", "pre")
    ]
    return found[-1] if found else None


def splits_in(text: str) -> set[Split]:
    return {ANY_SPLIT_WORD[word] for word in words_of(text) if word in ANY_SPLIT_WORD}


def short_split(name: str, beside: Collection[str]) -> Split | None:
    """`v_loss` is of the validation if `loss` or `t_loss` stands beside it, and no policy's loss does.

    `beside` are the other names of its record, in lower case.
    """
    first, rest = name[:1].lower(), name[1:].lower().rstrip(".")
    beside = {each.rstrip(".") for each in beside}
    if first not in ("t", "v") or len(rest) < 3:
        return None
    if first == "t":
        return "train" if f"v{rest}" in beside else None
    has_policy = any(letters + rest in beside for letters in ("p", "pi", "pg"))
    return "eval" if f"t{rest}" in beside or (rest.lstrip("_ -") in beside and not has_policy) else None
