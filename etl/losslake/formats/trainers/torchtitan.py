"""torchtitan."""

import numpy as np

from losslake.formats.text.printed import Printed
from losslake.formats.trainers.declare import Line, Trainer, count_tokens


def _finish(printed: Printed) -> None:
    log = printed.log
    for kind in (*printed.declared("step"), *printed.declared("valid")):
        loss = kind.column("loss")
        if loss is None:
            continue
        # A pipeline stage without the loss prints a negative one, and every rank repeats each step.
        is_real = ~(loss.values < 0)
        loss.keep_only(is_real)
        kept = kind.take(is_real) if is_real.any() else kind
        printed.kinds[printed.kinds.index(kind)] = kept.take(
            np.append(True, np.diff(kept.marks["step"]) != 0)
        )
    log.loss_unit = "nats/token"
    log.samples_per_step = printed.stated(rb"global batch size (\d+), ")
    length = printed.stated(rb"sequence length (\d+), total steps")
    log.tokens_per_step = (
        printed.stated(rb"(\d[\d,]*) tokens per train step")
        or printed.stated(rb"tokens(?:/| per )train.step:? ([\d,]*\d)")
        or (log.samples_per_step and length and log.samples_per_step * length)
    )
    if log.tokens_per_step:
        count_tokens(log, "derived", "tokens", "steps x the global batch size x the sequence length")
    else:
        log.token_note = "tps is per device, and the line that states the global batch size is missing"
    log.planned_steps = int(printed.stated(rb", total steps (\d+)") or 0) or None
    log.parameters = printed.stated(rb"size: ([\d,]+) total parameters")


_PER_DEVICE = {name: f"{name}_per_device" for name in ("tps", "wps", "tflops")}
_MEMORY = {r"GiB\((#)%\)": r"GiB | memory share: \1%"}

TRAINER = Trainer(
    lines=(
        Line("valid", r"(?<=validate )step: #\s+loss: #", "eval", "step", _PER_DEVICE, _MEMORY),
        Line("step", r"step: #\s+loss: #.*memory: ", "train", "step", _PER_DEVICE, _MEMORY),
    ),
    finish=_finish,
    wordings={"start": "Training starts at step", "checkpoint": "Finished saving the checkpoint"},
    sample="""\
[rank0]:[titan] 2031-03-04 09:00:00,000 - root - INFO - Trainer is initialized with local batch size 2, \
global batch size 8, gradient accumulation steps 1, sequence length 128, total steps 20 (warmup 2)
[rank0]:[titan] 2031-03-04 09:00:01,000 - root - INFO - Training starts at step 1
[rank0]:[titan] 2031-03-04 09:00:11,000 - root - INFO - step: 10  loss: -1.0000  grad_norm:  1.5000  \
memory:  2.50GiB(6.25%)  tps: 256  tflops: 1.25  mfu: N/A
[rank3]:[titan] 2031-03-04 09:00:11,000 - root - INFO - step: 10  loss:  7.5000  grad_norm:  1.5000  \
memory:  2.75GiB(6.88%)  tps: 255  tflops: 1.25  mfu: N/A
[rank3]:[titan] 2031-03-04 09:00:13,000 - root - INFO - step: 20  loss:  6.2500  grad_norm:  1.2500  \
memory:  2.75GiB(6.88%)  tps: 1,280  tflops: 6.25  mfu: 2.00%
[rank3]:[titan] 2031-03-04 09:00:14,000 - root - INFO - validate step: 20  loss:  6.5000  memory:  \
2.00GiB(5.00%)  tps: 4,100
""",
)
