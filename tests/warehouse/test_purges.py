"""Runs keep their points, ids and settings through purges, resumes and relaunches."""

import json
import shutil

import pytest

import losslake
from formats.trackers import builders
from support import append, curve, loop_lines, loss_at, losses, table, trainer_state, write

CONFIG = "learning_rate: {}\nbatch_size: 8\nepochs: 3\n"


def ingest(logs, house, **options):
    report = losslake.ingest(logs, house, workers=1, **options)
    assert report.failed == []
    return report


def lines(points):
    return "".join(f"step {step} | loss {value:.4f} | lr 3.0e-04\n" for step, value in points)


def nudged(steps, by):
    return [(step, round(value + by, 4)) for step, value in curve(steps)]


def state(points, planned=1000):
    history = [{"step": step, "epoch": step / 100, "loss": value} for step, value in points]
    return json.dumps({"global_step": points[-1][0], "max_steps": planned, "log_history": history})


def stamped(points, hour=0):
    return "".join(
        f"2026-03-01 {hour + step // 60:02}:{step % 60:02}:00 step {step} loss {value:.4f}\n"
        for step, value in points
    )


def settings(house, name):
    return {run_id: value for run_id, key, value, _ in table(house, "params") if key == name}


def by_name(house):
    found = losses(house)
    return {name: found.get(run_id) for run_id, name in table(house, "runs", ["run_id", "name"])}


def events(folder, points, after=0, tag="train/loss", **constants):
    """An event file begun `after` seconds in, with a point a second."""
    began = builders.START + after
    data = builders.record(builders.field(1, began) + builders.field(3, "brain.Event:2"))
    for at, (step, value) in enumerate(points, 1):
        for name, each in ({tag: value} | constants).items():
            data += builders.event(step, builders.simple(name, each), time=began + at)
    return write(folder / f"events.out.tfevents.{began:.0f}.host.1.0", data)


def stored(house):
    columns = ["run_id", "split", "metric", "step", "value"]
    return table(house, "metrics", columns), table(house, "superseded", columns)


def purge(path, logs, house):
    """Delete a file, and ingest with something new beside the others so that they are read again."""
    path.unlink()
    write(path.with_name("notes.txt"), "cleaned up\n")
    ingest(logs, house)


def test_a_run_outlives_the_file_of_its_system_metrics(logs, house):
    run = logs / "wandb" / "run-20260301_120000-abcd1234"
    rows = [
        {"loss": value, "_step": n, "_runtime": n, "_timestamp": 1.7e9 + n} for n, value in curve(range(30))
    ]
    write(run / "wandb-history.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    rows = [
        {"system.cpu": 5.5 + n, "_wandb": True, "_runtime": n, "_timestamp": 1.7e9 + n} for n in (5, 15, 25)
    ]
    system = write(run / "wandb-events.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    ingest(logs, house)
    before = stored(house)
    purge(system, logs, house)
    assert stored(house) == before


def test_a_constant_series_outlives_its_file(logs, house):
    events(logs / "run", curve(range(1, 60)), lr=0.5)
    last = events(logs / "run", curve(range(60, 90)), after=1000, lr=0.5)
    ingest(logs, house)
    before = stored(house)
    purge(last, logs, house)
    assert stored(house) == before


# What is left of a run's files contradicts the stored run


@pytest.mark.parametrize("gone", [1, 2])
def test_a_chain_of_resumes_outlives_any_of_its_files(logs, house, gone):
    for n in range(3):
        write(logs / f"slurm-{n}.out", lines(nudged(range(1 + 50 * n, 56 + 50 * n), n / 100)))
    ingest(logs, house)
    before = stored(house)
    purge(logs / f"slurm-{gone}.out", logs, house)
    assert stored(house) == before


@pytest.mark.parametrize("by", [0, 0.01], ids=["replayed exactly", "replayed otherwise"])
def test_replayed_points_outlive_the_event_file_that_replaced_them(logs, house, by):
    write(logs / "trainer_state.json", state(curve(range(1, 51)) + nudged(range(51, 90), by)))
    events(logs / "runs" / "Mar01_11-00-00_host", curve(range(1, 60)))
    last = events(logs / "runs" / "Mar01_12-00-00_host", nudged(range(51, 90), by), after=3600)
    ingest(logs, house)
    before = stored(house)
    purge(last, logs, house)
    assert stored(house) == before


def test_a_log_cut_before_its_restart_is_no_new_run(logs, house):
    log = write(logs / "a.log", loop_lines(range(1, 60)) + lines(nudged(range(51, 90), 0.01)))
    ingest(logs, house)
    before = losses(house), losses(house, "superseded")
    write(log, loop_lines(range(1, 58)))
    ingest(logs, house)
    assert (losses(house), losses(house, "superseded")) == before


def test_a_copy_stays_with_its_run_when_the_job_resumes(logs, house):
    log = write(logs / "run" / "train.log", loop_lines(range(1, 30)))
    shutil.copytree(logs / "run", logs / "saved")
    (run,) = ingest(logs, house).added
    append(log, lines(nudged(range(25, 40), 0.01)))
    ingest(logs, house)
    assert losses(house) == {run.run_id: curve(range(1, 25)) + nudged(range(25, 40), 0.01)}


def test_a_resume_that_overwrites_its_log_continues_the_copy_of_it(logs, house):
    log = write(logs / "run" / "train.log", loop_lines(range(1, 30)))
    shutil.copytree(logs / "run", logs / "saved")
    (run,) = ingest(logs, house).added
    write(log, lines(nudged(range(25, 40), 0.01)))
    ingest(logs, house)
    assert losses(house) == {run.run_id: curve(range(1, 25)) + nudged(range(25, 40), 0.01)}


def test_a_chain_stays_one_run_when_its_last_file_is_overwritten_by_a_resume(logs, house):
    write(logs / "a.log", loop_lines(range(1, 60)))
    last = write(logs / "b.log", loop_lines(range(60, 90)))
    (run,) = ingest(logs, house).added
    write(last, loop_lines(range(90, 120)))
    ingest(logs, house)
    assert losses(house) == {run.run_id: curve(range(1, 120))}


def test_cutting_a_resumed_file_supersedes_nothing(logs, house):
    first = write(logs / "slurm-1.out", loop_lines(range(1, 60)))
    last = write(logs / "slurm-2.out", loop_lines(range(60, 90)))
    ingest(logs, house)
    before = stored(house)
    first.unlink()
    write(last, loop_lines(range(60, 70)))
    ingest(logs, house)
    assert stored(house) == before


# Another training with the same seed


def test_a_purged_run_is_not_taken_over_by_a_new_one_with_its_seed(logs, house):
    write(logs / "cosine" / "trainer_state.json", state(curve(range(1, 60))))
    ingest(logs, house)
    shutil.rmtree(logs / "cosine")
    other = curve(range(1, 11)) + nudged(range(11, 40), 0.3)
    write(logs / "linear" / "trainer_state.json", state(other))
    ingest(logs, house)
    assert by_name(house) == {"cosine": curve(range(1, 60)), "linear": other}


def test_a_purged_run_keeps_its_name_and_settings_beside_a_young_twin(logs, house):
    write(logs / "lr0.1" / "train.log", loop_lines(range(1, 60)))
    write(logs / "lr0.1" / "config.yaml", CONFIG.format(0.1))
    (old,) = ingest(logs, house).added
    shutil.rmtree(logs / "lr0.1")
    log = write(logs / "lr0.5" / "train.log", loop_lines(range(1, 4)))
    write(logs / "lr0.5" / "config.yaml", CONFIG.format(0.5))
    ingest(logs, house)
    append(log, lines(nudged(range(4, 30), 0.3)))
    ingest(logs, house)
    assert (by_name(house), settings(house, "learning_rate")[old.run_id]) == (
        {"lr0.1": curve(range(1, 60)), "lr0.5": curve(range(1, 4)) + nudged(range(4, 30), 0.3)},
        "0.1",
    )


def test_a_state_overwritten_by_another_training_with_its_seed_leaves_the_old_run(logs, house):
    path = write(logs / "trainer_state.json", state(curve(range(1, 60))))
    (old,) = ingest(logs, house).added
    write(path, state(curve(range(1, 5)) + nudged(range(5, 30), 1.0)))
    ingest(logs, house)
    assert losses(house)[old.run_id] == curve(range(1, 60))


def test_an_event_folder_used_again_with_one_seed_holds_two_runs(logs, house):
    events(logs / "runs", curve(range(60)))
    events(logs / "runs", curve([0]) + nudged(range(1, 30), 0.5), after=1000)
    assert len(ingest(logs, house).added) == 2


def test_runs_whose_settings_differ_are_not_merged_by_their_first_losses(logs, house):
    write(logs / "a.log", loop_lines(range(1, 60)))
    write(logs / "a.yaml", CONFIG.format(0.1))
    write(logs / "b.log", loop_lines(range(1, 5)) + "RuntimeError: CUDA out of memory\n")
    write(logs / "b.yaml", CONFIG.format(0.5))
    ingest(logs, house)
    assert sorted(settings(house, "learning_rate").values()) == ["0.1", "0.5"]


# Joined with the wrong run, or in the wrong order


def test_a_resume_is_not_given_to_a_neighbour_once_its_own_log_is_purged(logs, house):
    first = write(logs / "slurm-1.out", loop_lines(range(1, 60)))
    write(logs / "slurm-2.out", lines(nudged(range(1, 100), 0.1)))
    ingest(logs, house)
    first.unlink()
    write(logs / "slurm-3.out", loop_lines(range(51, 70)))
    ingest(logs, house)
    assert nudged(range(1, 100), 0.1) in losses(house).values()


def test_a_branch_does_not_cut_a_run_that_goes_on(logs, house):
    write(logs / "trunk.log", loop_lines(range(1, 201)))
    write(logs / "cooldown-100.log", lines(nudged(range(101, 121), -0.02)))
    ingest(logs, house)
    append(logs / "trunk.log", loop_lines(range(201, 301)))
    ingest(logs, house)
    assert curve(range(1, 301)) in losses(house).values()


def test_two_runs_of_a_tracker_are_never_joined(logs, house):
    rows = [("a" * 32, "loss", value, 1000 * step, step, 0) for step, value in curve(range(1, 100))]
    rows += [
        ("b" * 32, "loss", value, 1000 * (step + 900), step, 0)
        for step, value in nudged(range(50, 70), -0.02)
    ]
    builders.mlflow_database(logs / "mlflow.db", rows)
    ingest(logs, house)
    assert curve(range(1, 100)) in losses(house).values()


def test_the_last_launch_stands_when_it_resumes_from_an_earlier_checkpoint(logs, house):
    write(logs / "slurm-1.out", stamped(curve(range(1, 60))))
    write(logs / "slurm-2.out", stamped(nudged(range(51, 80), 0.01), hour=3))
    write(logs / "slurm-3.out", stamped(nudged(range(41, 100), 0.02), hour=6))
    ingest(logs, house)
    assert list(losses(house).values()) == [curve(range(1, 41)) + nudged(range(41, 100), 0.02)]


def test_the_last_launch_stands_without_timestamps_too(logs, house):
    for number, points in enumerate(
        [curve(range(1, 60)), nudged(range(51, 80), 0.01), nudged(range(41, 100), 0.02)]
    ):
        write(logs / f"slurm-{number}.out", lines(points))
        ingest(logs, house)
    assert list(losses(house).values()) == [curve(range(1, 41)) + nudged(range(41, 100), 0.02)]


def test_job_10_comes_after_job_9(logs, house):
    write(logs / "part-8.log", loop_lines(range(1, 60)))
    write(logs / "part-9.log", lines(nudged(range(51, 56), 0.01)))
    write(logs / "part-10.log", lines(nudged(range(51, 100), 0.02)))
    ingest(logs, house)
    assert list(losses(house).values()) == [curve(range(1, 51)) + nudged(range(51, 100), 0.02)]


# Settings


def test_a_run_keeps_its_settings_when_a_second_log_appears(logs, house):
    write(logs / "slurm-1.out", loop_lines(range(1, 30)))
    write(logs / "config.yaml", CONFIG.format(0.1))
    (run,) = ingest(logs, house).added
    write(logs / "slurm-2.out", loop_lines(range(1, 30), seed=3))
    ingest(logs, house)
    assert settings(house, "learning_rate").get(run.run_id) == "0.1"


def test_the_next_launch_s_settings_do_not_go_to_the_run_before(logs, house):
    write(logs / "train.log", loop_lines(range(1, 30)))
    write(logs / "config.yaml", CONFIG.format(0.1))
    (old,) = ingest(logs, house).added
    write(logs / "config.yaml", CONFIG.format(0.5))
    ingest(logs, house)
    write(logs / "train.log", loop_lines(range(1, 30), seed=3))
    (new,) = ingest(logs, house).added
    assert settings(house, "learning_rate") == {old.run_id: "0.1", new.run_id: "0.5"}


def test_a_purged_run_s_settings_do_not_go_to_its_neighbour(logs, house):
    a = write(logs / "a.log", loop_lines(range(1, 30)))
    write(logs / "a.yaml", CONFIG.format(0.1))
    b = write(logs / "b.log", loop_lines(range(1, 30), seed=3))
    run, _ = ingest(logs, house).added
    a.unlink()
    append(b, loop_lines([30], seed=3))
    ingest(logs, house)
    assert settings(house, "learning_rate") == {run.run_id: "0.1"}


# Tokens and clocks


def test_closing_figures_outlive_the_last_checkpoint(logs, house):
    write(logs / "losslake.toml", '[[runs]]\npath = "**"\nparameters = 1000\n')
    for last in (10, 20):
        text = trainer_state(range(1, last + 1), total_flos=last * 6e9)
        path = write(logs / "out" / f"checkpoint-{last}" / "trainer_state.json", text)
    ingest(logs, house)
    assert table(house, "runs", ["tokens"]) == [(20_000_000,)]
    purge(path, logs, house)
    assert table(house, "runs", ["tokens"]) == [(20_000_000,)]


def test_a_clock_that_goes_on_in_the_next_file_is_not_added_twice(logs, house):
    def text(steps):
        return "step,loss,elapsed\n" + "".join(f"{n},{loss_at(n)},{n * 2.0}\n" for n in steps)

    write(logs / "a1.csv", text(range(10, 501, 10)))
    write(logs / "a2.csv", text(range(510, 901, 10)))
    ingest(logs, house)
    assert table(house, "runs", ["duration_s"]) == [(1800.0,)]


def test_the_clock_keeps_its_origin_when_the_first_event_file_goes(logs, house):
    write(logs / "trainer_state.json", state(curve(range(1, 90))))
    first = events(logs / "runs" / "Mar01_11-00-00_host", curve(range(1, 60)))
    events(logs / "runs" / "Mar01_12-00-00_host", curve(range(51, 90)), after=3600)
    ingest(logs, house)
    before = table(house, "metrics", ["step", "elapsed_s"])
    purge(first, logs, house)
    assert table(house, "metrics", ["step", "elapsed_s"]) == before


def test_declarations_purged_with_their_logs_outlive_the_next_job(logs, house):
    write(logs / "losslake.toml", '[[runs]]\npath = "old"\ntokens_per_step = 10\n')
    write(logs / "old" / "train.log", loop_lines(range(1, 30)))
    ingest(logs, house)
    shutil.rmtree(logs)
    write(logs / "new" / "train.log", loop_lines(range(1, 30), seed=3))
    ingest(logs, house)
    assert dict(table(house, "runs", ["name", "tokens"]))["old"] == 290


# One training stored twice


def test_a_folder_moved_aside_for_the_next_launch_keeps_its_run(logs, house):
    log = write(logs / "out" / "train.log", loop_lines(range(1, 30)))
    (old,) = ingest(logs, house).added
    append(log, loop_lines(range(30, 40)))
    (logs / "out").rename(logs / "old")
    write(log, loop_lines(range(1, 60), seed=3))
    ingest(logs, house)
    assert (len(losses(house)), losses(house)[old.run_id]) == (2, curve(range(1, 40)))


def test_a_copy_taken_between_two_ingests_is_the_same_run(logs, house):
    log = write(logs / "run" / "train.log", loop_lines(range(1, 30)))
    ingest(logs, house)
    append(log, loop_lines(range(30, 35)))
    shutil.copytree(logs / "run", logs / "backup")
    append(log, loop_lines(range(35, 40)))
    ingest(logs, house)
    assert list(losses(house).values()) == [curve(range(1, 40))]


def test_a_plain_train_log_and_valid_log_are_one_run(logs, house):
    write(logs / "train.log", loop_lines(range(1, 60)))
    write(
        logs / "valid.log", "".join(f"step {n} | val_loss {loss_at(n, 1):.4f}\n" for n in range(10, 60, 10))
    )
    assert len(ingest(logs, house).added) == 1


def test_the_console_of_the_first_launch_belongs_to_the_resumed_run(logs, house):
    write(logs / "trainer_state.json", state(curve(range(1, 51)) + nudged(range(51, 90), 0.01)))
    write(logs / "slurm-1.out", stamped(curve(range(1, 60))))
    assert len(ingest(logs, house).added) == 1


# Forgetting


def test_a_forgotten_run_stays_forgotten_when_touched(logs, house):
    log = write(logs / "a.log", loop_lines(range(1, 30)))
    ingest(logs, house)
    losslake.forget("a", house)
    log.chmod(0o444)
    assert ingest(logs, house).added == []


def test_a_forgotten_run_stays_forgotten_when_moved(logs, house):
    write(logs / "a/train.log", loop_lines(range(1, 30)))
    ingest(logs, house)
    losslake.forget("a", house)
    (logs / "a").rename(logs / "b")
    assert ingest(logs, house).added == []


def test_events_in_a_folder_beside_the_output_folder_are_the_same_run(logs, house):
    write(logs / "results" / "checkpoint-30" / "trainer_state.json", state(curve(range(1, 31))))
    events(logs / "tb-logs" / "today", curve(range(1, 31)))
    ingest(logs, house)
    assert table(house, "runs", ["name", "time_note"]) == [("results", "timestamps")]


# One folder at two paths


@pytest.mark.parametrize("order", [1, -1])
def test_a_live_folder_reached_directly_and_through_a_link_is_one_run(logs, house, tmp_path, order):
    log = write(logs / "run" / "train.log", loop_lines(range(1, 30)))
    (tmp_path / "link").symlink_to(logs)
    for step, place in zip(range(30, 34), 2 * [logs, tmp_path / "link"][::order], strict=True):
        append(log, loop_lines([step]))
        ingest(place, house)
    assert list(losses(house).values()) == [curve(range(1, 34))]


def test_a_run_with_a_backup_that_is_renamed_and_grows_is_one_run(logs, house):
    write(logs / "run" / "train.log", loop_lines(range(1, 30)))
    shutil.copytree(logs / "run", logs / "backup")
    (run,) = ingest(logs, house).added
    append((logs / "run").rename(logs / "renamed") / "train.log", loop_lines(range(30, 40)))
    ingest(logs, house)
    assert losses(house) == {run.run_id: curve(range(1, 40))}


@pytest.mark.parametrize("copied", [0, 100, 500])
def test_a_run_caught_halfway_through_a_move_between_disks_is_one_run(logs, house, copied):
    text = loop_lines(range(1, 30))
    write(logs / "fast" / "run" / "train.log", text)
    (run,) = ingest(logs, house).added
    write(logs / "slow" / "run" / "train.log", text[:copied])
    ingest(logs, house)
    write(logs / "slow" / "run" / "train.log", text)
    shutil.rmtree(logs / "fast")
    ingest(logs, house)
    assert losses(house) == {run.run_id: curve(range(1, 30))}


@pytest.mark.parametrize("name", ["train.log", "trainer_state.json"])
def test_a_relaunch_in_place_at_another_learning_rate_is_no_resume(logs, house, name):
    def text(points, rate):
        history = [{"step": step, "loss": value, "learning_rate": rate} for step, value in points]
        whole = json.dumps({"global_step": points[-1][0], "max_steps": 1000, "log_history": history})
        return lines(points).replace("3.0e-04", str(rate)) if name == "train.log" else whole

    write(logs / name, text(curve(range(1, 60)), 0.1))
    (old,) = ingest(logs, house).added
    other = curve(range(1, 6)) + nudged(range(6, 40), 0.01)
    write(logs / name, text(other, 0.2))
    (new,) = ingest(logs, house).added
    assert losses(house) == {old.run_id: curve(range(1, 60)), new.run_id: other}
