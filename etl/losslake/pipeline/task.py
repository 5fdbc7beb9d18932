"""A worker's task: read a batch of units and write their shards. It is the same here and on a cluster."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from losslake.discover.listing import Entry, is_url
from losslake.errors import LosslakeError, UsageError
from losslake.formats import registry
from losslake.formats.model import PRINTED
from losslake.interpret.run import Run, starts_late
from losslake.masking import mask_text
from losslake.pipeline.opening import WHOLE_BYTES, Opened
from losslake.pipeline.reading import Reading, fault, read_file
from losslake.pipeline.runs import Assembly
from losslake.pipeline.work import BatchResult, Found, Job, Outcome, Unit, code_version
from losslake.runs import declare, forks, identity
from losslake.store.catalog import RunRow, ShardReader
from losslake.store.rows import FileRow
from losslake.store.shard import ShardWriter

_FETCHING_THREADS = 16


def run_batch(job: Job, units: list[Unit]) -> BatchResult:
    if job.code_version != code_version() or not job.staging.is_dir():
        raise UsageError(
            f"workers need this same losslake and plugins, and must see {job.staging.parent.parent}"
        )
    task = _Task(job, _prefetch(job, units))
    outcomes = []
    with np.errstate(all="ignore"):  # NaN and infinity are ordinary values here
        for unit in units:
            outcomes.append(task.process(unit))
            if task.writer.is_full:
                task.writer.flush()
        task.writer.flush()
    return BatchResult(task.writer.written, outcomes)


def _prefetch(job: Job, units: list[Unit]) -> dict[str, Opened]:
    """Small objects cost a round trip each, so they are fetched side by side."""

    def fetch(entry: Entry) -> Opened | None:
        with suppress(OSError):  # reading it reports the cause
            return Opened(entry, job.storage_options)
        return None

    wanted, room = [], 16 * WHOLE_BYTES
    for unit in units:
        for entry in unit.entries:
            is_small = entry.has_size and entry.size <= min(WHOLE_BYTES, room)
            if is_url(entry.path) and is_small and not unit.refusal:
                wanted.append(entry)
                room -= entry.size
    if not wanted:
        return {}
    with ThreadPoolExecutor(_FETCHING_THREADS) as pool:
        return {opened.entry.path: opened for opened in pool.map(fetch, wanted) if opened}


class _Task:
    def __init__(self, job: Job, fetched: dict[str, Opened]) -> None:
        self.job, self.writer = job, ShardWriter(job.staging)
        self._stored, self._fetched = ShardReader(job.snapshot), fetched

    def process(self, unit: Unit) -> Outcome:
        """A fault in putting runs together fails the unit's changed files, and leaves its stored runs."""
        try:
            with self.writer.all_or_nothing():
                return self._process(unit)
        except (LosslakeError, OSError):
            raise
        except Exception as error:
            if unit.refusal:
                raise
            return self._process(replace(unit, refusal=fault(error)))

    def _process(self, unit: Unit) -> Outcome:
        by_path: dict[str, list[FileRow]] = {}
        for row in unit.known:
            by_path.setdefault(row.path, []).append(row)
        rows, readings, changed = [], [], set()
        for entry in sorted(unit.entries, key=lambda each: (each.path not in by_path, each.path)):
            known = by_path.get(entry.path, [])
            is_unchanged = self.job.is_unchanged(entry, known)
            if is_unchanged and all(row.outcome in ("skipped", "forgotten") for row in known):
                rows += known
                continue
            reading = self._read(unit, entry, is_unchanged)
            if reading.outcome == "read" and (run_id := self.job.forgotten.get(reading.fingerprint)):
                rows.append(reading.row(run_id, self.job.reader(entry.path)).as_forgotten())
                continue
            readings.append(reading)
            if not is_unchanged:
                changed.add(reading.file_id)

        assembly = Assembly(readings, lambda prior: self._load(unit, prior))
        runs = assembly.runs([(prior, _rows_of(unit, prior)) for prior in unit.priors])
        rows += assembly.kept
        identity.give_ids(runs, {prior.run_id for prior in unit.priors})
        if not self.job.is_forced:
            rows += _drop_forgotten(runs, readings, unit.known, self.job)
        identity.give_names(runs, unit.root, unit.paths)
        forks.give_parents(runs, assembly.files.are_neighbours)
        return self._write(unit, runs, readings, rows, changed)

    def _read(self, unit: Unit, entry: Entry, is_unchanged: bool) -> Reading:
        if unit.refusal and not is_unchanged:
            reading = Reading(entry._replace(stamp=""))
            reading.fail(unit.refusal)
            return reading
        name = entry.path[entry.path.rfind("/") :]  # a moved or copied file keeps its name
        return read_file(
            entry,
            self.job.config.for_file(entry.path),
            self.job.storage_options,
            earlier_sizes={row.size for row in unit.known if row.fingerprint and row.path.endswith(name)},
            under_events=entry.path in unit.under_events,
            scratch=self.job.staging,
            opened=self._fetched.pop(entry.path, None),
        )

    def _load(self, unit: Unit, prior: RunRow) -> Run:
        precision = next(
            (each.precision for each in registry.formats() if each.name == prior.format), PRINTED
        )
        run = self._stored.load(prior.run_id, unit.shards[prior.shard], _rows_of(unit, prior), precision)
        declare.undeclare(run)
        return run

    def _write(
        self, unit: Unit, runs: list[Run], readings: list[Reading], rows: list[FileRow], changed: set[int]
    ) -> Outcome:
        owners: dict[int, list[str | None]] = {}
        for run in runs:
            for each in run.file_ids:
                owners.setdefault(each, []).append(run.run_id)
        problems: list[tuple[str, int | None, str, str, str | None]] = []
        listed = {row.path for row in rows if row.outcome == "forgotten"}
        for reading in readings:
            path, ids = reading.entry.path, owners.get(reading.file_id, [])
            if ids or (reading.outcome != "gone" and path not in listed):
                rows += [reading.row(each, self.job.reader(path)) for each in ids or [None]]
                owner = ids[0] if len(ids) == 1 else None
                problems += [(path, p.position, p.severity, p.message, owner) for p in reading.problems]
        files = {row.file_id: row for row in rows}
        huge = {id(each.run): each for reading in readings for each in reading.huge}
        priors = {prior.run_id: prior for prior in unit.priors}
        found = []
        for run in runs:
            stated = self.job.config.for_run(
                [run.path, *(row.path for row in rows if row.run_id == run.run_id)]
            )
            large = huge.get(id(run))
            pieces = _declared(large.pieces(), replace(run), stated) if large else None
            declare.declare(run, stated)
            points = self.writer.add_run(run, pieces)
            for each, problem in dict.fromkeys(run.problems):
                path = files[each].path if each in files else run.path
                problems.append((path, problem.position, problem.severity, problem.message, run.run_id))
            found.append(self._found(run, points, priors.get(run.run_id), files, changed))
        self.writer.add_rows("files", rows)
        self.writer.add_rows("problems", [(*row[:3], mask_text(row[3]), row[4]) for row in problems])
        warnings = sum(row[2] != "info" and identity.file_id(row[0]) in changed for row in problems)
        return Outcome(self.writer.shard, found, rows, warnings)

    def _found(
        self, run: Run, points: int, prior: RunRow | None, files: dict[int, FileRow], changed: set[int]
    ) -> Found:
        lead = run.lead
        first, shard = int(lead.step[0]), self.writer.shard
        row = RunRow(
            run.run_id,
            run.name,
            run.path,
            run.format,
            run.opening,
            first,
            run.last_step,
            points,
            run.declared,
            shard,
        )
        is_same = prior is not None and changed.isdisjoint(run.file_ids) and prior.declared == run.declared
        source = files.get(int(lead.file_id[-1]))
        return Found(
            row,
            "added" if prior is None else "unchanged" if is_same else "updated",
            source.fingerprint if source and source.outcome == "read" else None,
            starts_late(lead.step),
        )


def _rows_of(unit: Unit, prior: RunRow) -> list[FileRow]:
    return [row for row in unit.known if row.run_id == prior.run_id and row.outcome != "forgotten"]


def _declared(pieces: Iterator[Run], plain: Run, stated: dict[str, Any]) -> Iterator[Run]:
    for piece in pieces:
        piece = replace(plain, curves=piece.curves, superseded=piece.superseded)
        if stated and piece.curves:
            declare.declare(piece, stated)
        yield piece


def _drop_forgotten(
    runs: list[Run], readings: list[Reading], known: list[FileRow], job: Job
) -> list[FileRow]:
    """A file that holds several runs is read for the others, and the forgotten one must not come back."""
    forgotten = {(row.file_id, row.run_id) for row in known if row.outcome == "forgotten"}
    rows = []
    for reading in readings if forgotten else ():
        told = [run for run in runs if reading.file_id in run.file_ids]
        for run in told if len(told) > 1 else ():
            if (reading.file_id, run.run_id) in forgotten:
                runs[:] = [each for each in runs if each is not run]
                rows.append(reading.row(run.run_id, job.reader(reading.entry.path)).as_forgotten())
    return rows
