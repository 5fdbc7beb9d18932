"""Set the figures logged after training apart from the curves whose names they share."""

import numpy as np

from losslake.arrays import Ints
from losslake.interpret.steps import Steps
from losslake.interpret.timeline import Timeline, Trace


def take_record(line: Timeline, row: int) -> None:
    """For a record whose counter went back to the start with nothing after it: a tracker's default step."""
    for name in line.columns.keys() & {"step", "epoch", "batch"}:
        column = line.columns[name] = line.columns[name].copy()
        column[row:][column[row:] <= column[row]] = np.nan
    for trace in list(line.traces):
        rows = line.indices(trace)
        _set_apart(line, trace, rows, int(np.searchsorted(rows, row)))


def take_evaluations(line: Timeline, lead: Trace, steps: Steps, crashes: list[int]) -> None:
    """A model that is scored again after its last evaluation, on other data or weights, replaces nothing.

    Nor does a score after a crash belong to the epoch that broke off. `crashes` are the records before each.
    """
    end = line.row(lead, -1)
    for trace in list(line.traces):
        if trace.split in ("eval", "test") and trace.logged.grain == "step" and trace is not lead:
            rows = line.indices(trace)
            step = steps.step[rows]
            first = int(np.argmax(step == step[-1])) + 1
            breaks = [row for row in crashes if row >= end] + _broken_off(line, lead, rows)
            first = min([first, *np.searchsorted(rows, breaks, "right").tolist()])
            is_curve = first > 2 and (step[1:first] != step[: first - 1]).all()
            if is_curve and first < len(rows) and rows[first] > end:
                _set_apart(line, trace, rows, first)


def _broken_off(line: Timeline, lead: Trace, rows: Ints) -> list[int]:
    """The last training record, if it is short of where evaluations come, and the next one is far below."""
    if not line.is_printed or "batch" not in line.columns:
        return []
    trained = line.indices(lead)
    rows = rows[(rows > trained[0]) & (np.cumsum(rows > trained[-1]) < 2)]
    if len(rows) < 4 or rows[-1] <= trained[-1]:
        return []
    above = trained[np.searchsorted(trained, rows, "right") - 1]
    batch, below = line.columns["batch"][above], line.position[rows] - line.position[above]
    is_apart = batch[-1] < batch[:-1].min() and below[-1] > 2 * below[:-1].max()
    return [int(trained[-1])] if is_apart else []


def _set_apart(line: Timeline, trace: Trace, rows: Ints, first: int) -> None:
    if 0 < first < len(rows):
        logged = trace.logged._replace(raw_name=f"{trace.logged.raw_name}_final", grain="echo")
        if (trace.values[first:] != trace.values[first - 1]).any():
            line.traces.append(
                Trace(logged, trace.values[first:], rows[first:], trace.split, f"{trace.metric}_final")
            )
        trace.values, trace.rows = trace.values[:first], rows[:first]
