"""llm.c: its console output, and the main.log that it writes."""

from losslake.formats.text.printed import Printed
from losslake.formats.trainers.declare import Line, Trainer, count_tokens, mark


def _finish(printed: Printed) -> None:
    log = printed.log
    mark(printed.declared("console"), "step_seconds", "time", 1e-3)
    log.loss_unit = "nats/token"
    log.tokens_per_step = printed.stated(rb"total_batch_size=(\d+)") or printed.number("total batch size")
    if log.tokens_per_step:
        count_tokens(log, "derived", "tokens", "steps x total_batch_size")
    elif printed.declared("file"):
        log.token_note = "main.log does not state total_batch_size"
    log.parameters = printed.number("num_parameters")


_METRICS = {"trl": "loss", "tel": "loss", "norm": "grad_norm", "time": "ms_per_step", "eval": "hellaswag"}
_STEP = {"^s:": "step:"}

TRAINER = Trainer(
    lines=(
        Line(
            "console",
            r"step #/# \| loss ",
            step="step",
            metrics=_METRICS,
            rewrites={
                r"(loss|norm) (#) \((#)z\)": r"\1 \2 | \1 z-score: \3",
                r"\([-+]?(?:nan|inf)z\)": "",
                r"\| (#) ms": r"| time: \1 ms",
                r"(#)% \S+ MFU": r"mfu: \1%",
                r"\| #\.?[a-z]{4}.*": "",  # cut short by another writer's message
            },
        ),
        Line("valid", r"^val loss #$", "eval"),
        Line("valid", r"HellaSwag: #/# = #", "eval", None, {"HellaSwag": "hellaswag"}, {"#/# =": ""}),
        Line("file", r"^s:# trl:", "train", "step", _METRICS, _STEP),
        Line("file valid", r"^s:# (?:tel|eval):", "eval", "step", _METRICS, _STEP),
    ),
    finish=_finish,
    wordings={"checkpoint": "Writing checkpoint at step"},
    sample="""\
| total batch size      | 4096                                               |
val loss 10.875000
step    1/2 | loss 10.750000 (+nanz)| norm 12.5000 (+nanz)| lr 1.00e-04 | 500.00 ms | 10.0% bf16 MFU | \
8192 tok/s
step    2/2 | loss 9.500000 (-1.25z)| norm 6.2500 (+0.50z)| lr 2.00e-04 | 250.00 ms | 20.0% bf16 MFU | \
16384 tok/s
val loss 9.250000
HellaSwag: 25/100 = 0.250000
""",
)
