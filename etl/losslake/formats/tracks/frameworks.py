"""What Ultralytics, detectron2, mmengine and Ray Tune mean by the names and steps they give a tracker."""

from dataclasses import replace

import numpy as np

from losslake.arrays import Mask
from losslake.formats.records.names import DETECTRON2_SCORE, ULTRALYTICS_SCORE
from losslake.formats.tracks.track import Track
from losslake.normalize.vocabulary import meaning, split_name

_RAY_FOLDER = "ray/tune/"
_ULTRALYTICS_NAMES = {"train/box_loss", "val/box_loss", "metrics/accuracy_top1"}


def interpret(tracks: list[Track]) -> list[Track]:
    """The tracks as the framework's own table has them, so that the two merge."""
    by_name = {track.name: track for track in tracks}
    _name_ray_results([track for track in tracks if track.name.startswith(_RAY_FOLDER)])
    if any(map(ULTRALYTICS_SCORE.fullmatch, by_name)) and _ULTRALYTICS_NAMES & by_name.keys():
        return [part for track in tracks for part in _ultralytics(track)]
    if {"data_time", "time", "loss"} <= by_name.keys():
        return _mmengine(by_name)
    for track in tracks:
        if DETECTRON2_SCORE.fullmatch(track.name) and "total_loss" in by_name:
            track.split = "eval"
    return tracks


def _name_ray_results(tracks: list[Track]) -> None:
    claims: dict[tuple[str, str], list[tuple[int, Track]]] = {}
    for track in tracks:
        split, name = split_name(track.name.removeprefix(_RAY_FOLDER))
        track.split, track.metric = split or "train", name
        if known := meaning(name):
            claims.setdefault((track.split, known.canonical), []).append((known.rank, track))
    for (_, canonical), rivals in claims.items():
        min(rivals, key=lambda rival: rival[0])[1].metric = canonical


def _ultralytics(track: Track) -> list[Track]:
    """Its step is the epoch, and some series have several values at one.

    1. Version 8.0 logs the epoch's running mean of each training loss after every batch: the last counts.
    2. After training it scores the best weights again, under the last epoch: the first counts.
    """
    if ULTRALYTICS_SCORE.fullmatch(track.name):
        track.split = "eval"
    if track.step is None:
        return [track]
    if track.name.startswith("train/"):
        counts = np.diff(track.step, append=np.nan) != 0
        rest = replace(_chosen(track, ~counts), grain="running")
    else:
        counts = np.diff(track.step, prepend=np.nan) != 0
        rest = replace(_chosen(track, ~counts), grain="echo")
    parts = [_chosen(track, counts), rest]
    for part in parts:
        part.count_epochs()
    return parts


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
            training.append(_chosen(track, ~own))
            evaluation.append(_chosen(track, own))
        elif is_evaluation[record].all() and (opening.step[record] == track.step).all():
            evaluation.append(track)
        else:
            training.append(track)
    return training + [
        replace(track, split="eval", step=None if counts_epochs else track.step) for track in evaluation
    ]


def _chosen(track: Track, points: Mask) -> Track:
    part = replace(track)
    part.keep(points)
    return part
