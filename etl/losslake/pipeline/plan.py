"""Divide what has changed into units of work, and units into batches."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from losslake.discover import folders
from losslake.discover.listing import Entry, Listing, is_url, look_up
from losslake.limits import MIB
from losslake.pipeline.work import Job, Unit, weight
from losslake.runs.declare import declaration
from losslake.store.catalog import Catalog

_CROWD_PARTS, _CROWD_BYTES = 16, 16 * MIB
_LEAST_BATCH, _MOST_BATCH = 2 * MIB, 32 * MIB


class Planner:
    """A unit is a run folder's files. In a crowded folder, each log is a unit until `links` finds cause."""

    def __init__(self, listing: Listing, catalog: Catalog, job: Job) -> None:
        self.listing, self.catalog, self.job = listing, catalog, job
        self._groups: dict[str, dict[str, list[str]]] = {}

    def units(self, done: set[str]) -> list[Unit]:
        """For files that changed and runs whose declaration did, apart from the paths already `done`."""
        known = self.catalog.by_path
        seeds = [
            path
            for path, entry in self.listing.entries.items()
            if path not in done and not self.job.is_unchanged(entry, known.get(path, []))
        ]
        seeds += [path for path in self._redeclared() if path not in done]
        units, planned = [], set[str]()
        for path in sorted(seeds):
            if path not in planned:
                units.append(self.unit([path]))
                planned |= units[-1].paths
        return units

    def _redeclared(self) -> Iterator[str]:
        if self.job.config.texts or self.catalog.has_configs:
            for run in self.catalog.runs.values():
                paths = [row.path for row in self.catalog.by_run[run.run_id]]
                if declaration(run.declared) != self.job.config.for_run([run.path, *paths]):
                    yield paths[0]

    def unit(self, seeds: Iterable[str]) -> Unit:
        """The paths' neighbours, the stored runs of those, and the other files of those runs, and so on."""
        waiting, paths, run_ids = list(seeds), set[str](), set[str]()
        while waiting:
            if (seed := waiting.pop()) in paths:
                continue
            for path in self._neighbours(seed):
                paths.add(path)
                for row in self.catalog.by_path.get(path, ()):
                    if row.run_id and row.run_id not in run_ids and row.outcome != "forgotten":
                        run_ids.add(row.run_id)
                        waiting += [each.path for each in self.catalog.by_run[row.run_id]]
        ordered = sorted(paths)
        entries = [entry for path in ordered if (entry := self.present(path))]
        listed = next((path for path in ordered if path in self.listing.entries), None)
        priors = [self.catalog.runs[run_id] for run_id in run_ids]
        return Unit(
            self.listing.root_of(listed) if listed else posixpath.dirname(self.home(ordered[0])),
            entries,
            [row for path in ordered for row in self.catalog.by_path.get(path, ())],
            priors,
            {prior.shard: self.catalog.shards[prior.shard] for prior in priors},
            {path for path in ordered if self._is_under_events(path)},
        )

    def present(self, path: str) -> Entry | None:
        """A stored local path counts even if it is outside the folders given this time."""
        return self.listing.entries.get(path) or (None if is_url(path) else look_up(path))

    @cached_property
    def _paths(self) -> set[str]:
        return self.listing.entries.keys() | self.catalog.by_path.keys()

    @cached_property
    def _event_folders(self) -> set[str]:
        return {posixpath.dirname(path) for path in self._paths if folders.is_event_file(path)}

    def _is_under_events(self, path: str) -> bool:
        return (
            folders.is_event_file(path) and posixpath.dirname(posixpath.dirname(path)) in self._event_folders
        )

    def home(self, path: str) -> str:
        folder = path[: path.rfind("/")]
        return folders.folder_home(posixpath.dirname(folder) if self._is_under_events(path) else folder)

    @cached_property
    def _homes(self) -> dict[str, list[str]]:
        homes = defaultdict(list)
        for path in self._paths:
            homes[self.home(path)].append(path)
        return homes

    def _neighbours(self, path: str) -> list[str]:
        home = self.home(path)
        if home not in self._groups:
            self._groups[home] = self._divide(self._homes[home])
        groups = self._groups[home]
        return groups[folders.part(path) if len(groups) > 1 else next(iter(groups))]

    def _divide(self, paths: list[str]) -> dict[str, list[str]]:
        if len(paths) == 1:
            return {"": paths}
        parts = defaultdict(list)
        for path in paths:
            parts[folders.part(path)].append(path)
        loose = [
            self.listing.entries.get(path) for name, members in parts.items() if name for path in members
        ]
        is_crowded = len(parts) > _CROWD_PARTS or sum(weight(each) for each in loose if each) > _CROWD_BYTES
        return parts if is_crowded else {"": paths}

    def is_crowded(self, path: str) -> bool:
        return len(self._groups.get(self.home(path), ())) > 1


def batches(units: list[Unit], workers: int) -> list[list[Unit]]:
    """Batches of about equal work: a few for each worker, and up to about a shard each."""
    weights = [unit.weight for unit in units]
    total = sum(weights)
    rounds = max(-(-total // (_MOST_BATCH * workers)), 2)
    target = max(total / (rounds * workers), _LEAST_BATCH)
    found: list[list[Unit]] = [[]]
    size = 0.0
    for unit, each in zip(units, weights, strict=True):
        if found[-1] and size + each / 2 > target:
            found.append([])
            size = max(min(size - target, target / 2), -target / 2)
        found[-1].append(unit)
        size += each
    return found
