"""What TensorBoard, W&B and MLflow share: named series whose points each carry a step and a time."""

from losslake.formats.tracks.damage import capped
from losslake.formats.tracks.settings import add_settings, load_json
from losslake.formats.tracks.track import Track, as_time

__all__ = ["Track", "add_settings", "as_time", "capped", "load_json"]
