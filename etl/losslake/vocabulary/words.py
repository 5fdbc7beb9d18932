"""The one way to cut a name into words."""

import re
from functools import lru_cache

_UNSPACED: set[str] = set()
"""The listed words of scripts that put no spaces between them."""
_CAMEL = re.compile(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_FUSED = re.compile(
    r"(train|trn|tr|valid|val|test|te|eval|dev|avg|total|mean|best|batch|epoch)(loss|acc|accuracy|cost|ppl)"
)


def listed(text: str) -> tuple[str, ...]:
    """A list of the vocabulary. Its Chinese and Japanese words are from then on found inside names."""
    words = tuple(text.split())
    _UNSPACED.update(word for word in words if "\u3040" <= word[0] <= "\u9fff")
    return words


def word_set(text: str) -> frozenset[str]:
    return frozenset(listed(text))


@lru_cache(maxsize=1)
def _word_pattern(count: int) -> re.Pattern[str]:
    """`count` is that of the listed words, so the pattern is made again if a list is added."""
    known = sorted(_UNSPACED, key=lambda word: (-len(word), word))
    return re.compile("|".join([*known, r"[\u3040-\u9fff]", r"[^\W\d_\u3040-\u9fff]+"]))


@lru_cache(maxsize=1 << 16)
def words_of(text: str) -> tuple[str, ...]:
    """In lower case, without digits: `valLoss`, `valloss` and `Val/loss_2` all give `val` and `loss`."""
    words: list[str] = []
    for word in _word_pattern(len(_UNSPACED)).findall(_CAMEL.sub(" ", text).lower()):
        fused = _FUSED.fullmatch(word)
        words += fused.groups() if fused else [word]
    return tuple(words)


def squeeze(name: str) -> str:
    """Only the letters and digits, in lower case."""
    return re.sub(r"[\W_]+", "", name).lower()
