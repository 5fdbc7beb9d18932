"""Read `trainer_state.json`: the Trainer's whole history up to a checkpoint or to its end."""

import posixpath
import re
import sys
from collections.abc import Iterator
from typing import Any

from losslake.decode import Source
from losslake.errors import LogError
from losslake.formats.model import CERTAIN, Event, Format, Log, Match, Problem
from losslake.formats.records.columns import Records, Table, records_of
from losslake.formats.records.flat_json import read_flat
from losslake.formats.records.json_text import check_nesting, parse, parse_leniently, without_preamble
from losslake.formats.records.params import flatten

NAME = "hf_trainer_state"
_USUAL_NAME = "trainer_state.json"
_HISTORY = re.compile(rb'"log_history"\s*:\s*\[')
_CHECKPOINT = re.compile(r"(?:^|[/\\])(?:(?:tmp-)?checkpoint-(\d{1,15})|last-checkpoint)[/\\]?$")
_JSON_LINES = re.compile(rb"\s*\{[^\n]*\}[ \t\r]*\n\s*\{")
_SENTINELS = {"num_input_tokens_seen": 0, "total_flos": 0, "max_steps": 0, "num_train_epochs": sys.maxsize}
_BOOKKEEPING = ("is_local_process_zero", "is_world_process_zero", "stateful_callbacks.TrainerControl.")
_NO_TOKENS = (
    "The state counts no tokens, and its batch size leaves out accumulation and other devices. Train with "
    "include_num_input_tokens_seen=True to have them logged."
)


def sniff(source: Source) -> Match | None:
    head = source.head if source.head.startswith(b"{\n") else without_preamble(source.text_head)
    if head[:256].lstrip().startswith(b"{") and _HISTORY.search(head) and not _JSON_LINES.match(head):
        return Match(CERTAIN, "it is a JSON object with a log_history")
    if source.name == _USUAL_NAME and head.lstrip().startswith(b"{"):
        return Match(CERTAIN, "it is a JSON object under the Trainer's file name")
    return None


def read(source: Source) -> Iterator[Log]:
    state, records, problems = _parse_flat(source.read()) or _parse_any(source.text.data)
    if records is None:
        if problems and source.name == _USUAL_NAME:
            raise LogError(f"it has no complete entry: {problems[0].message.partition(';')[0]}")
        return
    params = flatten(state)
    log = Log(NAME, problems=problems)
    log.params = {name: value for name, value in params.items() if not name.startswith(_BOOKKEEPING)}
    log.planned_steps = _count(state.get("max_steps"))
    log.tables = [Table(records, is_known=True)]
    if problems and not records.numbers.keys() - {"step", "epoch"}:
        raise LogError(f"it has no complete entry: {problems[0].message.partition(';')[0]}")
    log.params = {
        name: value
        for name, value in log.params.items()
        if value is not None and value != _SENTINELS.get(name)
    }
    if params.get("stateful_callbacks.TrainerControl.args.should_training_stop") is True:
        log.status = "finished"
    if not any("token" in name for name in records.numbers):
        log.token_note = _NO_TOKENS
    _add_checkpoints(log, source, state)
    yield log


_Parsed = tuple[dict[str, Any], Records | None, list[Problem]]


def _parse_flat(data: bytes) -> _Parsed | None:
    """The usual case: the file as the Trainer wrote it, with only numbers in its history."""
    opening = _HISTORY.search(data)
    end = data.find(b"]", opening.end()) if opening else -1
    if not opening or end < 0:
        return None
    rest = data[: opening.end()] + data[end:]
    try:
        if (flat := read_flat(data[opening.end() : end])) is None:
            return None
        check_nesting(rest)
        state = parse(rest)
    except ValueError:
        return None
    if rest.count(b'"log_history"') > 1 or state.pop("log_history", None) != []:
        return None
    return state, flat[0], []


def _parse_any(data: bytes) -> _Parsed:
    documents, problems = parse_leniently(data)
    state = documents[0] if documents and isinstance(documents[0], dict) else {}
    history = state.pop("log_history", None)
    if not isinstance(history, list):
        return state, None, problems
    if len(documents) > 1:
        problems.append(Problem("error", "more JSON follows the state, and was not read"))
    records = records_of([entry if isinstance(entry, dict) else {} for entry in history])
    return state, records, problems + records.problems()


def _add_checkpoints(log: Log, source: Source, state: dict[str, Any]) -> None:
    own_step = None
    if source.name == _USUAL_NAME:
        log.path = source.folder
        if _CHECKPOINT.search(source.folder):
            log.path, own_step = posixpath.dirname(source.folder), _count(state.get("global_step"))
            log.events.append(Event("checkpoint", step=own_step, detail=source.folder))
    best = log.params.get("best_model_checkpoint")
    if isinstance(best, str):
        named = _CHECKPOINT.search(best)
        step = int(named[1]) if named and named[1] else _count(state.get("best_global_step"))
        if step is not None and step != own_step:
            log.events.append(Event("checkpoint", step=step, detail=best))


def _count(value: object) -> int | None:
    return int(value) if isinstance(value, int | float) and 0 < value < 2**62 else None


STATE = Format(NAME, sniff, read, precision=90)
