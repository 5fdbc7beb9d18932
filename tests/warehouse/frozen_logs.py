"""The logs from which the frozen warehouses beside this file were written. Never change them.

They lie in fsspec's memory, so that a test can put them back at the paths that those warehouses name.
"""

import json

import fsspec

from formats.trackers import builders
from support import loop_lines, loss_at, trainer_state

ROOT = "memory://frozen"

FILES = {
    "seeds/train.log": "".join(f"seed {seed}\n{loop_lines(range(1, 31), seed)}" for seed in (1, 2, 3)),
    "chain/slurm-1.out": loop_lines(range(1, 56), 4),
    "chain/slurm-2.out": loop_lines(range(51, 106), 4),
    "chain/slurm-3.out": loop_lines(range(101, 131), 4),
    "chain/config.yaml": "learning_rate: 0.1\nbatch_size: 8\nepochs: 3\n",
    "both/trainer_state.json": trainer_state(range(1, 21), 5),
    "both/console.log": "".join(
        f"2026-03-01 00:{step:02}:00 step {step} loss {loss_at(step, 5):.3f} mem {step % 3}.5\n"
        for step in range(1, 21)
    ),
    "table/log.csv": "step,loss,objective\n" + "".join(f"{n},{loss_at(n, 6)},{n}.5\n" for n in range(1, 21)),
    "losslake.toml": '[[runs]]\npath = "table"\ntokens_per_step = 2\naliases = { objective = "loss" }\n',
}

SHARED = {
    "sweep/log.csv": "run,step,loss\n"
    + "".join(f"{'ab'[seed]},{n},{loss_at(n, 7 + seed)}\n" for seed in (0, 1) for n in range(1, 21)),
    "sweep/events.txt": "".join(f"step {n} loss {loss_at(n, 7):.3f} mem {n % 3}.5\n" for n in range(1, 21)),
    "tie/log.csv": "step,z_loss,a_loss\n"
    + "".join(f"{n},{loss_at(n, 9)},{loss_at(n, 10)}\n" for n in range(1, 21)),
    "unwanted/train.log": loop_lines(range(1, 21), 11),
}
"""A table of two runs, one of which has a second log; a run with no plain loss; and one to be forgotten."""

_OUTPUT = {"output_type": "stream", "name": "stdout", "text": loop_lines(range(1, 21), 13)}
KEPT = {
    "text/train.log": loop_lines(range(1, 41), 12) + "the end\n",
    "text/config.yaml": "learning_rate: 0.1\nbatch_size: 8\nepochs: 3\n",
    "notebook/a.ipynb": json.dumps({"cells": [{"cell_type": "code", "outputs": [_OUTPUT]}], "nbformat": 4}),
    "state/trainer_state.json": trainer_state(range(1, 41), 14),
    "words/log.jsonl": "".join(
        f'{{"mode": "train", "step": {n}, "loss": {loss_at(n, 15)}}}\n' for n in range(1, 21)
    ),
    "events/events.out.tfevents.1.host": builders.curves(
        range(1, 21), loss=[40 - n / 2 for n in range(1, 21)]
    ),
    "odd/out.log": "".join(f"<{n}> {loss_at(n, 16)}\n" for n in range(1, 21)),
}
"""A log for each form of evidence, and one that it takes a pattern to read."""


def put(files):
    """Make these the only files below `ROOT`."""
    system = fsspec.filesystem("memory")
    if system.exists(ROOT):
        system.rm(ROOT, recursive=True)
    for name, text in files.items():
        system.pipe(f"{ROOT}/{name}", text if isinstance(text, bytes) else text.encode())
