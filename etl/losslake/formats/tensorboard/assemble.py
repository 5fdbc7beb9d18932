"""Put one event file's records together as a `Log`."""

from losslake.decode import Source
from losslake.errors import LogError
from losslake.formats.model import Log, Problem
from losslake.formats.tensorboard import folders, notes
from losslake.formats.tensorboard.columns import Contents
from losslake.formats.tensorboard.records import RecordReader
from losslake.formats.tracks import Track, capped

_OPENING_SECONDS = 0.05


def read_events(source: Source) -> Log:
    problems: list[Problem] = []
    contents, has_records = Contents(problems), False
    with source.open() as stream:
        for records in RecordReader(stream, problems):
            contents.add(records)
            has_records = True
    if not has_records and any(problem.severity == "error" for problem in problems):
        raise LogError("it is named like an event file, but no record in it passes its checksums")

    log = Log("tensorboard", problems=capped(problems), started_at=contents.started_at)
    notes.apply(contents.notes, log)
    tracks = [track for track in contents.tracks() if not _is_placeholder(track)]
    if _was_opened_late(tracks, contents.started_at):
        log.started_at = None
    folder = folders.place(source, tracks, any(note.kind == "hparams" for note in contents.notes))
    if "tfevents" in source.name:
        log.path, log.key = folder, f"{folder}/:tensorboard"
    log.tracks = tracks
    return log


def _is_placeholder(track: Track) -> bool:
    """Lightning logs `hp_metric` = -1 so that TensorBoard shows the hparams."""
    return track.name == "hp_metric" and bool((track.values == -1).all())


def _was_opened_late(tracks: list[Track], opened_at: float | None) -> bool:
    """A writer made at the first point, as detectron2's is, does not time the steps before it."""
    first = min(tracks, key=lambda track: track.position[0], default=None)
    if first is None or first.step is None or opened_at is None:
        return False
    return bool(first.step[0] > 1 and 0 <= first.time[0] - opened_at < _OPENING_SECONDS)
