"""Read rows of bare numbers under a header line."""

import re
from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from losslake.arrays import Ints
from losslake.formats.text.layout import Counter, Field, Layout
from losslake.formats.text.shapes import Shapes
from losslake.formats.text.template import BAR, is_a, pattern, slot_of, template_of
from losslake.formats.text.tidy import messages
from losslake.formats.text.words import counter_role, sense, split_in

_HEADER_CUE = r"(?i)(loss|epoch|step|iter|acc|map|cost|error)"
_LONGEST_HEADER = 600
_MOST_HEADERS = 200
_CELL = pattern(r"(?P<value><value>)(?P<unit>%|[a-zA-Z]{1,3})?(?:/(?P<total>#))?[*:]?")
_GLUED = re.compile(r"(?i)\b(train(?:ing)?|val(?:id(?:ation)?)?\.?|test|learning|avg|total|grad) (?=[a-z])")
_WIDE_GAP = re.compile(r"\s*[\t|,;]\s*")
_PREFIX = pattern(r"^[\[(]?<stamp>[\])]?[\s:|-]*")
_NUMBER = pattern("<value>")
_STEP_HEADINGS = {"#": "step"}


class _Header(NamedTuple):
    splittings: tuple[tuple[str, ...], ...]
    """Its names, by each way to cut it, since a name may hold a space."""


class _Row(NamedTuple):
    cells: tuple[str, ...]
    frame: Layout


def table_rows(
    shapes: Shapes, by_template: dict[str, list[int]]
) -> tuple[list[tuple[Layout, list[int], Ints]], set[str]]:
    """Each layout with its shapes and lines, and the templates that turned out to be rows."""
    rows = {template: row for template in by_template if (row := _row(template))}
    if not rows:
        return [], set()
    headers: dict[_Header, list[int]] = defaultdict(list)
    for each in np.flatnonzero(shapes.matching(_HEADER_CUE)).tolist():
        if len(shapes.shapes[each]) <= _LONGEST_HEADER and len(headers) < _MOST_HEADERS:
            if _header(template_of(shapes.shapes[each]).text):
                line = shapes.line(int(shapes.lines_of([each])[0]))
                headers[_spelled(template_of(shapes.shapes[each]).text, shapes.shapes[each], line)].append(
                    each
                )
    header_lines = {header: shapes.lines_of(sorted(ids)) for header, ids in headers.items()}
    found: dict[Layout, tuple[list[int], list[Ints]]] = defaultdict(lambda: ([], []))
    used = set()
    for template, row in rows.items():
        fits = [(layout, lines) for header, lines in header_lines.items() if (layout := _layout(header, row))]
        if not fits:
            continue
        lines = shapes.lines_of(by_template[template])
        nearest = np.stack([np.append(-1, above)[np.searchsorted(above, lines)] for _, above in fits])
        for index, (layout, _) in enumerate(fits):
            under = lines[(nearest.argmax(axis=0) == index) & (nearest[index] >= 0)]
            if len(under):
                found[layout][0].extend(by_template[template])
                found[layout][1].append(under)
                used.add(template)
    return [
        (layout, sorted(set(ids)), np.sort(np.concatenate(lines))) for layout, (ids, lines) in found.items()
    ], used


@lru_cache(maxsize=1 << 14)
def _row(template: str) -> _Row | None:
    if len(template) > _LONGEST_HEADER or len(_NUMBER.findall(template)) < 2:
        return None
    message = messages(template)[0]
    text = message.text.partition(" | ")[0] if message.bar else message.text
    cells = tuple(cell for cell in re.split(r"[\s|,;]+", _PREFIX.sub("", text)) if cell.strip(f"*{BAR}"))
    numbers = sum(bool(_CELL.fullmatch(cell)) for cell in cells)
    if (
        numbers < 2
        or len(cells) - numbers > max(1, len(cells) // 3)
        or any(cell[-1] in ":=" and cell[0].isalpha() for cell in cells)
    ):
        return None
    return _Row(cells, Layout(stamp=message.stamp, bar=message.bar, bar_clock=message.bar_clock))


@lru_cache(maxsize=1 << 14)
def _header(template: str) -> str | None:
    """The names of a header, without any prefix or bar."""
    message = messages(template)[0]
    text = _PREFIX.sub("", message.text.partition(" | ")[0] if message.bar else message.text).strip(" \t|:")
    if _NUMBER.search(text) or re.search(r"[=:{]|\.$", text):
        return None
    names = re.split(r"[\s|,;]+", text)
    is_telling = any(sense(name).is_outcome for name in names) or counter_role(names[0]) == "epoch"
    return (
        text if len(names) > 1 and is_telling and not {"the", "of", "is", "to", "and"} & set(names) else None
    )


def _spelled(template: str, shape: bytes, line: str) -> _Header:
    """Cut a header into names, with the digits that the line has in them."""
    edges = template_of(shape).edges
    runs = re.findall(r"[0-9]+", line)
    digits = {}
    for slot in range(len(edges) // 2):
        first = len(re.findall(rb"0+", shape[: edges[2 * slot]]))
        spelled = iter(runs[first:])
        digits[slot] = re.sub(
            "0+",
            lambda _, rest=spelled: next(rest, ""),
            shape[edges[2 * slot] : edges[2 * slot + 1]].decode(errors="replace"),
        )  # type: ignore[misc]
    text = "".join(
        digits[slot_of(each)] if each >= "\U000f0000" else each for each in _header(template) or ""
    )
    glued = _GLUED.sub("\\1\0", text)
    ways = (_WIDE_GAP.split(text), re.split(r"[\s|,;]+", text), re.split(r"[\s|,;]+", glued))
    return _Header(tuple(tuple(name.replace("\0", " ") for name in way if name) for way in ways))


def _layout(header: _Header, row: _Row) -> Layout | None:
    names = next((way for way in header.splittings if len(way) == len(row.cells)), None)
    if names is None:
        return None
    fields, counters = [], []
    words = [cell for cell in row.cells if not _CELL.fullmatch(cell)]
    split = split_in(" ".join(words))
    if names[0] == "Class":  # a detector's table of results by class, of which `all` is the total
        if words != ["all"]:
            return None
        split = "eval"
    for name, cell in zip(names, row.cells, strict=True):
        if not (number := _CELL.fullmatch(cell)):
            continue
        slot, role = slot_of(number["value"]), counter_role(_STEP_HEADINGS.get(name, name))
        if role and not sense(name).is_outcome and not is_a(number["value"], "clock"):
            counters.append(Counter(role, name, slot, slot_of(number["total"]) if number["total"] else None))
        elif not sense(name).is_noise:
            label = name.strip("()") if name.count("(") != name.count(")") else name
            own = sense(name).split or split
            fields.append(
                Field(
                    label,
                    slot,
                    own,
                    number["unit"] or "",
                    is_a(number["value"], "clock"),
                    is_echo=sense(name).is_echo,
                )
            )
    return row.frame._replace(fields=tuple(fields), counters=tuple(counters), split=split)
