"""Show users' text on a terminal as text."""

import os
import re
from typing import TextIO

_UNSAFE = re.compile("[\0-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str, *, keep_lines: bool = False) -> str:
    """Spell out control characters, so that a name in a log cannot move the cursor or recolour the screen."""
    return _UNSAFE.sub(
        lambda found: found[0] if keep_lines and found[0] == "\n" else ascii(found[0])[1:-1], text
    )


def use_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
