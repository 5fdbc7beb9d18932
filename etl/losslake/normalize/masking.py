"""Mask credentials in settings and quoted lines before they are stored."""

import re
from functools import lru_cache

from losslake.formats.model import Scalar

MASK = "***"

_SECRET_WORDS = {
    "password",
    "passwd",
    "pwd",
    "secret",
    "credential",
    "credentials",
    "apikey",
    "authorization",
}
_SECRET_KEYS = {"api", "access", "private", "secret", "auth", "license", "account", "wandb", "openai", "ssh"}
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
    r"|(hooks\.slack\.com/services/|discord\.com/api/webhooks/)[\w/-]+"
)
_ASSIGNMENT = re.compile(
    r"(?i)(?<![\w-])(?P<name>[\w-]{0,60}(?:token|key|secret|passw(?:or)?d|pwd|credentials?))"
    r"(?P<sign>\\?[\"']?\s?[=:]\s?\\?[\"']?|(?<=\w) (?=[\w-]{0,200}\d))(?P<value>[^\s\\\"',;&)}\]]+)"
)
_SUSPECT = re.compile(r"(?i)://|token|key|secret|passw|pwd|credential|bearer|basic|[\w-]{20}|eyJ")
_UNSET = {"", "none", "null", "true", "false"}


@lru_cache(maxsize=1 << 14)
def is_secret_name(name: str) -> bool:
    last_level = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.rsplit(".", 1)[-1])
    words = re.findall(r"[a-z]+", last_level.lower())
    if not words:
        return False
    if words[-1] == "token":
        return _VOCABULARY.isdisjoint(words)
    if "key" in words[-2:]:
        return not _SECRET_KEYS.isdisjoint(words) and words[-1] in ("key", "id")
    return words[-1] in _SECRET_WORDS


def mask_text(text: str) -> str:
    if not _SUSPECT.search(text):
        return text
    text = _KNOWN_SHAPES.sub(MASK, text)
    text = _AFTER_PREFIX.sub(lambda found: found[found.lastindex or 0] + MASK, text)
    return _ASSIGNMENT.sub(_mask_assignment, text)


def _mask_assignment(found: re.Match[str]) -> str:
    is_prose = found["sign"] == " " and not found["name"].startswith("-")
    if is_prose or not is_secret_name(found["name"]) or found["value"].lower() in _UNSET:
        return found[0]
    return found["name"] + found["sign"] + MASK


def mask_param(name: str, value: Scalar) -> Scalar:
    if isinstance(value, str):
        return MASK if is_secret_name(name) and value.lower() not in _UNSET else mask_text(value)
    is_pin = type(value) is int and is_secret_name(name) and not name.lower().endswith("token")
    return MASK if is_pin else value
