"""Keep the report on a badly damaged file short."""

from losslake.formats.model import Problem

_LISTED = 20


def capped(problems: list[Problem]) -> list[Problem]:
    """The first problems in file order, and one that counts the rest."""
    ordered = sorted(problems, key=lambda problem: problem.position or 0)
    if len(ordered) <= _LISTED + 1:
        return ordered
    rest = ordered[_LISTED:]
    message = f"{len(rest):,} more places from here on are damaged and were skipped"
    return [*ordered[:_LISTED], Problem("error", message, rest[0].position)]
