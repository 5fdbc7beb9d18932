"""Read a run-*.wandb file: history, config, summary, declared axes, system metrics and the exit."""

import re
from collections import deque
from functools import lru_cache
from typing import Any, Literal

from losslake import limits
from losslake.decode import Source
from losslake.errors import LogError
from losslake.formats import protobuf
from losslake.formats import tracks as shared
from losslake.formats.model import Event, Log, Problem
from losslake.formats.protobuf import BYTES, FIXED64, VARINT, fields, key, number_in, part, parts
from losslake.formats.wandb import fragments, settings
from losslake.formats.wandb.history import Rows, history_tracks, system_tracks
from losslake.formats.wandb.stats import sample_figures
from losslake.vocabulary import meaning, split_name

_HISTORY, _SUMMARY, _OUTPUT, _CONFIG, _STATS, _METRIC, _OUTPUT_RAW, _RUN, _EXIT = (
    key(number, BYTES) for number in (2, 3, 4, 5, 7, 12, 13, 17, 18)
)
_ITEM, _HISTORY_STEP = key(1, BYTES), key(2, BYTES)
_KEY, _NESTED_KEY, _VALUE_JSON, _TYPED_JSON = key(1, BYTES), key(2, BYTES), key(16, BYTES), key(8, BYTES)
_VALUE_JSON_BYTES = b"\x82\x01"
_TYPED_INTEGER, _TYPED_NUMBER = key(5, VARINT), key(6, FIXED64)
_GOALS: dict[int, Literal["min", "max"]] = {1: "min", 2: "max"}

_ERROR_LINE = re.compile(
    r"^(?:\[rank\d+\]: )?((?:[\w.]*(?:Error|Exception)|KeyboardInterrupt)\b.*)", re.MULTILINE
)


def read_run(source: Source, log: Log) -> None:
    version = source.head[len(fragments.MAGIC) : len(fragments.MAGIC) + 1]
    if source.head.startswith(fragments.MAGIC) and version not in (b"", b"\0"):
        raise LogError(f"it is a W&B file of version {version[0]}, and only version 0 is known")
    run, problems = _Run(log), list[Problem]()
    has_records = False
    with source.open() as stream:
        for position, record in fragments.records(stream, problems):
            has_records = True
            try:
                run.add(position, record)
            except ValueError as error:
                problems.append(
                    Problem("error", f"this record cannot be read and was skipped: {error}", position)
                )
    if problems and not has_records:
        raise LogError("it is named like a W&B run, but no record in it is sound")
    log.problems += shared.capped(problems)
    run.finish()


class _Run:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._history, self._system = Rows(), Rows()
        self._config: dict[str, Any] = {}
        self._summary_records: deque[bytes] = deque(maxlen=limits.PARAMS)
        self._declared: list[str] = []
        self._axes: dict[str, str] = {}
        self._last_output: deque[bytes] = deque(maxlen=200)

    def add(self, position: int, record: bytes) -> None:
        for found, start, stop in fields(record):
            if found & 7 != BYTES:
                continue
            body = record[start:stop]
            if found == _HISTORY:
                self._history.add(position, _history_row(body))
            elif found in (_OUTPUT, _OUTPUT_RAW):
                self._last_output.append(body)
            elif found == _STATS:
                self._add_stats(position, body)
            elif found == _SUMMARY:
                self._summary_records.append(body)
            elif found == _CONFIG:
                _put_items(body, 1, self._config)
            elif found == _METRIC:
                self._add_metric(body)
            elif found == _RUN:
                _put_items(part(body, 4), 1, self._config)
                self._log.label = protobuf.text(part(body, 8)) or self._log.label
                self._log.started_at = self._log.started_at or _seconds(part(body, 17))
            elif found == _EXIT:
                self._add_exit(position, body)

    def finish(self) -> None:
        log = self._log
        settings.add_config(self._config, log)
        tracks = history_tracks(self._history, self._axes, log)
        logged = set(self._history.names())
        summary: dict[str, Any] = {}
        for body in self._summary_records:
            try:
                _put_items(body, 1, summary)
            except protobuf.WireError as error:
                log.problems.append(Problem("warning", f"a summary record was skipped: {error}"))
        settings.add_summary(summary, log, logged)
        if tracks:
            log.tracks = tracks + system_tracks(self._system)
        else:
            log.problems.append(Problem("info", "it holds no logged metrics, so only its settings were read"))

    def _add_stats(self, position: int, stats: bytes) -> None:
        row: dict[str, Any] = {}
        _put_items(stats, 3, row)
        if row:
            self._system.add(position, row | {"_timestamp": _seconds(part(stats, 2))})
        elif sample := part(stats, 4):
            self._system.add(position, sample_figures(sample) | {"_timestamp": _seconds(part(sample, 1))})

    def _add_metric(self, metric: bytes) -> None:
        name = protobuf.text(part(metric, 1))
        self._declared.append(name)
        pattern = name or protobuf.text(part(metric, 2))
        if axis := protobuf.text(part(metric, 4)):
            self._axes[pattern] = axis
        elif 0 < (index := number_in(metric, 5)) <= len(self._declared):
            self._axes[pattern] = self._declared[index - 1]
        # `summary="max"` says which end counts, as `goal="maximize"` does.
        ends = [goal for number, goal in _GOALS.items() if number_in(part(metric, 7), number)]
        if name and (goal := _GOALS.get(number_in(metric, 8)) or (ends[0] if len(ends) == 1 else None)):
            rest = split_name(name)[1]
            known = meaning(rest)
            self._log.goals[known.canonical if known else rest] = goal

    def _add_exit(self, position: int, body: bytes) -> None:
        code, log = number_in(body, 1), self._log
        if code:
            output = "".join(protobuf.text(part(each, 3)) for each in self._last_output)
            errors = _ERROR_LINE.findall(output)
            log.status = "failed"
            log.events.append(
                Event("crash", position, detail=errors[-1][:500] if errors else f"exit code {code}")
            )
        elif not number_in(body, 3):  # `not_complete`: another process goes on with the run
            log.status = "finished"
            log.events.append(Event("end", position))


def _seconds(timestamp: bytes) -> float | None:
    return shared.as_time(number_in(timestamp, 1) + number_in(timestamp, 2) / 1e9)


def _history_row(history: bytes) -> dict[str, Any]:
    row: dict[str, Any] = {}
    step = None
    for found, start, stop in fields(history):
        if found == _ITEM:
            opening, _, rest = history[start:stop].partition(_VALUE_JSON_BYTES)
            if rest and rest[0] == len(rest) - 1 < 0x80 and (name := _lone_key(opening)):
                row[name] = _json(rest[1:])  # nearly every item, at a fraction of the cost
            else:
                _put(history, start, stop, row)
        elif found == _HISTORY_STEP:
            step = number_in(history[start:stop], 1)
    row.setdefault("_step", step)
    return row


def _put_items(message: bytes, number: int, into: dict[str, Any]) -> None:
    for item in parts(message, number):
        _put(item, 0, len(item), into)


def _put(data: bytes, at: int, end: int, into: dict[str, Any]) -> None:
    """Set an item's value under its key, or under its path of keys."""
    path: list[str] = []
    value: Any = None
    for found, start, stop in fields(data, at, end):
        if found in (_NESTED_KEY, _KEY):
            if stop > start:
                path.append(protobuf.text(data[start:stop]))
        elif found in (_VALUE_JSON, _TYPED_JSON):
            value = _json(data[start:stop])
        elif found == _TYPED_NUMBER:
            value = protobuf.double(data, start)
        elif found == _TYPED_INTEGER:
            zigzag = protobuf.varint(data, start)[0]
            value = zigzag >> 1 ^ -(zigzag & 1)
    if len(path) > limits.NESTING:
        raise LogError(f"a key in it is nested over {limits.NESTING} levels deep, the limit")
    for name in path[:-1]:
        if not isinstance(into.get(name), dict):
            into[name] = {}
        into = into[name]
    if path:
        into[path[-1]] = value


@lru_cache(maxsize=4096)
def _lone_key(opening: bytes) -> str | None:
    """The name, if these bytes are one short key field and nothing else."""
    is_lone = len(opening) > 2 and opening[0] in (_KEY, _NESTED_KEY) and opening[1] == len(opening) - 2 < 0x80
    return protobuf.text(opening[2:]) if is_lone else None


def _json(data: bytes) -> Any:
    try:
        return shared.load_json(data)
    except ValueError:
        return protobuf.text(data)
