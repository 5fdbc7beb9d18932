"""Take a timestamp off the front of each line, as Taskcluster, Docker, CI systems and `ts` put one."""

import re

import numpy as np

from losslake.arrays import Floats, Ints
from losslake.decode.lines import drop_prefixes, line_offsets

FIRST_REAL_TIME = 1e8
"""Seconds since 1970. An earlier timestamp had no year, or no date at all."""
_STAMP = re.compile(
    rb"(?P<open>\[(?:[a-z][a-z:-]{0,24} )?)?"
    rb"(?P<date>\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d)(?:[.,](?P<fraction>\d{1,9}))?"
    rb"(?:Z|(?P<sign>[+-])(?P<hours>\d\d):?(?P<minutes>\d\d))?"
    rb"(?(open)\] ?|(?::? |(?=\n)))"
)
_WIDEST = 72
_MOST_LAYOUTS = 40


def is_stamped(data: bytes) -> bool:
    sample = data[:8192]
    if not _STAMP.search(sample, 0, 600) and b"\n[task " not in sample:
        return False
    lines = [line for line in sample.split(b"\n")[:-1] if line] or [sample]
    return sum(bool(_STAMP.match(line + b"\n")) for line in lines) >= 0.7 * len(lines)


def strip_stamps(data: bytes) -> tuple[bytes, Floats]:
    """The lines without their stamps, and each line's time in seconds since 1970, or NaN."""
    offsets = line_offsets(data)
    times = np.full(len(offsets) - 1, np.nan)
    widths = np.zeros(len(times), np.int64)
    padded = np.frombuffer(data + b"\n" * _WIDEST, np.uint8)
    waiting = np.arange(len(times))
    # The first line still waiting shows a layout; all lines with that layout are then read at once.
    for _ in range(_MOST_LAYOUTS):
        found = next(
            (
                (at, match)
                for at, start in enumerate(offsets[waiting])
                if (match := _STAMP.match(data, start))
            ),
            None,
        )
        if found is None:
            break
        waiting, match = waiting[found[0] :], found[1]
        width = match.end() - match.start()
        # A stamp that does not end in a space is told from its longer kin by the byte after it.
        compared = width if match[0].endswith(b" ") else width + 1
        grid = np.lib.stride_tricks.sliding_window_view(padded, compared)[offsets[waiting]]
        alike = _same_layout(grid)
        if compared > width and match["open"]:
            alike = _same_layout(grid[:, :width]) & (grid[:, width] != 32)
        rows = waiting[alike]
        times[rows] = _seconds(grid if alike.all() else grid[alike], match)
        widths[rows] = width
        waiting = waiting[~alike]
    return drop_prefixes(data, offsets, widths), times


def _same_layout(grid: np.ndarray) -> np.ndarray:
    first = grid[0]
    is_digit = (first >= 48) & (first <= 57)
    low = np.where(is_digit, 48, first).astype(np.uint8)
    wrong = (grid - low) > np.where(is_digit, 9, 0).astype(np.uint8)
    alike = np.ones(len(grid), bool)
    alike[np.flatnonzero(wrong) // grid.shape[1]] = False
    return alike


def _seconds(grid: np.ndarray, match: re.Match[bytes]) -> Floats:
    def number(start: int, digits: int) -> Ints:
        at = start - match.start()
        value = grid[:, at].astype(np.int64)
        for column in range(at + 1, at + digits):
            value *= 10
            value += grid[:, column]
        return value - 48 * int("1" * digits)

    at = match.start("date")
    month, day = number(at + 5, 2), number(at + 8, 2)
    months = (number(at, 4) - 1970) * 12 + month - 1
    days = months.astype("datetime64[M]").astype("datetime64[D]").astype(np.int64) + day - 1
    seconds = days * 86400.0 + number(at + 11, 2) * 3600 + number(at + 14, 2) * 60 + number(at + 17, 2)
    if fraction := match["fraction"]:
        seconds += number(match.start("fraction"), len(fraction)) / 10 ** len(fraction)
    if match["sign"]:
        zone = number(match.start("hours"), 2) * 3600 + number(match.start("minutes"), 2) * 60
        seconds -= zone if match["sign"] == b"+" else -zone
    return np.where((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31), seconds, np.nan)
