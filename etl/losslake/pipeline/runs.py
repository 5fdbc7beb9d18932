"""From the readings of a unit's files to its runs, set against those already stored."""

from collections.abc import Callable
from dataclasses import replace

from losslake.discover.folders import home
from losslake.formats.model import Scalar
from losslake.interpret.build import runs_of
from losslake.interpret.groups import groups_of
from losslake.interpret.run import Run
from losslake.interpret.timeline import Part
from losslake.pipeline.reading import Reading, contained
from losslake.runs import carry, identity, settings
from losslake.runs.combine import Files, combine
from losslake.runs.resume import settings_differ
from losslake.store.catalog import RunRow
from losslake.store.rows import FileRow

_KEPT = "it has gone or been overwritten, and what it told is kept"
_KEPT_SETTINGS = "it has gone or been overwritten, and its settings are kept"


class Assembly:
    """A stored file is intact if one on disk begins with its bytes, and otherwise lost.

    A stored run whose files are all intact is simply told afresh, and hands on its id. One with lost
    files is loaded, since it holds what no file does any more.
    """

    def __init__(self, readings: list[Reading], load: Callable[[RunRow], Run]) -> None:
        self.kept: list[FileRow] = []
        """Rows for the versions of files that are no longer on disk."""
        self._readings, self._load = {each.file_id: each for each in readings}, load
        self.files = Files(
            {each.file_id: each.entry.path for each in readings},
            {each.file_id: each.fingerprint for each in readings if each.fingerprint},
        )
        self._present = {each.entry.path for each in readings if each.outcome != "gone"}
        self._holders: dict[str | None, list[int]] = {}
        for reading in readings:
            for fingerprint in reading.extends:
                self._holders.setdefault(fingerprint, []).append(reading.file_id)
        self._old_params: dict[str, dict[str, Scalar]] = {}
        self._settled: dict[int, str] = {}

    def runs(self, priors: list[tuple[RunRow, list[FileRow]]]) -> list[Run]:
        """`priors` are the stored runs, each with its rows of `files`."""
        runs, untold = self._tellings()
        huge = [each.run for reading in self._readings.values() for each in reading.huge]
        if priors or len(runs) > 1:
            for part in untold:
                if run := settings.owner(part, runs, self.files.paths):
                    run.nearby = part.log.params | run.nearby
        priors = sorted(priors, key=lambda pair: (pair[0].first_step, -pair[0].points, pair[0].run_id))
        for prior, rows in priors:
            self.files.homes[prior.run_id] = {home(row.path) for row in rows}
            for row in rows:
                for holder in self._holders.get(row.fingerprint, ()):
                    if not _is_settings(row):
                        self.files.kin.setdefault(holder, set()).add(prior.run_id)
                    elif holder == row.file_id:
                        self._settled[holder] = prior.run_id
        whole = []
        for prior, rows in priors:
            has_heir = any(self._is_heir(run, prior) for run in (*runs, *huge))
            if has_heir and all(row.fingerprint in self._holders for row in rows):
                whole.append(prior)
            elif not self._replace_by_huge(prior, huge):
                runs = self._carry(prior, rows, runs)
        runs = combine(runs, self.files) + huge
        for prior in whole:
            heirs = [run for run in runs if self._is_heir(run, prior) and not run.run_id]
            if heirs:  # otherwise it has turned out to be a part of another stored run
                _inherit(min(heirs, key=lambda run: _distance(prior, run)), prior)
        self._attach(untold, runs)
        return runs

    def _tellings(self) -> tuple[list[Run], list[Part]]:
        groups, untold = groups_of([part for reading in self._readings.values() for part in reading.parts])
        runs = []
        for group in groups:
            readings = [self._readings[part.file_id] for part in group]
            with contained(readings):
                if found := [run for run in runs_of(group) if run.lead.split != "system"]:
                    runs += found
                    continue
                for reading in readings:
                    reading.reason = "it holds only hardware readings"
        return runs, settings.in_order(untold)

    def _is_heir(self, run: Run, prior: RunRow) -> bool:
        return any(prior.run_id in self.files.kin.get(each, ()) for each in run.file_ids)

    def _replace_by_huge(self, prior: RunRow, huge: list[Run]) -> bool:
        """A huge run's points are on disk, so it can only take a stored run's place, not add to it."""
        for run in huge:
            is_alike = str(run.opening[: len(prior.opening)]) == str(prior.opening) and not run.run_id
            if is_alike and run.last_step >= prior.last_step:
                _inherit(run, prior)
                return True
        return False

    def _carry(self, prior: RunRow, rows: list[FileRow], runs: list[Run]) -> list[Run]:
        """The tellings, with those of a stored run replaced by that run as it now stands."""
        stored, places = self._load(prior), {prior.path, *(row.path for row in rows)}
        fragments, others = [], []
        for run in runs:
            is_heir = self._is_heir(run, prior)
            is_free = not run.run_id and (is_heir or self.files.kin.keys().isdisjoint(run.file_ids))
            is_in_place = run.path in places or any(self.files.paths.get(f) in places for f in run.file_ids)
            part = None
            if is_free and not _is_sibling(run, prior, runs):
                part = carry.as_fragment(stored, run, is_heir, is_in_place)
            if part:
                fragments.append(part)
            else:
                others.append(run)
        live = {each for run in fragments for each in run.file_ids}
        new_ids, lost = {}, []
        for row in rows:
            holders = self._holders.get(row.fingerprint, [])
            holders = holders if _is_settings(row) else [each for each in holders if each in live]
            if holders:
                new_ids[row.file_id] = row.file_id if row.file_id in holders else holders[0]
            else:
                new_ids[row.file_id] = identity.file_id(row.path, row.fingerprint or "")
                lost.append(row._replace(file_id=new_ids[row.file_id], run_id=prior.run_id))
        carry.renumber(stored, new_ids)
        run, lost = self._carried(stored, fragments, lost)
        _inherit(run, prior)
        for row in {row.file_id: row for row in lost}.values():
            self.kept.append(
                row._replace(outcome="kept", reason=_KEPT_SETTINGS if _is_settings(row) else _KEPT)
            )
            self.files.paths[row.file_id] = row.path
            self.files.kin[row.file_id] = {prior.run_id}
            run.file_ids.add(row.file_id)
        return [*others, run]

    def _carried(self, stored: Run, fragments: list[Run], lost: list[FileRow]) -> tuple[Run, list[FileRow]]:
        """The run, and those of the lost files that it still owes something to."""
        afresh = combine([run.copy() for run in fragments], self.files)
        if len(afresh) == 1 and carry.covers(afresh[0], stored, {row.file_id for row in lost}):
            gone = [
                row for row in lost if row.path not in self._present or self._is_contradicted(row, stored)
            ]
            if gone:
                self._old_params[stored.run_id] = stored.params
            return carry.take_over(afresh[0], stored, {row.file_id for row in gone}), gone
        stored.file_ids = set()
        stored.problems = [each for each in stored.problems if each[0] in {row.file_id for row in lost}]
        for run in sorted(fragments, key=lambda each: -each.precision):
            if run.format == stored.format and stored.path not in self._present and run.path != stored.path:
                is_moved = run.lead.step[0] == stored.lead.step[0] and run.last_step >= stored.last_step
                stored.path = run.path if is_moved else stored.path
            carry.extend(stored, run)
        return stored, lost

    def _is_contradicted(self, row: FileRow, stored: Run) -> bool:
        """Whether a settings file was rewritten for another launch, and so no longer describes the run."""
        reading = self._readings.get(identity.file_id(row.path))
        parts = reading.parts if reading and _is_settings(row) else []
        return any(settings_differ(stored, replace(stored, params=part.log.params)) for part in parts)

    def _attach(self, untold: list[Part], runs: list[Run]) -> None:
        """An unchanged settings file stays with its run, whatever has appeared beside it since."""
        by_id = {run.run_id: run for run in runs if run.run_id}
        for part in untold:
            if (run := by_id.get(self._settled.get(part.file_id, ""))) is None:
                free = [each for each in runs if not self._has_kept(each, part.path)]
                run = settings.owner(
                    part, [each for each in free if self._is_on_disk(each)], self.files.paths
                )
            if run:
                settings.attach(part, run)
        for run in runs:
            run.params = self._old_params.get(run.run_id, {}) | run.params

    def _has_kept(self, run: Run, path: str) -> bool:
        return any(row.path == path and row.file_id in run.file_ids for row in self.kept)

    def _is_on_disk(self, run: Run) -> bool:
        return not self._readings.keys().isdisjoint(run.file_ids)


def _is_sibling(run: Run, prior: RunRow, runs: list[Run]) -> bool:
    """Whether one database holds both, each under its own key."""
    is_other = bool(run.key and run.label) and identity.run_id(run) != prior.run_id
    return is_other and any(identity.run_id(each) == prior.run_id for each in runs)


def _distance(prior: RunRow, run: Run) -> tuple[bool, bool, bool]:
    is_other = str(run.opening[: len(prior.opening)]) != str(prior.opening)
    return is_other, identity.run_id(run) != prior.run_id, run.path != prior.path


def _inherit(run: Run, prior: RunRow) -> None:
    run.run_id, run.name = prior.run_id, prior.name if run.path == prior.path else ""


def _is_settings(row: FileRow) -> bool:
    return row.outcome == "settings" or row.reason == _KEPT_SETTINGS
