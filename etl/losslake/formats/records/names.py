"""Tell from a column's name whether it is a step, a measurement, a setting or part of a data set."""

import re
from collections.abc import Collection
from functools import lru_cache
from typing import Literal, NamedTuple

from losslake.normalize.vocabulary import SPLIT_WORDS, meaning, split_name

Role = Literal["step", "epoch", "batch"]

# In order of preference. Names after the bar also occur outside training logs, or as settings.
_AXES: dict[Role, str] = {
    "step": """globalstep globalstepmaxsteps globaliter globaliteration currentsteps optimizerstep optstep
        optimstep gradstep numupdates updatestep step iteration iter itr currentstep stepnum stepidx iternum
        iterationnum iterationnumber stepnumber 步数 迭代 迭代次数 | globalsteps totaltimesteps totalstep
        totaliter update steps iterations iters it niter updates stepcount timestepstotal timestep
        timesteps envstep envsteps totalenvsteps totalsteps numsteps nupdates episode episodes episodenum
        tick tickmean""",
    "epoch": """epoch currentepoch epochnum epochnumber epochno epochidx epochid epochindex globalepoch
        epoca época epoche époque epoque epoka epocha эпоха 轮次 轮数 训练轮次 エポック 에폭
        | epochs epoches numepoch ep epocas round rounds globalround serverround commround generation gen""",
    "batch": """batchidx batchindex batchid batchnum batchnumber batchno minibatch inneriter localstep
        stepinepoch epochstep batchinepoch iterinepoch 批次 | batch batches""",
}


class Axis(NamedTuple):
    role: Role
    rank: int
    is_sure: bool


_AXIS_NAMES = {
    word: Axis(role, rank, "|" not in words.split()[:rank])
    for role, words in _AXES.items()
    for rank, word in enumerate(words.split())
}
_FOLDER = re.compile(r"(?i)(?:trainer|time|progress|info|meta|general|misc|state|metrics|data|_)[./]?")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_a-zA-Z]+")
_LOSS = re.compile(
    r"(?i)(?<!^g)loss(?!less|y|om|ary)|损失"
    r"|(?<![a-z])(?:nll|xent|elbo|p[eé]rdida|perte|perda|verlust)(?![a-z])"
)
_MEASURE = re.compile(
    r"(?i)(?<![a-z])(?:acc|accs|accuracy|accuracies|ppl|perplexity|rewards?|rew|returns?|m?ap|auc|auroc|auprc"
    r"|bleu|rouge[l]?|wer|cer|err|errors?|r?mse|mae|mape|psnr|ssim|fid|dice|m?iou|precision|recall|entropy"
    r"|kld?|bp[bcd]|ndcg|mrr|cost|fitness|epsilon|(?:f1|top_?[15])(?!\d))(?![a-z])|准确率|精度"
)
_SETTING = re.compile(
    r"(?i)(?:.*[._/ -])?(?:batch_?size|bs|seed|weight_?decay|optimizer|dropout|momentum"
    r"|warmup_?(?:steps|ratio)|(?:num|n|max|total|num_train)_?epochs|(?:max|total)_?(?:steps|iters)"
    r"|(?:num|n)_(?:layers?|heads?|workers|classes)"
    r"|(?:n|num|total|trainable)_param(?:eter)?s|hidden_?(?:size|dim)|grad(?:ient)?_accum\w*|env_info"
    r"|model_name(?:_or_path)?|output_dir|pid)"
)
SETTING_FOLDERS = frozenset(
    {"config", "cfg", "args", "hparams", "params", "hyperparameters", "hyperparams", "settings", "options"}
)
_SAMPLE = re.compile(
    r"(?i)(?:text|prompts?|completions?|questions?|answers?|instruction|responses?|sentence\d?|messages"
    r"|conversations|input_ids|labels?|predictions?|pred|predicted\w*|y_?(?:true|pred)|ground_?truth|target"
    r"|image_?(?:id|path|name)|file_?name|actions?|obs|observations?|state)"
)
DETECTRON2_SCORE = re.compile(r"(?:.+/)?(?:bbox|segm|keypoints|sem_seg|panoptic_seg)/.+")
ULTRALYTICS_SCORE = re.compile(r"(?i)metrics/(?:precision|recall|mAP|accuracy_top).*")
_ROW_LABEL = re.compile(r"(?i)|unnamed: ?\d+|index|split|mode|phase")
_LOG_FILE = re.compile(r"(?i)(?<![a-z])logs?(?![a-z])|metric|histor|progress|loss|curve|scalars|train\w*stat")


def squeeze(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).lower()


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


@lru_cache(maxsize=1 << 14)
def axis_of(name: str) -> Axis | None:
    """`Global Step`, `trainer/global_step` and `train/epoch` are axes. `eval_steps` is not."""
    if len(name) > 60:
        return None
    if not name.startswith("_") and (axis := _AXIS_NAMES.get(squeeze(name))):
        return axis
    split, rest = split_name(name)
    if split != "train":
        folder = _FOLDER.match(name)
        rest = name[folder.end() :] if folder else ""
    axis = _AXIS_NAMES.get(squeeze(rest))
    # W&B's `_step` only counts calls, so any other step goes before it.
    return axis and axis._replace(rank=axis.rank + (15 if name.startswith("_") else 0))


def is_loss(name: str) -> bool:
    return bool(_LOSS.search(name))


@lru_cache(maxsize=1 << 14)
def is_measure(name: str) -> bool:
    """Whether training or evaluation is known to report something of this name."""
    if len(name) > 300 or is_setting(name):
        return False
    split, rest = split_name(name)
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", rest)
    if is_loss(name) or meaning(rest) or _MEASURE.search(spaced):
        return True
    return name.lower() in SPLIT_WORDS or (split is not None and not _is_about_data(rest))


def is_result(name: str) -> bool:
    """A measure other than the learning rate, which is a setting as often."""
    found = meaning(split_name(name)[1])
    return is_measure(name) and not (found and found.canonical == "lr")


def is_curve(name: str) -> bool:
    """Whether bare numbers under this name are a curve. Those of `test_acc` are as likely one per seed."""
    split, rest = split_name(name)
    return meaning(rest) is not None and (is_loss(name) or split in ("train", "eval"))


def is_setting(name: str) -> bool:
    return (len(name) < 300 and bool(_SETTING.fullmatch(name))) or is_in_settings(name)


def is_in_settings(name: str) -> bool:
    """`config.lr` or `config/lr`."""
    folder, *rest = re.split(r"[./]", name, maxsplit=1)
    return bool(rest) and folder.lower() in SETTING_FOLDERS


def is_named_as_log(file_name: str) -> bool:
    return bool(_LOG_FILE.search(file_name))


def may_be_log(names: Collection[str], file_name: str) -> bool:
    """Whether columns of these names can be a training log. The values have the last word."""
    axes = [axis for name in names if (axis := axis_of(name))]
    measures = [name for name in names if is_measure(name)]
    has_loss = any(map(is_loss, measures))
    if any(_SAMPLE.fullmatch(name) for name in names) and not (has_loss and axes):
        return False
    if axes and measures:
        return True
    if any(axis.is_sure for axis in axes):
        return is_named_as_log(file_name)
    names = [name for name in names if "time" not in name.lower() and not _ROW_LABEL.fullmatch(name)]
    splits = {split_name(name)[0] for name in measures}
    return (has_loss or {"train", "eval"} <= splits) and 2 * len(measures) >= len(names) - 1


def _is_about_data(name: str) -> bool:
    about = {
        "size",
        "samples",
        "id",
        "ids",
        "idx",
        "indices",
        "index",
        "path",
        "file",
        "dir",
        "name",
        "count",
    }
    about |= {"ratio", "split", "no", "number", "date", "time", "set", "data", "images", "labels", "case"}
    return bool(about.intersection(words_of(name))) or axis_of(name) is not None
