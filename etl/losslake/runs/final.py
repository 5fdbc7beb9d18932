"""Add to a final run, whose own logs are not in the evidence, what those that remain have gained since."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from losslake.interpret.run import Curve, Run, add_curve
from losslake.runs.agreement import align, is_among
from losslake.runs.files import Files
from losslake.runs.merge import add_facts, share_axes
from losslake.runs.resume import supersede_from


def take_in(final: Run, runs: list[Run], has_grown: Mapping[int, bool], files: Files) -> list[Run]:
    """Gives the runs that are none of its own. `has_grown` is by the id of each of its files.

    The final run is what the files' earlier lines mean, so however those are read today they count once.
    """
    ends = {each: 0.0 if grown else np.inf for each, grown in has_grown.items()}
    for curve in (*final.curves, *final.superseded):
        for each in np.unique(curve.file_id).tolist():
            ends[each] = max(ends[each], curve.position[curve.file_id == each].max())

    def gained(curve: Curve) -> Curve:
        ids, which = np.unique(curve.file_id, return_inverse=True)
        return curve.take(curve.position > np.array([ends.get(each, 0) for each in ids.tolist()])[which])

    others = []
    for run in runs:
        curves = [*run.curves, *run.superseded]
        is_new = all(len(gained(curve)) == len(curve) for curve in curves)
        is_shared = any(each.run_ids - {final.run_id} for each in files.of(run))
        if run.run_id or is_new or (is_shared and not _opens_within(run, final)):
            others.append(run)
            continue
        final.file_ids |= run.file_ids
        if not any(len(gained(curve)) for curve in curves):
            continue
        run = align(final, run, least=1) or run
        share_axes(final, run)
        lead = gained(run.lead)
        is_replay = len(lead) and run.superseded and not is_among(lead, final.curves, False)[0]
        if is_replay and final.lead.step[0] < lead.step[0] <= final.lead.step[-1]:
            supersede_from(final, int(lead.step[0]))
        if run.last_step >= final.last_step:
            final.status = run.status
        steps = {curve.key: curve.step for curve in final.curves}
        for curve in map(gained, run.curves):
            add_curve(final.curves, curve.take(~np.isin(curve.step, steps.get(curve.key, []))))
        for curve in map(gained, run.superseded):
            add_curve(final.superseded, curve)
        add_facts(final, replace(run, problems=[]))
    return others


def _opens_within(run: Run, final: Run) -> bool:
    """Of the runs of a database or a table, the final one's own has its first values."""
    opening = run.lead.value[: min(len(final.lead), len(run.opening))]
    curves = (*final.curves, *final.superseded)
    values = [curve.value for curve in curves if curve.raw_name == run.lead.raw_name]
    return bool(values) and bool(np.isin(opening[~np.isnan(opening)], np.concatenate(values)).all())
