"""What the words of a label say about its number."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from losslake.formats.model import Split
from losslake.normalize.vocabulary import SPLIT_WORDS


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


Role = Literal["epoch", "step", "batch", "unnamed"]

SECONDS = {
    **dict.fromkeys(("", "s", "sec", "secs", "second", "seconds", "秒"), 1.0),
    **dict.fromkeys(("min", "mins", "minute", "minutes", "分钟"), 60.0),
    **dict.fromkeys(("h", "hour", "hours"), 3600.0),
    "ms": 1e-3,
    "us": 1e-6,
}

_ROLES: dict[str, Role] = {
    **dict.fromkeys(
        _set("epoch epochs ep epo epoc eph epoches epcoh epoh e época epoca époque epoche"), "epoch"
    ),
    **dict.fromkeys(
        _set("эпоха 에폭 エポック 轮 轮次 轮数 周期 回合 世代 round episode generation pass"), "epoch"
    ),
    **dict.fromkeys(_set("step steps stp iter iters iteration iterations it itr ite niter gstep"), "step"),
    **dict.fromkeys(_set("update updates up upd timestep timesteps globalstep 步 步数 迭代 次 次数"), "step"),
    **dict.fromkeys(_set("batch batches minibatch bch b i idx index 批 批次"), "batch"),
}
_COUNTER_TAILS = _set("id idx index no num number count nr i s")
_NOT_COUNTING = _set(
    "per every max min warmup warm save saving log logging print decay accumulation accum size start stop "
    "skipped nan remaining left patience n freq interval time sec ms last next"
)
_SPLITS: dict[str, Split] = {
    **{word: split for word, split in SPLIT_WORDS.items() if split != "system"},
    **dict.fromkeys(_set("learn trained entrenamiento treino"), "train"),
    **dict.fromkeys(
        _set("va vl vld vaild validated evaluated validacion validación devel development"), "eval"
    ),
    **dict.fromkeys(_set("te ts tested"), "test"),
}
_CANONICAL = {
    **dict.fromkeys(
        _set("loss lossloss losses cost lmloss 损失 误差 損失 perte pérdida perdida perda verlust 손실"),
        "loss",
    ),
    **dict.fromkeys(_set("lr baselr learningrate learnrate lrate 学习率"), "lr"),
    **dict.fromkeys(
        _set(
            "acc accuracy accu accuary accurary accurancy acurracy accuray accurate 准确率 正确率 精度 准确度"
        ),
        "accuracy",
    ),
    **dict.fromkeys(_set("gradnorm gnorm gradientnorm"), "grad_norm"),
    **dict.fromkeys(_set("ppl perplexity 困惑度"), "perplexity"),
}
_LOSSES = _set("nll xent ce bce mse crossentropy entropy objective obj criterion elbo")
_SCORES = _set(
    "error err rmse mae mape auc auroc roc precision recall prec map ap iou miou dice psnr ssim bleu "
    "rouge wer cer chrf fid reward score mrr ndcg hits kappa bpc bpb bpd kl kld return"
)
_SETTINGS = _set(
    "weight weights scale scaler coef coeff coefficient lambda factor type fn func function decay every "
    "interval freq threshold thresh size samples examples num patience warmup gamma alpha beta smoothing "
    "base initial init schedule scheduler mult ratio"
)
_TIMES = _set(
    "time times elapsed elapse duration took takes taken spent runtime wall sec secs seconds 耗时 用时 时间"
)
_FORECASTS = _set("eta etc remaining remain remains left estimated 剩余")
_NOISE = _set("rank line lineno pid gpu cuda device worker process thread port seed node version")
_ECHOES = _set(
    "best improved improve improvement improves decreased increased lowest highest previous prev "
    "better minimum record 最佳 最好 最优 最高 最低"
)
_EXTREMES = _set("min max maximum top peak smallest largest greatest least")
_AVERAGES = _set("avg average averaged ave aver mean running smoothed smooth moving ema 平均")
_TOTALS = _set("total tot all overall sum whole full combined 总 整体")
_FILLERS = _set(
    "the a an of on in at for after over this is was are were with and to current cur curr now value val set "
    "sets data dataset per batch batches minibatch mini step iter iteration epoch epochs ep global final "
    "last end finished done complete completed result results model network net output stats summary "
    "metrics info phase mode images updating update updated adjusting setting reducing new using group s "
    "so far 集 上 的 为 是 值 当前 本"
)
_CHINESE = sorted(
    {
        word
        for words in (_ROLES, _SPLITS, _CANONICAL, _TIMES, _FORECASTS, _ECHOES, _AVERAGES, _TOTALS, _FILLERS)
        for word in words
        if "\u3040" <= word[0] <= "\u9fff"
    },
    key=lambda word: (-len(word), word),
)
_WORD = re.compile("|".join(_CHINESE) + r"|[\u3040-\u9fff]|[^\W\d_\u3040-\u9fff]+")
_NUMBERED_SCORE = re.compile(r"(?i)(?<![a-z])(?:f|top|r|p|hit)[-_ @]?[\d\U000f0000-\U000fffff]")
_PART_OF_LOSS = re.compile(
    r"(?i)(?<![a-z])(?<!train )(?<!training )(?<!test )(?<!val )(?<!validation )"
    r"(value|data|model|output|group|mode|phase|info|net|network|set)[ _]?loss"
    r"|loss[ _](data|model|group|info|net|network)$"
)
_RATE_CHANGE = re.compile(
    r"(?i)\b(?:sett?|reduc|adjust|chang|decay|updat)(?:e|ing)? (?:the )?(?:learning[ _]rate|lr)$"
    r"|^(?:learning[ _]rate|lr) (?:is |was )?(?:reduc|adjust|chang|decay|updat)ed$"
)
_CAMEL = re.compile(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_FUSED = re.compile(
    r"(train|trn|tr|valid|val|test|te|eval|dev|avg|total|mean|best|batch|epoch)(loss|acc|accuracy|cost)"
)


class Sense(NamedTuple):
    split: Split | None
    canonical: str | None
    """Set where nothing but a split and filler words stand beside the metric's name."""
    is_loss: bool
    """Whether it is a loss or a part of one."""
    is_outcome: bool
    """Whether it is a loss or a score: something that only training or evaluation prints."""
    is_time: bool
    is_noise: bool
    is_echo: bool
    is_total: bool
    is_average: bool
    core: str
    """The words that are left to tell one metric from another."""


@lru_cache(maxsize=1 << 14)
def words_of(text: str) -> tuple[str, ...]:
    words: list[str] = []
    for word in _WORD.findall(_CAMEL.sub(" ", text).lower()):
        fused = _FUSED.fullmatch(word)
        words += fused.groups() if fused else [word]
    return tuple(words)


def split_in(text: str) -> Split | None:
    """The split that the last split word names. In "test after training" that is still the test."""
    words = words_of(text)
    found = [
        _SPLITS[word]
        for before, word in zip(("", *words), words, strict=False)
        if word in _SPLITS and before not in ("after", "during", "pre")
    ]
    return found[-1] if found else None


def splits_in(text: str) -> set[Split]:
    return {_SPLITS[word] for word in words_of(text) if word in _SPLITS}


def has_echo(text: str) -> bool:
    """The "top score so far" repeats an earlier one, but the "loss so far" is a new mean."""
    words = words_of(text)
    return not _ECHOES.isdisjoint(words) or ("far" in words and not _EXTREMES.isdisjoint(words))


@lru_cache(maxsize=1 << 14)
def counter_role(label: str) -> Role | None:
    """The role of a label that ends in a counter's name, such as `Train Epoch` or `batch_idx`."""
    words = list(words_of(label))
    while len(words) > 1 and words[-1] in _COUNTER_TAILS:
        words.pop()
    while len(words) > 1 and words[-1] in _SPLITS and words[-2] in _ROLES:  # Epoch(train)
        words.pop()
    if not words or words[-1] not in _ROLES or (len(words) > 1 and words[-2] in _NOT_COUNTING):
        return None
    if len(words[-1]) == 1 and words[-1].isascii() and not all(word in _SPLITS for word in words[:-1]):
        return None
    return _ROLES[words[-1]]


@lru_cache(maxsize=1 << 14)
def sense(label: str) -> Sense:
    words = words_of(label)
    present = frozenset(words)
    core = [word for word in words if word not in _SPLITS and word not in _FILLERS]
    if part := _PART_OF_LOSS.search(label):
        core.insert(0, (part[1] or part[2]).lower())
    plain = "".join(word for word in core if word not in _AVERAGES and word not in _TOTALS)
    is_time = (
        not _TIMES.isdisjoint(words) and not any("loss" in word for word in words)
    ) or "reader" in present
    is_setting = not _SETTINGS.isdisjoint(words[-1:]) or not present.isdisjoint(("lambda", "weight", "num"))
    is_loss = not (is_time or is_setting) and any(
        _CANONICAL.get(word) == "loss" or word in _LOSSES or word.endswith("loss") or word.startswith("loss")
        for word in words
    )
    is_loss = is_loss or label in ("L1", "L2")
    is_score = any(word in _SCORES or _CANONICAL.get(word) in ("accuracy", "perplexity") for word in words)
    is_score = is_score or bool(_NUMBERED_SCORE.search(label))
    is_numbered = re.search(r"[\d\U000f0000-\U000fffff]", label) is not None
    canonical = "lr" if _RATE_CHANGE.search(label) else _CANONICAL.get(plain)
    is_forecast = not _FORECASTS.isdisjoint(words) and not is_loss
    return Sense(
        split=split_in(label),
        canonical=None if is_numbered and canonical != "lr" else canonical,
        is_loss=is_loss,
        is_outcome=is_loss or (is_score and not is_time and not is_setting),
        is_time=is_time,
        is_noise=is_forecast or words == ("v", "num") or (0 < len(words) < 3 and words[-1] in _NOISE),
        is_echo=has_echo(label) or (words[:1] in (("min",), ("max",)) and (is_loss or is_score)),
        is_total=not _TOTALS.isdisjoint(words),
        is_average=not _AVERAGES.isdisjoint(words),
        core=plain,
    )
