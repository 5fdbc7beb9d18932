"""Read one JSON document that holds the curves of one run or of several."""

import re
from collections.abc import Iterator
from typing import Any

from losslake.decode import Source
from losslake.decode.source import HEAD_BYTES
from losslake.formats.json_records.align import join_parts
from losslake.formats.json_records.lines import is_json_lines
from losslake.formats.json_records.shapes import Curves, Findings, Path
from losslake.formats.model import Format, Log, Match, Split
from losslake.formats.records import names
from losslake.formats.records.assemble import logs_of
from losslake.formats.records.json_text import opens_as_json, parse_leniently
from losslake.formats.records.page_exports import name_export
from losslake.normalize.vocabulary import SPLIT_WORDS

NAME = "json"
_PRINTED = re.compile(rb'"(?:stream_name|cells|nbformat)"\s*:')
_LONG_AXIS = re.compile(rb"""(?i)["']\w*(?:step|epoch|iter|iteration)s?["']\s*:\s*\[\s*\d[\d\s,.]*\Z""")
_LOG_KEY = re.compile(rb"(?i)loss|acc|step|epoch|iter|train|val|round|episode|\A\s*\[\s*\[")
_CONTAINERS = {
    "history",
    "histories",
    "metrics",
    "log",
    "logs",
    "results",
    "data",
    "stats",
    "curves",
    "curve",
}
_CONTAINERS |= {"per", "by", "epoch", "epochs", "step", "steps", "batch", "iter", "records", "values", "list"}


def sniff(source: Source) -> Match | None:
    head = source.text_head
    if opens_as_json(head) and not _PRINTED.search(head, 0, 4096) and not is_json_lines(source):
        return Match(65, "it is a JSON document with series of metrics") if _LOG_KEY.search(head) else None
    return None


def read(source: Source) -> Iterator[Log]:
    """Gives nothing for a document without curves, which may yet be settings."""
    if len(source.head) == HEAD_BYTES and not _LONG_AXIS.search(source.text_head):
        if not _find(parse_leniently(source.text_head)[0], source).curves:
            return
    documents, problems = parse_leniently(source.text.data)
    if len(documents) < 2 and problems and problems[0].severity == "error" and not _is_named_json(source):
        return  # printed text that happens to begin with a dict
    findings = _find(documents, source)
    runs = _by_run(findings.curves)
    for run_path, curves in runs.items():
        for log in join_parts([log for each in curves for log in _logs(each, run_path, source)]):
            for path, params in findings.params.items():
                if len(runs) == 1 or path[: len(run_path)] == run_path[: len(path)]:
                    log.params = params | log.params
            if len(runs) > 1:
                log.path, log.label = None, "/".join(filter(None, (*run_path, log.label))) or None
            log.problems += problems
            if documents and _is_tensorboard_export(documents[0]):
                name_export(log, source)
            yield log


def _is_named_json(source: Source) -> bool:
    return source.name.lower().endswith(".json")


def _find(documents: list[Any], source: Source) -> Findings:
    findings = Findings(source.name)
    if documents and _is_tensorboard_export(documents[0]):
        findings.visit({"loss": documents[0]}, ())
    elif len(documents) == 1 and isinstance(documents[0], list) and names.is_loss(source.name):
        findings.visit(documents[0], ()) or findings.visit({source.name.rpartition(".")[0]: documents[0]}, ())
    elif documents:
        findings.visit(documents[0] if len(documents) == 1 else documents, ())
    return findings


def _is_tensorboard_export(document: Any) -> bool:
    first = document[0] if isinstance(document, list) and document else None
    return isinstance(first, list) and len(first) == 3 and type(first[0]) is float and 1e9 < first[0] < 4e9


def _names_run(key: str) -> bool:
    words = set(names.words_of(key))
    is_plain = bool(words) and words <= _CONTAINERS | set(SPLIT_WORDS) and not re.search(r"\d", key)
    return not is_plain and not _names_metric(key)


def _names_metric(key: str) -> bool:
    words = set(names.words_of(key)) - _CONTAINERS - set(SPLIT_WORDS)
    return len(words) == 1 and names.is_measure(words.pop())


def _by_run(curves: list[Curves]) -> dict[Path, list[Curves]]:
    """Keys such as `resnet` and `vgg` name runs if the same metrics lie under each."""
    runs: dict[Path, list[Curves]] = {}
    for each in curves:
        depth = max((at + 1 for at, key in enumerate(each.path) if _names_run(key)), default=0)
        runs.setdefault(each.path[:depth], []).append(each)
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


def _logs(curves: Curves, run_path: Path, source: Source) -> Iterator[Log]:
    keys = curves.path[len(run_path) :]
    prefix = "".join(f"{key}." for key in keys if _names_metric(key))
    records = curves.records
    if prefix:
        records.numbers = {
            name if names.axis_of(name) or names.is_loss(name) else _under(prefix, name): column
            for name, column in records.numbers.items()
        }
    # `training_history` holds validation curves too, but these then have names that say so.
    splits: list[Split] = [
        SPLIT_WORDS[word] for key in keys for word in names.words_of(key) if word in SPLIT_WORDS
    ]
    for log in logs_of(records, NAME, source, is_known=curves.is_lists or bool(prefix)):
        for series in (series for block in log.blocks for series in block.series):
            series.split = series.split or (splits[-1] if splits else None)
        yield log


def _under(prefix: str, name: str) -> str:
    return prefix[:-1] if name.lower() in ("value", "values", "y") else prefix + name


JSON = Format(NAME, sniff, read, precision=60)
