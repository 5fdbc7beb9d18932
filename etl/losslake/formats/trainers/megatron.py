"""Megatron-LM and Megatron-DeepSpeed."""

import re

import numpy as np

from losslake.arrays import typical_gap
from losslake.formats.model import EventKind
from losslake.formats.text.kinds import Column, Kind
from losslake.formats.text.printed import Printed
from losslake.formats.trainers.declare import Line, Trainer, by_set, count_tokens, mark

_SET = re.compile(r"validation-(\S+) loss at")
METRICS = {
    "consumed samples": "samples",
    "elapsed time per iteration (ms)": "ms_per_step",
    "number of skipped iterations": "skipped_steps",
    "number of nan iterations": "nan_steps",
    **dict.fromkeys(("lm loss", "lm_loss", "lm loss value", "lm_loss value"), "loss"),
    **dict.fromkeys(("lm loss PPL", "lm_loss_ppl value"), "perplexity"),
}
WORDINGS: dict[EventKind, str] = {
    "start": r"\[before the start of training step\]|^training \.\.\.",
    "end": r"\[after training is done\]|results at the end of training",
    "checkpoint": r"successfully saved checkpoint|Saved \S+mp_rank_00_model_states",
    "resume": r"successfully loaded (?:checkpoint|\S+model_states)",
}


def finish_common(printed: Printed) -> None:
    """What GPT-NeoX has kept of Megatron."""
    log, iterations = printed.log, printed.declared("iteration")
    mark(iterations, "step_seconds", "elapsed time per iteration (ms)", 1e-3)
    for kind in iterations:
        _restore_nan(kind)
    if any(column.name in ("lm loss", "lm_loss") for kind in iterations for column in kind.columns):
        log.loss_unit = "nats/token"


def _restore_nan(kind: Kind) -> None:
    """A NaN loss is not printed at all. Nor is the loss of a stretch in which every step was skipped."""
    loss = next((column for column in kind.columns if column.metric == "loss"), None)
    if (loss and loss.stated is None) or "step" not in kind.marks:
        return
    none = np.zeros(len(kind))
    skipped, nans = (kind.values(f"number of {what} iterations") for what in ("skipped", "nan"))
    step = kind.marks["step"]
    done = np.abs(np.diff(step, prepend=2 * step[0] - step[1] if len(step) > 1 else 0))
    is_nan = (none if nans is None else nans) > 0
    if loss is None and is_nan.any() and not any(column.sense.is_loss for column in kind.columns):
        kind.columns.append(Column("lm loss", none + np.nan, is_nan, "train", metric="loss"))
    elif loss is not None and loss.stated is not None:
        loss.stated = loss.stated | is_nan | ((none if skipped is None else skipped) < done)


def _finish(printed: Printed) -> None:
    finish_common(printed)
    log, iterations = printed.log, printed.declared("iteration")
    length = printed.number("seq_length", "encoder_seq_length")
    if mark(iterations, "tokens", "consumed tokens"):
        count_tokens(log, "logged", "tokens", "the log's consumed tokens")
    elif length and mark(iterations, "tokens", "consumed samples", length):
        count_tokens(log, "derived", "tokens", f"consumed samples x a seq_length of {length:,.0f}")
    else:
        log.token_note = "seq_length is in the argument dump, which this file lacks"
    sizes = [values for kind in iterations if (values := kind.values("global batch size")) is not None]
    if sizes and np.ptp(np.concatenate(sizes)) == 0:
        log.samples_per_step = float(sizes[0][0])
    billions = printed.stated(rb"Total number of parameters in billions: ([\d.]+)")
    log.parameters = billions * 1e9 if billions else _parameters(printed)
    for kind in iterations:
        _discount_first(kind)
    for rule in ("valid", "closing"):
        for name, kind in by_set(printed, rule, _SET):
            for column in kind.columns:
                column.dataset = name or None


def _parameters(printed: Printed) -> float | None:
    """The count of one rank is the model's only if the model is not split."""
    sizes = (
        printed.number(f"{way}_model_parallel_size")
        or printed.stated(rb"%s-model-parallel size: (\d+)" % way.encode())
        for way in ("tensor", "pipeline")
    )
    if all(size == 1 for size in sizes) and (printed.number("expert_model_parallel_size") or 1) == 1:
        return printed.stated(rb"number of parameters on \(tensor, pipeline\) [^:\n]+: (\d+)")
    return None


def _discount_first(kind: Kind) -> None:
    """A launch's first iteration gets a line of its own, and is in the next line's mean as well."""
    step, seconds = kind.marks.get("step"), kind.marks.get("step_seconds")
    if step is None or seconds is None or (usual := typical_gap(step)) < 2:
        return
    gaps, seconds = np.diff(step), seconds.copy()
    for at in np.flatnonzero((step[:-1] % usual == 1) & (gaps == usual - 1)).tolist():
        rest = (seconds[at + 1] * usual - seconds[at]) / gaps[at]
        later = np.median(seconds[at + 1 :][-10:])
        if rest > 0 and abs(rest - later) < abs(seconds[at + 1] - later):  # some forks reset their timer
            seconds[at + 1] = rest
    kind.marks["step_seconds"] = seconds


_AT = {r"^.*?(iteration #)[^|]*": r"\1 ", r"^(?!iteration)[^|]*": ""}

TRAINER = Trainer(
    lines=(
        Line("iteration", r"iteration #/ ?# \|.*elapsed time", step="iteration", metrics=METRICS),
        Line(
            "test",
            r"validation loss at [^|]*(?:on test set|for test data)",
            "test",
            "iteration",
            METRICS,
            _AT,
        ),
        Line(
            "closing",
            r"validation(?:-\S+)? loss at [^|]*(?:on validation set|for val data)",
            *("eval", "iteration", METRICS, _AT),
            yields_to=("valid", "_final"),
        ),
        Line("valid", r"validation(?:-\S+)? loss at iteration", "eval", "iteration", METRICS, _AT),
    ),
    finish=_finish,
    wordings=WORDINGS,
    sample="""\
  seq_length ...................................... 512
[before the start of training step] datetime: 2031-03-04 09:00:00
 iteration       10/      30 | consumed samples:           80 | elapsed time per iteration (ms): 500.0 | \
learning rate: 1.000000E-04 | global batch size:     8 | lm loss: 9.500000E+00 | grad norm: 3.250 | \
number of skipped iterations:   0 | number of nan iterations:   0 |
 iteration       20/      30 | consumed samples:          160 | elapsed time per iteration (ms): 250.0 | \
learning rate: 2.000000E-04 | global batch size:     8 | lm loss: 8.250000E+00 | grad norm: 2.500 | \
number of skipped iterations:   0 | number of nan iterations:   0 |
 validation loss at iteration 20 | lm loss value: 8.125000E+00 | lm loss PPL: 3.377868E+03 |
  successfully saved checkpoint from iteration      20 to out/ckpt
 iteration       30/      30 | consumed samples:          240 | elapsed time per iteration (ms): 250.0 | \
learning rate: 3.000000E-04 | global batch size:     8 | grad norm: nan | number of skipped iterations:   \
0 | number of nan iterations:   4 |
 validation loss at iteration 30 on validation set | lm loss value: 8.500000E+00 | lm loss PPL: \
4.914769E+03 |
 validation loss at iteration 30 on test set | lm loss value: 8.750000E+00 | lm loss PPL: 6.310688E+03 |
""",
)
