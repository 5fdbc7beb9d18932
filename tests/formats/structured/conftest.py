"""Read made-up files through the registry, as an ingest does."""

import json

import pytest

from losslake.decode import Source
from losslake.interpret.build import runs_of
from losslake.interpret.reading import read as read_source
from losslake.interpret.timeline import Part


class Told:
    """A log, with its series laid out for comparing."""

    def __init__(self, log):
        self.log = log
        self.messages = " ".join(problem.message for problem in log.problems)
        self.names = {series.raw_name for block in log.blocks for series in block.series}

    def find(self, name, **wanted):
        [found] = [
            (block, series)
            for block in self.log.blocks
            for series in block.series
            if series.raw_name == name and all(getattr(series, key) == wanted[key] for key in wanted)
        ]
        return found

    def elapsed(self):
        """The clock at each training loss, as the run has it."""
        [run] = runs_of([Part(self.log, "/runs/a/log", 1, 50)])
        [loss] = [curve for curve in run.curves if curve.key == ("train", None, "loss")]
        return None if loss.elapsed is None else loss.elapsed.tolist()

    def values(self, name, **wanted):
        return self.find(name, **wanted)[1].values.tolist()

    def axis(self, axis, name, **wanted):
        """A field of the block at the series' records, with None where it is silent."""
        block, series = self.find(name, **wanted)
        column = getattr(block, axis)
        if column is None:
            return None
        own = column if series.rows is None else column[series.rows]
        return [None if value != value else value for value in own.tolist()]


@pytest.fixture(scope="session")
def read_all():
    def read_all(name, content):
        """Content that is not text is saved as JSON, or as JSON Lines if it is a tuple."""
        if isinstance(content, tuple):
            content = "".join(json.dumps(each) + "\n" for each in content)
        elif isinstance(content, dict | list):
            content = json.dumps(content, indent=2)
        data = content if isinstance(content, bytes) else content.encode()
        return [Told(log) for log in read_source(Source.of_bytes(f"/runs/a/{name}", data))[2]]

    return read_all


@pytest.fixture(scope="session")
def read(read_all):
    def read(name, content):
        [told] = read_all(name, content)
        return told

    return read
