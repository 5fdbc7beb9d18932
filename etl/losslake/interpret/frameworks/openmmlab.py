"""mmengine, mmcv and detectron2."""

import re
from dataclasses import replace

import numpy as np

from losslake.formats.model import Log
from losslake.formats.records.columns import Records
from losslake.formats.tracks import Track

SCORE = re.compile(r"(?:.+/)?(?:bbox|segm|keypoints|sem_seg|panoptic_seg)/.+")
"""The names of detectron2's evaluations."""


def is_own(records: Records) -> bool:
    return "data_time" in records.numbers and "time" in records.numbers


def has_ended(records: Records) -> bool:
    """detectron2 has no time left at its last iteration."""
    left = records.numbers.get("eta_seconds")
    return left is not None and left.values[-1] == 0 and "time" in records.numbers


def on_tracks(log: Log, tracks: list[Track]) -> list[Track]:
    by_name = {track.name: track for track in tracks}
    if {"data_time", "time", "loss"} <= by_name.keys():
        return _mmengine(by_name)
    for track in tracks if "total_loss" in by_name else ():
        if SCORE.fullmatch(track.name):
            track.split = "eval"
    return tracks


def _mmengine(by_name: dict[str, Track]) -> list[Track]:
    """Set evaluations apart, which no tag does and whose step is usually the epoch.

    1. A training record is `lr`, `data_time`, `loss`, `time`; an evaluation its scores, `data_time`, `time`.
    2. So `data_time` and `time` with no loss between them close an evaluation.
    3. A series is a score if each of its points comes just before such a close, at the same step.
    """
    opening, closing, loss = by_name["data_time"], by_name["time"], by_name["loss"]
    count = len(closing.position)
    if opening.step is None or loss.step is None or not 0 <= len(opening.position) - count <= 1:
        return list(by_name.values())
    losses_before = np.searchsorted(loss.position, opening.position)
    is_evaluation = np.zeros(len(opening.position), bool)
    is_evaluation[:count] = losses_before[:count] == np.searchsorted(loss.position, closing.position)
    if not is_evaluation.any() or (~is_evaluation[:count]).sum() < len(loss.position) - 1:
        return list(by_name.values())
    reached = loss.step[np.maximum(losses_before[is_evaluation] - 1, 0)]
    counts_epochs = (opening.step[is_evaluation] < reached).mean() > 0.5
    training, evaluation = [], []
    for track in by_name.values():
        record = np.minimum(np.searchsorted(opening.position, track.position), len(is_evaluation) - 1)
        if track is opening or track is closing:
            own = is_evaluation[: len(track.position)]
            training.append(track.where(~own))
            evaluation.append(track.where(own))
        elif is_evaluation[record].all() and (opening.step[record] == track.step).all():
            evaluation.append(track)
        else:
            training.append(track)
    return training + [
        replace(track, split="eval", step=None if counts_epochs else track.step) for track in evaluation
    ]
