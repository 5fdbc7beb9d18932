"""Turn the logs of one folder into its runs."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from losslake.assemble.agreement import align, launched_apart, shared, witnesses
from losslake.assemble.merge import merge
from losslake.assemble.resume import continues, join
from losslake.discover.folders import home
from losslake.formats.model import Log
from losslake.normalize.run import Run
from losslake.normalize.timeline import Part, first_time, has_points

_BASIS_RANK = {"logged": 3, "derived": 2, "epoch": 1, "ordinal": 0}


def tellings(parts: Sequence[Part]) -> tuple[list[list[Part]], list[Part]]:
    """The groups of parts to be read as one log each, and the settings that belong to none."""
    by_key: dict[str | int, list[Part]] = defaultdict(list)
    for at, part in enumerate(parts):
        by_key[part.log.key or at].append(part)
    groups, settings = [], []
    for members in by_key.values():
        told = [part for part in members if has_points(part.log)]
        untold = [part for part in members if not has_points(part.log)]
        if not told:
            settings += untold
        elif len(members) == 1:
            groups.append(members)
        else:
            found = list(_trainings(told))
            for part in untold:
                _nearest(found, part).append(part)
            groups += found
    return groups, settings


def _trainings(parts: list[Part]) -> Iterator[list[Part]]:
    """Split files where a folder was used again: a later one starts a series afresh, with another value."""
    times = [first_time(part.log) for part in parts]
    if None in times:
        yield sorted(parts, key=lambda part: -sum(len(block.position) for block in part.log.blocks))
        return
    group: list[Part] = []
    opened: dict[object, tuple[float, float]] = {}
    for _, at in sorted(zip(times, range(len(parts)), strict=True)):
        firsts = _first_points(parts[at].log)
        again = [(first, opened[name]) for name, first in firsts.items() if name in opened]
        if again and all(new[0] <= old[0] for new, old in again) and any(new != old for new, old in again):
            yield group
            group, opened = [], {}
        group.append(parts[at])
        opened = firsts | opened
    yield group


def _first_points(log: Log) -> dict[object, tuple[float, float]]:
    firsts: dict[object, tuple[float, float]] = {}
    for block in log.blocks:
        counter = block.epoch if block.step is None else block.step
        for series in block.series:
            if counter is not None and len(series.values) and series.split != "system":
                step = counter[0 if series.rows is None else series.rows[0]]
                point = (float(step), float(np.nan_to_num(series.values[0])))
                firsts.setdefault((series.raw_name, series.split, series.dataset), point)
    return firsts


def _nearest(groups: list[list[Part]], part: Part) -> list[Part]:
    """A file without points goes with the training that began next after it."""
    began = part.log.started_at
    later = [group for group in groups if began is not None and (first_time(group[0].log) or 0) >= began]
    return later[0] if later else groups[-1]


def combine(runs: list[Run], fingerprints: dict[int, str]) -> list[Run]:
    """Join resumed files, then merge the tellings that agree."""
    if len(runs) < 2:
        return runs
    combined: list[Run] = []
    for run in sorted(_join_resumed(_without_copies(runs, fingerprints)), key=_standing, reverse=True):
        fits = [(at, aligned) for at, main in enumerate(combined) if (aligned := _as_part_of(main, run))]
        if fits:
            at, aligned = max(fits, key=lambda fit: combined[fit[0]].path == run.path)
            combined[at] = merge_by_precision(combined[at], aligned)
        else:
            combined.append(run)
    return _without_captures(combined)


def _without_captures(runs: list[Run]) -> list[Run]:
    """W&B's console capture tells its run even where no loss proves it, so it joins on its own steps."""
    owners = {f"{run.path}/files/output.log": run for run in runs if run.format == "wandb"}
    for run in runs:
        if owner := owners.get(run.path):
            owner.curves += [replace(curve, metric=f"{curve.metric}_console") for curve in run.curves]
            owner.superseded += [replace(curve, metric=f"{curve.metric}_console") for curve in run.superseded]
            owner.file_ids |= run.file_ids
            owner.problems += run.problems
    return [run for run in runs if run.path not in owners]


def _without_copies(runs: list[Run], fingerprints: dict[int, str]) -> list[Run]:
    """A run told by the very same bytes as an earlier one only adds its files to it."""
    originals: dict[object, Run] = {}
    for run in runs:
        content = (frozenset(fingerprints[each] for each in run.file_ids), run.lead.key, str(run.opening))
        original = originals.setdefault((content, run.label), run)
        if original is not run and original.file_ids & run.file_ids:  # two runs of one file
            original = originals.setdefault(id(run), run)
        original.file_ids |= run.file_ids
    return list(originals.values())


def merge_by_precision(main: Run, other: Run) -> Run:
    return merge(other, main) if other.precision > main.precision else merge(main, other)


def _standing(run: Run) -> tuple[int, int, int, int, int]:
    return _BASIS_RANK[run.step_basis], run.precision, run.last_step, run.points, len(run.params)


def _as_part_of(main: Run, run: Run) -> Run | None:
    """Checkpoints of one folder need only not disagree. Other logs must prove it on a few points."""
    if main.format != run.format:
        return align(main, run, least=1 if len(main.lead) == len(run.lead) == 1 else 2)
    if main.path == run.path and main.label == run.label and main.key is None:
        return run if shared(main, run).is_same.all() else None
    if main.label != run.label and main.path == run.path:
        return None
    if launched_apart(main, run) or any(np.ptp(theirs.value) == 0 for _, theirs in witnesses(main, run)):
        return None
    return align(main, run, least=3)


def _join_resumed(runs: list[Run]) -> list[Run]:
    joined: list[Run] = []
    for run in sorted(runs, key=lambda each: int(each.lead.step[0])):
        is_first = not joined or run.lead.step[0] == joined[0].lead.step[0]
        near = [] if is_first else [at for at, old in enumerate(joined) if home(old.path) == home(run.path)]
        earlier = [at for at in near if continues(joined[at], run)]
        if len(earlier) > 1:  # a run that ended was not the one resumed
            earlier = [at for at in earlier if joined[at].status != "finished"]
        if len(earlier) == 1:
            joined[earlier[0]] = join(joined[earlier[0]], run)
        else:
            joined.append(run)
    return joined


def attach_settings(runs: list[Run], settings: Iterable[Part], paths: dict[int, str]) -> None:
    """A settings file goes to the run of its own name, else to those in its folder, else to the one nearby.

    What a log states stands over it, and a run's top folder stands over its checkpoints.
    """
    for part in sorted(settings, key=lambda each: (each.path.count("/"), each.path)):
        folder, stem = posixpath.dirname(part.path), posixpath.splitext(part.path)[0]
        told = [(run, [paths[each] for each in run.file_ids if each in paths]) for run in runs]
        owners = (
            [run for run, files in told if any(posixpath.splitext(path)[0] == stem for path in files)]
            or [run for run, files in told if any(posixpath.dirname(path) == folder for path in files)]
            or [run for run in runs if run.path in (folder, part.log.path)]
            or [run for run, files in told if any(home(path) == home(part.path) for path in files)]
        )
        # With several runs beside it, there is no telling whose values it holds.
        if len(owners) != 1:
            continue
        run = owners[0]
        run.params = part.log.params | run.params
        run.goals = dict(part.log.goals) | run.goals
        run.file_ids.add(part.file_id)
        run.problems += [(part.file_id, problem) for problem in part.log.problems]
        for name in ("parameters", "loss_unit", "samples_per_step"):
            if getattr(run, name) is None:
                setattr(run, name, getattr(part.log, name))
