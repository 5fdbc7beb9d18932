"""Carry over what the warehouse holds from files that have since gone, shrunk or been overwritten."""

from dataclasses import replace

import numpy as np

from losslake.assemble.agreement import align, is_among, launched_apart, shared
from losslake.assemble.merge import add_facts, lend_axes
from losslake.assemble.resume import continues, join, settings_differ
from losslake.assemble.tellings import merge_by_precision
from losslake.normalize.run import Curve, Run, add_curve

_RESUMED_AFTER = 3
"""Points that two histories must share before they part, for one to be a resume of the other."""


def on_steps_of(stored: Run, fresh: Run, is_heir: bool) -> Run | None:
    """`fresh` on the stored run's steps, if it is the same training. An heir has one of its files, intact."""
    if not is_heir and launched_apart(stored, fresh):
        return None
    if aligned := align(stored, fresh, least=1 if is_heir or stored.path == fresh.path else 2):
        return aligned
    found = shared(stored, fresh)
    conflict = found.first_conflict
    if continues(stored, fresh) or (
        is_heir and (conflict is None or fresh.lead.step[0] > stored.lead.step[0])
    ):
        return fresh
    if conflict is None:
        return None
    if is_among(stored.lead, fresh.superseded).any():
        return fresh
    # A trainer that rewrites its history after a resume leaves no mark, but keeps its plan.
    is_same_plan = stored.planned_steps is not None and stored.planned_steps == fresh.planned_steps
    is_resumed = is_same_plan and stored.status != "finished" and not settings_differ(stored, fresh)
    return fresh if is_resumed and (found.step < conflict).sum() >= _RESUMED_AFTER else None


def absorb(fresh: Run, stored: Run, lost: set[int], gone: set[int]) -> Run:
    """Add to `fresh` what only the `lost` files told. The `gone` ones among them were not rewritten."""
    ghost = replace(
        stored,
        curves=_only(stored.curves, lost, fresh.superseded),
        superseded=_only(stored.superseded, lost, fresh.superseded),
        file_ids=set(),
        problems=[(file_id, problem) for file_id, problem in stored.problems if file_id in lost],
        events=[event for event in stored.events if event.file_id in lost],
    )
    is_covered = not ghost.superseded and all(is_among(each, fresh.curves).all() for each in ghost.curves)
    if is_covered:
        ghost.curves = []
        ghost.events = [event for event in ghost.events if event.file_id in gone]
        ghost.problems = []
        if not gone:
            return fresh
    lead = next((curve for curve in ghost.curves if curve.key == fresh.lead.key), None)
    if lead is not None and lead.step[0] < fresh.lead.step[0] and stored.format == fresh.format:
        return join(ghost, fresh)
    if lead is not None and (conflict := shared(ghost, fresh).first_conflict) is not None:
        _supersede(ghost, conflict)
    if ghost.curves:
        fresh = merge_by_precision(fresh, ghost)
    else:
        for curve in ghost.superseded:
            add_curve(fresh.superseded, curve)
        add_facts(fresh, ghost)
    lend_axes(fresh, stored)
    return fresh


def _only(curves: list[Curve], file_ids: set[int], without: list[Curve]) -> list[Curve]:
    kept = [each.take(np.isin(each.file_id, list(file_ids)) & ~is_among(each, without)) for each in curves]
    return [curve for curve in kept if len(curve)]


def _supersede(run: Run, step: int) -> None:
    for curve in run.curves:
        add_curve(run.superseded, curve.take(curve.step >= step))
    run.curves = [kept for curve in run.curves if len(kept := curve.take(curve.step < step))]


def renumber(run: Run, new_ids: dict[int, int]) -> None:
    """Point a stored run at the new ids of its files."""
    for curve in (*run.curves, *run.superseded):
        old, which = np.unique(curve.file_id, return_inverse=True)
        curve.file_id = np.array([new_ids.get(each, each) for each in old.tolist()], np.int64)[which]
    run.events = [event._replace(file_id=new_ids.get(event.file_id, event.file_id)) for event in run.events]
    run.problems = [(new_ids.get(file_id, file_id), problem) for file_id, problem in run.problems]
    run.file_ids = {new_ids.get(file_id, file_id) for file_id in run.file_ids}


def cited_files(run: Run) -> set[int]:
    """The files that a run's points, events and problems name."""
    cited = {event.file_id for event in run.events} | {file_id for file_id, _ in run.problems}
    for curve in (*run.curves, *run.superseded):
        cited.update(np.unique(curve.file_id).tolist())
    return cited
