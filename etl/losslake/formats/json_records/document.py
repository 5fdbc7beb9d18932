"""Read one JSON document that holds the curves of one run or of several."""

import re
from collections.abc import Iterator
from typing import Any

from losslake.decode import Source
from losslake.decode.source import HEAD_BYTES
from losslake.formats.json_records.align import join_parts
from losslake.formats.json_records.lines import is_json_lines
from losslake.formats.json_records.shapes import Curves, Findings, Path, is_timestamp
from losslake.formats.model import Format, Log, Match
from losslake.formats.records import names
from losslake.formats.records.assemble import logs_of
from losslake.formats.records.json_text import opens_as_json, parse_leniently
from losslake.formats.records.page_exports import name_export
from losslake.formats.records.split_files import name_split_file
from losslake.normalize.vocabulary import SPLIT_WORDS

NAME = "json"
_LONG_SERIES = re.compile(rb"""["']([^"'\n]{1,80})["']\s*+:\s*+\[[-+\d\s,.eNa]{2000}""")
_LOG_KEY = re.compile(rb"(?i)loss|acc|step|epoch|iter|train|val|lr|rate|norm|round|episode|\A\s*\[\s*\[")
_CONTAINER = re.compile(
    r"histor(?:y|ies)|(?:metric|log|result|stat|curve|epoch|step|iter|iteration|record|value)s?"
    r"|data|per|by|batch|list"
)


def sniff(source: Source) -> Match | None:
    head = source.text_head
    if opens_as_json(head) and not is_json_lines(source):
        is_likely = _LOG_KEY.search(head) or _names_a_series(source.name.rpartition(".")[0])
        return Match(65, "it is a JSON document with series of metrics") if is_likely else None
    return None


def read(source: Source) -> Iterator[Log]:
    """Gives nothing for a document without curves, which may yet be settings."""
    if len(source.head) == HEAD_BYTES and not _may_hold_curves(source):
        return
    documents, problems = parse_leniently(source.text.data)
    if len(documents) < 2 and problems and problems[0].severity == "error" and not _is_named_json(source):
        return  # printed text that happens to begin with a dict
    findings = _find(documents, source)
    runs = _by_run(findings.curves)
    for run_path, curves in runs.items():
        for log in join_parts([log for each in curves for log in _logs(each, source)]):
            for path, params in findings.params.items():
                if len(runs) == 1 or path[: len(run_path)] == run_path[: len(path)]:
                    log.params = params | log.params
            if len(runs) > 1:
                log.path, log.label = None, "/".join(filter(None, (*run_path, log.label))) or None
            log.problems += problems
            if _is_tensorboard_export(documents[0]):
                name_export(log, source)
            else:
                name_split_file(log, source)
            yield log


def _may_hold_curves(source: Source) -> bool:
    """Going by the head, which a long list of steps or learning rates can fill before any loss."""
    keys = [key.decode(errors="ignore") for key in _LONG_SERIES.findall(source.text_head)]
    if any(names.axis_of(key) or names.is_measure(key) or key == "values" or "time" in key for key in keys):
        return True
    return bool(_find(parse_leniently(source.text_head)[0], source).curves)


def _names_a_series(stem: str) -> bool:
    return names.is_loss(stem) or names.is_curve(stem)


def _is_named_json(source: Source) -> bool:
    return source.name.lower().endswith(".json")


def _find(documents: list[Any], source: Source) -> Findings:
    findings = Findings(source.name)
    root = documents[0] if len(documents) == 1 else documents
    if not findings.visit(root, ()):  # a bare series, which only the file's name explains
        name = "loss" if _is_tensorboard_export(root) else source.name.rpartition(".")[0]
        if _names_a_series(name) and (
            isinstance(root, list) or (isinstance(root, dict) and "".join(root).isdigit())
        ):
            findings.visit({name: root}, ())
    return findings


def _is_tensorboard_export(document: Any) -> bool:
    first = document[0] if isinstance(document, list) and document else None
    return isinstance(first, list) and len(first) == 3 and is_timestamp(first[0])


def _own_words(key: str) -> list[str]:
    words = re.findall(r"\d+", key) + names.words_of(key)
    return [word for word in words if word not in SPLIT_WORDS and not _CONTAINER.fullmatch(word)]


def _run_depth(curves: Curves) -> int:
    """How many of the keys above some curves can name a run. The rest name a split, a metric or nothing.

    `focal_loss` names a run above `train_loss` and `val_loss`, and a metric above `train` and `val`.
    """
    are_named = any(names.is_measure(name) and _own_words(name) for name in curves.records.numbers)
    for depth in range(len(curves.path), 0, -1):
        words = _own_words(key := curves.path[depth - 1])
        if words and not (names.is_measure(key) and (len(words) == 1 or not are_named)):
            return depth
    return 0


def _by_run(curves: list[Curves]) -> dict[Path, list[Curves]]:
    """Keys such as `resnet` and `vgg` name runs if the same metrics lie under each."""
    runs: dict[Path, list[Curves]] = {}
    for each in curves:
        runs.setdefault(each.path[: _run_depth(each)], []).append(each)
    metrics = [
        {
            (each.path[len(path) :], name)
            for each in own
            for name in each.records.numbers
            if names.is_result(name)
        }
        for path, own in runs.items()
    ]
    return runs if sum(map(len, metrics)) > len(set().union(*metrics)) else {(): curves}


def _logs(curves: Curves, source: Source) -> Iterator[Log]:
    keys = curves.path[_run_depth(curves) :]
    prefix = "".join(f"{key}." for key in keys if _own_words(key))
    records = curves.records
    if prefix:
        records.numbers = {_under(prefix, name): column for name, column in records.numbers.items()}
    # `training_history` holds validation curves too, but these then have names that say so.
    splits = [SPLIT_WORDS[word] for key in keys for word in names.words_of(key) if word in SPLIT_WORDS]
    for log in logs_of(records, NAME, source, is_known=curves.is_lists or bool(prefix)):
        for series in (series for block in log.blocks for series in block.series):
            series.split = series.split or (splits[-1] if splits else None)
        yield log


def _under(prefix: str, name: str) -> str:
    if names.axis_of(name) or names.is_loss(name) or "time" in name.lower():
        return name
    return prefix[:-1] if name.lower() in ("value", "values", "y") else prefix + name


JSON = Format(NAME, sniff, read, precision=60)
