"""Read a log too large for memory in pieces, and stitch them into one run.

1. Each piece is read as the file's head, the end of the piece before, and its own lines.
2. The head's records are dropped, and the rest is normalized like a log that begins mid-run.
3. A point in the overlap is in both pieces, which gives the offsets of step, clock and tokens.
4. The pieces wait on disk, since a later restart can still supersede their points.
"""

import codecs
import pickle
import tempfile
from collections.abc import Iterator
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from losslake import limits
from losslake.decode import Source, unwrap
from losslake.errors import LogError
from losslake.formats.model import Block, Format, Log, Match, Problem
from losslake.interpret import reading
from losslake.interpret.build import runs_of
from losslake.interpret.run import Curve, Run, add_curve
from losslake.interpret.timeline import Part, has_points
from losslake.runs.merge import shift_clock, token_count

HUGE_BYTES = 48 * limits.MIB
PIECE_BYTES = 16 * limits.MIB
_HEAD_BYTES = _OVERLAP_BYTES = 1 << 17
_FROM_FIRST = ("tokens_per_step", "token_step_offset", "token_basis", "token_unit", "token_note")


def may_be_huge(source: Source) -> bool:
    return source.size * (limits.EXPANSION if source.codec else 1) > HUGE_BYTES


def is_huge(source: Source) -> bool:
    if source.codec is None:
        return source.size > HUGE_BYTES
    with source.open() as stream:
        return sum(len(stream.read(HUGE_BYTES // 8 + 1)) for _ in range(8)) > HUGE_BYTES


class HugeRun:
    """`run` has all but the points, of which it keeps each series' first few and last."""

    def __init__(self, first: Run, scratch: Path | None) -> None:
        self.run = replace(first, curves=[], superseded=[], events=[], problems=[])
        self._spill = tempfile.TemporaryFile(dir=scratch)  # noqa: SIM115
        self._firsts: list[int] = []
        self._before: Curve | None = None
        self._names: dict[tuple[str, str | None, str], str] = {}
        self._knots: list[tuple[int, float]] = []

    def add(self, piece: Run, after: int, until: int) -> None:
        """Keep the points of a piece from the lines after `after`, up to `until`."""
        lead = next((c for c in piece.curves if self._before and c.raw_name == self._before.raw_name), None)
        if self._before is not None and lead is not None:
            self._stitch(piece, lead, self._before)
        is_first = not self._firsts
        for curves in (piece.curves, piece.superseded):
            curves[:] = [
                kept for c in curves if len(kept := c.take((c.position > after) & (c.position <= until)))
            ]
        names = [(curve.split, curve.dataset, curve.raw_name) for curve in piece.curves]
        for curve in (*piece.curves, *piece.superseded):
            name = (curve.split, curve.dataset, curve.raw_name)
            if names.count(name) == 1:
                curve.metric = self._names.setdefault(name, curve.metric)
        if len(self._names) > limits.METRICS:
            raise LogError(f"it has over {limits.METRICS:,} distinct metrics, the limit for a run")
        self._note(piece, after, until, is_first)
        if not piece.curves:
            return
        leads = is_first or (self._before is not None and piece.lead.key == self._before.key)
        self._firsts.append(int(piece.lead.step[0]) if leads else np.iinfo(np.int64).max)
        if leads:
            self._before = piece.lead
            self._outline(piece)
        pickle.dump((piece.curves, piece.superseded), self._spill, pickle.HIGHEST_PROTOCOL)

    def _note(self, piece: Run, after: int, until: int, is_first: bool) -> None:
        def is_own(position: int | None) -> bool:
            return is_first if position is None else after < position <= until

        self.run.events += [event for event in piece.events if is_own(event.position)]
        self.run.problems += [each for each in piece.problems if is_own(each[1].position)]
        self.run.params = self.run.params | piece.params
        self.run.status = piece.status

    def _outline(self, piece: Run) -> None:
        for curve in piece.curves:
            old = next((each for each in self.run.curves if each.key == curve.key), None)
            if old is not None:
                self.run.curves = [each for each in self.run.curves if each is not old]
                curve = old.take(old.step < curve.step[0]).joined(curve)
            self.run.curves.append(curve.take(np.unique(np.r_[: min(8, len(curve)), len(curve) - 1])))
        if count := token_count(piece):
            picks = np.unique(np.linspace(0, len(count.step) - 1, 200).astype(int))
            self._knots = [knot for knot in self._knots if knot[0] < count.step[0]]
            self._knots += zip(count.step[picks].tolist(), count.tokens[picks].tolist(), strict=True)

    def _stitch(self, piece: Run, lead: Curve, before: Curve) -> None:
        seen = lead
        for curve in piece.superseded:
            seen = seen.joined(curve) if curve.key == lead.key else seen
        _, old, new = np.intersect1d(before.position[-4096:], seen.position, return_indices=True)
        old = old + max(len(before) - 4096, 0)
        # With no point in the overlap, the piece simply goes on from the last one.
        ours, theirs = (
            (before.take(old[-1:]), seen.take(new[-1:])) if len(old) else (before.take(np.array([-1])), None)
        )
        stands = theirs is not None and theirs.position[0] in lead.position
        steps = 0 if piece.step_basis == self.run.step_basis == "logged" else int(ours.step[0])
        if not theirs and piece.step_basis == "derived" and lead.step[0] > steps:
            steps = 0  # it is worked out from epoch and batch, so it is already in its place
        if steps:
            steps -= int(theirs.step[0]) if theirs else int(lead.step[0]) - 1
        tokens = 0.0
        if theirs and stands:
            tokens = float(np.nan_to_num(ours.axis("tokens")[0] - theirs.axis("tokens")[0]))
        elif piece.token_basis == "estimated" and self._knots:
            known = np.interp(lead.step[0] + steps, *np.array(self._knots).T)
            tokens = float(np.nan_to_num(known - lead.axis("tokens")[0]))
        shift_clock(piece, float(ours.axis("elapsed")[0] - (theirs.axis("elapsed")[0] if theirs else 0)))
        for curve in (*piece.curves, *piece.superseded):
            curve.step = curve.step + steps
            curve.tokens = None if curve.tokens is None else curve.tokens + tokens
        piece.events = [e if e.step is None else e._replace(step=e.step + steps) for e in piece.events]

    def pieces(self) -> Iterator[Run]:
        """The points, piece by piece, each in a copy of `run`."""
        template = replace(self.run)
        with self._spill:
            self._spill.seek(0)
            for at in range(len(self._firsts)):
                curves, superseded = pickle.load(self._spill)  # written above, and never given a name
                ceiling = min(self._firsts[at + 1 :], default=np.iinfo(np.int64).max)
                standing = []
                for curve in curves:
                    is_replayed = curve.step >= ceiling + (template.step_basis != "logged")
                    if is_replayed.any():
                        add_curve(superseded, curve.take(is_replayed))
                        curve = curve.take(~is_replayed)
                    standing += [curve] if len(curve) else []
                yield replace(template, curves=standing, superseded=superseded)


def read(
    source: Source, options: reading.Options, file_id: int, scratch: Path | None
) -> tuple[Format, Match, list[HugeRun]]:
    chunks = _chunks(source)
    chunk, following = next(chunks), next(chunks, None)
    head = chunk[: _last_line_end(chunk[:_HEAD_BYTES])]
    piece = Source.of_bytes(source.path, chunk)
    chosen, match, logs, _ = reading.read(piece, options)
    first = logs[0]
    runs: dict[str | None, HugeRun] = {}
    head_lines, skipped, after = _lines(head), 0, 0
    while True:
        # Points near a piece's end are left to the next, which sees what follows them.
        overlap = chunk[_last_line_end(chunk[:-_OVERLAP_BYTES]) :] if following else b""
        end, overlap_lines = skipped + len(piece.text.offsets) - 1, _lines(overlap)
        until = end - overlap_lines // 2
        for log in filter(has_points, logs):
            run = runs_of([Part(log, source.path, file_id, chosen.precision)])[-1]
            if log.label not in runs:
                runs[log.label] = HugeRun(run, scratch)
            runs[log.label].add(run, after, until)
        if following is None:
            break
        chunk, following = following, next(chunks, None)
        piece = Source.of_bytes(source.path, b"".join((head, overlap, chunk)))
        skipped, after = end - overlap_lines - head_lines, until
        logs = [
            _without_head(log, first, head_lines, skipped)
            for log in reading.settle(chosen.read(piece), source.path, options)
        ]
    if not (found := [huge for huge in runs.values() if huge.run.curves]):
        raise LogError(f"it is over {HUGE_BYTES // limits.MIB} MiB and has no points")
    notes = [*((at and at + skipped, message) for at, message in piece.notes), *source.notes]
    found[0].run.problems += [(file_id, Problem("warning", message, at)) for at, message in notes]
    return chosen, match, found


def first_piece(source: Source) -> Source:
    return Source.of_bytes(source.path, next(_chunks(source), b""))


def _lines(data: bytes) -> int:
    return len(unwrap(data, is_head=True).offsets) - 1


def _last_line_end(data: bytes) -> int:
    """A carriage return ends a line too, unless a line feed or another one may follow it."""
    end = data.rfind(b"\n") + 1
    return max(end, data.rstrip(b"\r").rfind(b"\r", end) + 1)


def _chunks(source: Source) -> Iterator[bytes]:
    """Whole lines, about a piece at a time."""
    decoder = codecs.getincrementaldecoder(source.encoding)("replace")
    rest = b""
    with source.open() as stream:
        while data := stream.read(PIECE_BYTES):
            is_last = len(data) < PIECE_BYTES
            data = rest + decoder.decode(data).encode()
            end = len(data) if is_last else _last_line_end(data)
            if len(data) - end > limits.LINE_BYTES:
                raise LogError(f"a line is longer than {limits.LINE_BYTES // limits.MIB} MiB, the limit")
            if end:
                yield data[:end]
            rest = data[end:]
    if rest:
        yield rest


def _without_head(log: Log, first: Log, head_lines: int, skipped: int) -> Log:
    def moved(position: int | None) -> int | None:
        return None if position is None else position + skipped if position > head_lines else 0

    return replace(
        log,
        blocks=[_after(block, head_lines, skipped) for block in log.blocks],
        events=[each._replace(position=at) for each in log.events if (at := moved(each.position))],
        problems=[each._replace(position=at) for each in log.problems if (at := moved(each.position))],
        started_at=None,
        **{name: getattr(first, name) for name in _FROM_FIRST if first.tokens_per_step},
    )


def _after(block: Block, head_lines: int, skipped: int) -> Block:
    start = int(np.searchsorted(block.position, head_lines, side="right"))
    series = []
    for each in block.series:
        first = start if each.rows is None else int(np.searchsorted(each.rows, start))
        rows = None if each.rows is None else each.rows[first:] - start
        series.append(replace(each, values=each.values[first:], rows=rows))
    columns: dict[str, Any] = {
        field.name: column[start:]
        for field in fields(block)
        if isinstance(column := getattr(block, field.name), np.ndarray)
    }
    columns["position"] = block.position[start:] + skipped
    return Block(**columns, series=series)
