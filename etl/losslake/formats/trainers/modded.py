"""modded-nanogpt, whose log starts with the script that wrote it."""

import math
import re

import numpy as np

from losslake.formats.text.kinds import Kind
from losslake.formats.text.printed import Printed
from losslake.formats.text.settings import scalar
from losslake.formats.trainers.declare import NEVER, Line, Trainer, count_tokens, mark

_CLASS = re.compile(rb"^class Hyperparameters.*\n((?:(?:[ \t].*)?\n){1,200})", re.MULTILINE)
_SETTING = re.compile(r"^    (\w+) *(?::[^=\n]*)?= *([^#\n]+)", re.MULTILINE)
_MOST_WARM_UP = 32
_PRODUCT = re.compile(r"\d{1,9}(?: *\* *\d{1,9}){1,5}")


def _finish(printed: Printed) -> None:
    log = printed.log
    block = _CLASS.search(printed.shapes.text.data)
    log.params = {
        name: math.prod(map(int, text.split("*"))) if _PRODUCT.fullmatch(text.strip()) else scalar(text)
        for name, text in _SETTING.findall(block[1].decode() if block else "")
    }
    for kind in printed.declared("step"):
        clock = kind.column("train_time")
        mark([kind], "elapsed", "train_time", 1e-3 if clock and clock.unit == "ms" else 1)
        if "elapsed" in kind.marks:
            _leave_out_warm_up(kind)
        if (held_out := kind.column("val_loss")) and held_out.stated is not None:
            for column in kind.columns:  # a validation line repeats the times of its step
                if column.name in ("train_time", "step_avg"):
                    column.keep_only(~held_out.stated)
    log.loss_unit = "nats/token"
    if any("schedule" in name and ("bs" in name or "batch" in name) for name in log.params):
        log.token_note = "the batch size follows a schedule in the script"
    elif size := _tokens_per_step(printed):
        log.tokens_per_step = size
        count_tokens(log, "derived", "tokens", "steps x the batch size in the script's Hyperparameters")


def _leave_out_warm_up(kind: Kind) -> None:
    """Older scripts restart the clock after a few steps, so that compiling does not count."""
    step, clock = kind.marks["step"], kind.marks["elapsed"]
    restarts = np.flatnonzero((np.diff(clock) < 0) & (np.diff(step) > 0) & (step[:-1] <= _MOST_WARM_UP))
    if len(restarts):
        clock, last = clock.copy(), int(restarts[0])
        clock[: last + 1] = np.where(step[: last + 1] == step[last], 0, np.nan)
        kind.marks["elapsed"] = clock


def _tokens_per_step(printed: Printed) -> float | None:
    """Over time the script has counted a batch in sequences, in tokens, and as one sequence per device."""
    size, length = printed.number("batch_size"), printed.number("sequence_length")
    if size and length:
        return size * length
    devices = printed.stated(rb"assert world_size == (\d+)")
    per_device = printed.number("train_seq_len", "seq_len")
    return printed.number("train_batch_size") or size or (devices and per_device and devices * per_device)


TRAINER = Trainer(
    lines=(
        Line(
            "step",
            r"step:#/# .*train_time:#m?s",
            *(None, "step", {"train_time": "train_time", "step_avg": "step_avg"}),
        ),
    ),
    finish=_finish,
    wordings={"start": NEVER, "resume": NEVER},
    sample="""\
class Hyperparameters:
    batch_size : int = 2*4 # sequences, over all devices
    sequence_length : int = 64
best_loss = 99.5
log(f"step:{n}/{total} val_loss:{held_out:.4f} train_time:{ms:.0f}ms step_avg:{ms/n:.2f}ms")
====================
step:0/2 val_loss:10.7500 train_time:0ms step_avg:nanms
step:1/2 train_loss:10.5000 train_time:400ms step_avg:400.00ms
step:2/2 train_loss:9.2500 train_time:600ms step_avg:300.00ms
step:2/2 val_loss:9.1250 train_time:600ms step_avg:300.00ms
""",
)
