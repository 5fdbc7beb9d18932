"""Give settings files to the runs that they describe."""

import posixpath

from losslake.discover.folders import home
from losslake.interpret.run import Run
from losslake.interpret.timeline import Part


def in_order(settings: list[Part]) -> list[Part]:
    """The first stands, so a run's top folder stands over its checkpoints."""
    return sorted(settings, key=lambda each: (each.path.count("/"), each.path))


def owner(part: Part, runs: list[Run], paths: dict[int, str]) -> Run | None:
    """The run of the file's own name, else the one in its folder, else the one nearby.

    With several runs beside it, there is no telling whose values it holds.
    """
    folder, stem = posixpath.dirname(part.path), posixpath.splitext(part.path)[0]
    told = [(run, [paths[each] for each in run.file_ids if each in paths]) for run in runs]
    owners = (
        [run for run, files in told if any(posixpath.splitext(path)[0] == stem for path in files)]
        or [run for run, files in told if any(posixpath.dirname(path) == folder for path in files)]
        or [run for run in runs if run.path in (folder, part.log.path)]
        or [run for run, files in told if any(home(path) == home(part.path) for path in files)]
    )
    return owners[0] if len(owners) == 1 else None


def attach(part: Part, run: Run) -> None:
    """What a log states stands over its settings file."""
    run.params = part.log.params | run.params
    run.goals = dict(part.log.goals) | run.goals
    run.file_ids.add(part.file_id)
    run.problems += [(part.file_id, problem) for problem in part.log.problems]
    for name in ("parameters", "loss_unit", "samples_per_step"):
        if getattr(run, name) is None:
            setattr(run, name, getattr(part.log, name))
