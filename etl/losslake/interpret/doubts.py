"""Word the doubts about a reading. Each ends with the line of `losslake.toml` that settles it."""

import json
import re

from losslake.decode import Source
from losslake.formats.file_names import is_code_or_document
from losslake.formats.model import Problem

_NUMBER = r"[-+.\deE]+"
_RECORD = re.compile(rb"(?im)^.{0,200}?\b(\w{0,20}(?:loss|reward))\b['\"]?[ :=]{1,4}(-?\d+\.\d+)")
_HEADER = re.compile(rb"(?i)(?:^|[,;\t])\"?([\w /.-]{0,30}loss)\"?(?=[,;\t]|$)")
_FEWEST_RECORDS = 8


def columns_line(name: str, role: str) -> str:
    return f'columns = {{ {json.dumps(name, ensure_ascii=False)} = "{role}" }}'


def pattern_line(label: str, group: str, before: str = "") -> str:
    spelled = re.escape(label).replace("\\ ", " ").replace("'", ".")
    return f"pattern = '(?i){before}{spelled}\\W*?(?P<{group}>{_NUMBER})'"


def doubt(message: str, line: str, position: int | None = None) -> Problem:
    """`message` ends with the condition under which the line is needed."""
    return Problem("warning", f"{message}, give this path {line} in losslake.toml", position)


def about_skipped(source: Source) -> str | None:
    """Why a file that gave no run may be a log all the same."""
    if source.is_binary or is_code_or_document(source.name):
        return None
    head = source.text_head
    if source.name.lower().endswith((".csv", ".tsv")):
        header = _HEADER.search(head.partition(b"\n")[0][:4000])
        if not header or head.count(b"\n") <= _FEWEST_RECORDS:
            return None
        name = header[1].decode(errors="replace").strip()
        why, line = f"it has the column {name!r}", columns_line(name, "loss")
    else:
        found = _RECORD.findall(head) if b"oss" in head or b"eward" in head else []
        if len({value for _, value in found}) < _FEWEST_RECORDS:
            return None
        name = found[0][0].decode(errors="replace")
        group = "loss" if "loss" in name.lower() else "reward"
        why, line = f"{len(found):,} of its first lines state a {group}", pattern_line(name, group)
    return doubt(f"it is skipped, though {why}; if it is a training log", line).message
