"""Bring together a run that keeps each split in a file of its own, as `train_log.csv` and `val_log.csv`."""

import re

from losslake.decode import Source
from losslake.formats.model import Log
from losslake.normalize.vocabulary import SPLIT_WORDS, split_name

_SPLIT_WORD = re.compile(r"(?i)(?<![a-z])(train(?:ing)?|learn|val(?:i|id|idation)?|eval|test)(?![a-z])")
_PLAIN = re.compile(r"(?i)(?:[\W_]|logs?|metrics|history|results|stats|error|loss(?:es)?)*\.\w+")


def name_split_file(log: Log, source: Source) -> None:
    """Only if no series belongs to another split: `train_log.csv` often holds the validation loss too."""
    found = _SPLIT_WORD.findall(source.name)
    if len(found) != 1:
        return
    split, rest = SPLIT_WORDS.get(found[0].lower(), "train"), _SPLIT_WORD.sub("", source.name)
    series = [each for block in log.blocks for each in block.series]
    stated = {(None if each.metric else split_name(each.raw_name)[0]) or each.split for each in series}
    if not stated <= {split, None} or (split == "test" and not _PLAIN.fullmatch(rest)):
        return  # `test_run3.csv` is a trial of the code
    for each in series:
        each.split = split
    has_axis = all(block.step is not None or block.epoch is not None for block in log.blocks)
    if has_axis and log.step_basis == "logged":
        log.key = f"{source.folder}/{rest}/{log.label or ''}"
