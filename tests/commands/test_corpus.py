"""The corpus of public logs, where it lies beside the checkout."""

import subprocess
import sys

import pytest

from support import CORPUS, needs_corpus

# This log goes back from epoch 100 to 71. Its label counts the 30 replayed epochs too.
MISLABELLED = {"text": ["text/one-field-per-line: train loss: 270 points, expected 300"]}


@needs_corpus
@pytest.mark.parametrize("group", ["reference", "huggingface", "trackers", "trainers", "text"])
def test_every_case_is_read_right(group):
    command = [sys.executable, CORPUS.parent / "score_corpus.py", CORPUS / group]
    *faults, score = subprocess.run(command, capture_output=True, text=True).stdout.splitlines()
    assert score.endswith("cases right")
    assert set(faults) <= set(MISLABELLED.get(group, []))
