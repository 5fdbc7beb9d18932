"""Print a query's rows."""

import csv
import json
import math
import sys
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

import click

from losslake.terminal import plain, use_colour

if TYPE_CHECKING:
    import duckdb

_MEASURED_ROWS = 2000
"""Column widths come from this many rows, so that a long result starts printing at once."""


def print_rows(relation: "duckdb.DuckDBPyRelation", style: str) -> None:
    if style == "csv":
        from losslake.exporting import safe_for_spreadsheets

        relation = safe_for_spreadsheets(relation)
    rows = relation.iter_rows()
    {"table": _as_table, "csv": _as_csv, "json": _as_json}[style](relation.columns, iter(rows))


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def _text(value: Any) -> str:
    if isinstance(value, bool | list | dict | tuple):
        return json.dumps(_jsonable(value), ensure_ascii=False, default=str)
    return "" if value is None else str(value)


def _width(text: str) -> int:
    return len(text) + (
        0 if text.isascii() else sum(unicodedata.east_asian_width(each) in "WF" for each in text)
    )


def _as_table(names: list[str], rows: Iterator[tuple[Any, ...]]) -> None:
    def cells(row: tuple[Any, ...]) -> list[str]:
        return ["NULL" if value is None else plain(_text(value), keep_lines=len(names) == 1) for value in row]

    def line(texts: list[str]) -> str:
        gaps = [" " * (width - _width(text)) for text, width in zip(texts, widths, strict=True)]
        padded = [
            gap + text if right else text + gap for text, gap, right in zip(texts, gaps, numeric, strict=True)
        ]
        return "  ".join(padded).rstrip()

    first, header = list(islice(rows, _MEASURED_ROWS)), [plain(name) for name in names]
    numeric = [any(_is_number(row[at]) for row in first) for at in range(len(names))]
    columns = zip(header, *map(cells, first), strict=True)
    widths = [max(_width(part) for text in column for part in text.split("\n")) for column in columns]
    print(click.style(line(header), bold=True) if use_colour(sys.stdout) else line(header))
    print(line(["-" * width for width in widths]))
    for row in chain(first, rows):
        print(line(cells(row)))


def _as_csv(names: list[str], rows: Iterator[tuple[Any, ...]]) -> None:
    shown = plain if sys.stdout.isatty() else str
    cells = ([shown(_text(value)) for value in row] for row in chain([names], rows))
    csv.writer(sys.stdout, lineterminator="\n").writerows(cells)


def _jsonable(value: Any) -> Any:
    """JSON has no NaN or infinity, and null would say that nothing was logged, so they become text."""
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    if isinstance(value, list | tuple):
        return [_jsonable(each) for each in value]
    if isinstance(value, dict):
        return {str(name): _jsonable(each) for name, each in value.items()}
    return float(value) if isinstance(value, Decimal) else value


def _as_json(names: list[str], rows: Iterator[tuple[Any, ...]]) -> None:
    keys = [name if names.index(name) == at else f"{name}_{at}" for at, name in enumerate(names)]
    before = "["
    for row in rows:
        sys.stdout.write(before + json.dumps(_jsonable(dict(zip(keys, row, strict=True))), default=str))
        before = ",\n "
    print("[]" if before == "[" else "]")
