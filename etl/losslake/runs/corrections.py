"""Join and part runs where `losslake.toml` says that the rules went wrong."""

from dataclasses import replace

import numpy as np

from losslake.arrays import Ints, typical_gap
from losslake.interpret.run import Curve, Problem, Run, RunEvent, add_curve
from losslake.runs.agreement import align, common_series
from losslake.runs.merge import merge
from losslake.runs.resume import join


def merged(runs: list[Run]) -> Run:
    """One run with the id and name of the first. All are used up.

    A run that agrees with those before it, or has other series, adds what they lack. One that begins at a
    later step is a resume. One that counts from the same start again has its steps moved to follow on.
    """
    kept = runs[0].run_id, runs[0].name, runs[0].run_group
    whole, *rest = sorted(runs, key=lambda run: (run.lead.split != "train", run.lead.step[0] > 1))
    start = whole.lead.step[0]
    for run in sorted(rest, key=lambda run: run.lead.step[0] * (run.lead.step[0] > start)):
        if whole.lead.step[0] > run.lead.step[0] and whole.lead.key == run.lead.key:
            whole, run = run, whole
        pairs = common_series(whole, run)
        if aligned := align(whole, run, least=min(3, len(run.lead))) or (not pairs and run):
            whole = merge(whole, aligned)
            continue
        old, new = pairs[0]
        if new.step[0] <= old.step[0]:
            _follow_on(run, int(old.step[-1]) + int(typical_gap(old.step) or 1) * int(new.step[0] == 0))
        whole = join(whole, run)
    whole.run_id, whole.name, whole.run_group = kept
    return whole


def _follow_on(run: Run, steps: int) -> None:
    for curve in (*run.curves, *run.superseded):
        curve.step = curve.step + steps
    run.events = [each if each.step is None else each._replace(step=each.step + steps) for each in run.events]
    run.planned_steps = run.planned_steps and run.planned_steps + steps
    message = f"its steps are moved on by {steps:,}, since it is merged with a run that has the same ones"
    run.problems.append((int(run.lead.file_id[0]), Problem("info", message)))


def launches_of(run: Run) -> list[Run]:
    """A run for each stretch between its resumes, in which the points that were replayed stand again."""
    resumes = [each for each in run.events if each.kind == "resume" and each.position is not None]
    if not resumes:
        return [run]
    launches = [
        replace(run.copy(), curves=[], superseded=[], events=[], run_id="", name="")
        for _ in range(len(resumes) + 1)
    ]
    points: list[Curve] = []
    for curve in (*run.superseded, *run.curves):
        add_curve(points, curve)
    for curve in points:
        which = _launch(resumes, curve.file_id, curve.position, curve.axis("logged_at"))
        for number in np.unique(which).tolist():
            own = curve.take(which == number)
            is_last = np.append(own.step[1:] != own.step[:-1], True)
            launches[number].curves.append(own.take(is_last))
            add_curve(launches[number].superseded, own.take(~is_last))
    for event in run.events:
        place = np.array([event.file_id]), np.array([event.position or 0])
        number = _launch(resumes, *place, np.array([event.logged_at], np.float64))[0]
        launches[-1 if event.kind in ("end", "crash") and not event.position else number].events.append(event)
    launches = [each for each in launches if any(curve.split != "system" for curve in each.curves)]
    for each in launches[:-1]:
        each.status = "failed" if any(event.kind == "crash" for event in each.events) else "partial"
    for each in launches[1:]:
        each.start_step, each.problems = None, []
    return launches


def _launch(resumes: list[RunEvent], file_id: Ints, position: Ints, logged_at: np.ndarray) -> Ints:
    """How many resumes come before each record: by position within a file, else by time."""
    count = np.zeros(len(position), np.int64)
    for each in resumes:
        is_later = logged_at >= (np.inf if each.logged_at is None else each.logged_at)
        count += np.where(file_id == each.file_id, position >= (each.position or 0), is_later)
    return count
