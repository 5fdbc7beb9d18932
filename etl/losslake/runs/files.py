"""Where and when the files of runs were seen. Time is counted in commits."""

import math
from typing import NamedTuple

from losslake.discover.folders import home
from losslake.interpret.run import Run


class File(NamedTuple):
    """One version of a file."""

    path: str
    has_points: bool = True
    since: int = 0
    """When it appeared."""
    seen: int = 0
    """When it last changed."""
    until: float = math.inf
    """When it was found deleted or overwritten."""
    origins: frozenset[str] = frozenset()
    """Two files share one if they began as the same bytes."""
    run_ids: frozenset[str] = frozenset()
    """The runs that it has belonged to so far."""
    root: str = ""
    """The folder whose ingest found it."""


class Files(dict[int, File]):
    """By file id."""

    def of(self, run: Run) -> list[File]:
        """The run's logs, without its settings files."""
        return [self[each] for each in run.file_ids if self[each].has_points]

    def last_of(self, run: Run) -> File:
        """The log that has the run's last point."""
        return self[int(run.lead.file_id[-1])]

    def since(self, run: Run) -> int:
        return min(each.since for each in self.of(run))

    def until(self, run: Run) -> float:
        return max(each.until for each in self.of(run))

    def was_there(self, run: Run, time: int) -> bool:
        return any(each.since <= time < each.until for each in self.of(run))

    def share_origin(self, left: Run, right: Run) -> bool:
        origins = {origin for each in self.of(left) for origin in each.origins}
        return any(not origins.isdisjoint(each.origins) for each in self.of(right))

    def share_path(self, left: Run, right: Run) -> bool:
        """Whether they come from one file, or from two versions of it."""
        return not {each.path for each in self.of(left)}.isdisjoint(each.path for each in self.of(right))

    def share_folder(self, left: Run, right: Run) -> bool:
        return not {home(each.path) for each in self.of(left)}.isdisjoint(
            home(each.path) for each in self.of(right)
        )

    def are_neighbours(self, left: Run, right: Run) -> bool:
        """Whether they share a run folder, or are run folders side by side."""
        return not self.homes(left).isdisjoint(self.homes(right))

    def homes(self, run: Run) -> set[str]:
        return {home(run.path), *(home(self[each].path) for each in run.file_ids)}
