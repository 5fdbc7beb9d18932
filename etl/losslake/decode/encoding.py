"""Bring text in any common encoding to valid UTF-8."""

import codecs

HEAD_BYTES = 1 << 16
_ENCODINGS = (
    "ascii",
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "utf-32",
    "gb18030",
    "cp1252",
)
"""A log has too few words to tell one Western code page from the next."""


def encoding_of(data: bytes) -> str:
    """Going by the whole lines of the head, so that a file and its head are read alike."""
    import chardet

    lines = data[: data.rfind(b"\n", 0, HEAD_BYTES) + 1 or HEAD_BYTES]
    name = chardet.detect(lines, include_encodings=_ENCODINGS, no_match_encoding="utf-8")["encoding"]
    return "utf-8" if name in (None, "ascii") else codecs.lookup(name).name  # None for terminal colours


def to_utf8(data: bytes, encoding: str | None = None) -> tuple[bytes, str | None]:
    """The text as UTF-8 without byte-order marks, and the encoding it had if that was another."""
    encoding = encoding or encoding_of(data)
    # Not final: a character that is only half written is left for the next read.
    text = codecs.getincrementaldecoder(encoding)("replace").decode(data, final=False)
    return text.replace("\ufeff", "").encode(), None if encoding.startswith("utf-8") else encoding.upper()
