"""Mark the times that only the layout of console output explains: a bar's clock, and stamps with no date."""

from losslake.decode.dates import FIRST_REAL_TIME
from losslake.formats.text.kinds import Kind


def mark_times(kinds: list[Kind], lead: Kind) -> None:
    clock = lead.marks.get("bar_clock")
    if clock is not None and not lead.rule and (clock > 0).all():
        lead.marks["elapsed" if lead.is_curve else "duration"] = clock
    # Stamps with a date and without one cannot be compared, so only those like the lead's stay.
    is_dated = "logged_at" not in lead.marks or _is_dated(lead)
    for kind in kinds:
        if "logged_at" in kind.marks and _is_dated(kind) != is_dated:
            del kind.marks["logged_at"]


def _is_dated(kind: Kind) -> bool:
    return bool((kind.marks["logged_at"] > FIRST_REAL_TIME).any())
