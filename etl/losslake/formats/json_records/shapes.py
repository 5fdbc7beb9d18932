"""Find the curves in a JSON document, in whichever shape they were dumped.

[{"epoch": 1, "loss": 0.9}, ...]           records
{"1": {"loss": 0.9}, "2": ...}             records by epoch
{"loss": [0.9, ...], "val_loss": [...]}    a list per metric
{"loss": [[10, 0.9], ...]}                 pairs of step and value
{"loss": {"0": 0.9, ...}}                  values by epoch, as pandas writes them
Any of them may lie under further keys, which name a split, a metric, a run or nothing.
"""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from losslake.formats.json_records.lines import take_settings
from losslake.formats.model import Scalar
from losslake.formats.records import names
from losslake.formats.records.columns import Records, as_number, records_of
from losslake.formats.records.params import flatten
from losslake.formats.records.reshape import long_form
from losslake.normalize.vocabulary import SPLIT_WORDS, split_name

Path = tuple[str, ...]

_INDEX = re.compile(r"(?i)(?:(epoch|step|iter|iteration|round)[ _:-]?)?(\d{1,15})")
_RUN_NAMES = (
    "name",
    "run_name",
    "model",
    "model_name",
    "experiment",
    "run",
    "run_id",
    "fold",
    "seed",
    "trial",
)


class Curves(NamedTuple):
    path: Path
    records: Records
    is_lists: bool = False
    """Whether the records were put together from separate lists, by index."""


@dataclass
class Findings:
    file_name: str
    curves: list[Curves] = field(default_factory=list)
    params: dict[Path, dict[str, Scalar]] = field(default_factory=dict)

    def visit(self, node: Any, path: Path) -> bool:
        """Collect what lies in a node. Says whether that includes curves."""
        if path and path[-1].lower() in names.SETTING_FOLDERS:
            return False
        if isinstance(node, dict):
            return self._visit_indexed(node, path) or self._visit_members(node, path)
        if not (isinstance(node, list) and node):
            return False
        if isinstance(node[0], dict):
            return self._visit_records([each for each in node if isinstance(each, dict)], path)
        return self._visit_pairs(node, path)

    def _visit_records(self, objects: list[dict[str, Any]], path: Path) -> bool:
        if not any((axis := names.axis_of(key)) and _is_count(objects[0][key], axis) for key in objects[0]):
            trial = Findings(self.file_name)
            if trial.visit(objects[0], ()) and max(len(each.records) for each in trial.curves) > 1:
                labels = _labels(objects)  # a list of runs, each with curves of its own
                return any(
                    [self.visit(each, (*path, label)) for label, each in zip(labels, objects, strict=True)]
                )
        keys = {key for each in (*objects[:200], objects[-1]) for key in _keys(each)}
        if not (long_form(list(keys)) or names.may_be_log([*keys, *path[-1:]], self.file_name)):
            return False
        params, is_entry = take_settings(objects)
        self.params.setdefault(path, {}).update(params)
        entries = [each for each, keep in zip(objects, is_entry, strict=True) if keep]
        self.curves.append(Curves(path, records_of(entries, np.flatnonzero(is_entry) + 1)))
        return True

    def _visit_indexed(self, node: dict[str, Any], path: Path) -> bool:
        matches = [_INDEX.fullmatch(key) for key in node] if _INDEX.fullmatch(next(iter(node), "")) else []
        pairs = [(match, value) for match, value in zip(matches, node.values(), strict=False) if match]
        if not pairs or len(pairs) < len(node) - 3:
            return False
        pairs.sort(key=lambda pair: int(pair[0][2]))
        counts = [int(match[2]) for match, _ in pairs]
        axis = (pairs[0][0][1] or ("epoch" if counts[-1] - counts[0] == len(counts) - 1 else "step")).lower()
        if all(isinstance(value, dict) for _, value in pairs):
            is_curve = pairs[0][0][1] or any(map(names.is_loss, _keys(pairs[0][1])))
            has_lists = any(isinstance(value, list) and len(value) > 1 for value in pairs[0][1].values())
            if not is_curve or (has_lists and not pairs[0][0][1]):
                return False
            has_axis = any(map(names.axis_of, pairs[0][1]))
            objects = [value if has_axis else {axis: int(match[2])} | value for match, value in pairs]
        elif all(map(_is_number, node.values())) and (name := self._curve_name(path)):
            objects = [{axis: int(match[2]), name: value} for match, value in pairs]
            path = path[:-1]
        else:
            return False
        return self._visit_records(objects, path)

    def _visit_pairs(self, node: list[Any], path: Path) -> bool:
        """`[step, value]` or, from TensorBoard's page, `[wall time, step, value]`."""
        width = len(node[0]) if isinstance(node[0], list) else 0
        if width not in (2, 3) or not all(type(each) is list and len(each) == width for each in node):
            return False
        *stamps, steps, values = zip(*node, strict=True)
        if not all(map(_is_number, values)) or not all(
            type(step) in (int, float) and step % 1 == 0 for step in steps
        ):
            return False
        if not (name := self._curve_name(path)) or (
            stamps and not (_is_number(node[0][0]) and node[0][0] > 1e9)
        ):
            return False
        columns = {"step": steps, name: values} | ({"wall_time": stamps[0]} if stamps else {})
        self.curves.append(Curves(path[:-1], _records_of_lists(columns)))
        return True

    def _curve_name(self, path: Path) -> str | None:
        name = path[-1] if path else self.file_name.rpartition(".")[0]
        is_curve = names.is_loss(name) or (names.is_measure(name) and split_name(name)[0] is not None)
        return name if is_curve or (path and name.lower() in SPLIT_WORDS) else None

    def _visit_members(self, node: dict[str, Any], path: Path) -> bool:
        node = _from_pandas(node)
        lists = {key: value for key, value in node.items() if _is_number_list(value)}
        taken = self._visit_lists(lists, path) if lists else set()
        taken |= {key for key, value in node.items() if key not in lists and self.visit(value, (*path, key))}
        if taken:
            rest = {key: value for key, value in node.items() if key not in taken and not _is_long(value)}
            self.params.setdefault(path, {}).update(flatten(rest))
        return bool(taken)

    def _visit_lists(self, lists: dict[str, list[Any]], path: Path) -> set[str]:
        """Lists of one length are the columns of one table. Others, such as Adam's betas, are settings."""
        is_under_measure = bool(path) and names.is_loss(path[-1])
        measures = [key for key in lists if names.is_measure(key) or is_under_measure]
        is_training = is_under_measure or any(names.is_loss(key) or names.axis_of(key) for key in lists)
        is_training |= any(split_name(key)[0] == "train" for key in (*measures, *path))
        is_training |= (
            any(key.lower() in SPLIT_WORDS for key in path[-1:]) or "histor" in self.file_name.lower()
        )
        if not (measures and is_training):
            return set()
        taken = set()
        for length in dict.fromkeys(len(lists[key]) for key in measures):
            own = {key: values for key, values in lists.items() if len(values) == length}
            own = {
                key: values for key, values in own.items() if length > 3 or key in measures or _as_axis(key)
            }
            taken |= set(own)
            has_axis = any(map(names.axis_of, own))
            columns = {(not has_axis and _as_axis(key)) or key: values for key, values in own.items()}
            self.curves.append(Curves(path, _records_of_lists(columns), is_lists=True))
        return taken


def _as_axis(key: str) -> str | None:
    """The list `eval_steps` is the axis of the lists that are as long as it."""
    return next((name for name in (key, split_name(key)[1]) if names.axis_of(name)), None)


def _records_of_lists(columns: dict[str, Any]) -> Records:
    rows = np.arange(len(next(iter(columns.values()))))
    records = Records(rows + 1)
    for name, values in columns.items():
        records.add_values(name, rows, values)
    return records


def _from_pandas(node: dict[str, Any]) -> dict[str, Any]:
    """Undo `DataFrame.to_json`, by column with the row numbers as keys, or split."""
    columns, rows = node.get("columns"), node.get("data")
    if isinstance(columns, list) and isinstance(rows, list) and all(isinstance(row, list) for row in rows):
        return {"data": [dict(zip(map(str, columns), row, strict=False)) for row in rows]}
    first = next(iter(node.values()), None)
    if len(node) > 1 and isinstance(first, dict) and next(iter(first), None) == "0":
        if all(isinstance(each, dict) and each.keys() == first.keys() for each in node.values()):
            return {"data": [{key: each[row] for key, each in node.items()} for row in first]}
    return node


def _labels(runs: list[dict[str, Any]]) -> list[str]:
    for key in _RUN_NAMES:
        values = [run.get(key) for run in runs]
        if all(isinstance(value, str | int) for value in values) and len(set(values)) == len(runs):
            return [value if isinstance(value, str) else f"{key}={value}" for value in values]
    return [str(number) for number in range(1, len(runs) + 1)]


def _keys(record: dict[str, Any]) -> list[str]:
    inner = [
        f"{key}.{name}" for key, value in record.items() if isinstance(value, dict) for name in _keys(value)
    ]
    return [key for key, value in record.items() if not isinstance(value, dict)] + inner


def _is_count(value: Any, axis: names.Axis) -> bool:
    return axis.is_sure and not isinstance(value, list | dict)


def _is_number(value: Any) -> bool:
    return (
        type(value) in (int, float) or value is None or (type(value) is str and as_number(value) is not None)
    )


def _is_number_list(value: Any) -> bool:
    if not (isinstance(value, list) and value):
        return False
    first = next((each for each in value if each is not None), "")
    return _is_number(first[0] if isinstance(first, list) and len(first) == 1 else first)


def _is_long(value: Any) -> bool:
    return isinstance(value, list | dict) and len(value) > 1000
