"""Find runs from different units that may be one: copies, moved folders, and neighbours in a crowd.

A link only has its units read again together. Whether they are one run is decided there.
"""

import posixpath
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress

import numpy as np

from losslake.discover.folders import home
from losslake.discover.listing import is_url
from losslake.pipeline.opening import Opened
from losslake.pipeline.plan import Planner
from losslake.pipeline.work import Found, Outcome, Unit
from losslake.runs.agreement import same_values
from losslake.store.rows import RunRow

_MOST_EARLIER = 16
"""Past this many runs that a late log could continue, none is tried."""

_STATE, _EVENTS = "hf_trainer_state", "tensorboard"

Node = int | str
"""A unit by its index, or a stored run that is in no unit by its id."""


def linked(planner: Planner, done: list[tuple[Unit, Outcome]]) -> list[tuple[set[int], set[str]]]:
    """Each group of units to read again as one, with the paths of the stored runs that join them."""
    parents: dict[Node, Node] = {}

    def find(node: Node) -> Node:
        while parents.setdefault(node, node) != node:
            parents[node] = node = parents[parents[node]]
        return node

    for left, right in _Search(planner, done).pairs():
        if left != right:
            parents[find(left)] = find(right)
    groups: dict[Node, tuple[set[int], set[str]]] = defaultdict(lambda: (set(), set()))
    for node in list(parents):
        units, paths = groups[find(node)]
        if isinstance(node, int):
            units.add(node)
        else:
            paths.update(row.path for row in planner.catalog.by_run[node])
    return list(groups.values())


class _Search:
    def __init__(self, planner: Planner, done: list[tuple[Unit, Outcome]]) -> None:
        self._planner, self._done = planner, done
        self._unit_of = {prior.run_id: at for at, (unit, _) in enumerate(done) for prior in unit.priors}
        self._fresh = [(at, run) for at, (_, outcome) in enumerate(done) for run in outcome.runs]
        self._stored = [(self._node(run.run_id), run) for run in planner.catalog.runs.values()]

    def _node(self, run_id: str) -> Node:
        return self._unit_of.get(run_id, run_id)

    def pairs(self) -> Iterator[tuple[Node, Node]]:
        yield from self._same_id()
        yield from self._copies()
        yield from self._moves()
        yield from self._late_moves()
        yield from self._neighbours()
        yield from self._trackers()

    def _same_id(self) -> Iterator[tuple[Node, Node]]:
        """A new run where one was before it moved away would get that one's id."""
        holders: dict[str, Node] = {run.run_id: node for node, run in self._stored}
        for at, run in self._fresh:
            yield at, holders.setdefault(run.row.run_id, at)

    def _copies(self) -> Iterator[tuple[Node, Node]]:
        holders: dict[str | None, set[Node]] = defaultdict(set)
        wanted = {run.fingerprint for _, run in self._fresh if run.change != "unchanged" and run.fingerprint}
        late = [self._done[at][1] for at, run in self._fresh if run.change == "added" and run.starts_late]
        wanted |= {
            row.fingerprint
            for each in late
            for row in each.files
            if row.fingerprint and row.outcome == "read"
        }
        for row in self._planner.catalog.shard_of:
            if row.fingerprint in wanted and row.run_id and row.outcome != "forgotten":
                holders[row.fingerprint].add(self._node(row.run_id))
        for at, (_, outcome) in enumerate(self._done):
            for row in outcome.files:
                if row.fingerprint in wanted and row.outcome == "read":
                    holders[row.fingerprint].add(at)
        for first, *others in holders.values():
            yield from ((first, other) for other in others)

    def _moves(self) -> Iterator[tuple[Node, Node]]:
        """A run that opens like a stored one whose files have gone or changed, or that has just passed it."""
        by_opening = defaultdict(list)
        for node, stored in self._stored:
            by_opening[str(stored.opening[:2])].append((node, stored))
        for at, run in self._fresh:
            opening, prior = run.row.opening, self._planner.catalog.runs.get(run.row.run_id)
            alike = by_opening.get(str(opening[:2]), []) if run.change != "unchanged" else []
            for node, stored in alike:
                count = min(len(opening), len(stored.opening))
                has_passed = (prior.points if prior else 0) < stored.points <= run.row.points
                if str(opening[:count]) == str(stored.opening[:count]) and (
                    (has_passed and len(alike) <= _MOST_EARLIER)
                    or (prior is None and (isinstance(node, int) or self._has_gone(stored)))
                ):
                    yield at, node

    def _late_moves(self) -> Iterator[tuple[Node, Node]]:
        """A new run that begins mid-way, in a file that begins with the bytes of a stored one of its name."""
        late = [at for at, run in self._fresh if run.change == "added" and run.starts_late]
        by_name = defaultdict(list)
        for row in self._planner.catalog.shard_of if late else ():
            if row.run_id and row.fingerprint and row.outcome in ("read", "kept"):
                by_name[posixpath.basename(row.path)].append(row)
        for at in set(late):
            unit, outcome = self._done[at]
            logs = {row.path for row in outcome.files if row.outcome == "read" and not is_url(row.path)}
            for entry in (each for each in unit.entries if each.path in logs):
                rows = by_name.get(posixpath.basename(entry.path), [])
                if rows := [row for row in rows if row.path not in logs and row.size <= entry.size]:
                    with suppress(OSError), closing(Opened(entry, {}, {row.size for row in rows})) as opened:
                        same = [row for row in rows if opened.fingerprint(row.size) == row.fingerprint]
                        yield from ((at, self._node(row.run_id or "")) for row in same)

    def _has_gone(self, run: RunRow) -> bool:
        if not self._planner.job.sees_disk:
            return False
        roots = tuple(f"{root}/" for root in self._planner.listing.roots)
        return all(
            row.outcome == "kept"
            or (
                (entry := self._planner.present(row.path)) is None
                and (not is_url(row.path) or row.path.startswith(roots))
            )
            or (entry is not None and entry.has_size and entry.size < row.size)
            for row in self._planner.catalog.by_run[run.run_id]
            if row.outcome != "settings"
        )

    def _neighbours(self) -> Iterator[tuple[Node, Node]]:
        crowds: dict[str, list[tuple[int, Found]]] = defaultdict(list)
        for at, run in self._fresh:
            if run.change != "unchanged" and self._planner.is_crowded(self._done[at][1].files[0].path):
                crowds[self._planner.home(self._done[at][1].files[0].path)].append((at, run))
        if not crowds:
            return
        others: dict[str, list[tuple[Node, RunRow]]] = defaultdict(list)
        for node, row in (*((at, run.row) for at, run in self._fresh), *self._stored):
            others[row.path if row.path in crowds else home(row.path)].append((node, row))
        for folder, members in crowds.items():
            yield from _alike(members, others[folder])

    def _trackers(self) -> Iterator[tuple[Node, Node]]:
        """The Hugging Face Trainer's `logging_dir` often lies beside its `output_dir`, not within it."""
        runs = [*((at, run.row) for at, run in self._fresh), *self._stored]
        if not {_STATE, _EVENTS} <= {row.format for _, row in runs}:
            return
        for ours, theirs in ((_STATE, _EVENTS), (_EVENTS, _STATE)):
            fresh = [
                (at, run._replace(starts_late=False)) for at, run in self._fresh if run.row.format == ours
            ]
            others = [(node, row) for node, row in runs if row.format == theirs and len(row.opening) > 2]
            yield from _alike([each for each in fresh if len(each[1].row.opening) > 2], others)


def _alike(fresh: list[tuple[int, Found]], others: list[tuple[Node, RunRow]]) -> Iterator[tuple[Node, Node]]:
    """Runs that open with the same values as far as they were printed, or end where a late one begins."""
    openings = np.array([(run.opening + [np.nan] * 8)[:8] for _, run in others]).reshape(-1, 8)
    spans = np.array([(run.first_step, run.last_step) for _, run in others]).reshape(-1, 2)
    order = np.argsort(openings[:, 1])
    seconds = openings[order, 1]
    for at, run in fresh:
        row = run.row
        if len(row.opening) > 1:
            slack = 0.0051 + 6e-4 * np.abs(opening := np.array(row.opening))
            near = order[slice(*np.searchsorted(seconds, [opening[1] - slack[1], opening[1] + slack[1]]))]
            if len(near) > 1:
                near = near[~(np.abs(openings[near, : len(opening)] - opening) > slack).any(axis=1)]
            for node, other in (others[each] for each in near if others[each][0] != at):
                count = min(len(opening), len(other.opening))
                if same_values(
                    opening[:count], np.array(other.opening[:count]), row.format == other.format
                ).all():
                    yield at, node
        if run.starts_late:
            earlier = np.flatnonzero((spans[:, 0] < row.first_step) & (spans[:, 1] >= 0.7 * row.first_step))
            for each in earlier if len(earlier) <= _MOST_EARLIER else ():
                yield at, others[each][0]
