"""Bring text in any common encoding to valid UTF-8."""

import codecs

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_CONTROLS = bytes([*range(1, 7), *range(14, 27), *range(28, 32)])
_BINARY_MAGIC = (b"PK\x03\x04", b"\x89PNG", b"%PDF-", b"\x7fELF", b"\x93NUMPY", b"PAR1", b"SQLite format 3")


def wide_encoding(head: bytes) -> str | None:
    """UTF-16 or UTF-32, told by a byte-order mark or by a zero in every other byte."""
    for mark, name in _MARKS:
        if head.startswith(mark):
            return name
    sample = head[:512]
    if len(sample) < 8 or b"\0" not in sample:
        return None
    even, odd = sample[0::2], sample[1::2]
    for zeros, letters, name in ((odd, even, "utf-16-le"), (even, odd, "utf-16-be")):
        if zeros.count(0) > 0.8 * len(zeros) and letters.count(0) < 0.02 * len(letters):
            return name
    return None


def looks_binary(head: bytes) -> bool:
    """Long runs of zeros do not count: network file systems leave them in logs that two nodes wrote."""
    if head.startswith(_BINARY_MAGIC):
        return True
    if wide_encoding(head):
        return False
    sample = head[:4096]
    if b"\0" in sample:
        sample = head.replace(b"\0" * 64, b"").lstrip(b"\0")[:4096]
        if not sample or sample.replace(b"\0" * 8, b"").count(0) > max(8, len(sample) // 100):
            return True
    return len(sample) - len(sample.translate(None, _CONTROLS)) > max(2, len(sample) // 50)


def to_utf8(data: bytes) -> tuple[bytes, str | None]:
    """The text as UTF-8 without a byte-order mark, and the encoding it had if that was another."""
    if wide := wide_encoding(data):
        # Not final: a character that is only half written is left for the next read.
        text = codecs.getincrementaldecoder(wide)("replace").decode(data, final=False)
        return text.replace("\ufeff", "").encode(), wide.upper()
    if data.isascii():
        return data, None
    data = data.replace(codecs.BOM_UTF8, b"")
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(data, final=False)
    broken = text.count("\ufffd") - data.count("\ufffd".encode())
    if broken > 0 and broken * 3 > len(text) - len(text.encode("ascii", "ignore")):
        return _from_legacy(data)
    return text.encode(), None


def _from_legacy(data: bytes) -> tuple[bytes, str]:
    """Chinese Windows writes GBK, in which high bytes come in runs; Western text has them singly."""
    try:
        text = codecs.getincrementaldecoder("gb18030")().decode(data, final=False)
    except UnicodeDecodeError:
        text = ""
    common = len(text.encode("gb2312", "ignore")) - len(text.encode("ascii", "ignore"))
    if text and common >= 0.8 * (len(data) - len(text.encode("ascii", "ignore"))):
        return text.encode(), "GBK"
    return data.decode("cp1252", "replace").encode(), "Windows-1252"
