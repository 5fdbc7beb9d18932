"""Join the kinds that tell one curve: under another prefix, or with fields that come and go."""

from collections import defaultdict
from collections.abc import Callable, Hashable

import numpy as np

from losslake.arrays import Floats
from losslake.formats.text.kinds import Kind, join
from losslake.formats.text.words import sense

_MOST_COMPARED = 64


def join_variants(kinds: list[Kind]) -> list[Kind]:
    """Before counters are settled: kinds with the same counts and much the same fields."""

    def key(kind: Kind) -> Hashable:
        counts = tuple(
            (count.role, count.totals is None, (kind.rule or not kind.columns) and count.label)
            for count in kind.counts
        )
        return kind.rule or (kind.is_bar, kind.layout.is_aside), counts

    _mend_overruns(kinds)
    return _joined(kinds, key, _is_variant)


def _mend_overruns(kinds: list[Kind]) -> None:
    """Past a total that was too low, tqdm prints a bare count. Both forms get the count reached as total."""
    bars = [kind for kind in kinds if kind.is_bar and kind.columns and not kind.rule][:_MOST_COMPARED]
    bounded = [kind for kind in bars if kind.counts[-1].totals is not None]
    for kind in (each for each in bars if each not in bounded):
        own, alike = kind.counts[-1], [other for other in bounded if _is_worded_alike(kind, other)]
        total = next((total for other in alike if (total := _total_passed(kind, other))), None)
        if total is None:
            continue
        own.totals = np.full(len(kind), own.values.max())
        for count in (other.counts[-1] for other in alike):
            assert count.totals is not None
            count.totals = np.where(count.totals == total, own.values.max(), count.totals)


def _total_passed(kind: Kind, other: Kind) -> float | None:
    """The total of the state just above a bare count's first, if all of the count lies past it."""
    above, totals = int(np.searchsorted(other.lines, kind.lines[0])) - 1, other.counts[-1].totals
    if totals is None or above < 0 or kind.lines[0] - other.lines[above] > 2:
        return None
    return float(totals[above]) if kind.counts[-1].values.min() > totals[above] else None


def _is_worded_alike(kind: Kind, other: Kind) -> bool:
    names = [[column.name for column in each.columns] for each in (kind, other)]
    return names[0] == names[1] and kind.layout.opening == other.layout.opening


def join_gap_fillers(kinds: list[Kind]) -> list[Kind]:
    """After counters are settled: lines that state a kind's first measure at the steps that it leaves out."""

    def key(kind: Kind) -> Hashable:
        counters = tuple(name for name in ("epoch", "step", "batch") if name in kind.marks)
        return id(kind) if kind.rule or kind.is_bar or not counters or not kind.has_outcome else counters

    return _joined(kinds, key, _fills_gaps)


def _joined(
    kinds: list[Kind], key: Callable[[Kind], Hashable], belongs: Callable[[Kind, Kind], bool]
) -> list[Kind]:
    families: dict[Hashable, list[list[Kind]]] = defaultdict(list)
    for kind in sorted(kinds, key=len, reverse=True):
        alike = families[key(kind)]
        family = next((each for each in alike[:_MOST_COMPARED] if belongs(kind, each[0])), None)
        if family is None:
            alike.append([kind])
        else:
            family.append(kind)
    return sorted(
        (join(family) for alike in families.values() for family in alike), key=lambda kind: kind.lines[0]
    )


def _is_variant(kind: Kind, usual: Kind) -> bool:
    if kind.rule:
        return True
    own, others = ({(column.name, column.split) for column in each.columns} for each in (kind, usual))
    opens_alike = kind.layout.opening == usual.layout.opening
    if not own or not others:
        return own == others and opens_alike and kind.layout.split == usual.layout.split
    if own == others and opens_alike:
        return True
    shared = own & others
    if not kind.counts:
        return opens_alike and len(shared) > 1 and len(kind) < 0.8 * len(usual)
    if not any(sense(name).is_outcome for name, _ in shared) and 2 * len(shared) <= len(own | others):
        return False
    if kind.is_bar:
        return opens_alike or len(kind) < 3
    counters = [(count.values, other.values) for count, other in zip(kind.counts, usual.counts, strict=True)]
    return _repeated_share(kind, usual, counters) <= 0.5


def _repeated_share(kind: Kind, usual: Kind, counters: list[tuple[Floats, Floats]]) -> float:
    """A line with the counters of the line before or after it says something else about that step."""
    below = np.searchsorted(usual.lines, kind.lines)
    neighbours = (np.maximum(below - 1, 0), np.minimum(below, len(usual) - 1))
    same = [np.all([own == other[rows] for own, other in counters], axis=0) for rows in neighbours]
    return float((same[0] | same[1]).mean())


def _fills_gaps(kind: Kind, usual: Kind) -> bool:
    own, other = (
        next(c for c in each.columns if c.sense.is_outcome and c.grain != "echo") for each in (kind, usual)
    )
    if (own.name, own.split or "train") != (other.name, other.split or "train") or own.split != other.split:
        return False
    names = [name for name in ("epoch", "step", "batch") if name in kind.marks]
    if _repeated_share(kind, usual, [(kind.marks[name], usual.marks[name]) for name in names]) > 0.1:
        return False
    coarsest, below = usual.marks[names[0]], np.searchsorted(usual.lines, kind.lines)
    low, high = np.append(-np.inf, coarsest)[below], np.append(coarsest, np.inf)[below]
    is_in_place = (low <= kind.marks[names[0]]) & (kind.marks[names[0]] <= high)
    lengths = [each.marks["batches"][0] if "batches" in each.marks else None for each in (kind, usual)]
    return (
        bool(is_in_place.all())
        and lengths[0] == lengths[1]
        and (len(names) == 1 or len(kind) < 0.1 * len(usual))
    )


def without_repeats(kind: Kind) -> Kind:
    """Lines with no step that every rank or log handler prints: each comes the same number of times running.

    A loss that has stopped moving repeats too, but not so evenly.
    """
    if kind.counter is not None or len(kind) < 6 or not kind.has_outcome:
        return kind
    is_repeat = np.ones(len(kind) - 1, bool)
    for values in (
        *(column.values for column in kind.columns if column.stated is None and not column.sense.is_time),
        kind.marks.get("epoch"),
    ):
        if values is not None:
            is_repeat &= np.isclose(values[1:], values[:-1], rtol=1e-4, atol=0, equal_nan=True)
        if is_repeat.mean() < 0.4:
            return kind
    lasts = np.flatnonzero(np.append(~is_repeat, True))
    times = np.diff(lasts, prepend=-1)
    return kind.take(lasts) if len(lasts) > 2 and (times == times[1]).mean() >= 0.9 and times[1] > 1 else kind
