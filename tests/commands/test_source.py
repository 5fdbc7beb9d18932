"""`source`: the text that is kept, once the logs have gone."""

import shutil

import pytest

import losslake
from support import cli, loop_lines, trainer_state, write

TEXT = f"10:00:00 on node7\n\tapi_key=abcdef123456\n{loop_lines(range(10, 300, 10))}out of memory\n"


@pytest.fixture
def purged(logs, house):
    write(logs / "a" / "train.log", TEXT)
    write(logs / "chain" / "job-1.out", loop_lines(range(1, 60), 1) + "out of memory\n")
    write(logs / "chain" / "job-2.out", loop_lines(range(51, 90), 1))
    write(logs / "two.log", "".join(f"seed {n}\n{loop_lines(range(1, 30), n)}" for n in (2, 3)))
    write(
        logs / "bar.log", "\x1b[1mhi\x1b[0m\x1b]0;x\x07\r\n" + loop_lines(range(1, 30), 4).replace("\n", "\r")
    )
    write(logs / "state" / "trainer_state.json", trainer_state(range(1, 30), 5))
    losslake.ingest(logs, house, workers=1)
    shutil.rmtree(logs)
    return house


def test_it_prints_the_log_without_its_credentials(purged):
    done = cli("source", "a", "-w", purged)
    assert (done.returncode, done.stdout) == (0, TEXT.replace("abcdef123456", "***"))


def test_step_gives_the_lines_around_the_nearest_one(purged):
    done = cli("source", "a", "--step", 52, "--context", 1, "-w", purged)
    assert [line.split(" |")[0] for line in done.stdout.splitlines()[1:]] == [
        "6: step 40",
        "7: step 50",
        "8: step 60",
    ]


def test_a_replayed_step_is_shown_in_each_launch(purged):
    found = losslake.source("chain/*", purged, step=55, context=0)
    assert [(path[-9:], position) for path, position in found["path", "position"].rows()] == [
        ("job-1.out", 55),
        ("job-2.out", 5),
    ]


def test_lines_are_numbered_as_in_metrics_and_cannot_steer_a_terminal(purged):
    assert losslake.source("bar", purged, step=7, context=0)["position", "text"].rows() == [
        (8, loop_lines([7], 4).strip())
    ]
    assert "\x1b" not in cli("source", "bar", "-w", purged).stdout


def test_grep_searches_many_runs_for_plain_text(purged):
    assert losslake.source("*", purged, grep="out of memory")["name"].to_list() == ["a", "chain/job-1"]
    done = cli("source", "*", "--grep", "out.of", "-w", purged)
    assert (done.returncode, done.stdout) == (1, "")


def test_a_run_that_shares_its_file_has_its_own_lines(purged):
    found = losslake.source("two/*", purged, grep="step 7 ")
    assert found["text"].to_list() == [loop_lines([7], seed).strip() for seed in (2, 3)]
    assert found["run_id"].n_unique() == 2


@pytest.mark.parametrize(("run", "cause"), [("state", "no text is kept of state"), ("nope", "no run has")])
def test_it_says_why_there_is_nothing_to_print(purged, run, cause):
    done = cli("source", run, "-w", purged)
    assert (done.returncode, done.stdout, cause in done.stderr) == (1, "", True)
