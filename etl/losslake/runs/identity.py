"""Ids, names and groups of runs and files."""

import posixpath
from collections import Counter

import xxhash

from losslake.discover.folders import is_plain_name, stem
from losslake.interpret.run import Run


def file_id(path: str, version: str = "") -> int:
    """A version that is no longer on disk is told from the present one by its fingerprint."""
    return xxhash.xxh3_64_intdigest(f"{path}\0{version}".encode()) >> 1


def run_id(run: Run, salt: int = 0) -> str:
    return xxhash.xxh3_64_hexdigest(
        f"{run.path}\0{run.key or ''}{f'#{run.launch}' if run.launch else ''}\0{salt}".encode()
    )[:12]


def give_ids(runs: list[Run], taken: set[str]) -> None:
    """A new run's id comes from its path, so two warehouses of the same logs agree."""
    taken = taken | {run.run_id for run in runs}
    for run in runs:
        salt = 0
        while not run.run_id:
            if (candidate := run_id(run, salt)) not in taken:
                run.run_id = candidate
                taken.add(candidate)
            salt += 1


def give_names(runs: list[Run], root: str, files: set[str]) -> None:
    """Name the runs that have none by their path below `root`. A `train.log` is named for its folder."""
    places = [_place(run.path, run.path in files) for run in runs]
    uses = Counter(place for place, _ in {(place, run.path) for place, run in zip(places, runs, strict=True)})
    taken = {run.name for run in runs}
    for run, place in zip(runs, places, strict=True):
        is_shared = uses[place] > 1 and not run.label
        if is_shared and run.path in files:
            place = run.path
        run.run_group = posixpath.dirname(place) if run.path not in files or not run.label else run.path
        if run.name:
            continue
        name = place.removeprefix(root.rstrip("/") + "/") if place != root else posixpath.basename(place)
        name = posixpath.basename(place) if root.startswith(f"{place}/") else name
        if run.label:
            name = posixpath.join(name if run.path in files else posixpath.dirname(name), run.label)
        run.name, count = name, 1
        while run.name in taken:
            count += 1
            run.name = f"{name} ({count})"
        taken.add(run.name)


def _place(path: str, is_file: bool) -> str:
    if not is_file:
        return path
    folder, name = posixpath.split(path)
    folder = folder.removesuffix("/files") if name == "output.log" else folder  # W&B's console capture
    return folder if is_plain_name(name) else posixpath.join(folder, stem(name))
