"""OpenNMT-py."""

from dataclasses import replace

import numpy as np

from losslake.formats.text.printed import Printed
from losslake.formats.trainers.declare import Line, Trainer, count_tokens, mark


def _finish(printed: Printed) -> None:
    log, steps = printed.log, printed.declared("step")
    mark(steps, "elapsed", "elapsed")
    for kind in steps:
        rate, clock = kind.values("target tok/s"), kind.values("elapsed")
        if rate is not None and clock is not None:
            window = np.diff(clock, prepend=0)
            kind.marks["token_gain"] = rate * np.where(window < 0, clock, window)
            count_tokens(log, "estimated", "target tokens", "the sum of target tok/s x whole seconds")
    for kind in printed.declared("valid"):
        if perplexity := kind.column("Validation perplexity"):  # which is e to the loss
            name, values = f"ln({perplexity.name})", np.log(perplexity.values)
            kind.columns.append(replace(perplexity, name=name, values=values, metric="loss"))
    log.loss_unit = "nats/token"
    log.parameters = printed.stated(rb"\* number of parameters: (\d+)")


TRAINER = Trainer(
    lines=(
        Line(
            "step",
            r"Step #(?:/ ?#)?; acc: ",
            step="Step",
            metrics={"xent": "loss"},
            rewrites={
                r"(#)/ ?(#) tok/s": r"source tok/s: \1; target tok/s: \2",
                r"bsz: (#)/ ?(#)/ ?(#)": r"source bsz: \1; target bsz: \2; sentence bsz: \3",
                r"; (#) sec": r"; elapsed: \1",
            },
        ),
        Line("valid", r"Validation \w+: #", "eval"),
        Line("summary", r"Train \w+: #", yields_to=("step", "_overall")),
    ),
    finish=_finish,
    sample="""\
[2031-03-04 09:00:00,000 INFO] Start training loop and validate every 100 steps...
[2031-03-04 09:00:10,000 INFO] Step 50/  100; acc:   5.50; ppl: 1096.63; xent: 7.00; lr: 0.00010; \
900/1000 tok/s;     10 sec
[2031-03-04 09:00:15,000 INFO] Step 100/  100; acc: 9.5; ppl: 403.4; xent: 6.0; lr: 0.00020; sents:    \
800; bsz:  190/ 220/16; 1900/2200 tok/s;     15 sec;
[2031-03-04 09:00:16,000 INFO] Train perplexity: 665.1
[2031-03-04 09:00:16,000 INFO] Validation perplexity: 350.5
[2031-03-04 09:00:16,000 INFO] Validation accuracy: 10.25
[2031-03-04 09:00:17,000 INFO] Saving checkpoint out/tiny_step_100.pt
""",
)
