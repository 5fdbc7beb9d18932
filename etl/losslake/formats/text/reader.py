"""Run the stages of the general reader over one file."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from losslake.arrays import Ints
from losslake.decode import Source
from losslake.formats.model import EventKind, Log
from losslake.formats.text import clock, counters, events, passes, rivals, select, splits
from losslake.formats.text.gather import gather
from losslake.formats.text.kinds import Kind, all_lines
from losslake.formats.text.settings import read_settings, scalar
from losslake.formats.text.shapes import Shapes, shapes_of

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


def read_text(source: Source) -> Reading | None:
    shapes = shapes_of(source)
    reading = begin(source, gather(shapes), "text")
    return reading if reading and complete(reading, events.WORDINGS) else None


def begin(source: Source, kinds: list[Kind], format_name: str) -> Reading | None:
    """Settle each kind's counters, keep the kinds that tell of training, and read the settings above them."""
    for kind in kinds:
        if kind.rule is None:
            counters.settle(kind)
    kinds, figures = select.records_among(kinds)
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
    log = Log(format_name, params=params | figures)
    return Reading(source, shapes, kinds, log, first, [kind.lines for kind in kinds])


def complete(reading: Reading, wordings: Mapping[EventKind, str]) -> bool:
    """Infer all that no rule declares, and fill in the log. False if no curve is left."""
    log, kinds = reading.log, reading.kinds
    counters.lend_epochs(kinds)
    kinds = passes.finish_bars(splits.assign(reading.shapes, kinds, log.problems))
    rivals.find_losses(kinds, log.problems)
    lead = rivals.lead_of(kinds)
    if lead is None:
        return False
    reading.kinds = kinds = passes.mark_batches(kinds, lead.kind)
    if note := clock.set_times(kinds, lead.kind):
        reading.notes.append(note)
    rivals.name_all(kinds, lead, log.problems)
    counters.align(kinds, lead.kind)
    log.blocks = [kind.block() for kind in kinds if kind.columns]
    training = all_lines(
        [kind for kind in kinds if kind is lead.kind or kind.rule == lead.kind.rule is not None]
    )
    found, status = events.find(reading.shapes, wordings, int(training[0]), int(training[-1]))
    told = {event.kind for event in log.events}
    log.events += [event for event in found if event.kind not in told]
    log.status = status if log.status == "partial" else log.status
    log.started_at = next((event.logged_at for event in log.events if event.kind == "start"), None)
    _note_plan(reading, lead.kind)
    return True


def _note_plan(reading: Reading, lead: Kind) -> None:
    """The planned length, and whether the last epoch was reached."""
    log, step = reading.log, lead.marks.get("step")
    epochs = next((kind.planned["epoch"] for kind in (lead, *reading.kinds) if "epoch" in kind.planned), None)
    is_global = step is not None and (
        "epoch" not in lead.marks or np.ptp(lead.marks["epoch"]) > 0 and not (np.diff(step) < 0).any()
    )
    if is_global and 0 < lead.planned.get("step", 0) < 1e15:
        log.planned_steps = log.planned_steps or int(lead.planned["step"])
    elif epochs and "batches" in lead.marks and 0 < (planned := epochs * lead.marks["batches"][-1]) < 1e15:
        log.planned_steps = log.planned_steps or int(planned)
    if step is not None and log.planned_steps and np.nanmax(step) > log.planned_steps:
        log.planned_steps = None  # a later launch went further
    if epochs and "epoch" in lead.marks and log.status == "partial":
        last = epochs - (
            np.nanmin(lead.marks["epoch"], initial=1) == 0
            and np.nanmax(lead.marks["epoch"], initial=0) < epochs
        )
        summaries = [
            kind
            for kind in reading.kinds
            if kind.has_outcome and kind.counter is None and "epoch" in kind.marks
        ]
        if any(kind.marks["epoch"][-1] >= last and kind.lines[-1] >= lead.lines[-1] for kind in summaries):
            log.status = "finished"
