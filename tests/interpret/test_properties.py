"""What must hold for every log, tried on trainings that are made up from a seed."""

import random

import pytest

from interpret.trainings import CONSOLE, TRACKERS, WRITERS, Script
from losslake.decode import Source
from losslake.interpret.build import runs_of
from losslake.interpret.groups import groups_of
from losslake.interpret.reading import read
from losslake.interpret.timeline import Part

SEEDS = range(40)


def runs_in(name, content, axes=("elapsed", "tokens")):
    """Each run as its standing and its superseded points, by series."""
    data = content if isinstance(content, bytes) else content.encode()
    found = read(Source.of_bytes(f"/logs/{name}", data))
    groups, _ = groups_of([Part(log, f"/logs/{name}", 1, found.format.precision) for log in found.logs])

    def points(curve):
        columns = [curve.step, curve.value, *map(curve.axis, axes)]
        return [tuple(f"{number:.5g}" for number in point) for point in zip(*columns, strict=True)]

    return [
        [{curve.key: points(curve) for curve in curves} for curves in (run.curves, run.superseded)]
        for group in groups
        for run in runs_of(group)
    ]


@pytest.mark.parametrize("seed", SEEDS)
def test_the_same_records_give_the_same_run_in_every_format(seed):
    rng = random.Random(seed)
    script = Script.made_up(rng)
    records = script.train(rng, resumes=rng.random() < 0.4)
    [[curves, superseded]] = expected = runs_in("history.csv", WRITERS["history.csv"](records))
    key = "train", None, "loss"
    stored = sorted(float(point[1]) for point in [*curves[key], *superseded.get(key, [])])
    assert stored == sorted(record[script.loss] for record in records if script.loss in record)
    assert (curves[key][0][2] != "nan", curves[key][0][3] != "nan") == (
        bool(script.clock),
        bool(script.tokens),
    )
    for name, write in WRITERS.items():
        assert runs_in(name, write(records)) == expected, name


@pytest.mark.parametrize("seed", SEEDS)
def test_a_tracker_gives_the_run_that_a_table_does(seed):
    rng = random.Random(seed)
    script = Script.made_up(rng)
    script.counters, script.clock = (rng.choice(["step", "global_step"]),), None
    records = script.train(rng, resumes=rng.random() < 0.4)
    expected = runs_in("history.csv", WRITERS["history.csv"](records), ["tokens"])
    for name, write in TRACKERS.items():
        assert runs_in(name, write(records), ["tokens"]) == expected, name


PREFIXES = [
    "trainer-1  | ",
    "[rank0]: ",
    "0: ",
    "INFO:root:",
    "(RayTrainWorker pid=4312) ",
    "[1,0]<stdout>:",
    "node-17: ",
    "\x1b[32mINFO\x1b[0m ",
    "    ",
    "INFO - __main__ - train.py:212 - ",
    "[pod/val-7d9f/test] ",
]
CHATTER = [
    "",
    "-" * 60,
    "/opt/lib/torch/amp.py:250: UserWarning: autocast is disabled on device 0",
    "NCCL INFO Channel 01/02 : 0 1",
    "Saving the model to out/model.pt",
]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_constant_prefix_or_other_padding_changes_nothing(seed):
    rng = random.Random(seed)
    script = Script.made_up(rng)
    records = [each for _ in range(rng.choice([1, 1, 2])) for each in script.train(rng)]
    for name, write in CONSOLE.items():
        text = write(records)
        prefix, end = rng.choice(PREFIXES), rng.choice(["\n", "\r\n", "   \n", "\n\n"])
        lines = text.splitlines()
        for _ in range(rng.randrange(12)):
            lines.insert(rng.randint(0, len(lines)), rng.choice(CHATTER))
        padded = "".join(prefix + line + end for line in lines)
        assert runs_in(name, padded) == runs_in(name, text), (name, prefix, end)


@pytest.mark.parametrize("seed", SEEDS)
def test_trainings_written_into_one_file_give_the_runs_that_they_give_apart(seed):
    rng = random.Random(seed)
    script = Script.made_up(rng)
    trainings = [script.train(rng, resumes=rng.random() < 0.2) for _ in range(rng.randint(2, 4))]
    for name, write in WRITERS.items():
        apart = [run for records in trainings for run in runs_in(name, write(records))]
        assert len(apart) == len(trainings)
        assert runs_in(name, write([each for records in trainings for each in records])) == apart, name


@pytest.mark.parametrize("seed", SEEDS)
def test_the_output_of_different_scripts_in_one_file_gives_the_runs_that_it_gives_apart(seed):
    rng = random.Random(seed)
    texts = [rng.choice(list(CONSOLE.values()))(Script.made_up(rng).train(rng)) for _ in range(2)]
    assert runs_in("nohup.out", "".join(texts)) == [
        run for text in texts for run in runs_in("nohup.out", text)
    ]
