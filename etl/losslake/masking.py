"""Mask credentials in settings and quoted lines before they are stored."""

import re
from functools import lru_cache
from itertools import pairwise

Scalar = str | int | float | bool | None
MASK = "***"

_SECRET_WORDS = {"passwd", "passphrase", "pwd", "secret", "secrets", "credential", "credentials", "apikey"}
_SECRET_WORDS |= {"authorization"}
# Whose key, token or pass is a credential.
_OWNERS = {
    "api",
    "access",
    "private",
    "auth",
    "license",
    "account",
    "ssh",
    "db",
    "smtp",
    "hf",
    "hub",
    "wandb",
}
_OWNERS |= {"openai", "anthropic", "comet", "neptune", "kaggle", "clearml", "swanlab", "github", "aws"}
_ABOUT_A_SECRET = {
    "file",
    "path",
    "dir",
    "name",
    "env",
    "var",
    "length",
    "len",
    "size",
    "limit",
    "loss",
    "weight",
}
# A token of a vocabulary, such as `eos_token`, is no credential.
_VOCABULARY = {"bos", "eos", "pad", "unk", "sep", "cls", "mask", "start", "end", "stop", "special", "per"}
_VOCABULARY |= {"image", "video", "audio", "vision", "blank", "delimiter", "eod", "eot", "prefix", "class"}
_VOCABULARY |= {"placeholder", "first", "last", "next", "suffix", "middle", "response", "instruction"}

_KNOWN_SHAPES = re.compile(
    r"\b(?:hf_[A-Za-z0-9]{30,}|sk-[\w-]{20,}|gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}"
    r"|(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{35}|xox[abprs]-[\w-]{10,}|wandb_v1_\w{30,}"
    r"|eyJ[\w-]{8,2000}\.[\w-]{8,4000}\.[\w-]{8,})"
    r"|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[^-]*"
)
_AFTER_PREFIX = re.compile(
    r"(?i)(://[^\s/:@]{0,200}:)[^\s/@]{1,500}(?=@)"
    r"|([?&](?:[\w-]{0,30}(?:signature|credential|token|key)|sig|awsaccesskeyid)=)[^\s&\"']+"
    r"|(\b(?:bearer|basic) )(?=[\w.~+/=-]{0,200}\d)[\w.~+/=-]{16,}"
    r"|(https?://)[\w-]{20,500}(?=@)"
    r"|(\b(?:wandb|huggingface-cli|hf auth) login (?:--?[\w-]+ )*)[\w-]{20,}"
    r"|(hooks\.slack\.com/services/|discord\.com/api/webhooks/)[\w/-]+"
)
_ASSIGNMENT = re.compile(
    r"(?i)(?<![\w-])(?P<name>[\w-]{0,60}(?:token|key|secret|passw(?:or)?d|pwd|credentials?))"
    r"(?P<sign>\\?[\"']?\s?[=:]\s?\\?[\"']?| (?!-)|\\?[\"'], ?\\?[\"'](?!-))(?P<value>[^\s\\\"',;&)}\]]+)"
)
_SUSPECT = re.compile(r"(?i)://|token|key|secret|passw|pwd|credential|bearer|basic|login|[\w-]{20}|eyJ")
_UNSET = {"", "none", "null", "true", "false"}


@lru_cache(maxsize=1 << 14)
def is_secret_name(name: str) -> bool:
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    if not words or words[-1] in _ABOUT_A_SECRET:
        return False
    pairs = set(pairwise(words))
    if words[-1] == "token":
        return _VOCABULARY.isdisjoint(words[-3:])
    if any((owner, kind) in pairs for owner in _OWNERS for kind in ("key", "keys", "token", "pass", "auth")):
        return True
    return any(word in _SECRET_WORDS or word.endswith("password") for word in words)


def mask_text(text: str) -> str:
    if not _SUSPECT.search(text):
        return text
    text = _KNOWN_SHAPES.sub(MASK, text)
    text = _AFTER_PREFIX.sub(lambda found: found[found.lastindex or 0] + MASK, text)
    return _ASSIGNMENT.sub(_mask_assignment, text)


def _mask_assignment(found: re.Match[str]) -> str:
    is_prose = not {"=", ":"} & set(found["sign"]) and not found["name"].startswith("-")
    if is_prose or not is_secret_name(found["name"]) or found["value"].lower() in _UNSET:
        return found[0]
    return found["name"] + found["sign"] + MASK


def mask_param(name: str, value: Scalar) -> Scalar:
    if isinstance(value, str):
        return MASK if is_secret_name(name) and value.lower() not in _UNSET else mask_text(value)
    is_pin = type(value) is int and is_secret_name(name) and not name.lower().endswith("token")
    return MASK if is_pin else value
