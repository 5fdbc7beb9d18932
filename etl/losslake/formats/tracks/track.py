"""A tracker's series, each point of which has a step and a time of its own."""

from dataclasses import dataclass, replace

from losslake.arrays import Floats, Ints, Mask
from losslake.formats.model import Grain, Split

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

    def where(self, chosen: Mask) -> "Track":
        part = replace(self)
        part.keep(chosen)
        return part

    def count_epochs(self) -> None:
        """Take what was logged as the step for the epoch."""
        self.step, self.epoch = None, self.step


def as_time(seconds: float | None) -> float | None:
    """None for a time that was left at 0, or that no calendar holds."""
    return seconds if seconds is not None and 0 < seconds < _LATEST else None
