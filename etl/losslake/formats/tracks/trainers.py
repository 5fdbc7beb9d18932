"""The habits of trainers that log to a tracker: closing summaries, repeats, and steps that are no steps."""

import re

import numpy as np

from losslake.arrays import last_true
from losslake.formats.model import Log, Problem
from losslake.formats.tracks.frameworks import interpret
from losslake.formats.tracks.track import Track, to_blocks
from losslake.normalize.vocabulary import meaning, split_name

# Hugging Face's closing summary: the names that only it uses, then all. Trackers may put `train/` first.
CLOSING_FIGURES = ("total_flos", "train_samples_per_second", "train_steps_per_second")
CLOSING_SUMMARY = (*CLOSING_FIGURES, "train_loss", "train_runtime", "train_tokens_per_second")

_FEWEST_BATCHES, _MOST_EPOCHS = 3, 1000

_EVAL_RUNTIME = re.compile(r"((?:eval|test)[/_])(.+)_runtime")
_AGAINST = re.compile(r"(.+) vs (samples|tokens|gigaflos.*)")


def fill(log: Log, tracks: list[Track]) -> None:
    """Give `log` its blocks, and whatever else the tracks say of the run."""
    by_name = {track.name: track for track in tracks}
    _take_closing_summary(log, by_name)
    _name_evaluation_sets(by_name)
    _mark_megatron_repeats(log, by_name)
    for track in tracks:
        if track.step is not None and len(track.step) > 1 and not track.step.any():
            track.step = None  # the script passes no step, and the tracker writes 0
    tracks = interpret(tracks)
    _count_batches(log, tracks)
    planned = log.params.get("max_steps")
    if "logging_steps" in log.params and isinstance(planned, int) and 0 < planned < 1 << 62:
        log.planned_steps = planned
    log.blocks = to_blocks(tracks)


def _take_closing_summary(log: Log, by_name: dict[str, Track]) -> None:
    for prefix in ("train/", ""):
        runtime = by_name.get(f"{prefix}train_runtime")
        if runtime is None or f"{prefix}total_flos" not in by_name:
            continue
        # With token counting on, ordinary entries carry a runtime too; only the last is the summary's.
        summaries = len(by_name[f"{prefix}total_flos"].values)
        for name in CLOSING_SUMMARY:
            if track := by_name.get(prefix + name):
                log.params[name] = float(track.values[-1])
                track.keep(slice(-1 if len(track.values) > summaries else 0))
        log.status = "finished"


def _name_evaluation_sets(by_name: dict[str, Track]) -> None:
    """Hugging Face logs `eval/<set>_<metric>`, and a runtime for each set."""
    matches = [match for name in by_name if (match := _EVAL_RUNTIME.fullmatch(name))]
    for match in sorted(matches, key=lambda match: len(match[2])):
        prefix = f"{match[1]}{match[2]}_"
        if f"{prefix}samples_per_second" not in by_name:
            continue
        for name, track in by_name.items():
            if name.startswith(prefix):
                rest = name.removeprefix(prefix)
                known = meaning(rest)
                track.split = "eval" if match[1].startswith("eval") else "test"
                track.dataset, track.metric = match[2], known.canonical if known and not known.rank else rest


def _mark_megatron_repeats(log: Log, by_name: dict[str, Track]) -> None:
    """Megatron logs a series again as `<name> vs samples` or `vs tokens`, with that count as the step."""
    for name, track in by_name.items():
        if " vs " not in name or not (match := _AGAINST.fullmatch(name)) or match[1] not in by_name:
            continue
        twin = by_name[match[1]]
        count, track.step, track.grain = track.step, None, "echo"
        if twin.step is not None and len(twin.step):
            nearest = np.searchsorted((twin.position[1:] + twin.position[:-1]) / 2, track.position)
            track.step = twin.step if len(twin.step) == len(track.position) else twin.step[nearest]
            if match[2] == "tokens":
                track.tokens, log.token_basis = count, "logged"
                log.token_note = "the step of the series logged against tokens"


def _count_batches(log: Log, tracks: list[Track]) -> None:
    """Some loops log every batch with the epoch as its step.

    1. The densest training series has steps 1, 1, 1, 2, 2, 2 and a new value each time.
    2. Read as steps, all but the last value of each would count as corrected by a later one.
    3. So the step is the epoch, and the points within it are its batches.
    This misfires for a short run that logs each micro-batch, whose steps are then taken for epochs.
    """
    training = [track for track in tracks if (split_name(track.name)[0] or track.split) in (None, "train")]
    densest = max(training, key=lambda track: len(track.values), default=None)
    if densest is None or not _repeats_its_steps(densest):
        return
    for track in tracks:
        if track.step is not None:
            if _repeats_its_steps(track):
                is_first = np.diff(track.step, prepend=np.nan) != 0
                track.batch = np.arange(1.0, len(is_first) + 1) - last_true(is_first)
            track.count_epochs()
    message = f"{densest.name} has many values at each step, so its steps are taken to be epochs"
    log.problems.append(Problem("info", message))


def _repeats_its_steps(track: Track) -> bool:
    if track.step is None or len(track.step) < _FEWEST_BATCHES:
        return False
    moves = np.diff(track.step)
    steps = np.count_nonzero(moves) + 1
    if steps * _FEWEST_BATCHES > len(track.step) or not 1 < steps <= _MOST_EPOCHS or moves.max() != 1:
        return False
    return bool((track.values[1:] != track.values[:-1])[moves == 0].mean() > 0.5)
