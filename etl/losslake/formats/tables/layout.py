"""Find a table's delimiter and header in the head of a file."""

import csv
import posixpath
import re
from typing import NamedTuple

from losslake.formats.records import names
from losslake.formats.records.reshape import long_form
from losslake.normalize.vocabulary import meaning, split_name

_DELIMITERS = (",", "\t", ";", "|", " ")
_TITLE_LINES = 60
_SAMPLE_LINES = 30
_NUMERIC = re.compile(r"(?i)[-+−]?(?:[\d.,][\d.,'\s]*(?:e[-+]?\d+)?%?|nan|inf)|\d+/\d+|(?:tensor\(|\[)-?\d.*")
_HINT = re.compile(
    rb"(?i)loss|acc|step|ep|iter|train|val|round|gen|batch|update|lr|\xe8\xbd\xae|\xe6\x8d\x9f|\xd0\xbf\xd0\xbe"
)
_RULE = re.compile(r"[-=+|:\s]*")
_PARENTHESES = re.compile(r"\b(?:tensor|Tensor|array)\([^()\n]*\)")


class Layout(NamedTuple):
    delimiter: str
    """A space stands for any run of white space."""
    header_line: int
    """From 1, or 0 for bare numbers that only the file's name explains."""
    names: list[str]


def split_line(line: str, delimiter: str) -> list[str]:
    """The cells of one line, trimmed. A rule such as `|---|---|` has none."""
    if _RULE.fullmatch(line):
        return []
    if "(" in line and '"' not in line:  # tensor(0.5, device='cuda:0') is one cell, though unquoted
        line = _PARENTHESES.sub(lambda match: re.split(r"[,)]", match[0])[0] + ")", line)
    if delimiter == " ":
        return line.split()
    if delimiter == "|":
        line = line.strip().removeprefix("|").removesuffix("|")
    if '"' not in line or len(line) > csv.field_size_limit():
        return [cell.strip() for cell in line.split(delimiter)]
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]


def header_names(cells: list[str]) -> list[str]:
    """NumPy's `savetxt` puts a hash before the header. A repeated name gets a number, as pandas gives it."""
    cells = [cells[0].lstrip("# "), *cells[1:]] if cells[0] != "#" else cells
    while cells and not cells[-1]:
        cells = cells[:-1]
    seen: dict[str, int] = {}
    for cell in cells:
        name = cell
        while name in seen:
            seen[cell] += 1
            name = f"{cell}.{seen[cell]}" if cell else f"Unnamed: {seen[cell]}"
        seen[name] = 0
    return list(seen)


def is_numeric(cell: str) -> bool:
    return len(cell) < 100 and bool(_NUMERIC.fullmatch(cell))


def is_tensorboard_export(header: list[str]) -> bool:
    return [names.squeeze(name) for name in header] == ["walltime", "step", "value"]


def find_layout(head: bytes, file_name: str, *, is_named: bool) -> Layout | None:
    """The first line that names metrics and has rows of numbers below it.

    Unless the file `is_named` as a table, nearly all lines below must be such rows.
    """
    lines = head.split(b"\n", _TITLE_LINES + 2 * _SAMPLE_LINES)
    if len(lines) > 2:
        lines.pop()  # the rest of the head, or a line that may be cut
    for at, line in enumerate(lines[:_TITLE_LINES]):
        if not _HINT.search(line) or (not is_named and re.search(rb"\d\.\d{3}|[={]", line)):
            continue
        text = line.decode(errors="ignore")
        for delimiter in sorted(_DELIMITERS, key=lambda each: -text.count(each) if each != " " else 0):
            cells = split_line(text, delimiter) if delimiter in text else []
            if delimiter == " " and cells[:1] == ["#"]:
                cells = cells[1:]
            if cells and _fits(cells, lines[at + 1 :], delimiter, is_named=is_named):
                header = header_names(cells)
                return Layout(delimiter, at + 1, header) if _names_metrics(header, file_name) else None
    return _single_column(lines, file_name)


def _fits(header: list[str], lines: list[bytes], delimiter: str, *, is_named: bool) -> bool:
    filled = [cell for cell in header if cell]
    if len(header) < 2 or sum(map(is_numeric, filled)) * 2 >= len(filled):
        return False
    rows = [split_line(line.decode(errors="ignore"), delimiter) for line in lines[: 2 * _SAMPLE_LINES]]
    rows = [row for row in rows if any(row) and row != header][:_SAMPLE_LINES]
    if not rows or (not any(map(is_numeric, rows[0])) and len(rows[0]) >= len(filled)):
        return False  # the next line is a better header
    if is_named and delimiter != " ":
        return len(filled) > 1 + (len(header) > 3) or len(rows[0]) == len(header) == len(filled) + 1
    fitting = sum(
        len(row) == len(header) and 2 * sum(is_numeric(c) or not c for c in row) >= len(row) for row in rows
    )
    return fitting >= 0.8 * len(rows) and (delimiter != " " or len(rows) > 1)


def _names_metrics(header: list[str], file_name: str) -> bool:
    if is_tensorboard_export(header) or any(name.endswith("__MIN") for name in header):
        return True
    return names.may_be_log(header, file_name) or bool(long_form(header) and any(map(names.axis_of, header)))


def _single_column(lines: list[bytes], file_name: str) -> Layout | None:
    """One number to a line, under the name of a metric or in a file such as `train_loss.txt`."""
    cells = [
        line.decode(errors="ignore").strip().strip('"') for line in lines[:_SAMPLE_LINES] if line.strip()
    ]
    if len(cells) < 3 or not all(is_numeric(cell) and not re.search(r"[\s,/]", cell) for cell in cells[1:]):
        return None
    is_bare = is_numeric(cells[0])
    name = posixpath.splitext(file_name)[0] if is_bare else cells[0]
    if not (names.is_loss(name) and meaning(split_name(name)[1])):
        return None
    return Layout(
        ",", 0 if is_bare else 1 + next(at for at, line in enumerate(lines) if line.strip()), [name]
    )
