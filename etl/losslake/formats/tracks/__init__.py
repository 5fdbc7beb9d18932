"""What TensorBoard, W&B and MLflow share: named series whose points each carry a step and a time."""

from losslake.formats.tracks.damage import capped
from losslake.formats.tracks.settings import add_settings, load_json
from losslake.formats.tracks.track import Track, as_time, to_blocks
from losslake.formats.tracks.trainers import fill

__all__ = ["Track", "add_settings", "as_time", "capped", "fill", "load_json", "to_blocks"]
