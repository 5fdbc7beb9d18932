"""Read a log with the regular expressions that a user gives in losslake.toml."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np

from losslake.decode import Source, Text
from losslake.errors import UsageError
from losslake.formats.model import CERTAIN, PRINTED, Block, Format, Log, Match, Problem, Series
from losslake.formats.records.columns import Records, joined_records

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

    log = Log(NAME)
    for pattern in patterns:
        if block := _block(pattern, source.text, log.problems):
            log.blocks.append(block)
        else:
            log.problems.append(Problem("info", f"the pattern {pattern.pattern!r} matches no line"))
    if measured := [block.position for block in log.blocks if block.series]:
        first, last = min(int(each[0]) for each in measured), max(int(each[-1]) for each in measured)
        log.events, log.status = events.find(shapes_of(source), events.WORDINGS, first - 1, last - 1)
        yield log


def _block(pattern: re.Pattern[str], text: Text, problems: list[Problem]) -> Block | None:
    wrong: dict[str, list[tuple[int, str]]] = defaultdict(list)
    records = joined_records(_matches(pattern, above, piece, wrong) for above, piece in text.pieces())
    if not len(records):
        return None
    block = Block(records.position)
    if text.times is not None:
        block.logged_at = np.append(text.times, np.nan)[block.position - 1]
    for name in pattern.groupindex:
        if odd := wrong[name]:
            message = f"the group {name} matched {odd[0][1]!r:.60}, which is no number, on {len(odd):,} lines"
            problems.append(Problem("warning", message, odd[0][0]))
        rows, values = records.numbers[name]
        if name in _COUNTERS:
            setattr(block, name, records.dense(name))
        elif len(rows):
            block.series.append(Series(name, values, None if len(rows) == len(records) else rows))
    return block


def _matches(
    pattern: re.Pattern[str], above: int, piece: Text, wrong: dict[str, list[tuple[int, str]]]
) -> Records:
    """What a group matches that is no number goes into `wrong`, with its position."""
    lines = enumerate(piece.data.decode(errors="replace").removesuffix("\n").split("\n"), above + 1)
    found = [(at, match) for at, line in lines if (match := pattern.search(line[:_LONGEST_LINE]))]
    records = Records(np.array([at for at, _ in found], np.int64))
    for name in pattern.groupindex:
        texts = [match[name] for _, match in found]
        numbers = [_number(text) if text else None for text in texts]
        wrong[name] += [
            (found[row][0], texts[row]) for row, one in enumerate(numbers) if one is None and texts[row]
        ]
        rows = np.flatnonzero([number is not None for number in numbers])
        records.add(name, rows, np.array(numbers, np.float64)[rows])
    return records


def _number(text: str) -> float | None:
    text = text.strip().removesuffix("%")
    if _CLOCK.fullmatch(text):
        return float(sum(float(part) * 60**power for power, part in enumerate(reversed(text.split(":")))))
    try:
        return float(text.replace(",", "") if _GROUPED.fullmatch(text) else text)
    except ValueError:
        return None
