"""Make the sample logs in data/logs/ by training tiny language models on Python's own source code.

Needs torch, transformers, accelerate and tensorboard, none of which losslake depends on, and about
six minutes of one core:

    python scripts/make_samples.py [--output DIR] [NAME...]
"""

import argparse
import contextlib
import math
import multiprocessing
import os
import shutil
import signal
import socket
import sysconfig
import tempfile
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from unittest import mock

import torch
import transformers

BATCH, SEQUENCE, STEPS, VOCABULARY = 16, 64, 800, 128
KEPT_FILES = ("trainer_state.json", "config.json", "events.out.tfevents.*", "*.log", "losslake.toml")
PRINT_LOOP = "print-loop"


@dataclass(frozen=True)
class Experiment:
    width: int = 32
    lr: float = 3e-3
    seed: int = 1
    optimizer: str = "adamw_torch"
    warmup_steps: int = 50
    max_grad_norm: float = 1.0
    killed_at: int | None = None


EXPERIMENTS = {
    **{f"sweep/width{width}-lr3e-3-seed1": Experiment(width=width) for width in (16, 64, 128)},
    **{
        f"sweep/width32-lr{lr}-seed{seed}": Experiment(lr=float(lr), seed=seed)
        for lr in ("1e-3", "3e-3", "1e-2")
        for seed in (1, 2, 3)
    },
    # Plain SGD without clipping, warming up to a rate that it cannot survive.
    "mishaps/diverged": Experiment(lr=6.0, optimizer="sgd", warmup_steps=STEPS, max_grad_norm=0.0),
    "mishaps/resumed": Experiment(width=48, killed_at=535),
}


@cache
def _windows() -> tuple[torch.Tensor, torch.Tensor]:
    """Training and evaluation sequences of ASCII codes, from the standard library's top-level modules."""
    modules = sorted(Path(sysconfig.get_path("stdlib")).glob("[a-z]*.py"))
    text = b"".join(path.read_bytes() for path in modules).replace(b"    ", b"\t")
    codes = torch.frombuffer(bytearray(text), dtype=torch.uint8).long().clamp(max=VOCABULARY - 1)
    windows = codes[: len(codes) // SEQUENCE * SEQUENCE].view(-1, SEQUENCE)
    shuffled = windows[torch.randperm(len(windows), generator=torch.Generator().manual_seed(0))]
    return shuffled[256 : 256 + BATCH * STEPS], shuffled[:256]


def _model(experiment: Experiment) -> transformers.LlamaForCausalLM:
    transformers.set_seed(experiment.seed)
    return transformers.LlamaForCausalLM(
        transformers.LlamaConfig(
            vocab_size=VOCABULARY,
            hidden_size=experiment.width,
            intermediate_size=2 * experiment.width,
            num_hidden_layers=2,
            num_attention_heads=2,
            max_position_embeddings=SEQUENCE,
        )
    )


class _Kill(transformers.TrainerCallback):
    """Ends the process as a scheduler does when it preempts a job."""

    def __init__(self, step: int) -> None:
        self.step = step

    def on_step_end(self, args: Any, state: transformers.TrainerState, control: Any, **kwargs: Any) -> None:
        if state.global_step == self.step:
            os.kill(os.getpid(), signal.SIGKILL)


def _train(name: str, experiment: Experiment, is_resuming: bool = False) -> None:
    train, held_out = ([{"input_ids": row, "labels": row} for row in rows] for rows in _windows())
    trainer = transformers.Trainer(
        model=_model(experiment),
        args=transformers.TrainingArguments(
            output_dir=name,
            seed=experiment.seed,
            use_cpu=True,
            max_steps=STEPS,
            per_device_train_batch_size=BATCH,
            per_device_eval_batch_size=64,
            optim=experiment.optimizer,
            learning_rate=experiment.lr,
            lr_scheduler_type="cosine",
            warmup_steps=experiment.warmup_steps,
            max_grad_norm=experiment.max_grad_norm,
            include_num_input_tokens_seen="all",
            logging_steps=10,
            eval_strategy="steps",
            eval_steps=100,
            save_steps=200,
            save_total_limit=2,
            metric_for_best_model="eval_loss",
            report_to="tensorboard",
            disable_tqdm=True,
        ),
        train_dataset=train,
        eval_dataset=held_out,
    )
    if experiment.killed_at and not is_resuming:
        trainer.add_callback(_Kill(experiment.killed_at))
    trainer.train(resume_from_checkpoint=is_resuming)
    trainer.save_state()
    trainer.save_model()
    # The resumed run keeps its checkpoints' states, to show several histories of one run.
    if not is_resuming:
        for checkpoint in Path(name).glob("checkpoint-*"):
            shutil.rmtree(checkpoint)


def _print_loop() -> None:
    """Trains on a little data and logs with `print`; a TOML file declares what the log does not say."""
    model = _model(Experiment(width=64))
    optimizer = torch.optim.AdamW(model.parameters(), lr=5e-3)
    train, held_out = _windows()
    epochs, batches = 12, 50
    folder = Path(PRINT_LOOP)
    folder.mkdir()
    best = math.inf
    with (folder / "train.log").open("w") as log, contextlib.redirect_stdout(log):
        for epoch in range(1, epochs + 1):
            for batch, rows in enumerate(torch.randperm(batches * BATCH).split(BATCH), 1):
                loss = model(input_ids=train[rows], labels=train[rows]).loss
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                if batch % 5 == 0:
                    print(f"{_now()} epoch {epoch}/{epochs} batch {batch}/{batches} loss {loss.item():.4f}")
            with torch.no_grad():
                result = model(input_ids=held_out, labels=held_out)
            accuracy = (result.logits[:, :-1].argmax(-1) == held_out[:, 1:]).float().mean()
            print(f"{_now()} epoch {epoch}/{epochs} val_loss {result.loss:.4f} val_acc {accuracy:.4f}")
            if result.loss < best:
                best = result.loss
                torch.save(model.state_dict(), folder / f"epoch-{epoch}.pt")
                print(f"{_now()} saved checkpoint to epoch-{epoch}.pt")
    (folder / "losslake.toml").write_text(
        "# train.log does not say how large a batch is. With this, it has a place on the token axis.\n"
        f'[[runs]]\npath = "train.log"\nbatch = {BATCH}\nsequence = {SEQUENCE}\n'
        f'parameters = {model.num_parameters()}\ntags = ["small-data"]\n'
    )


def _now() -> str:
    now = time.time()
    return f"{time.strftime('%Y-%m-%d %H:%M:%S', time.gmtime(now))}.{int(now % 1 * 1000):03}"


def _in_own_process(target: Any, *arguments: Any) -> int | None:
    process = multiprocessing.get_context("fork").Process(target=target, args=arguments)
    process.start()
    process.join()
    return process.exitcode


def _make(name: str) -> None:
    if name == PRINT_LOOP:
        status = _in_own_process(_print_loop)
    else:
        status = _in_own_process(_train, name, EXPERIMENTS[name])
        if EXPERIMENTS[name].killed_at and status == -signal.SIGKILL:
            status = _in_own_process(_train, name, EXPERIMENTS[name], True)
    if status != 0:
        raise SystemExit(f"{name} ended with status {status}")


def _keep_logs(name: str, output: Path) -> None:
    shutil.rmtree(output / name, ignore_errors=True)
    for pattern in KEPT_FILES:
        for path in Path(name).rglob(pattern):
            if path.name != "config.json" or path.parent == Path(name):
                (output / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, output / path)


def main() -> None:
    parser = argparse.ArgumentParser(description="Train tiny models and keep their logs.")
    parser.add_argument("names", nargs="*", default=[*EXPERIMENTS, PRINT_LOOP], help="default: every run")
    parser.add_argument("--output", type=Path, default=Path(__file__).parents[1] / "data" / "logs")
    options = parser.parse_args()
    output = options.output.resolve()
    torch.set_num_threads(1)
    # Relative paths and a fixed host name keep this machine out of the logs and their file names.
    with (
        tempfile.TemporaryDirectory() as scratch,
        contextlib.chdir(scratch),
        mock.patch.object(socket, "gethostname", return_value="sample"),
    ):
        for name in options.names:
            _make(name)
            _keep_logs(name, output)


if __name__ == "__main__":
    main()
