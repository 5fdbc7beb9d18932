"""Give each series its split and metric. One series per split and dataset wins each canonical name."""

import re
from collections import defaultdict
from functools import lru_cache

from losslake.normalize.timeline import Logged, Track
from losslake.normalize.vocabulary import Meaning, meaning, split_name

_SIDE_GRAINS = ("batch", "running", "echo")
_MUCH_DENSER = 1.5


@lru_cache(maxsize=1 << 16)
def _read_name(logged: Logged) -> tuple[str, str, Meaning | None]:
    """The split, the series' own name and the canonical name that it could have."""
    if logged.metric is not None:
        split, name, wish = logged.split or "train", logged.metric, None
    else:
        stated, name = split_name(logged.raw_name)
        # `train/` can be no more than a logger's folder, so it does not override the reader.
        is_folder = stated == "train" and logged.split == "system"
        split = (None if is_folder else stated) or logged.split or "train"
        wish = None if split == "system" else meaning(name)
        name = _tidy(name)
    if logged.grain in _SIDE_GRAINS:
        return split, f"{wish.canonical if wish else name}_{logged.grain}", None
    return split, name, wish


def _tidy(name: str) -> str:
    return re.sub(r"\s+", "_", name.strip()) or "unnamed"


def assign(tracks: list[Track]) -> None:
    contests: dict[tuple[str, str | None, str], list[tuple[Track, Meaning]]] = defaultdict(list)
    for track in tracks:
        track.split, track.metric, wish = _read_name(track.logged)
        if wish:
            contests[track.split, track.logged.dataset, wish.canonical].append((track, wish))
    taken = {(t.split, t.logged.dataset, t.metric): t for t in tracks if t.logged.metric is not None}
    for key, rivals in contests.items():
        if key not in taken:
            taken[key] = rivals[0][0] if len(rivals) == 1 else _winner(rivals)
            taken[key].metric = key[2]
    for track in sorted(tracks, key=lambda each: each.logged.grain != "step"):
        if taken.setdefault((track.split, track.logged.dataset, track.metric), track) is not track:
            _rename(track, taken)


def _winner(rivals: list[tuple[Track, Meaning]]) -> Track:
    """Training wants the finest grain. For an evaluation that is the whole pass, not its batches."""
    if rivals[0][0].split != "train":
        return min(rivals, key=lambda r: (r[1].is_per_batch, r[1].rank, -len(r[0].values)))[0]
    most = max(len(track.values) for track, _ in rivals)

    def rank(rival: tuple[Track, Meaning]) -> tuple[bool, bool, int, int]:
        track, wish = rival
        is_summary = track.logged.grain == "epoch" or wish.is_per_epoch
        is_sparse = len(track.values) * _MUCH_DENSER < most and most - len(track.values) > 2
        return is_sparse, is_summary, wish.rank, -len(track.values)

    return min(rivals, key=rank)[0]


def _rename(track: Track, taken: dict[tuple[str, str | None, str], Track]) -> None:
    """Find a free name for a series whose own is another's."""
    logged = track.logged
    suffix = f"_{logged.grain}" if logged.grain in _SIDE_GRAINS else ""
    choices = [f"{track.metric}_epoch"] if logged.grain == "epoch" else []
    choices.append(_tidy(logged.raw_name) + suffix)
    for count in range(len(taken) + len(choices)):
        name = choices[count] if count < len(choices) else f"{track.metric}_{count - len(choices) + 2}"
        if taken.setdefault((track.split, logged.dataset, name), track) is track:
            track.metric = name
            return
