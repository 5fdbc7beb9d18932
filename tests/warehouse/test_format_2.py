"""`format-2/` has evidence in every form, from which every later version must make the same runs.

It is `format-1-shared/` after an ingest of `frozen_logs.KEPT`, with chunks of 256 bytes, and one `annotate`.
Never regenerate it. If a field of a class that is kept gets another name, the old one must still be read.
"""

import shutil
from pathlib import Path

import pytest

import losslake
from support import curve, losses, table, write


@pytest.fixture
def frozen(house):
    return shutil.copytree(Path(__file__).with_name("format-2"), house)


def contents(house):
    points = table(house, "metrics", ["run_id", "split", "metric", "step", "value", "file_id", "position"])
    return table(house, "runs", ["run_id", "name", "tags"]), points, table(house, "params")


def test_it_opens_whole_and_its_evidence_gives_its_tables(frozen):
    before = contents(frozen)
    assert (len(before[0]), losslake.check(frozen)) == (8, [])
    assert {curve(range(1, 41), seed)[-1] for seed in (12, 14)} < {
        each[-1] for each in losses(frozen).values()
    }
    assert losslake.rebuild(frozen, workers=1).failed == []
    assert contents(frozen) == before
    assert losslake.source("renamed", frozen)["text"][-1] == "the end"


def test_its_skipped_text_can_still_be_read(frozen, tmp_path):
    rule = "[[runs]]\npath = 'memory://frozen/odd'\npattern = '<(?P<step>\\d+)> (?P<loss>\\S+)'\n"
    (run,) = losslake.rebuild(frozen, config=write(tmp_path / "odd.toml", rule), workers=1).added
    assert losses(frozen)[run.run_id] == curve(range(1, 21), 16)
