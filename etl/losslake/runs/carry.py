"""Carry a stored run on when some of its files have gone, shrunk or been overwritten.

What is left of the files is no longer the whole story: the one that superseded some points, or that
bridged two others, may be missing. So the stored run stands, and the files only add what is new.
"""

from dataclasses import replace

import numpy as np

from losslake.arrays import Mask
from losslake.interpret.run import Curve, Run, RunEvent, add_curve
from losslake.runs.agreement import align, common_series, is_among, launched_apart
from losslake.runs.merge import add_facts, lend_axes, shift_clock, value_at
from losslake.runs.resume import is_level, settings_differ, supersede_from

_RESUMED_AFTER = 3
"""Points that two histories must share before they part, for one to be a resume of the other."""


def _known(curve: Curve, stored: Run, fresh: Run) -> Mask:
    return is_among(curve, [*stored.curves, *stored.superseded], stored.format == fresh.format)


def _new_restart(stored: Run, fresh: Run) -> int | None:
    """The first step that stands in the stored run, but that the fresh one has since replayed."""
    is_exact, key = stored.format == fresh.format, fresh.lead.key
    steps = [
        curve.step[is_among(curve, stored.curves, is_exact) & ~is_among(curve, stored.superseded, is_exact)]
        for curve in fresh.superseded
        if curve.key == key
    ]
    return min((int(each.min()) for each in steps if len(each)), default=None)


def as_fragment(stored: Run, fresh: Run, is_heir: bool, is_in_place: bool) -> Run | None:
    """`fresh` on the stored run's steps, if it tells a part of that run, and perhaps how it went on.

    An heir begins with the bytes of one of the run's files. One in place has the path of one.
    """
    if not is_heir and (launched_apart(stored, fresh) or settings_differ(stored, fresh)):
        return None
    if stored.format != fresh.format:
        if not (is_heir or is_in_place):
            return None
        fresh = align(stored, fresh, least=1) or fresh
    pairs = common_series(stored, fresh)
    if not pairs:
        return fresh if is_heir or (is_in_place and stored.format == fresh.format) else None
    old, new = pairs[0]
    is_known, has_restarted = _known(new, stored, fresh), _new_restart(stored, fresh) is not None
    if has_restarted:
        return fresh if is_heir or is_in_place or is_known.sum() >= 2 else None
    if not is_known[0]:
        return None
    parting = new.step[~is_known & np.isin(new.step, old.step)]
    if not len(parting):
        is_moved = is_known.sum() >= 2 and new.step[0] == old.step[0] and new.step[-1] >= old.step[-1]
        return fresh if is_heir or is_in_place or is_moved else None
    if new.step[0] > old.step[0]:
        return fresh if is_heir else None
    # A trainer that rewrites its history after a resume leaves no mark, but keeps its plan and its loss.
    is_same_plan = stored.planned_steps is not None and stored.planned_steps == fresh.planned_steps
    is_resumed = is_in_place and is_same_plan and stored.status != "finished"
    is_resumed = is_resumed and (new.step < parting[0]).sum() >= _RESUMED_AFTER
    return fresh if is_resumed and is_level(old, new.take(new.step >= parting[0]), 0.02) else None


def covers(fresh: Run, stored: Run, lost: set[int]) -> bool:
    """Whether `fresh` tells all that the lost files did, and revives nothing that was superseded."""
    if any(each.key == fresh.lead.key and _is_revived(each, stored, fresh) for each in stored.superseded):
        return False
    for curves, holders in (
        (stored.curves, [*fresh.curves, *fresh.superseded]),
        (stored.superseded, fresh.superseded),
    ):
        for curve in curves:
            if not is_among(curve.take(np.isin(curve.file_id, list(lost))), holders).all():
                return False
    return True


def _is_revived(curve: Curve, stored: Run, fresh: Run) -> bool:
    return not is_among(curve, fresh.superseded, stored.format == fresh.format).all()


def take_over(fresh: Run, stored: Run, gone: set[int]) -> Run:
    """`fresh` covers the stored run, which may have a clock, tokens and events from files that have gone."""
    if gone:
        lend_axes(stored, fresh)
        for name in ("time_note", "start_step", "token_basis", "token_note", "token_unit"):
            setattr(fresh, name, getattr(stored, name))
        fresh.started_at = stored.started_at or fresh.started_at
        if fresh.status == "partial" and fresh.last_step <= stored.last_step:
            fresh.status = stored.status
        events = [event for event in stored.events if event.file_id in gone]
        add_facts(fresh, replace(stored, events=events, problems=[], file_ids=set(), params={}))
    return fresh


def extend(stored: Run, fresh: Run) -> None:
    """Add to the stored run what a fragment tells that is new."""
    cut = _new_restart(stored, fresh)
    for old, new in common_series(stored, fresh):
        _put_on_axes(old, new, stored, fresh)
        parting = new.step[~_known(new, stored, fresh) & np.isin(new.step, old.step)]
        cut = min(int(parting[0]), cut or int(parting[0])) if len(parting) else cut
    reached, is_exact = stored.last_step, stored.format == fresh.format
    added = [
        curve.take(~_known(curve, stored, fresh) | (cut is not None and curve.step >= cut))
        for curve in fresh.curves
    ]
    replayed = [curve.take(~_known(curve, stored, fresh)) for curve in fresh.superseded]
    if cut is not None:
        supersede_from(stored, cut)
        if not any(event.kind == "resume" for event in fresh.events):
            detail = f"went back from step {reached:,} to {cut:,}"
            source = int(fresh.lead.file_id[-1])
            stored.events.append(
                RunEvent("resume", _before(fresh.lead, cut), None, None, detail, source, None)
            )
    for curve in replayed:
        add_curve(stored.superseded, curve)
    twins = {curve.key: curve.step for curve in stored.curves}
    for curve in added:
        # Another format's value at a step that already has one is the same quantity, told worse.
        add_curve(
            stored.curves, curve if is_exact else curve.take(~np.isin(curve.step, twins.get(curve.key, [])))
        )
    if (
        cut is not None
        or fresh.last_step > reached
        or (fresh.last_step == reached and fresh.status != "partial")
    ):
        stored.status, stored.params = fresh.status, stored.params | fresh.params
        stored.planned_steps = fresh.planned_steps or stored.planned_steps
    add_facts(stored, fresh)


def _before(curve: Curve, step: int) -> int | None:
    earlier = curve.step[curve.step < step]
    return int(earlier[-1]) if len(earlier) else None


def _put_on_axes(old: Curve, new: Curve, stored: Run, fresh: Run) -> None:
    """A fragment counts time, and maybe tokens, from its own start. The last shared point places it."""
    both = new.take(is_among(new, [old], stored.format == fresh.format))

    def ahead(axis: str) -> float:
        gaps = value_at(old, axis, both.step) - both.axis(axis)
        return float(gaps[~np.isnan(gaps)][-1]) if not np.isnan(gaps).all() else np.nan

    if stored.time_note:
        shift_clock(fresh, ahead("elapsed"))
    else:
        stored.time_note, stored.start_step = fresh.time_note, fresh.start_step
    if stored.token_basis is None and fresh.token_basis:
        stored.token_basis, stored.token_note = fresh.token_basis, fresh.token_note
    tokens = np.nan_to_num(ahead("tokens"))
    for curve in (*fresh.curves, *fresh.superseded):
        curve.tokens = None if curve.tokens is None else curve.tokens + tokens


def renumber(run: Run, new_ids: dict[int, int]) -> None:
    """Point a stored run at the new ids of its files."""
    for curve in (*run.curves, *run.superseded):
        old, which = np.unique(curve.file_id, return_inverse=True)
        curve.file_id = np.array([new_ids.get(each, each) for each in old.tolist()], np.int64)[which]
    run.events = [event._replace(file_id=new_ids.get(event.file_id, event.file_id)) for event in run.events]
    run.problems = [(new_ids.get(file_id, file_id), problem) for file_id, problem in run.problems]
    run.file_ids = {new_ids.get(file_id, file_id) for file_id in run.file_ids}
