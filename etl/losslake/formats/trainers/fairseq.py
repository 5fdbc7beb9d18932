"""fairseq, in its simple and its JSON log format."""

import re

from losslake.formats.text.kinds import Kind
from losslake.formats.text.printed import Printed
from losslake.formats.trainers.declare import Line, Trainer, by_set, count_tokens, mark
from losslake.vocabulary import SPLIT_WORDS

_STEP = r"\S*num_updates"
_WALLS = {"train_wall": "train_wall"}
_SUBSET = re.compile(r"""valid on '([^']+)' subset|"epoch": \d+, "(\S+?)_loss":""")
_SPEECH = re.compile("audio|speech|wav2vec|hubert")


def _finish(printed: Printed) -> None:
    log = printed.log
    windows = printed.declared("inner") or printed.declared("epoch")
    has_stamps = any("logged_at" in kind.marks for kind in windows)
    if not has_stamps and not mark(windows, "elapsed", "wall"):
        mark(windows, "elapsed", "train_wall")
    names = " ".join(column.name for kind in windows for column in kind.columns)
    task = " ".join(
        str(log.params.get(name)) for name in ("task", "task._name", "criterion", "criterion._name")
    )
    if _SPEECH.search(task) or "code_perplexity" in names:
        log.token_note = "this is a speech model, so fairseq's wpb counts no text tokens"
    else:
        if mark(windows, "tokens_per_step", "wpb") or mark(windows, "tokens_per_step", "train_wpb"):
            count_tokens(
                log, "estimated", "target tokens", "the sum of wpb, a rounded mean, times the updates"
            )
        by_sentence = log.params.get("sentence_avg") or log.params.get("optimization.sentence_avg")
        if "ppl" in names:
            log.loss_unit = "bits/sentence" if by_sentence else "bits/token"
    log.planned_steps = int(printed.number("max_update", "optimization.max_update") or 0) or None
    log.parameters = printed.stated(rb"num\. (?:shared )?model params: ([\d,]+)")
    _name_subsets(by_set(printed, "valid", _SUBSET))


def _name_subsets(parts: list[tuple[str, Kind]]) -> None:
    """In JSON each name begins with its subset's."""
    is_one = len({subset for subset, _ in parts}) == 1
    for subset, kind in parts:
        for column in kind.columns:
            column.split = "test" if subset == "test" else "eval"
            column.dataset = None if is_one or subset in ("", "valid", "dev", "test") else subset
            if subset not in SPLIT_WORDS and (rest := column.name.removeprefix(f"{subset}_")) != column.name:
                column.metric = {"ppl": "perplexity"}.get(rest, rest)


TRAINER = Trainer(
    lines=(
        Line(
            "inner",
            r"epoch #: # / # .*num_updates=",
            step=_STEP,
            metrics=_WALLS,
            rewrites={": # / # ": " | "},
        ),
        Line("inner", r'\{"epoch": #, "update": .*num_updates', step=_STEP, metrics=_WALLS),
        Line(
            "valid",
            r"epoch # \| valid on .*num_updates",
            "eval",
            _STEP,
            rewrites={r"valid on '[^']*' subset": ""},
        ),
        Line(
            "epoch",
            r"epoch # \| loss .*num_updates",
            step=_STEP,
            metrics=_WALLS,
            yields_to=("inner", "_epoch"),
        ),
        Line(
            "epoch",
            r'\{"epoch": #, "(?:train_|loss).*num_updates',
            step=_STEP,
            metrics={"train_train_wall": "train_wall"},
            yields_to=("inner", "_epoch"),
        ),
        Line("valid", r'\{"epoch": #, "\S+_loss": ', "eval", _STEP),
    ),
    finish=_finish,
    wordings={
        "checkpoint": r"(?i)saved checkpoint ",
        "resume": r"(?i)loaded checkpoint ",
        "start": r"begin training epoch",
    },
    sample="""\
2031-03-04 09:00:00 | INFO | fairseq_cli.train | Namespace(max_update=200, task='translation', \
sentence_avg=False)
2031-03-04 09:00:01 | INFO | fairseq.trainer | begin training epoch 1
2031-03-04 09:00:21 | INFO | train_inner | epoch 001:    100 / 200 loss=12.5, nll_loss=12, ppl=4096, \
wps=15000, wpb=3000, bsz=90, num_updates=100, lr=2e-05, gnorm=3.5, train_wall=19, wall=21
2031-03-04 09:00:41 | INFO | train_inner | epoch 001:    200 / 200 loss=10.75, nll_loss=10, ppl=1024, \
wps=16000, wpb=3200, bsz=95, num_updates=200, lr=4e-05, gnorm=2.25, train_wall=19, wall=41
2031-03-04 09:00:43 | INFO | valid | epoch 001 | valid on 'valid' subset | loss 9.5 | nll_loss 9 | ppl \
512 | num_updates 200
2031-03-04 09:00:45 | INFO | fairseq.checkpoint_utils | saved checkpoint out/checkpoint1.pt (epoch 1 @ \
200 updates)
2031-03-04 09:00:45 | INFO | train | epoch 001 | loss 11.625 | nll_loss 11 | ppl 2048 | wpb 3100 | \
num_updates 200 | lr 4e-05 | gnorm 2.875
2031-03-04 09:00:45 | INFO | fairseq_cli.train | done training in 44.0 seconds
""",
)
