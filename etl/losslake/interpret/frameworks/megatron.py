"""Megatron's event files. `formats/trainers/megatron.py` declares its console output."""

import re

import numpy as np

from losslake.formats.model import Log
from losslake.formats.tracks import Track

_AGAINST = re.compile(r"(.+) vs (samples|tokens|gigaflos.*)")


def on_tracks(log: Log, tracks: list[Track]) -> list[Track]:
    """Megatron logs a series again as `<name> vs samples` or `vs tokens`, with that count as the step."""
    by_name = {track.name: track for track in tracks}
    length = str(log.params.get("seq_length"))[:12]
    has_tokens = any(name.endswith(" vs tokens") for name in by_name)
    for name, track in by_name.items():
        if " vs " not in name or not (match := _AGAINST.fullmatch(name)) or match[1] not in by_name:
            continue
        twin = by_name[match[1]]
        count, track.step, track.grain = track.step, None, "echo"
        if twin.step is not None and len(twin.step):
            nearest = np.searchsorted((twin.position[1:] + twin.position[:-1]) / 2, track.position)
            track.step = twin.step if len(twin.step) == len(track.position) else twin.step[nearest]
            if match[2] == "tokens":
                track.tokens, log.token_basis = count, "logged"
                log.token_note = "the step of the series logged against tokens"
            elif match[2] == "samples" and count is not None and length.isdecimal() and not has_tokens:
                track.tokens, log.token_basis = count * float(length), "derived"
                log.token_note = f"the step of the series logged against samples x a seq_length of {length}"
    return tracks
