"""Make up trainings at random, and write their records in each format."""

import json
import random
from dataclasses import dataclass

from formats.trackers import builders

LOSSES = [
    ("loss", "val_loss"),
    ("train_loss", "valid_loss"),
    ("tr_loss", "va_loss"),
    ("train/loss", "eval/loss"),
    ("Loss/train", "Loss/val"),
    ("training_loss", "dev_loss"),
    ("trainLoss", "testLoss"),
]
SCORES = ["val_acc", "valid_ppl", "eval/f1", "dev_bleu", "test_accuracy"]
OTHERS = ["lr", "learning_rate", "grad_norm", "gnorm", "acc", "kl"]
CLOCKS = {"elapsed": 1, "elapsed_s": 1, "elapsed_min": 60, "elapsed_hrs": 3600, "total_time": 1}
TOKENS = ["tokens_seen", "total_tokens", "consumed_tokens", "trained_tokens"]
COUNTERS = [("step",), ("iter",), ("global_step",), ("epoch",), ("epoch", "step"), ("epoch", "batch")]


@dataclass
class Script:
    """What a training loop logs. Each training that it runs has other values."""

    counters: tuple
    loss: str
    eval_loss: str
    score: str
    others: list
    clock: str | None
    tokens: str | None
    gap: int
    eval_every: int

    @classmethod
    def made_up(cls, rng: random.Random):
        counters = rng.choice(COUNTERS)
        return cls(
            counters,
            *rng.choice(LOSSES),
            rng.choice(SCORES),
            rng.sample(OTHERS[rng.randrange(2) :: 2], rng.randrange(3)),
            rng.choice([None, *CLOCKS]),
            rng.choice([None, None, *TOKENS]),
            1 if counters == ("epoch",) else rng.choice([1, 10, 50]),
            rng.choice([4, 5, 6]),
        )

    def counts(self, number):
        epoch, within = divmod(number - 1, self.eval_every)
        if self.counters == ("epoch", "batch"):
            return {"epoch": epoch + 1, "batch": (within + 1) * self.gap}
        *coarse, fine = self.counters
        return dict.fromkeys(coarse, epoch + 1) | {fine: number * self.gap}

    def train(self, rng: random.Random, *, resumes=False):
        """The records of one training. An evaluation is a record of its own, or part of a training one."""
        length = self.eval_every * rng.randint(4, 7)
        numbers = list(range(1, length + 1))
        if resumes:
            saved = self.eval_every * 3
            numbers = numbers[: saved + 3] + numbers[saved:]
        top, floor = rng.uniform(4, 5), rng.uniform(0.5, 1.5)
        records = []
        for at, number in enumerate(numbers, 1):
            level = floor + (top - floor) / (1 + number / 6)
            record = self.counts(number) | {self.loss: round(level + rng.uniform(0, 0.03), 4)}
            record |= {name: round(rng.uniform(0.1, 0.9), 4) for name in self.others}
            if self.clock:
                record[self.clock] = round(at * 900.0 / CLOCKS[self.clock], 4)
            if self.tokens:
                record[self.tokens] = number * self.gap * 65536
            records.append(record)
            if number % self.eval_every == 0:
                results = {self.eval_loss: level + rng.uniform(0.1, 0.2), self.score: rng.uniform(0.1, 0.9)}
                records.append(self.counts(number) | {name: round(each, 4) for name, each in results.items()})
        return records


def _table(separator):
    def write(records):
        names = list(dict.fromkeys(name for record in records for name in record))
        rows = [names, *([str(record.get(name, "")) for name in names] for record in records)]
        return "".join(separator.join(row) + "\n" for row in rows)

    return write


def _lines(pair, separator):
    return lambda records: "".join(
        separator.join(pair.format(*each) for each in record.items()) + "\n" for record in records
    )


CONSOLE = {
    "colons.log": _lines("{}: {}", ", "),
    "equals.log": _lines("{}={}", " "),
    "pipes.log": _lines("{} {}", " | "),
    "dicts.log": lambda records: "".join(f"{record}\n" for record in records),
}


def _notebook(records):
    output = {
        "output_type": "stream",
        "name": "stdout",
        "text": CONSOLE["colons.log"](records).splitlines(True),
    }
    cell = {"cell_type": "code", "source": ["train()"], "metadata": {}, "outputs": [output]}
    return json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}, indent=1)


def _events(records):
    events = [builders.VERSION]
    for at, record in enumerate(records):
        (_, step), *rest = record.items()
        events += [builders.event(step, builders.simple(*each), time=builders.START + at) for each in rest]
    return b"".join(events)


WRITERS = CONSOLE | {
    "history.csv": _table(","),
    "history.tsv": _table("\t"),
    "history.jsonl": lambda records: "".join(json.dumps(record) + "\n" for record in records),
    "history.json": lambda records: json.dumps(records, indent=1),
    "train.ipynb": _notebook,
}

TRACKERS = {
    builders.EVENTS: _events,
    "run-1.wandb": lambda records: builders.wandb_file(
        builders.history(*each) for each in enumerate(records)
    ),
}
"""These keep a clock of their own, and count only steps."""
