"""Mask credentials in settings and lines before they are stored."""

import re
from collections.abc import Iterable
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
_OWNERS |= {"azure", "storage", "subscription", "signing", "encryption"}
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
    r"(?i)(://[^\s/:@]{0,200}:)(?!\d{1,5}/)[^\s\"']{1,500}(?=@)"
    r"|([?&](?:[\w-]{0,30}(?:signature|credential|token|key)|sig|awsaccesskeyid)=)[^\s&\"']+"
    r"|(\b(?:bearer|basic) )(?=[\w.~+/=-]{0,200}\d)[\w.~+/=-]{16,}"
    r"|(https?://)[\w-]{20,500}(?=@)"
    r"|(\b(?:wandb|huggingface-cli|hf auth) login (?:--?[\w-]+ )*)[\w-]{20,}"
    r"|(hooks\.slack\.com/services/|discord\.com/api/webhooks/)[\w/-]+"
)
_CUE = r"token|keys?|secrets?|passw(?:or)?d|passphrase|pwd|credentials?|authorization|[_-](?:pass|auth)"
_ASSIGNMENT = re.compile(
    rf"(?i)(?<![\w-])(?P<name>[\w-]{{0,60}}(?:{_CUE})(?:[_-][\w-]{{1,20}})?)"
    r"(?P<sign>\\?[\"']?[ \t]{0,80}[=:][ \t]{0,80}| \.{3,200} | (?![-|│])|\\?[\"'], ?(?=\\?[\"'][^-])"
    r"| {0,80}[|│] {0,80}(?=[^|│]{1,500}[|│]\s*$))"
    r"(?:(?P<quote>\\?[\"'])(?P<quoted>[^\n]{1,500}?)(?=(?P=quote))"
    r"|(?P<open>\\?[\"']?)(?P<value>[^\s\\\"',;&)}\]|]+))"
)
_MEASURED = re.compile(
    r"(?i)(?:[a-z_/]{1,30}[=:])?[-+]?(?:\d*\.\d|\d{1,12}(?:e-?\d+|[a-z]{1,2})?\b|nan\b|inf\b)|tensor\(|[\[{(]"
)
_HAS_PIN = re.compile(r"(?i)(?:passw(?:or)?d|pwd|secret|key)$")
_SUSPECT = re.compile(r"(?i)://|token|key|secret|pass|pwd|credential|auth|bearer|basic|login|[\w-]{20}|eyJ")
_UNSET = {"", "none", "null", "true", "false"}
_SCHEMES = {"bearer", "basic"}

# For RE2, which passes over clean text some hundred times faster than the patterns above.
_IN_LINE = (
    r"(?i:(?:token|key|secret|passw|passphrase|pwd|credential|authorization|[_-]pass|[_-]auth)"
    r"(?:s|or?d|d)?(?:[_-][\w-]{1,20})?(?:\x1b\[[\d;]*m|\\?[\"'])*"
    r"(?:[ \t]*(?:[=:|,]|\xe2\x94\x82|\.\.\.+)[ \t]*| )(?:[^-+\d\s.]|[\w-]{9}))"
    r"|(?i:(?:passw(?:or)?d|pwd|secret|key)\W{1,80}\d|://[^\s/]*[:@]|[?&][\w-]*(?:sig|token|key|credential)"
    r"|bearer |basic |login |hooks)"
    r"|hf_|sk-|gh[pousr]_|github_pat_|glpat-|AKIA|ASIA|AIza|xox[abprs]-|wandb_v1_|eyJ"
)
_BLOCK = 1 << 15
_LINE = re.compile(rb"[^\r\n]+")
_COLOUR = re.compile(r"\x1b\[[\d;]{0,32}m")
_PRIVATE_KEY = re.compile(
    rb"(?s)-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:.{0,8000}?-----END|(?:\s{0,9}[\w+/=]{20,99}){0,200})"
)
_BASE64 = re.compile(rb"[A-Za-z0-9+/]{20,}=*|[A-Za-z0-9+/]{2,}=+(?=\s|\\n)")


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
    """`loss/token: 2.31` states a measure, and must be read the same from the evidence."""
    name, value = found["name"], found["quoted"] or found["value"]
    kept = name + found["sign"] + (found["quote"] or found["open"] or "")
    is_prose = found["sign"] == " " and not name.startswith("-")
    is_number = _MEASURED.match(value) and not (value.isdigit() and _HAS_PIN.search(name))
    is_word = name.lower() == "token" and value.isalpha() and len(value) < 12
    if is_prose or is_number or is_word or not is_secret_name(name) or value.lower() in _UNSET | _SCHEMES:
        return kept + _ASSIGNMENT.sub(_mask_assignment, value)
    return kept + MASK


def mask_lines(data: bytes, secrets: Iterable[str] = ()) -> bytes:
    """Whole lines of a log, in an encoding that has ASCII, also without `secrets`. Every line end stays."""
    for secret in secrets:
        data = data.replace(secret.encode(errors="replace"), MASK.encode())
    if b"-" in data and b"PRIVATE KEY-----" in data:
        data = _PRIVATE_KEY.sub(lambda found: _BASE64.sub(MASK.encode(), found[0]), data)
    edges = [0]
    while edges[-1] < len(data):
        edges.append(data.find(b"\n", edges[-1] + _BLOCK) + 1 or len(data))
    blocks = [data[start:end] for start, end in pairwise(edges)]
    if not (suspects := _suspects(blocks)):
        return data
    for at in suspects:
        lines = list(set(_LINE.findall(blocks[at])))
        masked = {line: new for each in _suspects(lines) if (new := _mask_line(line := lines[each])) != line}
        if masked:
            blocks[at] = _LINE.sub(lambda found: masked.get(found[0], found[0]), blocks[at])  # noqa: B023
    return b"".join(blocks)


def _suspects(texts: list[bytes]) -> list[int]:
    import pyarrow as pa
    import pyarrow.compute as pc

    found = pc.match_substring_regex(pa.array(texts, pa.large_binary()), _IN_LINE)
    return [at for at, is_found in enumerate(found.to_pylist()) if is_found]


def _mask_line(line: bytes) -> bytes:
    """Colours can come between a name and its value, so a line that holds a secret loses them."""
    plain = _COLOUR.sub("", line.decode(errors="surrogateescape"))
    masked = mask_text(plain)
    return line if masked == plain else masked.encode(errors="surrogateescape")


def mask_param(name: str, value: Scalar) -> Scalar:
    if isinstance(value, str):
        return MASK if is_secret_name(name) and value.lower() not in _UNSET else mask_text(value)
    is_pin = type(value) is int and is_secret_name(name) and not name.lower().endswith("token")
    return MASK if is_pin else value
