"""What `losslake.toml` declares about reading a file: its columns' roles, and what a restart means."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, cast

import numpy as np

from losslake.formats.model import Log, Split
from losslake.vocabulary import SPLIT_WORDS, Role, meaning, split_name

if TYPE_CHECKING:
    from losslake.formats.records.columns import Table
    from losslake.formats.text.kinds import Kind

_COUNTERS = ("step", "epoch", "batch")
_AXES = ("tokens", "elapsed", "duration")
_IGNORE = "ignore"


@dataclass(frozen=True)
class Declared:
    columns: Mapping[str, str] = field(default_factory=dict)
    """By logged name: a counter, an axis, `ignore`, a split, or a metric such as `eval/loss`."""
    restart: Literal["run", "pass", "resume"] | None = None

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Declared":
        return cls(options.get("columns", {}), options.get("restart"))

    @property
    def measures(self) -> list[str]:
        return [name for name, role in self.columns.items() if role not in (*_COUNTERS, *_AXES, _IGNORE)]

    def _name(self, name: str) -> tuple[Split | None, str | None, str | None]:
        """The declared split, data set and metric of a series."""
        if name not in self.measures:
            return None, None, None
        role = self.columns[name]
        first, *rest = role.split("/")
        if first not in SPLIT_WORDS:
            return split_name(name)[0], None, role
        metric = rest[-1] if rest else None
        return SPLIT_WORDS[first], "/".join(rest[:-1]) or None, metric

    def on_table(self, table: "Table") -> "Table":
        """Counters take their role's name, and a column that had it steps aside."""
        numbers = table.records.numbers
        own = {name: role for name, role in self.columns.items() if name in numbers}
        counters = {role: numbers.pop(name) for name, role in own.items() if role in _COUNTERS}
        for name in [name for name, role in own.items() if role == _IGNORE]:
            del numbers[name]
        for role, column in counters.items():
            if role in numbers:
                numbers[f"{role}_logged"] = numbers.pop(role)
            numbers[role] = column
        return replace(table, is_known=table.is_known or bool(own))

    def on_kinds(self, kinds: "list[Kind]") -> None:
        """Before counters are settled, so that the layout is judged with the declared roles."""
        from losslake.formats.text.kinds import Column, Count

        for kind in kinds if self.columns else ():
            named = [Column(each.label, each.values) for each in kind.counts if each.label in self.columns]
            kind.counts = [each for each in kind.counts if each.label not in self.columns]
            columns: list[Column] = []
            for column in (*named, *kind.columns):
                role = self.columns.get(column.name)
                if role in _COUNTERS:
                    kind.counts.insert(0, Count(cast(Role, role), role, column.values))
                elif role != _IGNORE:
                    split, dataset, metric = self._name(column.name)
                    column.split, column.metric = split or column.split, metric or column.metric
                    column.dataset = dataset or column.dataset
                    column.is_declared = column.name in self.measures
                    columns.append(column)
            kind.columns = columns

    def on_log(self, log: Log) -> None:
        """What no earlier stage has applied, for every format alike."""
        log.on_restart = self.restart or log.on_restart
        for block in log.blocks if self.columns else ():
            for series in block.series:
                role = self.columns.get(series.raw_name)
                if role in (*_COUNTERS, *_AXES):
                    values = np.full(len(block.position), np.nan)
                    values[slice(None) if series.rows is None else series.rows] = series.values
                    setattr(block, role, values)
                elif role and role != _IGNORE:
                    split, dataset, metric = self._name(series.raw_name)
                    series.split, series.dataset = split or series.split, dataset or series.dataset
                    series.metric = metric or series.metric or _metric(series.raw_name)
            dropped = (*_COUNTERS, _IGNORE)
            block.series = [each for each in block.series if self.columns.get(each.raw_name) not in dropped]


def _metric(name: str) -> str:
    rest = split_name(name)[1]
    return known.canonical if (known := meaning(rest)) else rest
