"""MLPerf's MLLOG lines, each a JSON event with a key, a value and metadata."""

import re
from typing import Any

import numpy as np
import orjson

from losslake.arrays import Floats
from losslake.formats.model import Event, EventKind
from losslake.formats.text.kinds import Kind
from losslake.formats.text.printed import Printed
from losslake.formats.trainers.declare import NEVER, Line, Trainer, count_tokens

_EVENTS: dict[str, EventKind] = {"run_start": "start", "run_stop": "end"}
_LOSS_BENCHMARKS = re.compile("llama|gpt|llm|lora|mixtral|deepseek|flux")
_POSITIONS = ("samples_count", "step_num", "epoch_num", "step")


def _finish(printed: Printed) -> None:
    log = printed.log
    _read_facts(printed)
    kinds = printed.declared("point")
    printed.kinds = kinds + [kind for kind in printed.kinds if not kind.rule and not _is_mllog(printed, kind)]
    size, length = printed.number("global_batch_size"), printed.number("max_sequence_length")
    position = next(
        (name for name in _POSITIONS if any(kind.column(f"at {name} point") for kind in kinds)), None
    )
    for kind in kinds:
        time, at = kind.values("time_ms"), kind.values(f"at {position} point")
        if time is not None:
            kind.marks["logged_at"] = time / 1000
        if (
            at is not None
            and position == "epoch_num"
            and size
            and length
            and _counts_tokens(at, size * length)
        ):
            kind.marks["step"], kind.marks["tokens"], log.step_basis = at / (size * length), at, "derived"
            count_tokens(log, "logged", "tokens", "epoch_num, in which this benchmark counts tokens")
        elif at is not None and position == "samples_count" and size:
            kind.marks["step"], log.step_basis = np.ceil(at / size), "derived"
        elif at is not None and position != "samples_count":
            kind.marks["epoch" if position == "epoch_num" else "step"] = at
        if at is not None and position == "samples_count" and length:
            kind.marks["tokens"] = at * length
            count_tokens(log, "derived", "tokens", "samples_count x max_sequence_length")
        kind.columns = [
            each for each in kind.columns if each.name != "time_ms" and not each.name.startswith("at ")
        ]
        for column in kind.columns:
            is_loss = _LOSS_BENCHMARKS.search(str(log.params.get("submission_benchmark")))
            if column.name == "eval_accuracy" and is_loss:  # these benchmarks log their held-out loss there
                column.metric, log.goals["eval_accuracy"] = "eval_accuracy", "min"
            if column.name == "reduced_train_loss":
                column.metric = "loss"
    log.samples_per_step = size


def _counts_tokens(at: Floats, per_step: float) -> bool:
    stated = at[at > 0]
    return bool(stated.size and (stated % per_step == 0).all())


def _is_mllog(printed: Printed, kind: Kind) -> bool:
    return ":::MLLOG" in printed.shapes.line(int(kind.lines[0]))


def _read_facts(printed: Printed) -> None:
    """Settings, the start and the end: the events that are no point on a curve."""
    log = printed.log
    log.params = {name: value for name, value in log.params.items() if name not in ("namespace", "time_ms")}
    points = [kind.lines for kind in printed.declared("point")]
    for line in np.setdiff1d(
        printed.shapes.lines_matching(":::MLLOG "), np.concatenate([[-1], *points])
    ).tolist():
        try:
            event: dict[str, Any] = orjson.loads(printed.shapes.line(line).partition(":::MLLOG ")[2])
            key, value, time = str(event["key"]), event["value"], float(event["time_ms"]) / 1000
        except (ValueError, KeyError, TypeError):
            continue
        if key in _EVENTS:
            is_aborted = (
                isinstance(event.get("metadata"), dict) and event["metadata"].get("status") == "aborted"
            )
            log.events.append(
                Event(_EVENTS[key], line + 1, None, time, f"{key}, aborted" if is_aborted else key)
            )
            log.status = "finished" if key == "run_stop" else "partial"
        elif isinstance(value, str | int | float):
            log.params[key] = value


TRAINER = Trainer(
    lines=(
        Line(
            "point",
            r'(?<=:::MLLOG \{)(?=.*"POINT_IN_TIME", "key": '
            r'"(?:(?:train|eval)_(?:loss|accuracy|error)|tracked_stats'
            r'|.*"(?:samples_count|step_num|epoch_num)"))(?=.*"value": (?:#|\{))',
            split=None,
            rewrites={
                r'"(?:namespace|event_type|file)": "[^"]*",?|"lineno": #': "",
                r'"key": "[^"]*", "value": \{': "",
                r'"key": ("[^"]*"), "value"': r"\1",
                r'"metadata":': "",
                r'"(samples_count|step_num|epoch_num|step)"': r"at \1 point",
            },
        ),
    ),
    finish=_finish,
    wordings=dict.fromkeys(("start", "end", "resume", "checkpoint"), NEVER),
    sample="".join(
        f':::MLLOG {{"namespace": "", "time_ms": {1930000000000 + 1000 * second}, "event_type": "{kind}", '
        f'"key": "{key}", "value": {value}, "metadata": {{"file": "run.py", "lineno": 7{more}}}}}\n'
        for second, kind, key, value, more in (
            (0, "POINT_IN_TIME", "submission_benchmark", '"llm"', ""),
            (0, "POINT_IN_TIME", "global_batch_size", 4, ""),
            (0, "POINT_IN_TIME", "max_sequence_length", 128, ""),
            (1, "INTERVAL_START", "run_start", "null", ""),
            (3, "POINT_IN_TIME", "train_loss", 8.5, ', "samples_count": 40, "lr": 0.001'),
            (5, "POINT_IN_TIME", "train_loss", 7.25, ', "samples_count": 80, "lr": 0.002'),
            (5, "POINT_IN_TIME", "tracked_stats", '{"throughput": 20.5}', ', "step": 80'),
            (6, "POINT_IN_TIME", "eval_accuracy", 7.5, ', "samples_count": 80'),
            (7, "INTERVAL_END", "run_stop", "null", ', "status": "success"'),
        )
    ),
)
