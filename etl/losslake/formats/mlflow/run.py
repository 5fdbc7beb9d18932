"""What both stores say of a run: its state, its tags and its metrics."""

from losslake.formats import tracks as shared
from losslake.formats.model import Event, Log
from losslake.formats.tracks import Track

_LONGEST_TAG = 1000


def set_state(log: Log, status: str, start_ms: float | None, end_ms: float | None, stage: str | None) -> None:
    log.started_at = shared.as_time((start_ms or 0) / 1000)
    ended_at = shared.as_time((end_ms or 0) / 1000)
    if status == "FINISHED":
        log.status = "finished"
        log.events.append(Event("end", logged_at=ended_at))
    elif status in ("FAILED", "KILLED"):
        log.status = "failed"
        log.events.append(Event("crash", logged_at=ended_at, detail=f"MLflow marks the run {status}"))
    if stage == "deleted":
        log.params["mlflow.lifecycle_stage"] = stage


def add_tag(log: Log, name: str, value: str) -> None:
    if name == "mlflow.runName":
        log.label = value
    elif len(value) <= _LONGEST_TAG:  # longer ones are records of logged models and the like
        log.params[name if name.startswith("mlflow.") else f"tags.{name}"] = value


def add_metrics(log: Log, tracks: list[Track]) -> None:
    for track in tracks:
        if track.name.startswith("system/"):  # MLflow's monitor counts its own samples
            track.step, track.split = None, "system"
    log.tracks = tracks
