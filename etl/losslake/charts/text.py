"""Draw a figure for a terminal, in Braille dots: two across and four down in each character."""

import math
import string
import textwrap
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from losslake.charts.figure import Figure, Line, Panel, Range, Scale, scale, short_number
from losslake.charts.series import Floats

_DOT_BITS = ((1, 8), (2, 16), (4, 32), (64, 128))
_MARKS = {"non_finite": "×", "above": "▲", "below": "▼"}
_TO_ASCII = str.maketrans("×▲▼│┤└─┬·…≈", "x^v|+`-+-~~") | {
    0x2800 + bits: "'" if not bits & 228 else "." if not bits & 27 else ":" for bits in range(1, 256)
}
_GUTTER = 9
_NARROWEST_PANEL = 60
_BOLD, _DIM = "1", "2"


@dataclass(frozen=True)
class Screen:
    columns: int
    rows: int
    has_colour: bool = False
    has_unicode: bool = True

    def styled(self, text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self.has_colour and style and text.strip() else text


def draw(figure: Figure, screen: Screen) -> str:
    across = max(1, min(len(figure.panels), screen.columns // _NARROWEST_PANEL))
    width = max(30, (screen.columns - 2 * (across - 1)) // across)
    legend = _legend(figure, screen)
    down = math.ceil(len(figure.panels) / across)
    height = min(max((screen.rows - len(legend) - 4) // down - 4, 10), max(10, width // 4))
    blocks = [_panel(figure, panel, screen, width, height) for panel in figure.panels]
    rows = [screen.styled(figure.title, _BOLD), ""] if figure.title else []
    for start in range(0, len(blocks), across):
        rows += ["  ".join(parts).rstrip() for parts in zip(*blocks[start : start + across], strict=True)]
        rows.append("")
    rows += legend + [screen.styled(row, _DIM) for row in textwrap.wrap(figure.caption, screen.columns)]
    text = "\n".join(rows)
    return text if screen.has_unicode else text.translate(_TO_ASCII).encode("ascii", "replace").decode()


def _panel(figure: Figure, panel: Panel, screen: Screen, width: int, height: int) -> list[str]:
    """Rows that are all `width` wide."""
    columns = width - _GUTTER - 2
    to_x = scale(panel.x_range, figure.log_x, 0, 2 * columns - 1)
    to_y = scale(panel.y_range, figure.log_y, 4 * height - 1, 0)
    cells = _cells(panel, to_x, to_y, height, has_letters=bool(figure.legend) and not panel.is_crowded)
    y_ticks = _ticks(panel.y_range, figure.log_y, max(3, height // 3)) if panel.has_values else []
    y_labels = {int(to_y(np.array(tick)).round()) // 4: label for tick, label in y_ticks}
    title = _fitted(panel.title, width).rstrip()
    rows = [
        screen.styled(title, _BOLD)
        + screen.styled(_fitted(f"  {panel.subtitle}", width - _width(title)), _DIM)
    ]
    for row in range(height):
        axis = f"{y_labels.get(row, '')[: _GUTTER - 1]:>{_GUTTER - 1}}{'┤' if row in y_labels else '│'}"
        drawn = (screen.styled(*cells.get((row, column), (" ", ""))) for column in range(columns + 2))
        rows.append(screen.styled(axis, _DIM) + "".join(drawn))
    rule, labels = ["─"] * columns, ""
    for tick, label in _ticks(panel.x_range, figure.log_x, max(2, columns // 12)):
        column = int(to_x(np.array(tick)).round()) // 2
        start = min(_GUTTER + column - len(label) // 2, width - len(label))
        if start > len(labels):
            rule[column], labels = "┬", labels.ljust(start) + label
    name = figure.x_label if len(figure.x_label) < _GUTTER - 1 else ""
    labels = name + labels[len(name) :]
    footer = [" " * (_GUTTER - 1) + "└" + "".join(rule), labels]
    return rows + [screen.styled(row.ljust(width), _DIM) for row in footer]


def _cells(
    panel: Panel, to_x: Scale, to_y: Scale, rows: int, has_letters: bool
) -> dict[tuple[int, int], tuple[str, str]]:
    """The character and style at each row and column. Two columns past the end are for lines' letters."""
    cells: dict[tuple[int, int], tuple[str, str]] = {}
    for line in panel.lines:
        if line.band:
            x = to_x(line.x)
            between = np.arange(x[0], x[-1] + 1e-6)
            edges = (np.interp(between, x, to_y(edge)) for edge in line.band)
            for place, low, high in zip(between, *edges, strict=True):
                if math.isfinite(low + high):
                    for row in range(max(0, round(high) // 4), min(rows, round(low) // 4 + 1)):
                        cells[row, round(place) // 2] = "·", f"{_DIM};{_colour(line)}"
    bits: dict[tuple[int, int], int] = defaultdict(int)
    ends = []
    for line in panel.drawing_order:
        x, y = _joined(to_x(line.x), to_y(line.y).clip(-400, 400 + 4 * rows))
        is_shown = (y >= 0) & (y < 4 * rows) & ((x % 6 < 4) | (not line.is_dashed) | (len(line.x) < 3))
        dots = list(zip(y[is_shown].astype(int).tolist(), x[is_shown].astype(int).tolist(), strict=True))
        for down, across in set(dots):
            cell = down // 4, across // 2
            bits[cell] |= _DOT_BITS[down % 4][across % 2]
            cells[cell] = chr(0x2800 + bits[cell]), _colour(line)
        if dots and has_letters:
            ends.append((dots[-1][0] // 4, dots[-1][1] // 2 + 1, line))
    for mark in panel.marks:
        cell = rows - 1 if mark.kind == "below" else 0, int(to_x(np.array(mark.x)).round()) // 2
        cells[cell] = _MARKS[mark.kind], _colour(mark.line)
    lettered: set[tuple[int, int]] = set()
    for row, column, line in ends:
        if free := [cell for cell in ((row, column), (row, column + 1)) if cell not in lettered]:
            lettered.add(free[0])
            cells[free[0]] = _letter(line)
    return cells


def _joined(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Every dot on the way from each point to the next. None leads to or from a point that is NaN."""
    lengths = np.nan_to_num(np.maximum(np.abs(np.diff(x)), np.abs(np.diff(y))), nan=1)
    counts = np.ceil(lengths).clip(1).astype(np.intp)
    start = np.repeat(np.arange(len(counts)), counts)
    share = (np.arange(len(start)) - (np.cumsum(counts) - counts)[start]) / counts[start]
    across, down = (
        np.append(each[start] + np.nan_to_num(np.diff(each))[start] * share, each[-1]).round()
        for each in (x, y)
    )
    return across, down


def _ticks(limits: Range, is_log: bool, count: int) -> list[tuple[float, str]]:
    low, high = limits
    if is_log and high > 5 * low:
        first, last = math.floor(math.log10(low)), math.ceil(math.log10(high))
        decades = math.log10(high) - math.log10(low)
        multiples = (1, 2, 5) if 2 * decades <= count else (1, 3) if decades <= max(2, count / 2) else (1,)
        powers = range(first, last + 1, math.ceil(decades / count))
        ticks = [multiple * 10.0**power for power in powers for multiple in multiples]
    else:
        power = 10.0 ** math.floor(math.log10((high - low) / count))
        gap = next(power * size for size in (1, 2, 5, 10) if (high - low) / (power * size) <= count + 1)
        ticks = [index * gap for index in range(math.floor(low / gap), math.ceil(high / gap) + 1)]
    return [(tick, short_number(tick, 6)) for tick in ticks if low <= tick <= high]


def _legend(figure: Figure, screen: Screen) -> list[str]:
    """Each line's letter and name, and its last value unless that is ambiguous."""
    if not (lines := figure.legend):
        return []
    drawn = [line.number for panel in figure.panels for line in panel.lines]
    has_values = len(drawn) == len(set(drawn))
    name_width = min(max(_width(line.label) for line in lines), max(screen.columns - 12, 8))
    entries = [
        screen.styled(*_letter(line))
        + f" {_fitted(line.label, name_width)}"
        + (
            screen.styled(f" {short_number((line.y if line.raw is None else line.raw)[-1]):<8}", _DIM)
            if has_values
            else ""
        )
        for line in lines
    ]
    down = math.ceil(len(entries) / max(1, (screen.columns + 2) // (name_width + 4 + 9 * has_values)))
    stacks = [entries[start : start + down] for start in range(0, len(entries), down)]
    return ["  ".join(parts).rstrip() for parts in zip_longest(*stacks, fillvalue="")]


def _letter(line: Line) -> tuple[str, str]:
    return string.ascii_letters[line.number], f"{_BOLD};{_colour(line)}"


def _colour(line: Line) -> str:
    """The nearest of the 256 colours that every terminal has."""
    red, green, blue = (max(0, round((part - 55) / 40)) for part in bytes.fromhex(line.colour[1:]))
    return f"38;5;{16 + 36 * red + 6 * green + blue}"


def _width(text: str) -> int:
    return sum(
        0 if unicodedata.combining(each) else 1 + (unicodedata.east_asian_width(each) in "WF")
        for each in text
    )


def _fitted(text: str, width: int) -> str:
    """Padded, or cut in the middle, to fill `width` columns."""
    head, tail = text[: width // 2], text[len(text) - width // 2 :]
    while _width(text) > width:
        text = f"{head}…{tail}" if width else ""
        head, tail = (head[:-1], tail) if len(head) >= len(tail) else (head, tail[1:])
    return text + " " * (width - _width(text))
