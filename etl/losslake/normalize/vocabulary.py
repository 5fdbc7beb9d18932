"""The words that logs use for splits and for the canonical metrics."""

import re
from functools import lru_cache
from typing import NamedTuple

from losslake.formats.model import Split


def _words(text: str) -> list[str]:
    return text.split()


_SPLIT_SPELLINGS: dict[Split, str] = {
    "train": "train training trn tr 训练 训练集",
    "eval": "eval val valid validation validate validating vali evaluation evaluate evaluating dev "
    "验证 验证集",
    "test": "test testing tst 测试 测试集",
    "system": "system",
}
SPLIT_WORDS: dict[str, Split] = {
    word: split for split, words in _SPLIT_SPELLINGS.items() for word in _words(words)
}

# Spellings in order of preference, in lower case with only letters and digits kept.
_ALIASES = {
    "loss": "loss totalloss losstotal lossestotal lossall allloss overallloss lmloss lmlossvalue lossvalue "
    "lossloss lossesloss losses cost xent cemeanwords 损失 损失值 总损失",
    "lr": "lr learningrate learnrate lrate currentlr currentlearningrate curlr lastlr lrs learningrates "
    "学习率",
    "grad_norm": "gradnorm gnorm gradientnorm globalgradnorm totalgradnorm gradnormtotal 梯度范数",
    "accuracy": "accuracy acc accu accuracies accs categoricalaccuracy sparsecategoricalaccuracy "
    "binaryaccuracy 准确率 正确率 精度",
    "perplexity": "perplexity ppl lmlossppl 困惑度",
}
_CANONICAL = {
    spelling: (metric, rank)
    for metric, words in _ALIASES.items()
    for rank, spelling in enumerate(_words(words))
}

_SPLIT = "|".join(sorted(SPLIT_WORDS, key=len, reverse=True))
_SEPARATOR = r"[\s_/.:\-]+"
_LEADING = re.compile(
    rf"(?i:({_SPLIT}))(?:{_SEPARATOR}(?:set{_SEPARATOR})?|(?<=[a-z])(?=[A-Z][a-z])|(?<=[^\0-~]))(.+)"
)
_TRAILING = re.compile(rf"(?i)(.+?){_SEPARATOR}\(?({_SPLIT})\)?")
_INNER = re.compile(rf"(?i)(.+?{_SEPARATOR})({_SPLIT}){_SEPARATOR}(.+)")
_FUSED = re.compile(rf"(?i)({_SPLIT})(loss|acc|accuracy|ppl)")
_RECORD = re.compile(r"(?i)(?:best|min|max|lowest|highest|final|last|num|n|total_num)[\s_/.:\-]")

# Words that say how a number was averaged, or which panel shows it, and not what it is.
_FINE = {"step", "steps", "batch", "iter", "iteration", "minibatch"}
_COARSE = {"epoch", "epochs"}
_NEUTRAL = {"avg", "average", "mean", "per", "by", "global", "metrics", "metric", "scalars", "charts", "data"}
_NEUTRAL |= {"perf", "optim", "optimizer", "trainer", "stats", "main", "current", "the", "平均"}
_OPTIMIZER_RATE = re.compile(r"(?i)lr-(?:adam|sgd|rms|ada|lion|lamb|fused|deepspeed|radam|nadam)\w*")


class Meaning(NamedTuple):
    canonical: str
    rank: int
    """Lower is the plainer spelling."""
    is_per_batch: bool
    is_per_epoch: bool


@lru_cache(maxsize=1 << 16)
def split_name(raw_name: str) -> tuple[Split | None, str]:
    """The split that a name states and the name without it: `Loss/val` gives `("eval", "Loss")`."""
    name = raw_name.strip()
    if len(name) > 300:
        return None, name
    if match := _LEADING.fullmatch(name) or _FUSED.fullmatch(name):
        split, rest = SPLIT_WORDS.get(match[1].lower()), match[2]
        # In `train/val_loss` the first word is only the logger's folder.
        if split == "train" and "/" in name and (inner := split_name(rest))[0] in ("eval", "test"):
            return inner
        return split, rest
    if match := _TRAILING.fullmatch(name):
        return SPLIT_WORDS.get(match[2].lower()), match[1]
    if match := _INNER.fullmatch(name):
        return SPLIT_WORDS.get(match[2].lower()), match[1] + match[3]
    return None, name


@lru_cache(maxsize=1 << 16)
def meaning(name: str) -> Meaning | None:
    """The canonical metric that a name without its split stands for, if any."""
    if _RECORD.match(name) and _squeeze(name) not in _CANONICAL:
        return None
    if _OPTIMIZER_RATE.fullmatch(name):
        return Meaning("lr", 50, False, False)
    if plain := _CANONICAL.get(_squeeze(name)):
        return Meaning(*plain, False, False)
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=平均)", " ", name).lower())
    core = [word for word in words if word not in _FINE | _COARSE | _NEUTRAL]
    if len(core) == 2 and _CANONICAL.get(core[0], ("a",))[0] == _CANONICAL.get(core[1], ("b",))[0]:
        core = core[1:]  # a panel named after its one series, such as `Accuracy/acc`
    if not (found := _CANONICAL.get("".join(core))):
        return None
    return Meaning(found[0], found[1] + 100, not _FINE.isdisjoint(words), not _COARSE.isdisjoint(words))


def _squeeze(name: str) -> str:
    return re.sub(r"[\s_/.:\-]+", "", name).lower()
