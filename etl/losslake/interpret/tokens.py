"""Work out the tokens trained on by each step."""

from typing import NamedTuple

import numpy as np

from losslake.arrays import Floats, Ints, Mask, rises, typical_gap
from losslake.formats.model import Log, TokenBasis
from losslake.interpret.run import Curve, starts_late
from losslake.interpret.steps import Steps
from losslake.interpret.timeline import Timeline
from losslake.vocabulary import token_counter

_SCALE_NAMES = {1e3: "thousands", 1e6: "millions", 1e9: "billions"}


class Count(NamedTuple):
    """Tokens at rising steps."""

    step: Ints
    tokens: Floats
    basis: TokenBasis
    note: str

    def at(self, steps: Ints) -> Floats:
        """Linear between known steps, and unknown outside them, except back to a start that is near."""
        if steps is self.step or (len(steps) == len(self.step) and (steps == self.step).all()):
            return self.tokens
        known, tokens = self.step, self.tokens
        if known[0] > 0 and not starts_late(known):
            known, tokens = np.append(0, known), np.append(0.0, tokens)
        return np.interp(steps, known, tokens, left=np.nan, right=np.nan)


def from_columns(line: Timeline, steps: Steps, stands: Mask | None, log: Log) -> Count | None:
    """From what the reader marked as tokens. `stands` excludes the records that a restart replayed."""
    basis, note = log.token_basis or "logged", log.token_note or "stated in the log"
    name = next((each for each in ("tokens", "token_gain", "tokens_per_step") if each in line.columns), None)
    if name is not None:
        is_used = ~np.isnan(line.columns[name])
        is_used = is_used if stands is None else is_used & stands
        step, values = _last_per_step(steps.step[is_used], line.columns[name][is_used])
        if not len(step) or not values.any():
            return None
        if name == "tokens":
            return _running(step, values, basis, note)
        if name == "tokens_per_step":
            done = np.diff(step, prepend=-log.token_step_offset)
            return _summed(step, values * done, basis, note, 0.0)
        missed = step[0] - typical_gap(step) if starts_late(step) else 0.0
        return _summed(step, values, basis, note, missed)
    if log.tokens_per_step and steps.basis in ("logged", "derived"):
        step = steps.step if rises(steps.step) else np.unique(steps.step)
        return Count(
            step, (step + log.token_step_offset).astype(np.float64) * log.tokens_per_step, basis, note
        )
    return None


def _summed(step: Ints, gains: Floats, basis: TokenBasis, note: str, missed_steps: float) -> Count:
    tokens = np.cumsum(gains)
    if missed_steps:
        tokens += missed_steps * (tokens[-1] - tokens[0]) / (step[-1] - step[0])
    if starts_late(step) and (missed_steps or np.ptp(gains[1:] / np.diff(step)) > 0):
        basis, note = "estimated", f"{note}; the log begins mid-run, so earlier steps are taken to be alike"
    return Count(step, tokens, basis, note)


def _running(step: Ints, counter: Floats, basis: TokenBasis, note: str) -> Count:
    falls = np.flatnonzero(counter[1:] < counter[:-1]) + 1
    if len(falls):
        carried = np.zeros(len(counter))
        carried[falls] = counter[falls - 1]
        counter = counter + np.cumsum(carried)
        note = f"{note}, added up over the times it starts again"
    return Count(step, counter, basis, note)


def _last_per_step(step: Ints, values: Floats) -> tuple[Ints, Floats]:
    if rises(step):
        return step, values
    order = np.argsort(step, kind="stable")
    order = order[np.append(np.diff(step[order]) > 0, True)]
    return step[order], values[order]


def from_series(curves: list[Curve]) -> Count | None:
    """From a series whose name says that it counts tokens, and which behaves like a count."""
    found = [(meant, c) for c in curves if c.split == "train" and (meant := token_counter(c.metric))]
    for (is_sure, scale), counter in sorted(
        found, key=lambda each: (not each[0].is_sure, -len(each[1].metric))
    ):
        step, values = counter.step, counter.value
        for twin in curves:  # an evaluation can repeat the training counter, at a step of its own
            if twin.split == "eval" and twin.metric == counter.metric and _fits(counter, twin):
                step, values = np.append(twin.step, step), np.append(twin.value, values)
        is_known = ((values > 0) & (values < 1e18)) | ((values == 0) & (step == 0))
        step, values = _last_per_step(step[is_known], values[is_known])
        step, values = _without_rounding(step, values)
        moves = np.diff(values)
        is_count = (moves <= 0).sum() <= 0.2 * len(moves) or (len(moves) > 2 and (moves <= 0).sum() == 1)
        if not values.any() or not is_count or not (is_sure or _grows(step, values)):
            continue
        note = f"the log's {counter.raw_name}"
        if scale:
            return _running(step, values * scale, "logged", note)
        if (values == np.rint(values)).all():
            return _running(step, values, "logged", note)
        if scale := _whole_scale(step, values):
            note += f", which has no unit: only {_SCALE_NAMES[scale]} give a whole number of tokens"
            return _running(step, np.rint(values * scale), "estimated", note)
    return None


def _without_rounding(step: Ints, values: Floats) -> tuple[Ints, Floats]:
    """A count printed as `1.2e+07` repeats until it next turns over. Each value is put at its middle step.

    The first and last step are kept, so that the count spans the run, at the pace between the middles.
    """
    firsts = np.flatnonzero(np.diff(values, prepend=np.nan) != 0)
    if len(firsts) == len(values) or len(firsts) < 3 or not rises(values[firsts]):
        return step, values
    middles = (step[firsts] + step[np.append(firsts[1:], len(step)) - 1]) / 2
    inner = slice(1, -1) if len(firsts) > 3 else slice(None)
    known, counts = middles[inner], values[firsts][inner]
    pace = (counts[-1] - counts[0]) / (known[-1] - known[0])
    beyond = np.maximum(step - known[-1], 0) + np.minimum(step - known[0], 0)
    even = np.interp(step, known, counts) + beyond * pace
    is_exact = np.diff(np.append(firsts, len(step)))[0] == 1 == firsts[2] - firsts[1]
    even[0] = values[0] if is_exact else even[0]
    return step, np.rint(even) if (values % 1 == 0).all() else even


def _fits(counter: Curve, twin: Curve) -> bool:
    """Whether an evaluation's values lie on the training counter's line."""
    before = np.searchsorted(counter.step, twin.step, side="right") - 1
    known = np.maximum(before, 0)
    slack = (twin.step - counter.step[known]) * 3 * counter.value[-1] / max(counter.step[-1], 1)
    lead = twin.value - counter.value[known]
    return bool(((before < 0) | ((lead >= 0) & (lead <= slack))).all())


def _grows(step: Ints, values: Floats) -> bool:
    """Whether a series rises about in proportion to the step, as no batch size does."""
    return (
        len(step) > 2
        and values[-1] / max(values[0], 1) > 0.6 * step[-1] / max(step[0], 1)
        and rises(values[:5])
    )


def _whole_scale(step: Ints, values: Floats) -> float | None:
    """A count in an unnamed unit: the smallest unit that makes every value whole, if its digits prove it."""
    for scale in _SCALE_NAMES:
        scaled = values * scale
        if (np.abs(scaled - np.rint(scaled)) < 1e-4).all():
            return scale if scale == 1e9 and scaled[-1] >= step[-1] else None
    return None
