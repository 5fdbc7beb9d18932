"""Bring a bundle's versions up to date with the files on disk."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from losslake.formats.model import Log
from losslake.pipeline.reading import Reading
from losslake.runs.settings import states_settings
from losslake.store.evidence import Version

_SLIGHT_BYTES = 1 << 10
"""A shorter text that gave no run is a status file, which is rewritten all the time."""


def advance(
    old: list[Reading], fresh: list[Reading], present: set[str], now: int, read: Callable[[Version], Reading]
) -> list[Reading]:
    """`old` are the stored versions, yet to be `read`; `fresh` are new; `present` are the paths that exist.

    A version ends when its file is deleted or changed. It is dropped if the next one holds all that it did,
    and the next one then takes its place in the story.
    """
    by_path, by_fingerprint = defaultdict(list), defaultdict(list)
    for reading in sorted(old, key=lambda each: each.version.since):
        by_path[reading.version.path].append(reading)
        by_fingerprint[reading.version.fingerprint].append(reading.version)
    dropped, began = set(), max((each.version.since for each in old if each.outcome == "read"), default=-1)
    for reading in sorted(fresh, key=lambda each: each.outcome != "read"):
        version = reading.version
        version.since = version.seen = now
        origins = {
            origin for each in reading.extends for seen in by_fingerprint[each] for origin in seen.origins
        }
        for earlier in by_path[version.path]:
            if _is_held(earlier.version, reading, began, read):
                dropped.add(earlier)
                origins.update(earlier.version.origins)
                _inherit(version, earlier.version)
        began = max(began, version.since) if reading.outcome == "read" else began
        version.origins = sorted(origins or filter(None, [version.fingerprint]))
    _share_origins([each.version for each in fresh])
    changed = {each.version.path for each in fresh}
    for reading in old:
        version = reading.version
        if version.until is None and (version.path in changed or version.path not in present):
            version.until = now
            is_slight = version.path in changed and version.size < _SLIGHT_BYTES and not version.run_ids
            if version.form is None:
                dropped.update([reading] if version.path in changed or not version.forgotten else [])
            elif is_slight and reading.outcome in ("skipped", "failed"):
                dropped.add(reading)
    return [each for each in old if each not in dropped] + fresh


def _is_held(old: Version, new: Reading, began: int, read: Callable[[Version], Reading]) -> bool:
    """Whether a new version of a file makes an old one needless. The latest log appeared at `began`."""
    if old.form is None:
        return not old.forgotten or new.version.form is not None or new.outcome == "forgotten"
    # A SQLite database whose stamp has a `+` holds more than its own bytes say.
    has_more = old.form == "records" and "+" in old.stamp + new.version.stamp
    is_extended = old.fingerprint in new.extends and not has_more
    if old.outcome == "read":
        is_rewritten = old.form == new.version.form != "text"
        return new.outcome == "read" and (is_extended or (is_rewritten and _covers(new, read(old))))
    if old.outcome != "settings":
        return is_extended
    if old.until is not None or new.outcome not in ("settings", "read"):
        return False
    if is_extended or old.form == "final":
        return is_extended
    logs = read(old).logs
    if not logs or logs[0].key:  # a tracker's file, which is its run's whatever it says
        return True
    was, now = logs[0].params, new.logs[0].params
    is_changed = any(str(now.get(name)) != str(value) for name, value in was.items())
    # Closing figures simply change. Of settings, the version that a run began with has to stay.
    return began <= old.since and not (is_changed and states_settings(was) and old.run_ids)


def _covers(new: Reading, old: Reading) -> bool:
    """Whether a file that is written afresh each time, such as a trainer's state, has only gained records."""
    series = defaultdict(list)
    for name, arrays in _series(new.logs):
        series[name].append(arrays)
    return bool(old.logs) and all(
        any(
            all(np.array_equal(ours, theirs[: len(ours)], equal_nan=True) for ours, theirs in pairs)
            for pairs in (zip(arrays, other, strict=True) for other in series[name])
        )
        for name, arrays in _series(old.logs)
    )


def _series(logs: list[Log]) -> Iterator[tuple[Any, list[np.ndarray]]]:
    """The unfinished states of a progress bar are left out, since a notebook keeps only the latest."""
    for log in logs:
        for block in log.blocks:
            counters = {name: getattr(block, name) for name in ("step", "epoch", "logged_at")}
            counters = {name: values for name, values in counters.items() if values is not None}
            for each in block.series:
                if each.grain != "running":
                    rows = slice(None) if each.rows is None else each.rows
                    name = log.key, each.raw_name, each.split, each.dataset, *counters
                    yield name, [each.values, *(values[rows] for values in counters.values())]


def _inherit(version: Version, earlier: Version) -> None:
    if earlier.form is None:
        return
    if version.outcome == earlier.outcome:
        version.since, version.root = min(version.since, earlier.since), earlier.root or version.root
    if (version.fingerprint, earlier.until) == (earlier.fingerprint, None) and "+" not in version.stamp:
        version.seen = earlier.seen
    version.run_ids = sorted({*version.run_ids, *earlier.run_ids})
    version.forgotten = sorted({*version.forgotten, *earlier.forgotten})


def _share_origins(versions: list[Version]) -> None:
    """Between files that are now the same bytes, such as one that is reached by two paths."""
    origins = defaultdict(set)
    for version in versions:
        origins[version.fingerprint].update(version.origins)
    for version in versions:
        version.origins = sorted(origins[version.fingerprint])
