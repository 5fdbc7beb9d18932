"""Run the stages of the general reader over one file."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from losslake.arrays import Ints
from losslake.decode import Source
from losslake.formats.model import EventKind, Log, Problem
from losslake.formats.text import (
    clock,
    counters,
    events,
    folds,
    lending,
    losses,
    passes,
    plan,
    rivals,
    select,
    splits,
)
from losslake.formats.text.cues import may_hold_records
from losslake.formats.text.gather import gather
from losslake.formats.text.kinds import Kind
from losslake.formats.text.settings import read_settings, scalar
from losslake.formats.text.shapes import Shapes, shapes_of
from losslake.formats.text.template import LONGEST_LINE
from losslake.formats.text.variants import join_gap_fillers, without_repeats

_MOST_SETTING_LINES = 20_000
_TOP_BYTES = 2 << 20


@dataclass
class Reading:
    """A file on its way to becoming a `Log`."""

    source: Source
    shapes: Shapes
    kinds: list[Kind]
    log: Log
    settings_end: int
    """The line before which settings were looked for."""
    understood: list[Ints]
    """The lines that were taken as records or headings."""
    notes: list[str] = field(default_factory=list)
    """How the layout was understood."""
    logs: list[Log] = field(default_factory=list)
    """The result: `log`, or its parts where it holds several runs."""

    def declared(self, rule: str) -> list[Kind]:
        return [kind for kind in self.kinds if kind.rule == rule]

    def number(self, *names: str) -> float | None:
        """The first of these settings that is a number above 0."""
        values = (self.log.params.get(name) for name in names)
        return next(
            (float(value) for value in values if isinstance(value, int | float) and 0 < value < 1e18), None
        )

    def stated(self, pattern: bytes) -> float | None:
        """The number in the one group of a pattern, where it first matches near the top of the file."""
        found = re.compile(pattern).search(self.shapes.text.data, 0, _TOP_BYTES)
        value = scalar(found[1].decode()) if found else None
        return float(value) if isinstance(value, int | float) and 0 < value < 1e18 else None


@np.errstate(all="ignore")  # a log is full of NaN and infinity, and no warning about them helps
def read_text(source: Source) -> Reading | None:
    shapes = shapes_of(source)
    reading = begin(source, gather(shapes), "text") if may_hold_records(shapes) else None
    return reading if reading and complete(reading, events.WORDINGS) else None


def begin(source: Source, kinds: list[Kind], format_name: str) -> Reading | None:
    """Settle each kind's counters, keep the kinds that tell of training, and read the settings above them."""
    for kind in kinds:
        if kind.rule is None:
            counters.settle(kind)
    kinds, figures = select.records_among([without_repeats(kind) for kind in join_gap_fillers(kinds)])
    if not kinds:
        return None
    shapes = shapes_of(source)
    if declared := [int(kind.lines[0]) for kind in kinds if kind.rule]:
        kinds = [kind for kind in kinds if kind.lines[-1] >= min(declared)]
    records = [kind for kind in kinds if kind.rule] or [kind for kind in kinds if kind.has_outcome] or kinds
    first = min(min(int(kind.lines[0]) for kind in records), _MOST_SETTING_LINES)
    is_setting = np.ones(first, bool)
    for kind in kinds:
        is_setting[kind.lines[: np.searchsorted(kind.lines, first)]] = False
    params = read_settings(shapes.line(line) for line in np.flatnonzero(is_setting).tolist())
    log = Log(format_name, params=params | figures, problems=_too_long(shapes, first))
    return Reading(source, shapes, kinds, log, first, [kind.lines for kind in kinds])


def _too_long(shapes: Shapes, first: int) -> list[Problem]:
    ids = [
        at for at, shape in enumerate(shapes.shapes) if len(shape) > LONGEST_LINE and b"loss" in shape.lower()
    ]
    lines = [line for line in shapes.lines_of(ids).tolist() if line > first] if ids else []
    message = (
        f"{len(lines):,} lines mention a loss but are too long to read, at over {LONGEST_LINE >> 10} KiB"
    )
    return [Problem("warning", message, lines[0] + 1)] if lines else []


def complete(reading: Reading, wordings: Mapping[EventKind, str]) -> bool:
    """Infer all that no rule declares, and fill in the log. False if no curve is left."""
    log, kinds = reading.log, reading.kinds
    for kind in kinds:
        kind.columns = [column for column in kind.columns if column.stated is None or column.stated.any()]
    lending.lend_epochs(kinds)
    kinds = splits.assign(reading.shapes, kinds, log.problems)
    log.params |= select.take_closing_results(kinds)
    is_keras = b"Train on 0" in reading.shapes.joined
    plan.convert_samples(kinds, log, reading.stated(rb"Train on (\d+) samples") if is_keras else None)
    kinds = passes.finish_bars(kinds)
    losses.name_booster_series(kinds)
    losses.find_losses(kinds, log.problems)
    lead = rivals.lead_of(kinds)
    if lead is None:
        return False
    if not lead.is_training or rivals.quantity_of(lead.column) != "loss":
        # With no training loss, the densest series marks progress, and that must not be a library's chatter.
        kinds = [
            kind
            for kind in kinds
            if len(kind) <= len(lead.kind)
            or kind.has_outcome
            or kind.has_own_epoch
            or kind.counter is not None
            or kind.rule
        ]
    reading.kinds = kinds = passes.mark_batches(kinds, lead.kind)
    if note := clock.set_times(kinds, lead.kind):
        reading.notes.append(note)
    clock.drop_dateless(kinds, lead.kind)
    rivals.name_all(kinds, lead, log.problems)
    plan.drop_samples(kinds, log)
    lending.align(kinds, lead.kind)
    log.blocks = [kind.block() for kind in kinds if kind.columns]
    _add_events(reading, lead.kind, wordings)
    plan.note_plan(kinds, lead.kind, log)
    reading.logs = [log] if lead.kind.rule else folds.by_fold(reading.shapes, kinds, lead.kind, log)
    return True


def _add_events(reading: Reading, lead: Kind, wordings: Mapping[EventKind, str]) -> None:
    log = reading.log
    training = [kind for kind in reading.kinds if kind is lead or (kind.rule and kind.rule == lead.rule)]
    first, last = min(int(kind.lines[0]) for kind in training), max(int(kind.lines[-1]) for kind in training)
    found, status = events.find(reading.shapes, wordings, first, last)
    told = {event.kind for event in log.events}
    log.events += [event for event in found if event.kind not in told]
    log.status = status if log.status == "partial" else log.status
    log.started_at = next((event.logged_at for event in reversed(log.events) if event.kind == "start"), None)
