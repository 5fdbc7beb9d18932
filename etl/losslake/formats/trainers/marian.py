"""Marian 1.7 to 1.12."""

import posixpath
import re

import numpy as np

from losslake.formats.text.printed import Printed
from losslake.formats.trainers.declare import Line, Trainer, count_tokens, mark

_UNITS = {"ce-mean-words": "nats/token", "ce-mean": "nats/sentence", "cross-entropy": "nats/sentence"}
_PAIRED_NAME = re.compile(r"(?i)train(?:ing)?|valid(?:ation)?|dev")


def _finish(printed: Printed) -> None:
    log, updates = printed.log, printed.declared("update")
    mark(updates, "duration", "Time")
    has_counts = mark(updates, "tokens", "total labels")
    if has_counts:
        count_tokens(log, "logged", "target tokens", "the label count that follows the cost")
    for kind in updates:
        time, rate = kind.values("Time"), kind.values("words/s")
        if not has_counts and time is not None and rate is not None:
            kind.marks["token_gain"] = time * rate
            count_tokens(
                log, "estimated", "target tokens", "the sum of Time x words/s, both rounded in the log"
            )

    cost_type = log.params.get("cost-type")
    log.loss_unit = (
        "nats/token" if has_counts and cost_type in (None, "ce-sum") else _UNITS.get(str(cost_type))
    )
    validators = {column.name for kind in printed.declared("valid") for column in kind.columns}
    validation_unit = next((unit for name, unit in _UNITS.items() if name in validators), log.loss_unit)
    if validation_unit != log.loss_unit:  # a run has one unit for both losses
        log.loss_unit = None
    for kind in updates if cost_type == "perplexity" else ():
        if cost := kind.column("Cost"):
            cost.metric = "perplexity"
    if updates_planned := re.fullmatch(r"(\d{1,15})u", str(log.params.get("after"))):
        log.planned_steps = int(updates_planned[1]) or None
    log.planned_steps = log.planned_steps or int(printed.number("after-batches") or 0) or None
    for kind in printed.declared("valid"):
        for column in kind.columns:
            if column.name.endswith(" stalls"):
                column.metric = column.name.replace(" ", "_")
                column.keep_only(~np.isnan(column.values))
    # train.log and valid.log are one run, and so are model.train.2.log and model.valid.2.log.
    if _PAIRED_NAME.search(printed.source.name):
        log.key = posixpath.join(printed.source.folder, _PAIRED_NAME.sub("*", printed.source.name))


TRAINER = Trainer(
    lines=(
        Line(
            "update",
            r"Ep\. # : Up\. # : Sen\. ",
            step=r"Up\.",
            metrics={"Sen.": "sentences_in_epoch", "Time": "time", "words/s": "words_per_s"},
            rewrites={
                r" \* (#)(?= @| after)": r" | labels: \1",
                r" @ (#)": r" | last labels: \1",
                r" after (#)": r" | total labels: \1",
                " : ": " | ",
            },
        ),
        Line(
            "valid",
            r"Ep\. # : Up\. # : \S+ : #",
            split="eval",
            step=r"Up\.",
            metrics={"ce-mean-words": "loss"},
            rewrites={
                r" : (\S+) : (#) : stalled (#).*": r" | \1: \2 | \1 stalls: \3",
                r" : (\S+) : (#).*": r" | \1: \2",
                " : ": " | ",
            },
        ),
    ),
    finish=_finish,
    wordings={
        "start": "Training started",
        "end": "Training finished",
        "resume": r"Loading model from|Model reloaded from",
        "checkpoint": r"Saving model (?:weights and runtime parameters )?to (?!\S+\.orig)",
        "crash": r"\] Error: |^Error: |Exit Code: (?!0\s*$)|CANCELLED AT|Segmentation fault|oom[-_]kill",
    },
    sample="""\
[2031-03-04 09:00:00] [config] cost-type: ce-mean-words
[2031-03-04 09:00:00] [config] devices:
[2031-03-04 09:00:00] [config]   - 0
[2031-03-04 09:00:00] [config]   - 1
[2031-03-04 09:00:02] Training started
[2031-03-04 09:00:12] Ep. 1 : Up. 100 : Sen. 8,200 : Cost 7.25000000 : Time 10.00s : 2000.00 words/s : \
gNorm 2.5000
[2031-03-04 09:00:17] Ep. 1 : Up. 200 : Sen. 16,900 : Cost 6.50000000 : Time 5.00s : 4400.00 words/s : \
gNorm 1.5000
[2031-03-04 09:00:18] Saving model weights and runtime parameters to out/model.npz
[2031-03-04 09:00:19] [valid] Ep. 1 : Up. 200 : ce-mean-words : 6.125 : new best
[2031-03-04 09:00:20] [valid] Ep. 1 : Up. 200 : chrf : 11.5 : stalled 1 times (last best: 12.25)
[2031-03-04 09:00:21] Training finished
""",
)
