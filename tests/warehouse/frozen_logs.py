"""The logs from which the frozen warehouses beside this file were written. Never change them.

They lie in fsspec's memory, so that a test can put them back at the paths that those warehouses name.
"""

import fsspec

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


def put(files):
    """Make these the only files below `ROOT`."""
    system = fsspec.filesystem("memory")
    if system.exists(ROOT):
        system.rm(ROOT, recursive=True)
    for name, text in files.items():
        system.pipe(f"{ROOT}/{name}", text.encode())
