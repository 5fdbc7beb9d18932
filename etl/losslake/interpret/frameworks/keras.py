"""Keras' event files."""

import numpy as np

from losslake.formats.model import Log
from losslake.formats.tracks import Track

_REPEAT = "_vs_iterations"


def on_tracks(log: Log, tracks: list[Track]) -> list[Track]:
    """Keras logs `epoch_loss` by epoch, and just before it `evaluation_loss_vs_iterations` by step."""
    by_name = {track.name: track for track in tracks}
    loss = by_name.get("epoch_loss")
    if (
        log.format != "tensorboard"
        or loss is None
        or loss.step is None
        or not all(_is_from_keras(name) for name in by_name)
    ):
        return tracks
    epochs = loss.step
    if len(epochs) > 1 and np.median(np.diff(epochs)) != 1:
        return tracks
    for name, track in by_name.items():
        if name.startswith("epoch_"):
            track.count_epochs()
        elif name.endswith(_REPEAT):
            following = np.minimum(np.searchsorted(loss.position, track.position), len(epochs) - 1)
            track.step, track.epoch, track.grain = None, epochs[following], "echo"
    return tracks


def _is_from_keras(name: str) -> bool:
    return name.startswith(("epoch_", "batch_")) or name.endswith(_REPEAT)
