"""A log's life: whatever happens to its files, no point is lost or doubled."""

import random
import shutil

import pytest

import losslake
from losslake.pipeline import work
from support import TABLES, append, curve, loop_lines, loss_at, losses, table, trainer_state, write


def ingest(logs, house):
    report = losslake.ingest(logs, house)
    assert report.failed == []
    return report


def only(house, name="metrics"):
    ((run_id, points),) = losses(house, name).items()
    return run_id, points


@pytest.fixture(params=["alone", "crowded"])
def crowd(request, logs):
    """In a crowded folder each file is first read by itself."""
    for at in range(20 * (request.param == "crowded")):
        write(logs / f"notes-{at}.txt", "nothing here\n")


def test_ingesting_again_changes_nothing(logs, house):
    write(logs / "a.log", loop_lines(range(1, 30)))
    assert len(ingest(logs, house).added) == 1
    snapshot = (house / "current").readlink()
    report = ingest(logs, house)
    assert (report.added, report.updated, report.unchanged) == ([], [], 1)
    assert (house / "current").readlink() == snapshot


def test_an_appended_log_keeps_its_run(logs, house):
    log = write(logs / "a.log", loop_lines(range(1, 30)))
    (run,) = ingest(logs, house).added
    append(log, loop_lines(range(30, 40)))
    assert [each.run_id for each in ingest(logs, house).updated] == [run.run_id]
    assert only(house) == (run.run_id, curve(range(1, 40)))


def test_a_half_written_number_is_never_stored(logs, house):
    log = write(
        logs / "a.log", "".join(f"step {n} loss {loss_at(n):.4f}\n" for n in range(1, 9)) + "step 9 loss 3.0"
    )
    ingest(logs, house)
    assert only(house)[1] == curve(range(1, 9))
    append(log, "912\n")
    ingest(logs, house)
    assert only(house)[1][-1] == (9, 3.0912)


def test_a_resume_in_the_same_file_supersedes_the_replayed_points(logs, house):
    log = write(logs / "a.log", loop_lines(range(1, 60)))
    ingest(logs, house)
    append(log, loop_lines(range(41, 50)))
    ingest(logs, house)
    assert only(house)[1] == curve(range(1, 50))
    assert only(house, "superseded")[1] == curve(range(41, 60))


@pytest.mark.parametrize("is_first_deleted", [False, True])
def test_a_resume_in_a_new_file_continues_the_run(logs, house, crowd, is_first_deleted):
    first = write(logs / "slurm-1.out", loop_lines(range(1, 60)))
    (run,) = ingest(logs, house).added
    if is_first_deleted:
        first.unlink()
    second = write(logs / "slurm-2.out", loop_lines(range(51, 90)))
    ingest(logs, house)
    append(second, loop_lines(range(90, 99)))
    ingest(logs, house)
    assert only(house) == (run.run_id, curve(range(1, 99)))
    assert only(house, "superseded")[1] == curve(range(51, 60))
    assert table(house, "events", ["kind", "step"]) == [("resume", 50)]
    assert losslake.check(house) == []


def test_a_late_log_at_another_level_of_loss_is_another_run(logs, house):
    write(logs / "slurm-1.out", loop_lines(range(1, 60)))
    write(logs / "slurm-2.out", loop_lines(range(51, 90), seed=20))
    assert len(ingest(logs, house).added) == 2


def test_a_resumed_job_that_overwrites_its_log_continues_the_run(logs, house):
    log = write(logs / "a.log", loop_lines(range(1, 60)))
    (run,) = ingest(logs, house).added
    write(log, loop_lines(range(60, 80)))
    ingest(logs, house)
    append(log, loop_lines(range(80, 90)))
    ingest(logs, house)
    assert only(house) == (run.run_id, curve(range(1, 90)))


def test_rotating_checkpoints_keeps_the_run(logs, house):
    run_ids = set()
    for last in (10, 20, 30):
        shutil.rmtree(logs / "out" / f"checkpoint-{last - 10}", ignore_errors=True)
        write(logs / "out" / f"checkpoint-{last}" / "trainer_state.json", trainer_state(range(1, last + 1)))
        ingest(logs, house)
        run_ids.add(only(house)[0])
    assert (len(run_ids), only(house)[1], losses(house, "superseded")) == (1, curve(range(1, 31)), {})
    assert table(house, "events", ["kind", "step"]) == [("checkpoint", step) for step in (10, 20, 30)]


def test_history_stays_when_only_the_best_checkpoint_does(logs, house):
    for last in (10, 20):
        write(logs / "out" / f"checkpoint-{last}" / "trainer_state.json", trainer_state(range(1, last + 1)))
    ingest(logs, house)
    shutil.rmtree(logs / "out" / "checkpoint-20")
    write(logs / "out" / "README.md", "done\n")
    ingest(logs, house)
    assert only(house)[1] == curve(range(1, 21))
    assert losslake.check(house) == []


def test_a_state_rewritten_after_a_resume_supersedes_what_it_replayed(logs, house):
    state = write(logs / "out" / "trainer_state.json", trainer_state(range(1, 21)))
    (run,) = ingest(logs, house).added
    write(state, trainer_state(range(1, 19)).replace(str(loss_at(16)), "2.5"))
    ingest(logs, house)
    assert only(house) == (run.run_id, [*curve(range(1, 16)), (16, 2.5), *curve([17, 18])])
    assert [step for step, _ in only(house, "superseded")[1]] == [16, 17, 18, 19, 20]


def test_histories_that_disagree_in_one_folder_are_separate_runs(logs, house):
    write(logs / "out" / "checkpoint-10" / "trainer_state.json", trainer_state(range(1, 11), seed=1))
    write(logs / "out" / "checkpoint-20" / "trainer_state.json", trainer_state(range(1, 21), seed=2))
    assert sorted(run.name for run in ingest(logs, house).added) == ["out", "out (2)"]


@pytest.mark.parametrize("has_grown", [False, True])
def test_a_moved_folder_keeps_its_run(logs, house, has_grown):
    write(logs / "old" / "train.log", loop_lines(range(1, 30)))
    (run,) = ingest(logs, house).added
    (logs / "old").rename(logs / "new")
    append(logs / "new" / "train.log", loop_lines(range(30, 30 + 5 * has_grown)))
    assert ingest(logs, house).added == []
    assert only(house) == (run.run_id, curve(range(1, 30 + 5 * has_grown)))
    assert table(house, "runs", ["name", "path"]) == [("new", str(logs / "new" / "train.log"))]
    write(logs / "old" / "train.log", loop_lines(range(1, 30), seed=1))
    (other,) = ingest(logs, house).added
    assert losses(house).keys() == {run.run_id, other.run_id}
    assert losslake.check(house) == []


@pytest.mark.parametrize("is_at_once", [False, True])
def test_a_copy_is_the_same_run(logs, house, is_at_once):
    log = write(logs / "b" / "train.log", loop_lines(range(1, 30)))
    if not is_at_once:
        ingest(logs, house)
    shutil.copytree(logs / "b", logs / "c")
    ingest(logs, house)
    run_id, _ = only(house)
    append(log, loop_lines(range(30, 35)))
    ingest(logs, house)
    assert only(house) == (run_id, curve(range(1, 35)))
    assert table(house, "files", ["run_id"]) == [(run_id,), (run_id,)]
    assert table(house, "runs", ["name"]) == [("b",)]


def test_a_log_overwritten_by_another_training_leaves_the_old_run(logs, house):
    log = write(logs / "a.log", loop_lines(range(1, 30)))
    (old,) = ingest(logs, house).added
    write(log, loop_lines(range(1, 40), seed=1))
    (new,) = ingest(logs, house).added
    assert (old.name, new.name) == ("a", "a (2)")
    append(log, loop_lines([40], seed=1))
    ingest(logs, house)
    assert losses(house) == {old.run_id: curve(range(1, 30)), new.run_id: curve(range(1, 41), seed=1)}
    assert sorted(table(house, "files", ["outcome", "run_id"])) == [
        ("kept", old.run_id),
        ("read", new.run_id),
    ]
    assert losslake.check(house) == []


def test_a_new_training_that_opens_like_the_old_one_still_leaves_it_whole(logs, house):
    log = write(logs / "a.log", loop_lines(range(1, 30)))
    (old,) = ingest(logs, house).added
    write(log, loop_lines(range(1, 6)))
    ingest(logs, house)
    append(log, loop_lines(range(6, 12), seed=1))
    (new,) = ingest(logs, house).added
    assert losses(house) == {
        old.run_id: curve(range(1, 30)),
        new.run_id: curve(range(1, 6)) + curve(range(6, 12), seed=1),
    }


@pytest.mark.parametrize("kept", [range(1, 10), range(20, 30), range(0)])
def test_a_log_cut_shorter_loses_nothing(logs, house, kept):
    log = write(logs / "a.log", loop_lines(range(1, 30)))
    (run,) = ingest(logs, house).added
    write(log, loop_lines(kept))
    ingest(logs, house)
    assert (only(house), losses(house, "superseded")) == ((run.run_id, curve(range(1, 30))), {})
    assert losslake.check(house) == []


def test_a_deleted_log_stays_with_its_settings(logs, house):
    write(logs / "a" / "trainer_state.json", trainer_state(range(1, 9)))
    write(logs / "a" / "args.json", '{"learning_rate": 0.001, "seed": 7, "optimizer": "adam"}')
    ingest(logs, house)
    before = {name: table(house, name) for name in ("runs", "metrics", "params")}
    shutil.rmtree(logs / "a")
    ingest(logs, house)
    write(logs / "a" / "notes.txt", "cleaned up\n")
    ingest(logs, house)
    assert {name: table(house, name) for name in before} == before


@pytest.mark.parametrize("version", ["READERS", "RULES"])
def test_an_upgrade_reaches_purged_runs_as_it_does_live_ones(logs, house, monkeypatch, version):
    write(logs / "here.log", loop_lines(range(1, 30)))
    gone = write(logs / "gone" / "a.log", loop_lines(range(1, 30), seed=1))
    ingest(logs, house)
    gone.unlink()
    before = losses(house)
    monkeypatch.setattr(work, version, getattr(work, version) + 1)
    assert [run.name for run in ingest(logs, house).updated] == ["gone/a", "here"]
    assert (losses(house), ingest(logs, house).updated) == (before, [])


def final_files(chance):
    resumed = (
        loop_lines(range(1, 40), 1) + "val loss 1.5000\n" + loop_lines(range(chance.randint(20, 39), 60), 1)
    )
    bars = "".join(
        f"Epoch {e} | Batch {b}/30 | Loss: {loss_at(30 * e + b, 2):.4f}\r\n"
        for e in (1, 2, 3)
        for b in range(0, 30, 5)
    )
    return {
        "loop/train.log": resumed,
        "bars/out.txt": bars,
        "csv/metrics.csv": "step,loss\n" + "".join(f"{n},{loss_at(n, 3)}\n" for n in range(1, 40)),
        "jsonl/log.jsonl": "".join(f'{{"step": {n}, "loss": {loss_at(n, 4)}}}\n' for n in range(1, 40)),
        "state/trainer_state.json": trainer_state(range(1, 30), 5),
    }


@pytest.mark.parametrize("seed", range(6))
def test_any_sequence_of_appends_and_ingests_ends_as_one_ingest_does(logs, house, tmp_path, seed):
    chance = random.Random(seed)
    files = final_files(chance)
    written = dict.fromkeys(files, 0)
    while unfinished := [name for name, text in files.items() if written[name] < len(text)]:
        for name in chance.sample(unfinished, chance.randint(1, len(unfinished))):
            written[name] += chance.choice([chance.randint(1, 60), chance.randint(1, len(files[name]))])
            write(logs / name, files[name][: written[name]])
        losslake.ingest(logs, house)
    ingest(logs, tmp_path / "once")
    for name in TABLES:
        assert table(house, name) == table(tmp_path / "once", name), name
