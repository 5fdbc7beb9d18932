"""From the readings of a unit's files to its runs, set against those already stored."""

from collections.abc import Callable
from dataclasses import dataclass, field

from losslake.assemble import carry, identity, tellings
from losslake.normalize.build import normalize
from losslake.normalize.run import Run
from losslake.pipeline.reading import Reading, contained
from losslake.store.catalog import RunRow
from losslake.store.rows import FileRow

_KEPT = "it has gone or been overwritten, and what it told is kept"
_KEPT_SETTINGS = "it has gone, and its settings are kept"


def fresh_runs(readings: list[Reading]) -> list[Run]:
    """The runs that the files tell as they are now."""
    by_id = {reading.file_id: reading for reading in readings}
    groups, settings = tellings.tellings([part for reading in readings for part in reading.parts])
    runs = []
    for group in groups:
        with contained(by_id[part.file_id] for part in group):
            run = normalize(group)
            if run.lead.split != "system":
                runs.append(run)
            for part in group if run.lead.split == "system" else ():
                by_id[part.file_id].reason = "it holds only hardware readings"
    if len(runs) > 1:
        told = [by_id[each] for run in runs for each in run.file_ids]
        alone, runs = runs, []
        with contained(told):
            runs = tellings.combine(alone, {each.file_id: each.fingerprint or "" for each in told})
    runs += [each.run for reading in readings for each in reading.huge]
    tellings.attach_settings(runs, settings, {each: reading.entry.path for each, reading in by_id.items()})
    return runs


@dataclass
class Succession:
    """Hands each stored run's id, and what only it still holds, to the fresh run that it has become."""

    runs: list[Run]
    readings: list[Reading]
    load: Callable[[RunRow], Run]
    kept: list[FileRow] = field(default_factory=list)
    """Rows for the versions of files that are no longer on disk."""

    def __post_init__(self) -> None:
        self._fresh = len(self.runs)
        self._huge = {reading.file_id for reading in self.readings if reading.huge}
        self._present = {reading.entry.path for reading in self.readings if reading.outcome != "gone"}
        self._holders: dict[str | None, set[int]] = {}
        for reading in self.readings:
            for fingerprint in reading.extends:
                self._holders.setdefault(fingerprint, set()).add(reading.file_id)

    def settle(self, prior: RunRow, rows: list[FileRow]) -> None:
        """A stored file is intact if one on disk begins with its bytes. The others are carried over."""
        intact = {
            each for row in rows if not _is_settings(row) for each in self._holders.get(row.fingerprint, ())
        }
        heirs = [at for at in range(self._fresh) if not intact.isdisjoint(self.runs[at].file_ids)]
        lost = [row for row in rows if row.fingerprint not in self._holders]
        if heirs and not lost:
            self._inherit(self.runs[min(heirs, key=lambda at: self._distance(prior, at))], prior)
            return
        stored = self.load(prior)
        retired = {row.file_id: identity.file_id(row.path, row.fingerprint or "") for row in rows}
        carry.renumber(stored, retired)
        gone = {retired[row.file_id] for row in lost if row.path not in self._present}
        for at in sorted(range(self._fresh), key=lambda at: (at not in heirs, self._distance(prior, at))):
            if at not in heirs and self.runs[at].run_id and not gone:
                continue
            if run := self._absorbed(at, stored, at in heirs, {retired[row.file_id] for row in lost}, gone):
                self.runs[at] = run
                self._inherit(run, prior)
                cited = carry.cited_files(run) | gone
                self._keep([row for row in lost if retired[row.file_id] in cited], run, retired)
                return
        self.runs.append(stored)
        self._keep(rows, stored, retired)

    def _absorbed(self, at: int, stored: Run, is_heir: bool, lost: set[int], gone: set[int]) -> Run | None:
        run = self.runs[at]
        if run.key and stored.path == run.path and not is_heir and identity.run_id(run) != stored.run_id:
            is_sibling = any(identity.run_id(each) == stored.run_id for each in self.runs[: self._fresh])
            if is_sibling and run.label:  # one database holds both, each under its own key
                return None
        aligned = carry.on_steps_of(stored, run, is_heir)
        if aligned is None:
            return None
        if not self._huge.isdisjoint(run.file_ids):  # its points are on disk, so it can only replace
            return (
                run if run.lead.step[0] <= stored.lead.step[0] and run.last_step >= stored.last_step else None
            )
        identifiers = (run.run_id, run.name, run.key)
        aligned = carry.absorb(aligned, stored, lost, gone)
        aligned.run_id, aligned.name, aligned.key = identifiers
        aligned.path = run.path if aligned.format == run.format else aligned.path
        return aligned

    def _distance(self, prior: RunRow, at: int) -> tuple[bool, bool, bool, bool]:
        run = self.runs[at]
        is_other = str(run.opening[: len(prior.opening)]) != str(prior.opening)
        return bool(run.run_id), identity.run_id(run) != prior.run_id, is_other, run.path != prior.path

    def _inherit(self, run: Run, prior: RunRow) -> None:
        """Where two stored runs turn out to be one, the first keeps its id."""
        if not run.run_id:
            run.run_id = prior.run_id
            if run.path == prior.path:
                run.name = prior.name

    def _keep(self, rows: list[FileRow], run: Run, retired: dict[int, int]) -> None:
        for row in {retired[row.file_id]: row for row in rows}.values():
            reason = _KEPT_SETTINGS if _is_settings(row) else _KEPT
            kept = row._replace(
                file_id=retired[row.file_id], run_id=run.run_id, outcome="kept", reason=reason
            )
            self.kept.append(kept)


def _is_settings(row: FileRow) -> bool:
    return row.outcome == "settings" or row.reason == _KEPT_SETTINGS
