"""What each slot of a line is, as far as the line alone can tell."""

from typing import NamedTuple

from losslake.formats.model import Split
from losslake.vocabulary import Role


class Field(NamedTuple):
    label: str
    """As spelled. Digits in it are placeholders, since lines of one shape may differ in them."""
    slot: int
    split: Split | None = None
    """From its own label, or from a split word earlier on the line."""
    unit: str = ""
    is_clock: bool = False
    average: int | None = None
    """The slot of a running average in brackets after it."""
    out_of: int | None = None
    """The slot that it is a share of, as in `accuracy: 96/100`."""
    fraction: int | None = None
    """The slot of its digits after a decimal comma."""
    is_echo: bool = False
    """Whether a word such as "best" shows that it repeats another line's number."""
    is_marked: bool = True
    """Whether `:` or `=` ties the label to it."""
    has_short_split: bool = False
    is_loss: bool = False
    """Whether it stands in a dict of losses, as in `Losses {'ner': 0.3}`."""


class Counter(NamedTuple):
    role: Role
    label: str
    slot: int
    total: int | None = None
    is_bare: bool = False
    """An unnamed number with no brackets or total. It counts only if it moves like a counter."""
    scale: float = 1
    """1,000 for `step 12k`."""


class Layout(NamedTuple):
    fields: tuple[Field, ...] = ()
    counters: tuple[Counter, ...] = ()
    split: Split | None = None
    """What the line's first split word names."""
    stamp: int | None = None
    bar: Counter | None = None
    """The count of a progress bar. The fields are then one state of that bar."""
    bar_clock: int | None = None
    is_aside: bool = False
    """Whether it reports a save or a closing result, and so yields to a regular line."""
    opening: str = ""
    """The meaningful words before its first field, which set apart lines with the same fields."""
