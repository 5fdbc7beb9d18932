"""Settings and closing figures that lie beside a log, as JSON or YAML. They become the run's params."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from losslake import limits, vocabulary
from losslake.decode import Source
from losslake.decode.encoding import to_utf8
from losslake.errors import NotALogError
from losslake.formats.model import Format, Log, Match, Problem
from losslake.formats.records.json_text import opens_as_json, parse_leniently, without_preamble
from losslake.formats.records.params import flatten

NAME = "settings"
_YAML = (".yaml", ".yml")
_SETTINGS_NAME = re.compile(
    r"(?i)(?:.*[-_.])?(?:config|configs|configuration|cfg|conf|args|arguments|opt|opts|options|hyp|h?params|"
    r"hyper_?param(?:eter)?s|parameters|settings|flags|variant)(?:[-_.].*)?"
)
_FIGURES_NAME = re.compile(r"(?i)(?:.*[-_.])?(?:results?|summary|metrics|scores|eval)(?:[-_.].*)?")
_FIGURES_BYTES = 1 << 16
_OTHER_NAME = re.compile(
    r"(?i)(?:tokenizer|special_tokens|added_tokens|vocab|(?:pre)?processor_config|chat_template|package|composer"
    r"|[tj]sconfig|dataset_info|\.|_config\.y|wandb-).*|.*\.index\.json"
)
_KEY = re.compile(rb'(?m)(?:^[ \t]*|[{,]\s*)"?([A-Za-z_][\w.-]{0,60})"?[ \t]*:')
_INNER_FOLDER = re.compile(r"(?:tmp-)?checkpoint-\d+|last-checkpoint|\.hydra")
_PREFIXES = {"adapter_config": "adapter.", "generation_config": "generation."}
_LABEL_TABLES = ("id2label", "label2id")


def sniff(source: Source) -> Match | None:
    stem, suffix = posixpath.splitext(source.name)
    is_json = suffix.lower() == ".json" and opens_as_json(source.text_head)
    if not (is_json or (suffix.lower() in _YAML and source.text_head)):
        return None
    if _is_settings(source, stem):
        return Match(60, "it holds settings or closing figures")
    return Match(55, "of its name")


def _is_settings(source: Source, stem: str) -> bool:
    if _OTHER_NAME.fullmatch(source.name) or source.text_head[:256].lstrip().startswith(b"["):
        return False
    if _SETTINGS_NAME.fullmatch(stem):
        return True
    if source.size > _FIGURES_BYTES:  # predictions, or a score for each sample
        return False
    if _FIGURES_NAME.fullmatch(stem):
        return True
    keys = {key.decode() for key in _KEY.findall(source.text_head[:8192])}
    return sum(vocabulary.is_setting(key) or key in ("lr", "learning_rate", "epochs") for key in keys) > 1


def read(source: Source) -> Iterator[Log]:
    stem, suffix = posixpath.splitext(source.name)
    if not _is_settings(source, stem):
        raise NotALogError("it holds neither training metrics nor a run's settings")
    data = b""
    if source.size <= limits.SETTINGS_BYTES:
        with source.open() as stream:
            data = stream.read(limits.SETTINGS_BYTES + 1)
    if not 0 < len(data) <= limits.SETTINGS_BYTES:
        raise NotALogError(
            f"it is no log, and at over {limits.SETTINGS_BYTES // limits.MIB} MiB no settings file"
        )
    settings, problems = _parse(to_utf8(data)[0], is_yaml=suffix.lower() in _YAML)
    if not isinstance(settings, dict):
        raise NotALogError("it holds neither training metrics nor a run's settings")
    prefix = _PREFIXES.get(stem, "")
    if stem == "config" and ("architectures" in settings or "transformers_version" in settings):
        prefix, settings = (
            "model.",
            {key: value for key, value in settings.items() if key not in _LABEL_TABLES},
        )
    params = flatten(settings, prefix)
    if params.get("total_flos") == 0:
        del params["total_flos"]
    above, folder = posixpath.split(source.folder)
    yield Log(
        NAME,
        path=above if _INNER_FOLDER.fullmatch(folder) else source.folder,
        params=params,
        problems=problems,
    )


def _parse(data: bytes, *, is_yaml: bool) -> tuple[Any, list[Problem]]:
    if is_yaml:
        from losslake.formats.settings.yaml_text import parse_yaml

        return parse_yaml(without_preamble(data))
    documents, problems = parse_leniently(data)
    return (documents[0] if documents else None), problems


FORMATS = [Format(NAME, sniff, read, precision=0)]
