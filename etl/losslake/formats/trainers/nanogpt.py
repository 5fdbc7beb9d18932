"""nanoGPT."""

import numpy as np

from losslake.arrays import without_spikes
from losslake.formats.text.kinds import all_lines, latest
from losslake.formats.text.printed import Printed
from losslake.formats.trainers.declare import Line, Trainer, count_tokens


def _finish(printed: Printed) -> None:
    log = printed.log
    estimates = all_lines(printed.declared("estimate"))
    for kind in printed.declared("iter"):
        if mfu := kind.column("mfu"):
            mfu.keep_only(mfu.values >= 0)  # -100% until it has been measured
        if (time := kind.values("time")) is not None:
            # The time is one iteration's, but holds any evaluation or compiling just before it, once.
            is_long = latest(estimates, kind.lines) > latest(kind.lines, kind.lines)
            is_long[0] = True
            usual = np.median(time[~is_long]) if not is_long.all() else time
            pace = np.where(is_long, np.minimum(time, usual), time)
            pace = without_spikes(pace)  # some forks evaluate or save without a line to say so
            kind.marks["step_seconds"], kind.marks["duration"] = pace / 1000, (time - pace) / 1000
    log.loss_unit = "nats/token"
    log.tokens_per_step = printed.stated(rb"tokens per iteration will be: ([\d,]+)")
    if log.tokens_per_step:
        log.token_step_offset = 1
        count_tokens(
            log, "derived", "tokens", "iterations, counted from 0, x the stated tokens per iteration"
        )
    log.planned_steps = int(printed.number("max_iters", "Overriding.max_iters") or 0) or None
    millions = printed.stated(rb"number of parameters: ([\d.]+)M")
    log.parameters = millions and millions * 1e6


TRAINER = Trainer(
    lines=(
        Line("iter", r"iter #: loss #, time #ms", step="iter", metrics={"time": "ms_per_step"}),
        Line("estimate", r"step #: train loss #, val loss #", None, "step", {"train loss": "loss_estimate"}),
    ),
    finish=_finish,
    sample="""\
tokens per iteration will be: 2,048
number of parameters: 0.75M
step 0: train loss 4.2500, val loss 4.3750
iter 0: loss 4.1250, time 3100.00ms, mfu -100.00%
iter 10: loss 3.5000, time 100.00ms, mfu 1.25%
step 20: train loss 3.1250, val loss 3.2500
saving checkpoint to out/tiny
iter 20: loss 3.0000, time 2100.00ms, mfu 1.25%
""",
)
