"""Read the JSON Lines that LLaMA-Factory (`trainer_log.jsonl`) and ms-swift (`logging.jsonl`) append to."""

import re
from collections.abc import Iterator

import numpy as np

from losslake.decode import Source
from losslake.formats.model import CERTAIN, Event, Format, Log, Match
from losslake.formats.records.columns import Numbers, Records, Table, records_of
from losslake.formats.records.json_lines import parse_lines
from losslake.formats.records.json_text import without_preamble
from losslake.formats.records.params import flatten
from losslake.formats.records.spelled import read_counters, read_spans

_SWIFT_STEP = "global_step/max_steps"
_PROGRESS_KEYS = {"current_steps", "total_steps", "epoch", "percentage", "elapsed_time", "remaining_time"}
_PROGRESS_KEYS |= {"total_tokens", "throughput"}
_SWIFT_SIZE = re.compile(r"(\d{1,9}(?:\.\d+)?)M Params")


def _opens_with_record(source: Source, *keys: bytes) -> bool:
    head = without_preamble(source.text_head[:8192]).lstrip()
    return head.startswith(b'{"') and all(key in head for key in keys)


def sniff_llamafactory(source: Source) -> Match | None:
    if _opens_with_record(source, b'"current_steps"', b'"total_steps"'):
        return Match(CERTAIN, "its JSON lines have current_steps and total_steps")
    return None


def sniff_swift(source: Source) -> Match | None:
    if _opens_with_record(source, f'"{_SWIFT_STEP}"'.encode()):
        return Match(CERTAIN, f"its JSON lines have {_SWIFT_STEP}")
    return None


def read_llamafactory(source: Source) -> Iterator[Log]:
    objects, position, problems = parse_lines(source.text)
    records = records_of(objects, position)
    log = Log("llamafactory", problems=problems)
    log.path = source.folder if source.name == "trainer_log.jsonl" else None
    planned = records.pop("total_steps")
    if planned is not None and 0 < planned[-1] < 2**62:
        log.planned_steps = int(planned[-1])
    for name in ("total_tokens", "throughput"):  # written as 0 when tokens are not counted
        if name in records.numbers and not records.numbers[name].values.any():
            records.pop(name)
    if "total_tokens" in records.numbers:
        log.token_basis, log.token_note = "logged", "From total_tokens, which counts the model's inputs."
    _add_entries(log, records, "current_steps")
    # The Trainer's closing summary leaves a line with the step and the clock, and no metric.
    if objects and objects[-1].keys() <= _PROGRESS_KEYS | {
        key for key, value in objects[-1].items() if value is None
    }:
        log.status = "finished"
        log.events.append(Event("end", int(position[-1])))
    yield log


def read_swift(source: Source) -> Iterator[Log]:
    objects, position, problems = parse_lines(source.text)
    log = Log("ms_swift", problems=problems)
    log.path = source.folder if source.name == "logging.jsonl" else None
    is_entry = np.array([_SWIFT_STEP in each for each in objects], bool)
    for each in objects:
        if _SWIFT_STEP not in each:  # the closing line, which repeats the whole history
            log.params |= flatten({key: value for key, value in each.items() if key != "log_history"})
    if size := _SWIFT_SIZE.search(str(log.params.get("model_parameter_info"))):
        log.parameters = float(size[1]) * 1e6
    records = records_of([each for each in objects if _SWIFT_STEP in each], position[is_entry])
    log.planned_steps = read_counters(records).get(_SWIFT_STEP)
    _add_entries(log, records, _SWIFT_STEP)
    yield log


def _add_entries(log: Log, records: Records, step_name: str) -> None:
    read_spans(records, "elapsed_time")
    records.pop("percentage")
    if (steps := records.pop(step_name)) is not None:
        records.numbers["step"] = Numbers(np.arange(len(records)), steps)
    log.problems += records.problems()
    log.tables = [Table(records, is_known=True)]


LLAMAFACTORY = Format("llamafactory", sniff_llamafactory, read_llamafactory, precision=60, by_line=True)
SWIFT = Format("ms_swift", sniff_swift, read_swift, precision=60, by_line=True)
