"""The files of the Hugging Face Trainer and of the tools built on it."""

from losslake.formats.huggingface.progress import LLAMAFACTORY, SWIFT
from losslake.formats.huggingface.state import STATE

# Hugging Face's closing summary: the names that only it uses, then all. Trackers may put `train/` first.
CLOSING_FIGURES = ("total_flos", "train_samples_per_second", "train_steps_per_second")
CLOSING_SUMMARY = (*CLOSING_FIGURES, "train_loss", "train_runtime", "train_tokens_per_second")


FORMATS = [STATE, LLAMAFACTORY, SWIFT]
