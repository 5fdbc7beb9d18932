"""A tracker's series, and their conversion to the blocks that `normalize` takes."""

from dataclasses import dataclass

import numpy as np

from losslake.arrays import Floats, Ints, Mask
from losslake.formats.model import Block, Grain, Series, Split

_LATEST = 2e11


@dataclass(slots=True)
class Track:
    """The points logged under one name, in order of position."""

    name: str
    position: Ints
    step: Floats | None
    """None where the tracker's step field holds something else."""
    time: Floats
    values: Floats
    epoch: Floats | None = None
    batch: Floats | None = None
    tokens: Floats | None = None
    split: Split | None = None
    dataset: str | None = None
    metric: str | None = None
    grain: Grain = "step"

    def keep(self, chosen: slice | Mask) -> None:
        self.position, self.time, self.values = self.position[chosen], self.time[chosen], self.values[chosen]
        self.step = None if self.step is None else self.step[chosen]

    def count_epochs(self) -> None:
        """Take what was logged as the step for the epoch."""
        self.step, self.epoch = None, self.step


def as_time(seconds: float | None) -> float | None:
    """None for a time that was left at 0, or that no calendar holds."""
    return seconds if seconds is not None and 0 < seconds < _LATEST else None


def to_blocks(tracks: list[Track]) -> list[Block]:
    """One block per combination of axes, with a row per position."""
    groups: dict[tuple[bool, ...], list[Track]] = {}
    for track in tracks:
        if len(track.position):
            axes = track.step, track.epoch, track.batch, track.tokens
            groups.setdefault(tuple(axis is None for axis in axes), []).append(track)
    return [_block(group) for group in groups.values()]


def _block(tracks: list[Track]) -> Block:
    first = min(int(track.position[0]) for track in tracks)
    is_used = np.zeros(max(int(track.position[-1]) for track in tracks) - first + 1, np.bool_)
    for track in tracks:
        is_used[track.position - first] = True
    position = np.flatnonzero(is_used) + first
    row_of = np.cumsum(is_used) - 1
    rows = [row_of[track.position - first] for track in tracks]

    def column(parts: list[Floats | None]) -> Floats | None:
        if parts[0] is None:
            return None
        whole = np.empty(len(position))
        for own_rows, part in zip(rows, parts, strict=True):
            whole[own_rows] = part
        return whole

    return Block(
        position,
        [
            Series(track.name, track.values, own_rows, track.split, track.dataset, track.metric, track.grain)
            for track, own_rows in zip(tracks, rows, strict=True)
        ],
        step=column([track.step for track in tracks]),
        epoch=column([track.epoch for track in tracks]),
        batch=column([track.batch for track in tracks]),
        logged_at=column([np.where(track.time > 0, track.time, np.nan) for track in tracks]),
        tokens=column([track.tokens for track in tracks]),
    )
