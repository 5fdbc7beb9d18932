"""One training is one run, however many logs tell it."""

import json

import pytest

import losslake
from support import curve, loop_lines, loss_at, losses, points, table, trainer_state, write


def stamped(steps, seed=0, start=0):
    return "".join(
        f"2026-03-01 {start + step // 60:02}:{step % 60:02}:00 "
        f"step {step} loss {loss_at(step, seed):.3f} mem {step % 3}.5\n"
        for step in steps
    )


def test_the_precise_log_stands_and_the_console_adds_its_clock_series_and_tail(logs):
    write(logs / "out" / "checkpoint-20" / "trainer_state.json", trainer_state(range(1, 21)))
    write(logs / "out" / "console.log", stamped(range(1, 25)))
    frames = losslake.read(logs)
    assert frames.runs.select("name", "format", "last_step", "time_note").rows() == [
        ("out", "hf_trainer_state", 24, "timestamps")
    ]
    assert points(frames) == curve(range(1, 21)) + [(n, round(loss_at(n), 3)) for n in range(21, 25)]
    assert points(frames, columns=["elapsed_s"]) == [(60.0 * at,) for at in range(24)]
    assert len(points(frames, "mem")) == 24


def test_the_clock_outlives_the_log_that_lent_it(logs, house):
    state = write(logs / "out" / "trainer_state.json", trainer_state(range(1, 21)))
    console = write(logs / "out" / "console.log", stamped(range(1, 21)))
    losslake.ingest(logs, house)
    console.unlink()
    for last in (22, 23):
        write(state, trainer_state(range(1, last)))
        losslake.ingest(logs, house)
    clock = losslake.scan("metrics", house).filter(metric="loss").sort("step").collect()["elapsed_s"]
    assert clock.to_list() == [60.0 * at for at in range(20)] + [None, None]


def test_the_precise_points_outlive_their_file(logs, house):
    state = write(logs / "out" / "trainer_state.json", trainer_state(range(1, 21)))
    console = write(logs / "out" / "console.log", stamped(range(1, 21)))
    (run,) = losslake.ingest(logs, house).added
    state.unlink()
    write(console, stamped(range(1, 22)))
    losslake.ingest(logs, house)
    assert losses(house) == {run.run_id: [*curve(range(1, 21)), (21, round(loss_at(21), 3))]}


@pytest.mark.parametrize(
    "lines",
    [
        [json.dumps({"step": n - 1, "loss": loss_at(n), "mem": n % 7 + 0.5}) for n in range(10, 101, 10)],
        [json.dumps({"loss": loss_at(n), "mem": n % 7 + 0.5}) for n in range(10, 101, 10)],
    ],
    ids=["from zero", "no steps"],
)
def test_a_log_that_counts_otherwise_is_put_on_the_same_steps(logs, lines):
    write(logs / "trainer_state.json", trainer_state(range(10, 101, 10)))
    write(logs / "log.jsonl", "\n".join(lines) + "\n")
    frames = losslake.read(logs)
    assert points(frames) == curve(range(10, 101, 10))
    assert points(frames, "mem") == [(n, n % 7 + 0.5) for n in range(10, 101, 10)]


def test_logs_that_disagree_stay_apart(logs):
    write(logs / "trainer_state.json", trainer_state(range(1, 21)))
    write(logs / "other.log", loop_lines(range(1, 21), seed=1))
    assert losslake.read(logs).runs.height == 2


def test_two_launches_with_one_seed_stay_apart(logs):
    write(logs / "monday.log", stamped(range(1, 21)))
    write(logs / "again.log", stamped(range(1, 21), start=5))
    assert sorted(losslake.read(logs).runs["name"]) == ["again", "monday"]


def test_two_logs_of_one_training_find_each_other_in_a_crowded_folder(logs, house):
    for seed in range(20):
        write(logs / f"job-{seed}.log", loop_lines(range(1, 21), seed))
    write(logs / "curve.csv", "step,loss\n" + "".join(f"{n},{loss_at(n, 7)}\n" for n in range(1, 21)))
    assert len(losslake.ingest(logs, house).added) == 20
    assert sorted(losses(house).values()) == sorted(curve(range(1, 21), seed) for seed in range(20))


def test_settings_go_to_the_run_of_their_name_and_never_to_a_guess(logs, house):
    for seed, name in enumerate("ab"):
        write(logs / f"{name}.log", loop_lines(range(1, 21), seed))
    write(logs / "a.yaml", "learning_rate: 0.1\nbatch_size: 8\nepochs: 3\n")
    write(logs / "config.yaml", "learning_rate: 0.5\nbatch_size: 8\nepochs: 3\n")
    report = losslake.ingest(logs, house)
    assert {run_id for (run_id,) in table(house, "params", ["run_id"])} == {report.added[0].run_id}
    assert [note.path for note in report.skipped] == [str(logs / "config.yaml")]


def test_branches_from_one_checkpoint_know_their_parent(logs):
    def text(steps, seed, rate):
        return "".join(f"{n},{rate},{loss_at(n) - seed / 100:.4f}\n" for n in steps)

    head = "step,lr,loss\n"
    write(logs / "trunk.csv", head + text(range(10, 301, 10), 0, 0.1))
    write(logs / "early.csv", head + text(range(10, 101, 10), 0, 0.1) + text(range(110, 401, 10), 1, 0.01))
    write(logs / "late.csv", head + text(range(10, 201, 10), 0, 0.1) + text(range(203, 250, 7), 2, 0.02))
    runs = losslake.read(logs).runs
    names = dict(runs.select("run_id", "name").rows())
    found = {
        name: (names.get(parent), step)
        for name, parent, step in runs["name", "parent_run_id", "fork_step"].rows()
    }
    assert found == {"trunk": (None, None), "early": ("trunk", 100), "late": ("trunk", 200)}
