"""What the layout of paths says about which files can tell one training."""

import posixpath
import re
from functools import lru_cache

# Folders that trainers and trackers make inside a run's own.
_INNER = re.compile(
    r"(?i)checkpoint[-_]\d+|checkpoints?|last-checkpoint|train|training|validation|val|valid|eval(?:_\w+)?|test"
    r"|wandb|tensorboard|tb|tb_?logs?|logs?|vis_data|summar(?:y|ies)|\.hydra|runs"
    r"|(?:best|final|last)(?:[-_](?:model|checkpoint|ckpt|adapter))?"
)
_TRACKED = re.compile(
    r"(.*?)/(?:wandb/)?(?:offline-|dry)?run-\d{8}_\d{6}-[^/]+(?=/|$)"
    r"|(.*?)/runs/[A-Z][a-z]{2}\d\d_\d\d-\d\d-\d\d_[^/]*(?=/|$)"
)
_MLFLOW_RUN = re.compile(r".*/[0-9a-f]{32}(?=/(?:metrics|params|tags|artifacts|inputs|outputs)(?:/|$)|$)")
_PLAIN = re.compile(
    r"(?i)(?:(?:train(?:ing|er)?|valid(?:ation)?|val|eval|test|all|model|adapter|run|wandb|generation)[-_.]?)?"
    r"(?:logs?|metrics|results?|history|state|out(?:put)?|std(?:out|err)|nohup|console|progress|scalars|summary"
    r"|main|stats|loss(?:es)?|config|args|hparams|params|opts?|mlflow)?"
)
_SUFFIX = re.compile(r"(?i)(?:\.(?![0-9]|e-?\d)[a-z0-9]{1,8}|\.db-wal)?(?:\.(?:gz|zst|bz2|xz))?$")
_EXPORT = re.compile(r"(run[-_].*?)-tag-.*")


def stem(name: str) -> str:
    return _SUFFIX.sub("", name, count=1) or name


@lru_cache(maxsize=1 << 14)
def is_plain_name(name: str) -> bool:
    """Whether a file's name, like `train.log`, says what it is and not which run it is."""
    return bool(_PLAIN.fullmatch(stem(name)))


def is_event_file(path: str) -> bool:
    return "tfevents" in path[path.rfind("/") :]


@lru_cache(maxsize=1 << 16)
def home(path: str) -> str:
    """The run folder that a file lies in. For a folder that stands for a run, the one around it."""
    return folder_home(path if _TRACKED.fullmatch(path) else posixpath.dirname(path))


@lru_cache(maxsize=1 << 16)
def folder_home(folder: str) -> str:
    if found := _MLFLOW_RUN.match(folder):
        return found[0]
    if "/run" in folder or "-run-" in folder or "/dryrun" in folder:
        found = _TRACKED.match(folder)
        folder = found[found.lastindex or 0] or "/" if found else folder
    while _INNER.fullmatch((parts := posixpath.split(folder))[1]) and parts[0].strip("/"):
        folder = parts[0]
    return folder


def part(path: str) -> str:
    """Within a crowded home, what a file must be read together with. Empty for the home's own run."""
    if tracked := _TRACKED.match(path):
        return tracked[0]
    folder, name = posixpath.split(path)
    if is_event_file(path) or is_plain_name(name) or "/checkpoint-" in folder or _MLFLOW_RUN.match(folder):
        return ""
    exported = _EXPORT.fullmatch(name)
    return posixpath.join(folder, exported[1] if exported else stem(name))
