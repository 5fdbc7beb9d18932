"""The files of the Hugging Face Trainer and of the tools built on it."""

from losslake.formats.huggingface.progress import LLAMAFACTORY, SWIFT
from losslake.formats.huggingface.state import STATE

FORMATS = [STATE, LLAMAFACTORY, SWIFT]
