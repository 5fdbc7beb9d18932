"""Tell evaluation records from training records, and keep their own counters from passing as steps."""

from typing import NamedTuple

import numpy as np

from losslake.arrays import Floats, Ints, Mask, fill_forward
from losslake.formats.model import Block, Grain, Series, Split
from losslake.formats.records.columns import Numbers, Records
from losslake.interpret.frameworks import openmmlab, ultralytics
from losslake.interpret.tables.reshape import codes_of
from losslake.vocabulary import SPLIT_WORDS, split_name, squeeze, words_of

_MODE_COLUMNS = (
    "split",
    "mode",
    "phase",
    "stage",
    "set",
    "subset",
    "datasplit",
    "type",
    "event",
    "mode",
    "eventtype",
    "recordtype",
    "logtype",
    "dataset",
    "context",
    "prefix",
    "status",
    "tag",
    "name",
)


class Mode(NamedTuple):
    split: Split | None = None
    dataset: str | None = None
    grain: Grain = "step"


class Modes(NamedTuple):
    column: str | None
    codes: Ints
    """Per record, an index into `modes`."""
    modes: list[Mode]


def find_modes(records: Records) -> Modes:
    """What each record is, going by a field such as `mode` or, in mmengine's logs, by its keys."""
    by_squeezed = {squeeze(name): name for name in records.words}
    for name in (by_squeezed[column] for column in _MODE_COLUMNS if column in by_squeezed):
        codes, labels = codes_of(records, name)
        modes = [_mode_of(label) for label in labels[:50]]
        if len(labels) <= 50 and any(mode != Mode() for mode in modes):
            distinct = list(dict.fromkeys(modes))
            return Modes(name, np.array([distinct.index(mode) for mode in modes])[codes], distinct)
    if openmmlab.is_own(records) and "step" in records.numbers:
        is_training = records.has("loss") | records.has("lr") | records.has("iter")
        return Modes(None, (~is_training).astype(np.int64), [Mode("train"), Mode("eval")])
    return Modes(None, np.zeros(len(records), np.int64), [Mode()])


def _mode_of(label: str) -> Mode:
    words = words_of(label)
    splits = [SPLIT_WORDS[word] for word in words if word in SPLIT_WORDS]
    split = splits[-1] if splits else None
    if split in ("eval", "test"):
        plain = {
            "end",
            "epoch",
            "step",
            "metrics",
            "result",
            "results",
            "done",
            "summary",
            "set",
            "final",
            "on",
        }
        return Mode(split, None if set(words) <= plain | set(SPLIT_WORDS) else split_name(label)[1])
    return Mode(split, None, "epoch" if "epoch" in words else "step")


def add_series(block: Block, records: Records, modes: Modes) -> None:
    """Make a series of each column, or of each kind of record in it."""
    scored = ultralytics.SCORE if ultralytics.is_own(records.numbers) else openmmlab.SCORE
    masks = [modes.codes == code for code in range(len(modes.modes))]
    for name, column in records.numbers.items():
        for mode, mask in zip(modes.modes, masks, strict=True):
            own = column.where(mask) if len(masks) > 1 else column
            if len(own.rows):
                split = "eval" if scored.fullmatch(name) else mode.split
                block.series.append(Series(name, own.values, own.rows, split, mode.dataset, grain=mode.grain))
    for series in block.series:
        # An AverageMeter has `val`, its latest value, beside `avg`.
        if series.raw_name.endswith("_val") and f"{series.raw_name[:-4]}_avg" in records.numbers:
            series.metric = series.raw_name
    _mend_evaluation_steps(block, records, modes)
    if ultralytics.is_own(records.numbers) and "time" in records.numbers:
        block.elapsed = records.dense("time")


def _evaluates(series: Series) -> bool:
    stated = None if series.metric else split_name(series.raw_name)[0]
    return (stated or series.split) in ("eval", "test")


def _mend_evaluation_steps(block: Block, records: Records, modes: Modes) -> None:
    """Blank the counters of evaluation records where they count something other than training steps.

    1. mmengine writes step 69 on a training record, then step 1, the epoch, on a validation record.
    2. mmcv writes the number of validation batches there, and Lightning numbers each of those batches.
    Left as steps, each would look like a restart.
    """
    is_training = np.zeros(len(records), bool)
    is_batch = np.zeros(len(records), bool)
    for series in block.series:
        if not _evaluates(series):
            is_training[series.rows] = True
        elif series.raw_name.endswith("_step") and f"{series.raw_name[:-5]}_epoch" in records.numbers:
            is_batch[series.rows] = True
    is_batch &= ~is_training
    if is_training.all() or not is_training.any():
        return
    if block.step is not None:
        block.step = np.where(is_batch, np.nan, block.step)
        is_mmcv = modes.column == "mode" and openmmlab.is_own(records)
        if is_mmcv or _lags(block.step, is_training):
            is_batch |= _in_sequence(block.step, ~is_training, block, modes)
            block.step = np.where(is_training, block.step, np.nan)
    if block.batch is not None:
        if block.step is None:
            is_batch |= _in_sequence(block.batch, ~is_training, block, modes)
        block.batch = np.where(is_training, block.batch, np.nan)
    if is_batch.any():
        block.series = [part for series in block.series for part in _set_batches_apart(series, is_batch)]


def _lags(steps: Floats, is_training: Mask) -> bool:
    """Whether most evaluations state a lower step than training had reached, and not just the one before."""
    reached = fill_forward(np.where(is_training, steps, np.nan))
    own = ~is_training & ~np.isnan(steps) & ~np.isnan(reached)
    if not own.any():
        return False
    # A table may list all training records first and then all evaluations, at true steps.
    is_listed_after = own.sum() > 1 and own.argmax() > np.flatnonzero(is_training)[-1]
    if is_listed_after and steps[own].max() > 0.5 * np.nanmax(reached):
        return False
    return bool((steps[own] < reached[own] - 1).mean() > 0.5)


def _in_sequence(counter: Floats, is_evaluation: Mask, block: Block, modes: Modes) -> Mask:
    """Evaluation records that count on from their neighbour within one epoch: its batches."""
    follows = is_evaluation[1:] & is_evaluation[:-1] & (counter[1:] > counter[:-1])
    follows &= modes.codes[1:] == modes.codes[:-1]
    follows &= block.epoch[1:] == block.epoch[:-1] if block.epoch is not None else False
    in_sequence: Mask = np.append(follows, False) | np.append(False, follows)
    return in_sequence


def _set_batches_apart(series: Series, is_batch: Mask) -> list[Series]:
    assert series.rows is not None
    column = Numbers(series.rows, series.values)
    parts: list[tuple[Numbers, Grain]] = [
        (column.where(~is_batch), series.grain),
        (column.where(is_batch), "batch"),
    ]
    return [
        Series(series.raw_name, part.values, part.rows, series.split, series.dataset, series.metric, grain)
        for part, grain in parts
        if len(part.rows)
    ]
