"""Ray Tune, whose table, JSON and event file must give the same names to be merged."""

from losslake.formats.model import Log
from losslake.formats.records.columns import Records
from losslake.formats.tracks import Track
from losslake.interpret.names import only_loss
from losslake.vocabulary import is_in_settings, meaning, split_name

_FOLDER = "ray/tune/"


def match_names(records: Records) -> None:
    """Its table and event file join nested keys with slashes."""
    if {"training_iteration", "time_total_s"} <= records.numbers.keys():
        records.numbers = {
            name if is_in_settings(name) else name.replace(".", "/"): column
            for name, column in records.numbers.items()
        }


def on_tracks(log: Log, tracks: list[Track]) -> list[Track]:
    claims: dict[tuple[str, str], list[tuple[int, Track]]] = {}
    for track in (track for track in tracks if track.name.startswith(_FOLDER)):
        split, name = split_name(track.name.removeprefix(_FOLDER))
        track.split, track.metric = split or "train", name
        if known := meaning(name):
            claims.setdefault((track.split, known.canonical), []).append((known.rank, track))
    for (_, canonical), candidates in claims.items():
        min(candidates, key=lambda each: each[0])[1].metric = canonical
    own = [track for track in tracks if track.name.startswith(_FOLDER)]
    loss = only_loss([track.metric or "" for track in own if track.split == "train"])
    for track in own:
        track.metric = "loss" if loss and track.metric == loss else track.metric
    return tracks
