"""The files of the Hugging Face Trainer and of the tools built on it."""

from losslake.formats.huggingface.state import STATE

FORMATS = [STATE]
