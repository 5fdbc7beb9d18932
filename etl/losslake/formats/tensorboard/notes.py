"""Read settings and events from the records that hold no curve: hparams, text and session logs."""

import re
from contextlib import suppress

from losslake import limits
from losslake.formats import protobuf
from losslake.formats.model import Event, Log, Problem, Scalar
from losslake.formats.protobuf import BYTES, FIXED64, VARINT, key
from losslake.formats.tensorboard.columns import Note
from losslake.formats.tracks import add_settings, as_time, load_json

_START, _STOP, _CHECKPOINT = 1, 2, 3
_NUMBER_VALUE, _STRING_VALUE, _BOOL_VALUE = key(2, FIXED64), key(3, BYTES), key(4, VARINT)

_SETTINGS_TAG = re.compile(r"(?i)(?:args|arguments|config|cfg|hparams|hyper_?parameters|params|options)")
_TABLE_ROW = re.compile(r"^\|([^|\n]+)\|([^\n]*)\|\s*$", re.MULTILINE)
_SHORT_TEXT = 200


def apply(notes: list[Note], log: Log) -> None:
    for note in sorted(notes, key=lambda note: note.position):
        try:
            if note.kind == "session":
                _session(note, log)
            elif note.kind == "hparams":
                add_settings(log, _hparams(note.content))
            elif len(note.content) <= limits.SETTINGS_BYTES:
                _text(note, log)
        except protobuf.WireError as error:
            message = f"this {note.kind} record was skipped: {error}"
            log.problems.append(Problem("warning", message, note.position))


def _session(note: Note, log: Log) -> None:
    status = protobuf.number_in(note.content, 1)
    time = as_time(note.wall_time)
    if status == _START and note.step > 1:  # it voids the points from its own step on
        log.events.append(Event("resume", note.position, note.step - 1, time))
    elif status == _CHECKPOINT:
        path = protobuf.text(protobuf.part(note.content, 2)) or None
        log.events.append(Event("checkpoint", note.position, note.step, time, path))
    elif status == _STOP:
        log.events.append(Event("end", note.position, None, time))
        log.status = "finished"


def _hparams(plugin_data: bytes) -> dict[str, Scalar]:
    """`HParamsPluginData.session_start_info.hparams` maps names to `google.protobuf.Value`."""
    params: dict[str, Scalar] = {}
    for entry in protobuf.parts(protobuf.part(plugin_data, 3), 1):
        name, value = protobuf.text(protobuf.part(entry, 1)), protobuf.part(entry, 2)
        for found, start, stop in protobuf.fields(value):
            if found == _NUMBER_VALUE:
                number = protobuf.double(value, start)
                params[name] = int(number) if number.is_integer() and abs(number) < 2**53 else number
            elif found == _STRING_VALUE:
                params[name] = protobuf.text(value[start:stop])
            elif found == _BOOL_VALUE:
                params[name] = bool(value[start])
    return params


def _text(note: Note, log: Log) -> None:
    """Settings logged as text: JSON (Hugging Face), a table (CleanRL) or a text per setting (Megatron)."""
    name, text = note.tag.removesuffix("/text_summary"), protobuf.text(note.content).strip()
    is_settings = _SETTINGS_TAG.fullmatch(name) is not None
    if not is_settings and note.step != 0:
        return
    if text.startswith("{"):
        with suppress(ValueError):  # a Python dict's repr, say, which is kept as text if it is short
            settings = load_json(text.encode())
            for labels in ("id2label", "label2id"):
                settings.pop(labels, None)
            add_settings(log, settings, "" if is_settings else f"{name.removesuffix('_config')}.")
            return
    if is_settings and (rows := _TABLE_ROW.findall(text)[2:]):
        add_settings(log, {setting.strip(): value.strip() for setting, value in rows})
    elif len(text) <= _SHORT_TEXT and "\n" not in text and len(log.params) < limits.PARAMS:
        log.params[name] = text
