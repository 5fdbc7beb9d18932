"""Decide which runs are one training, and make one run of them."""

import posixpath
import re
from dataclasses import dataclass, field, replace

import numpy as np

from losslake.discover.folders import home, stem
from losslake.interpret.run import Run
from losslake.runs.agreement import align, common_series, is_among, launched_apart, shared
from losslake.runs.forks import trunk_end
from losslake.runs.merge import add_facts, merge
from losslake.runs.resume import continues, is_level, join, settings_differ, supersede_from
from losslake.vocabulary import SPLIT_WORDS

_BASIS_RANK = {"logged": 3, "derived": 2, "epoch": 1, "ordinal": 0}
_SPLIT_WORD = re.compile(
    rf"(?i)(?<![a-z])(?:{'|'.join(sorted(SPLIT_WORDS, key=len, reverse=True))})(?![a-z])"
)
_PROOF_OF_A_DEAD_LAUNCH = 10


@dataclass
class Files:
    """What is known of the files, by their ids."""

    paths: dict[int, str] = field(default_factory=dict)
    fingerprints: dict[int, str] = field(default_factory=dict)
    kin: dict[int, set[str]] = field(default_factory=dict)
    """The stored runs that one of its earlier versions told."""
    homes: dict[str, set[str]] = field(default_factory=dict)
    """The folders of each stored run's files."""

    def are_kin(self, left: Run, right: Run) -> bool:
        return not self._kin(left).isdisjoint(self._kin(right))

    def _kin(self, run: Run) -> set[str]:
        return {run_id for each in run.file_ids for run_id in self.kin.get(each, ())}

    def are_neighbours(self, left: Run, right: Run) -> bool:
        return not self._homes(left).isdisjoint(self._homes(right))

    def _homes(self, run: Run) -> set[str]:
        own = {home(run.path), *(home(self.paths[each]) for each in run.file_ids if each in self.paths)}
        return own.union(*(self.homes[run_id] for run_id in self._kin(run)))


def combine(runs: list[Run], files: Files) -> list[Run]:
    """Join resumed files, then merge the runs that agree. A run that has an id is a stored one."""
    if len(runs) < 2:
        return runs
    combined: list[Run] = []
    for run in sorted(_join_resumed(_without_copies(runs, files), files), key=_standing, reverse=True):
        fits = [(at, part) for at, main in enumerate(combined) if (part := _as_part_of(main, run, files))]
        if fits:
            at, part = max(fits, key=lambda fit: combined[fit[0]].path == run.path)
            main = combined[at]
            combined[at] = merge(part, main) if part.precision > main.precision else merge(main, part)
        else:
            combined.append(run)
    return _without_captures(_with_evaluations(combined))


def _standing(run: Run) -> tuple[int, int, bool, int, int, int]:
    rank = _BASIS_RANK[run.step_basis]
    return rank, run.precision, bool(run.superseded), run.last_step, run.points, len(run.params)


def _without_copies(runs: list[Run], files: Files) -> list[Run]:
    """A run told by the very same bytes as an earlier one only adds its files to it."""
    originals: dict[object, Run] = {}
    for run in runs:
        content = frozenset(files.fingerprints.get(each, each) for each in run.file_ids)
        original = originals.setdefault((content, run.lead.key, str(run.opening), run.label, run.run_id), run)
        if original is not run and original.file_ids & run.file_ids:  # two runs of one file
            original = originals.setdefault(id(run), run)
        original.file_ids |= run.file_ids
    return list(originals.values())


def _as_part_of(main: Run, run: Run, files: Files) -> Run | None:
    """Checkpoints of one folder need only not disagree. Other logs must prove it on a few points."""
    if main.format != run.format:
        if main.run_id and run.run_id:
            return None
        least = 1 if len(main.lead) == len(run.lead) == 1 else 2
        return align(main, run, least) or _without_dead_tail(main, run)
    if main.run_id or run.run_id:  # `carry` has already taken what belongs to a stored run
        return None
    if main.path == run.path and main.key is None:
        return run if main.label == run.label and shared(main, run).is_same.all() else None
    if (main.label != run.label and main.path == run.path) or launched_apart(main, run):
        return None
    is_kin = files.are_kin(main, run)
    if not (is_kin or files.are_neighbours(main, run)) or settings_differ(main, run):
        return None
    if trunk_end(main, run) is not None and not main.superseded:
        return None
    if any(np.ptp(theirs.value) == 0 for _, theirs in common_series(main, run)):
        return None
    return align(main, run, least=3) or (_without_dead_tail(main, run) if main.superseded else None)


def _without_dead_tail(main: Run, run: Run) -> Run | None:
    """A log of an earlier launch agrees up to the checkpoint that the next launch began from."""
    cut = shared(main, run).first_conflict
    for ours, theirs in common_series(main, run) if cut is not None else ():
        tail = theirs.take(theirs.step >= (cut or 0))
        is_replayed = is_among(tail, main.superseded, main.format == run.format).all()
        is_proven = len(theirs) - len(tail) >= max(_PROOF_OF_A_DEAD_LAUNCH, len(tail)) and is_level(
            ours, tail
        )
        is_dead = run.status != "finished" and theirs.step[-1] < ours.step[-1] and main.format != run.format
        if len(tail) < len(theirs) and (is_replayed or (is_proven and is_dead)):
            part = run.copy()
            supersede_from(part, cut or 0)
            return part
    return None


def _launch_order(run: Run) -> tuple[float, list[str | int]]:
    """By time, else by name with its numbers as numbers, so that job 10 follows job 9."""
    words = re.split(r"(\d{1,18})", run.path, flags=re.ASCII)
    began = float(np.nan_to_num(run.lead.axis("logged_at")[0]))
    return began, [int(word) if at % 2 else word for at, word in enumerate(words)]


def _join_resumed(runs: list[Run], files: Files) -> list[Run]:
    start = min(run.lead.step[0] for run in runs)
    joined = [run for run in runs if run.run_id or run.lead.step[0] == start]
    waiting = sorted((run for run in runs if not run.run_id and run.lead.step[0] > start), key=_launch_order)
    while waiting:
        found = (
            (at, earlier)
            for at, run in enumerate(waiting)
            if (earlier := _resumed(joined, run, files)) is not None
        )
        at, earlier = next(found, (min(range(len(waiting)), key=lambda at: waiting[at].lead.step[0]), None))
        if earlier is None:
            joined.append(waiting.pop(at))
        else:
            joined[earlier] = join(joined[earlier], waiting.pop(at))
    return joined


def _resumed(runs: list[Run], later: Run, files: Files) -> int | None:
    """The one run that `later` continues, if it can be told."""
    found = [at for at, run in enumerate(runs) if files.are_neighbours(run, later) and continues(run, later)]
    for is_likelier in (
        lambda run: files.are_kin(run, later),
        lambda run: run.status != "finished",
        lambda run: is_level(*common_series(run, later)[0], leeway=0.01),
    ):
        found = [at for at in found if is_likelier(runs[at])] or found
    # Copies of one log, taken at different times, are no real choice.
    if len(found) > 1 and all(shared(runs[found[0]], runs[at]).is_same.all() for at in found):
        beside = [at for at in found if posixpath.dirname(runs[at].path) == posixpath.dirname(later.path)]
        found = [max(beside or found, key=lambda at: runs[at].last_step)]
    return found[0] if len(found) == 1 else None


def _with_evaluations(runs: list[Run]) -> list[Run]:
    """`valid.log` belongs to `train.log`, though the two share no series."""

    def place(run: Run) -> str:
        folder, name = posixpath.split(run.path)
        return f"{folder}/{_SPLIT_WORD.sub('*', stem(name))}"

    left = []
    for run in runs:
        owners = [] if run.lead.split == "train" else [each for each in runs if each.lead.split == "train"]
        owners = [each for each in owners if "*" in place(run) and place(each) == place(run)]
        if len(owners) == 1 and owners[0].step_basis == run.step_basis != "ordinal" and not run.run_id:
            run.status = owners[0].status
            merge(owners[0], run)
        else:
            left.append(run)
    return left


def _without_captures(runs: list[Run]) -> list[Run]:
    """W&B's console capture tells its run even where no loss proves it, so it joins on its own steps."""
    owners = {f"{run.path}/files/output.log": run for run in runs if run.format == "wandb"}
    for run in runs:
        if owner := owners.get(run.path):
            taken = {curve.key for curve in owner.curves}
            for ours, theirs in ((owner.curves, run.curves), (owner.superseded, run.superseded)):
                renamed = [replace(curve, metric=f"{curve.metric}_console") for curve in theirs]
                ours += [curve for curve in renamed if curve.key not in taken]
            add_facts(owner, replace(run, events=[]))
    return [run for run in runs if run.path not in owners]
