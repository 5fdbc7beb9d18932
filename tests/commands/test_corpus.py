"""The corpus of public logs, where it lies beside the checkout."""

import subprocess
import sys

import pytest

from support import CORPUS, needs_corpus

# Two losses share this log, and neither is called the total. It is read with a warning.
KNOWN = {"as-found": "as-found/damsl: train loss"}


@needs_corpus
@pytest.mark.parametrize("group", ["reference", "huggingface", "trackers", "trainers", "text", "as-found"])
def test_every_case_is_read_right(group):
    command = [sys.executable, CORPUS.parent / "score_corpus.py", CORPUS / group]
    *faults, score = subprocess.run(command, capture_output=True, text=True).stdout.splitlines()
    assert score.endswith("cases right")
    assert score.startswith("0 wrong in silence")
    assert [fault for fault in faults if not fault.startswith(KNOWN.get(group, "none"))] == []
