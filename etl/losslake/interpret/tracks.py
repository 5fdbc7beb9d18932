"""Make blocks of a tracker's series, heeding the habits of the framework that logged them."""

from dataclasses import replace

import numpy as np

from losslake.arrays import Floats
from losslake.formats.model import Block, Log, Series
from losslake.formats.tracks.track import Track
from losslake.interpret.frameworks import huggingface, keras, megatron, openmmlab, ray, ultralytics


def settle_tracks(whole: Log) -> Log:
    log = replace(
        whole, tracks=[], params=dict(whole.params), problems=list(whole.problems), events=list(whole.events)
    )
    tracks = [replace(track) for track in whole.tracks]
    for framework in (keras, huggingface, megatron):
        tracks = framework.on_tracks(log, tracks)
    for track in tracks:
        if track.step is not None and len(track.step) > 1 and not track.step.any():
            track.step = None  # the script passes no step, and the tracker writes 0
    for framework in (ray, ultralytics, openmmlab):
        tracks = framework.on_tracks(log, tracks)
    log.blocks = to_blocks(tracks)
    return log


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
