"""Take off what a launcher puts in front of every line, such as `trainer-1  | ` or `(Worker pid=51) `."""

import re

from losslake.vocabulary import counter_role, sense, words_of

_SAMPLE_BYTES = 1 << 14
_FEWEST_LINES = 2
_LONGEST = 120
# A bracket or a bar; or a colon, where that ties no label to a number.
_END = re.compile(rb"[|)\]>] |\]:|>:|(?<![A-Za-z ]): |: (?![ \d.+-]|nan|inf)")
_OF_RECORDS = re.compile(rb"""[{"',;\t]|[a-z][:=] ?[\d.]+ ?\|""")
_WORKER = re.compile(
    rb"^(?:\((?:[\w.]+ )?pid=\d+[^()\n]{0,60}\) ?|\[\d+,\d+\]<std(?:out|err)>:)", re.MULTILINE
)
_PATH = re.compile(r"[\w.-]+(?:/[\w.-]+){2,}")


def without_prefix(data: bytes) -> bytes:
    """`data` itself if its lines share nothing in front that says nothing of training."""
    head = data[: _SAMPLE_BYTES * 16]
    # Ray and MPI mark their workers' lines, and not the driver's. A search for one byte is much the quicker.
    if (b"(" in head and b"pid=" in head) or (b"<" in head and b"]<std" in head):
        data = _WORKER.sub(b"", data)
    opening = [line + b" " for line in data[:_SAMPLE_BYTES].split(b"\n", 8)[:-1] if line.strip()]
    shortest = _END.search(opening[0]) if opening else None
    if opening and not (shortest and all(line.startswith(opening[0][: shortest.end()]) for line in opening)):
        return data
    lines = [line + b" " for line in data[:_SAMPLE_BYTES].split(b"\n")[:-1] if line.strip()]
    if len(lines) < _FEWEST_LINES:
        return data
    longest = max(lines, key=len)
    for end in reversed(list(_END.finditer(longest, 0, _LONGEST + 4))):
        prefix = longest[: end.end()]
        is_shared = 2 < len(prefix) <= _LONGEST and all(line.startswith(prefix) for line in lines)
        if is_shared and not _OF_RECORDS.search(prefix) and _says_nothing(prefix.decode(errors="replace")):
            prefix = b"\n" + prefix
            if data.count(prefix.rstrip()) + 1 < 0.9 * (data.count(b"\n") - data.count(b"\n\n")):
                break
            return (b"\n" + data).replace(prefix, b"\n").replace(prefix.rstrip() + b"\n", b"\n\n")[1:]
    return data


def _says_nothing(prefix: str) -> bool:
    """A time, a row of a table, or a word for a split, a counter or a measure belongs to the record."""
    is_named = re.fullmatch(r"[\w.-]+ +\| ", prefix)  # a service, which may well be called `train`
    has_meaning = any(
        (sense(word).split and not is_named)
        or sense(word).is_outcome
        or sense(word).canonical
        or counter_role(word)
        for word in words_of(_PATH.sub("", prefix))
    )
    is_time_or_row = re.search(r"\d:\d\d|\d[-/]\d\d[-/]\d|\d/\d|^\W*$|^\s*\|", prefix)
    return not (has_meaning or is_time_or_row)
