"""Read JSON Lines: mmengine, mmcv, detectron2, DeiT, Ray Tune and any loop that appends a record per line."""

import re
from collections.abc import Iterator
from itertools import starmap

import numpy as np

from losslake import vocabulary
from losslake.decode import Source, Text
from losslake.errors import NotALogError
from losslake.formats.json_records.entries import read_entries
from losslake.formats.model import Format, Log, Match, Problem, Scalar
from losslake.formats.records.columns import Records, Table, add_line_times, joined_records
from losslake.formats.records.flat_json import read_flat
from losslake.formats.records.json_lines import parse_lines
from losslake.formats.records.json_text import without_preamble
from losslake.vocabulary import long_form

NAME = "jsonl"
_SAMPLE_LINES = 100
_OBJECT_LINE = re.compile(rb'\{ ?".*\},?')
_KEY = re.compile(rb'"([^"\\\n]{1,100})" ?:')
# Printed text inside JSON, as Docker, Kaggle and logging libraries store it, is for the text readers.
_PRINTED = re.compile(rb'"(?:log|message|msg|textPayload|data)": ?"[^"]{0,400}\d\.\d')
_ONE_LINE_NAMES = re.compile(r"(?i).*\.(?:jsonl|ndjson|log|log\.json|txt)|scalars\.json")


def is_json_lines(source: Source) -> bool:
    head = without_preamble(source.text_head)
    if b'{"' not in head and b'{ "' not in head:
        return False
    lines = [line.strip() for line in head.split(b"\n", _SAMPLE_LINES)[:_SAMPLE_LINES] if line.strip()]
    if source.name.lower().endswith((".jsonl", ".ndjson")):
        return lines[0] not in (b"{", b"[") and not lines[0].startswith(b"[{")
    if lines[0] in (b"{", b"[") or lines[0].startswith(b"[{") or lines[0].endswith((b"[", b"{")):
        return False
    objects = sum(bool(_OBJECT_LINE.fullmatch(line)) for line in lines)
    if len(lines) == 1:
        is_flat = objects == 1 and b"[" not in head and head.count(b"{") == 1
        return (is_flat and bool(_ONE_LINE_NAMES.fullmatch(source.name))) or head.startswith(b'{"env_info"')
    # Numbers on the other lines make it a program's output, which the text readers take whole.
    others = [line for line in lines[:-1] if not line.startswith(b"{")]
    return objects > len(others) * 4 or (objects > 1 and not re.search(rb"\d\.\d", b"".join(others)))


def sniff(source: Source) -> Match | None:
    if not is_json_lines(source):
        return None
    if _PRINTED.search(source.text_head[:16384]) and not _may_be_log(source):
        return None
    return Match(70, "its lines are JSON objects")


def _may_be_log(source: Source) -> bool:
    keys = [key.decode() for key in dict.fromkeys(_KEY.findall(source.text_head[:16384]))]
    if not vocabulary.may_be_log(keys, source.name):
        keys = [key.decode() for key in dict.fromkeys(_KEY.findall(source.text_head))]
    # A first line of settings can be longer than the head.
    is_in_settings = b"\n" not in source.text_head and any(
        vocabulary.is_setting(key) or key in vocabulary.SETTING_FOLDERS for key in keys[:3]
    )
    is_stated = is_in_settings or not source.declared.isdisjoint(keys)
    return is_stated or bool(long_form(keys)) or vocabulary.may_be_log(keys, source.name)


def read(source: Source) -> Iterator[Log]:
    if not _may_be_log(source):
        raise NotALogError("its JSON lines hold no training metrics")
    log = Log(NAME)

    def of_piece(above: int, piece: Text) -> Records:
        records, params, problems = _records(piece)
        records.position = records.position + above
        log.params |= params
        log.problems += [each._replace(position=each.position and each.position + above) for each in problems]
        return records

    log.tables = [Table(joined_records(starmap(of_piece, source.text.pieces())))]
    add_line_times(log.tables[0].records, source.text)
    yield log


def _records(text: Text) -> tuple[Records, dict[str, Scalar], list[Problem]]:
    if flat := read_flat(text.data):
        records, offsets = flat
        if not any(
            vocabulary.is_setting(name) and len(rows) < len(records)
            for name, (rows, _) in records.numbers.items()
        ):
            records.position = np.searchsorted(text.offsets, offsets, "right")
            return records, {}, []
    objects, position, problems = parse_lines(text)
    return *read_entries(objects, position), problems


JSON_LINES = Format(NAME, sniff, read, precision=60, by_line=True)
