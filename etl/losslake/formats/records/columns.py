"""Hold a file's records by column, and build those columns from parsed JSON."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from losslake import limits
from losslake.arrays import Floats, Ints, Mask
from losslake.decode import Text
from losslake.errors import LogError
from losslake.formats.model import Problem, Scalar
from losslake.spooling import Spool

LIST_LENGTH = 256
"""A list of up to this many values, such as a score per class, becomes a series per element."""

_NUMBER = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf(?:inity)?)"
# Loops often write a number as its library prints it: tensor(0.5, device='cuda:0'), np.float32(0.5), [0.5].
_SPELLED_NUMBER = re.compile(
    rf"\s*(?:({_NUMBER}) ?%?|\[+ *({_NUMBER}) *\]+"
    rf"|(?:\w*tensor|tf\.tensor|array|(?:np|numpy)\.\w+)\(\[*({_NUMBER})\]*(?:, *[a-z_]+=.*)?\))\s*",
    re.IGNORECASE | re.ASCII,
)


class Numbers(NamedTuple):
    rows: Ints
    """Rising."""
    values: Floats

    def where(self, keep: Mask) -> "Numbers":
        """Those in the records that `keep` marks."""
        kept = keep[self.rows]
        return Numbers(self.rows[kept], self.values[kept])


@dataclass(slots=True)
class Records:
    """A name is in both `numbers` and `words` where only some of its values are numbers."""

    position: Ints
    numbers: dict[str, Numbers] = field(default_factory=dict)
    words: dict[str, dict[int, str]] = field(default_factory=dict)
    """By name, then by row."""
    long_lists: set[str] = field(default_factory=set)
    """Names whose values were left out for being longer than `LIST_LENGTH`."""

    def __len__(self) -> int:
        return len(self.position)

    def copy(self) -> "Records":
        """One whose columns can be added and removed without changing this. The arrays are shared."""
        return Records(self.position, dict(self.numbers), dict(self.words), self.long_lists)

    def problems(self) -> list[Problem]:
        """What was left out of series that otherwise hold numbers."""
        problems = []
        for name, words in self.words.items():
            odd = sorted(words) if name in self.numbers else []
            if odd and len(odd) <= len(self.numbers[name].rows):
                more = f", and {len(odd) - 1:,} more" if len(odd) > 1 else ""
                message = f"left out {words[odd[0]][:40]!r} under {name[:80]}, which is no number{more}"
                problems.append(Problem("warning", message, int(self.position[odd[0]])))
        if self.long_lists:
            names = ", ".join(sorted(self.long_lists)[:10])
            problems.append(
                Problem("info", f"left out lists of over {LIST_LENGTH} values in one record: {names}")
            )
        return problems

    def has(self, name: str) -> Mask:
        """Which records give a number for this name."""
        mask = np.zeros(len(self), bool)
        if name in self.numbers:
            mask[self.numbers[name].rows] = True
        return mask

    def dense(self, name: str) -> Floats:
        """One element per record, NaN where the record gives no number."""
        column = self.numbers.get(name)
        if column is not None and len(column.rows) == len(self):
            return column.values
        values = np.full(len(self), np.nan)
        if column is not None:
            values[column.rows] = column.values
        return values

    def pop(self, name: str) -> Floats | None:
        """Remove a name and give its numbers as `dense` does, or None if it has none."""
        values = self.dense(name) if name in self.numbers else None
        self.numbers.pop(name, None)
        self.words.pop(name, None)
        return values

    def select(self, keep: Mask) -> "Records":
        renumbered = np.cumsum(keep) - 1
        chosen = Records(self.position[keep], long_lists=self.long_lists)
        for name, column in self.numbers.items():
            rows, values = column.where(keep)
            if len(rows):
                chosen.numbers[name] = Numbers(renumbered[rows], values)
        for name, words in self.words.items():
            if kept := {int(renumbered[row]): word for row, word in words.items() if keep[row]}:
                chosen.words[name] = kept
        return chosen

    def add(self, name: str, rows: Ints, values: Floats) -> None:
        if (earlier := self.numbers.get(name)) is not None:
            rows, values = np.concatenate((earlier.rows, rows)), np.concatenate((earlier.values, values))
            order = np.argsort(rows, kind="stable")
            rows, values = rows[order], values[order]
        elif len(self.numbers) >= limits.METRICS:
            raise LogError(f"it has over {limits.METRICS:,} distinct metrics, the limit")
        self.numbers[name] = Numbers(rows, values)

    def add_values(self, name: str, rows: Ints, values: Sequence[Any]) -> None:
        """Add JSON values of any type. Null and booleans are no measurements."""
        kinds = set(map(type, values))
        if kinds <= {int, float}:
            self.add(name, rows, _floats(values))
            return
        for kind in (float, int, str, dict, list):
            if kind not in kinds:
                continue
            own_rows, own = rows, values
            if len(kinds) > 1:
                picked = [at for at, value in enumerate(values) if type(value) is kind]
                own_rows, own = rows[picked], [values[at] for at in picked]
            if kind is str:
                self.add_strings(name, own_rows, list(map(str.strip, own)))
            elif kind is dict:
                self.add_objects(own_rows, own, name)
            elif kind is list:
                self._add_lists(name, own_rows, own)
            else:
                self.add(name, own_rows, _floats(own))

    def add_strings(self, name: str, rows: Ints, strings: Sequence[str]) -> None:
        distinct = set(strings)
        spelled = {string: number for string in distinct if (number := as_number(string)) is not None}
        if spelled:
            picked = [at for at, string in enumerate(strings) if string in spelled]
            self.add(name, rows[picked], np.array([spelled[strings[at]] for at in picked]))
        known = {string for string in distinct if string in spelled or is_missing(string)}
        if len(known) == len(distinct):
            return
        pairs = zip(rows.tolist(), strings, strict=True)
        self.words.setdefault(name, {}).update(
            (pair for pair in pairs if pair[1] not in known) if known else pairs
        )

    def add_objects(self, rows: Ints, objects: Sequence[dict[str, Any]], parent: str = "") -> None:
        shapes: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for at, keys in enumerate(map(tuple, objects)):
            shapes[keys].append(at)
        columns: dict[str, tuple[list[int], list[Any]]] = {}
        for keys, members in shapes.items():
            alike = list(map(objects.__getitem__, members))
            for key in keys:
                places, values = columns.setdefault(key, ([], []))
                places += members
                values += map(itemgetter(key), alike)
        for key, (places, values) in columns.items():
            order = np.array(places)
            if len(shapes) > 1 and (order[1:] < order[:-1]).any():
                values = [values[at] for at in np.argsort(order).tolist()]
                order.sort()
            # The `evaluate` library answers {"f1": 0.9}, which is then logged under `eval_f1`.
            is_echo = len(columns) == 1 and parent.endswith(f"_{key}")
            name = parent if is_echo else f"{parent}.{key}" if parent else key
            self.add_values(name, rows[order], values)

    def _add_lists(self, name: str, rows: Ints, lists: Sequence[list[Any]]) -> None:
        longest = max(map(len, lists))
        if max(map(_size, lists)) > LIST_LENGTH:
            self.long_lists.add(name)
            return
        for index in range(longest):
            picked = [at for at, each in enumerate(lists) if len(each) > index]
            element = f"{name}.{index}" if longest > 1 else name
            self.add_values(element, rows[picked], [lists[at][index] for at in picked])


@dataclass(slots=True)
class Table:
    """Records as one table or one part of a JSON document holds them."""

    records: Records
    keys: tuple[str, ...] = ()
    """Those that it lies under in the document."""
    is_known: bool = False
    """Whether its shape already shows that it holds curves."""
    params: dict[str, Scalar] = field(default_factory=dict)
    """The settings that lie under the same keys."""


def records_of(objects: Sequence[dict[str, Any]], position: Ints | None = None) -> Records:
    """Nested names are joined by dots. Without positions, the records count from 1."""
    rows = np.arange(len(objects))
    records = Records(rows + 1 if position is None else position)
    records.add_objects(rows, objects)
    return records


def joined_records(pieces: Iterable[Records]) -> Records:
    """The records of a text's pieces, in order."""
    whole, position = Records(np.empty(0, np.int64)), Spool()
    spools: dict[str, tuple[Spool, Spool]] = defaultdict(lambda: (Spool(), Spool()))
    for piece in pieces:
        above = position.size
        for name, (rows, values) in piece.numbers.items():
            spools[name][0].add(rows + above if above else rows)
            spools[name][1].add(values)
        for name, words in piece.words.items():
            whole.words.setdefault(name, {}).update({row + above: word for row, word in words.items()})
        whole.long_lists |= piece.long_lists
        position.add(piece.position)
    whole.position = position.array()
    for name, (own_rows, own_values) in spools.items():
        whole.add(name, own_rows.array(), own_values.array())
    return whole


def as_number(text: str) -> float | None:
    """The number that the whole of `text` spells. A percentage stays as written: `12%` is 12."""
    if len(text) > 200:
        return None
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("−", "-")
    match = _SPELLED_NUMBER.fullmatch(text)
    return float(match[1] or match[2] or match[3]) if match else None


def is_missing(text: str) -> bool:
    return len(text) < 7 and text.lower() in (
        "",
        "no log",
        "na",
        "n/a",
        "#n/a",
        "none",
        "null",
        "-",
        "--",
        "<na>",
    )


def _floats(values: Sequence[float]) -> Floats:
    try:
        return np.array(values, np.float64)
    except OverflowError:  # an integer past the largest double is infinite, as 1e999 is
        return np.array([float(str(value)) for value in values])


def _size(values: list[Any]) -> int:
    return len(values) * (max(1, _size(values[0])) if values and type(values[0]) is list else 1)


def add_line_times(records: Records, text: Text) -> None:
    """The timestamps that decoding took off the lines, as one more column."""
    if text.times is not None and "logged_at" not in records.numbers:
        times = text.times[records.position - 1]
        if len(rows := np.flatnonzero(~np.isnan(times))):
            records.add("logged_at", rows, times[rows])
