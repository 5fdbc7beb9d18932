"""Read a log with the regular expressions that a user gives in losslake.toml."""

import re
from collections.abc import Iterator
from functools import partial

import numpy as np

from losslake.decode import Source
from losslake.errors import UsageError
from losslake.formats.model import CERTAIN, PRINTED, Block, Format, Log, Match, Problem, Series

NAME = "pattern"
_COUNTERS = ("step", "epoch", "batch", "batches", "tokens", "elapsed")
_GROUPED = re.compile(r"[-+]?\d{1,3}(?:,\d{3})+(?:\.\d*)?")
_CLOCK = re.compile(r"\d{1,9}(?::\d\d?){1,2}(?:\.\d+)?")
_LONGEST_LINE = 1 << 15


def pattern_format(patterns: list[str]) -> Format:
    """Groups named step, epoch, batch, batches, tokens and elapsed are counters; all others are series."""
    compiled = []
    for source in patterns:
        try:
            compiled.append(re.compile(source))
        except (re.error, OverflowError, RecursionError) as error:
            raise UsageError(f"the pattern {source!r} is no regular expression: {error}") from error
        if not compiled[-1].groupindex:
            raise UsageError(f"the pattern {source!r} has no named group, such as (?P<loss>\\S+)")
    if not any(name not in _COUNTERS for pattern in compiled for name in pattern.groupindex):
        raise UsageError("no pattern has a group for a metric, such as (?P<loss>\\S+)")
    match = Match(CERTAIN, "losslake.toml gives a pattern for it")
    return Format(NAME, lambda _: match, partial(_read, compiled), precision=PRINTED, by_line=True)


def _read(patterns: list[re.Pattern[str]], source: Source) -> Iterator[Log]:
    from losslake.formats.text import events
    from losslake.formats.text.shapes import shapes_of

    lines = [line[:_LONGEST_LINE] for line in source.text.data.decode(errors="replace").split("\n")]
    log = Log(NAME)
    for pattern in patterns:
        found = [(at, match) for at, line in enumerate(lines) if (match := pattern.search(line))]
        if not found:
            log.problems.append(Problem("info", f"the pattern {pattern.pattern!r} matches no line"))
            continue
        block = Block(np.array([at + 1 for at, _ in found]))
        if source.text.times is not None:
            block.logged_at = np.append(source.text.times, np.nan)[block.position - 1]
        for name in pattern.groupindex:
            _add_group(block, name, [match[name] for _, match in found], log.problems)
        log.blocks.append(block)
    if measured := [block.position for block in log.blocks if block.series]:
        first, last = min(int(each[0]) for each in measured), max(int(each[-1]) for each in measured)
        log.events, log.status = events.find(shapes_of(source), events.WORDINGS, first - 1, last - 1)
        yield log


def _add_group(block: Block, name: str, texts: list[str | None], problems: list[Problem]) -> None:
    numbers = [_number(text) if text else None for text in texts]
    if wrong := [row for row, number in enumerate(numbers) if number is None and texts[row]]:
        message = (
            f"the group {name} matched {texts[wrong[0]]!r:.60}, which is no number, on {len(wrong):,} lines"
        )
        problems.append(Problem("warning", message, int(block.position[wrong[0]])))
    values = np.array(numbers, np.float64)
    rows = np.flatnonzero([number is not None for number in numbers])
    if name in _COUNTERS:
        setattr(block, name, values)
    elif len(rows):
        block.series.append(Series(name, values[rows], rows))


def _number(text: str) -> float | None:
    text = text.strip().removesuffix("%")
    if _CLOCK.fullmatch(text):
        return float(sum(float(part) * 60**power for power, part in enumerate(reversed(text.split(":")))))
    try:
        return float(text.replace(",", "") if _GROUPED.fullmatch(text) else text)
    except ValueError:
        return None
