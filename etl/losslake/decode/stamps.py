"""Take a timestamp off the front of each line, as Taskcluster, Docker, CI systems and `ts` put one."""

import re

import numpy as np

from losslake.arrays import Floats
from losslake.decode.dates import read_dates
from losslake.decode.lines import ZEROED, Alike, drop_prefixes, line_offsets

_STAMP = re.compile(
    rb"(?P<open>\[(?:[a-z][a-z:-]{0,24} )?)?"
    rb"(?P<date>\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?)"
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
    widths = np.zeros(len(offsets) - 1, np.int64)
    dates = []
    padded = np.frombuffer(data + b"\n" * _WIDEST, np.uint8)
    waiting = np.arange(len(widths))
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
        # A stamp that does not end in a space is told from a longer one by the byte after it.
        compared = width if match[0].endswith(b" ") else width + 1
        grid = np.lib.stride_tricks.sliding_window_view(padded, compared)[offsets[waiting]]
        alike = _same_layout(grid)
        if compared > width and match["open"]:
            alike = _same_layout(grid[:, :width]) & (grid[:, width] != 32)
        rows = waiting[alike]
        date = grid[:, match.start("date") - match.start() : match.end("date") - match.start()]
        dates.append(Alike(match["date"].translate(ZEROED), rows, date if alike.all() else date[alike]))
        widths[rows] = width
        waiting = waiting[~alike]
    return drop_prefixes(data, offsets, widths), read_dates(dates, len(widths)).seconds


def _same_layout(grid: np.ndarray) -> np.ndarray:
    first = grid[0]
    is_digit = (first >= 48) & (first <= 57)
    low = np.where(is_digit, 48, first).astype(np.uint8)
    wrong = (grid - low) > np.where(is_digit, 9, 0).astype(np.uint8)
    alike = np.ones(len(grid), bool)
    alike[np.flatnonzero(wrong) // grid.shape[1]] = False
    return alike
