"""`annotate`, `merge` and `split`: each outlasts ingests, moves and rebuilds, and can be undone by hand."""

import shutil
import tomllib

import pytest

import losslake
from support import append, cli, curve, loop_lines, losses, table, tables, write


@pytest.fixture
def filled(logs, house):
    write(logs / "a" / "train.log", loop_lines(range(1, 60)))
    write(logs / "b" / "train.log", loop_lines(range(51, 90), 9))
    write(logs / "chain" / "job-1.out", loop_lines(range(1, 60), 2))
    write(logs / "chain" / "job-2.out", loop_lines(range(51, 90), 2))
    write(logs / "resumed.log", loop_lines([*range(1, 60), *range(41, 70)], 3))
    losslake.ingest(logs, house, workers=1)
    return house


def by_name(house):
    found = losses(house)
    return {name: found[run_id] for run_id, name in table(house, "runs", ["run_id", "name"])}


def outlived(logs, house):
    """The warehouse, once the logs were read again, moved and purged, and it was moved and rebuilt."""
    for log in logs.rglob("*.*"):
        log.touch()
    losslake.ingest(logs, house, workers=1)
    losslake.ingest(moved := logs.rename(logs.with_name("moved")), house, workers=1)
    shutil.rmtree(moved)
    losslake.rebuild(house := house.rename(house.with_name("elsewhere")), workers=1)
    assert losslake.check(house) == []
    return house


def test_annotate_renames_tags_notes_regroups_and_adds_settings(logs, filled):
    name = 'it\'s "best"\\ # ]]\n[[runs]]'
    words = ["--name", name, "--tag", "x", "--note", "bad node", "--group", "g", "--set", "opt.lr=1e-3"]
    cli("annotate", "a", *words, "-w", filled, check=True)
    losslake.annotate(name, filled, tags=["y"], settings={"api_key": "abcdef123456"})
    (entry,) = tomllib.loads((filled / "losslake.toml").read_text())["runs"]
    assert entry["settings"] == {"opt.lr": 0.001, "api_key": "***"}
    house = outlived(logs, filled)
    runs = table(house, "runs", ["run_id", "name", "tags", "note", "run_group"])
    assert (entry["id"], name, ["x", "y"], "bad node", "g") in runs
    assert (entry["id"], "opt.lr", "0.001", 0.001) in table(house, "params")


def test_an_empty_text_takes_an_annotation_back(filled):
    before = table(filled, "runs", ["name", "note", "run_group"])
    losslake.annotate("a", filled, name="best", note="n", group="g")
    losslake.annotate("best", filled, name="", note="", group="")
    assert table(filled, "runs", ["name", "note", "run_group"]) == before


def test_what_a_person_wrote_in_the_file_stays(filled):
    own = "# mine\n[[runs]]\npath = '/**'   # all\ntags = ['lab']\n"
    write(filled / "losslake.toml", own)
    assert [run.name for run in losslake.annotate("[ab]", filled, tags="x")] == ["a", "b"]
    assert (filled / "losslake.toml").read_text().startswith(own)
    assert dict(table(filled, "runs", ["name", "tags"]))["a"] == ["lab", "x"]


def test_merge_joins_a_resume_that_was_not_known_for_one(logs, filled):
    cli("merge", "a", "b", "-w", filled, check=True)
    append(logs / "b" / "train.log", loop_lines([90], 9))
    losslake.ingest(logs, filled, workers=1)
    found = by_name(house := outlived(logs, filled))
    assert ("b" in found, found["a"]) == (False, curve(range(1, 51)) + curve(range(51, 91), 9))
    assert curve(range(51, 60)) in losses(house, "superseded").values()


def test_merged_runs_that_count_from_the_same_start_follow_each_other(filled):
    losslake.merge(["a", "chain/*"], filled)
    later = [(step + 59, value) for step, value in curve(range(1, 90), 2)]
    assert by_name(filled)["a"] == curve(range(1, 60)) + later


def test_split_undoes_a_merge_and_a_merge_of_merges(filled):
    before = by_name(filled)
    losslake.merge(["a", "b"], filled)
    losslake.merge(["resumed", "a"], filled)
    assert by_name(filled).keys() == {"resumed", "chain/job-1"}
    for name in ("resumed", "a"):
        assert len(losslake.split(name, filled)) == 2
    assert by_name(filled) == before


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("chain/job-1", [curve(range(1, 60), 2), curve(range(51, 90), 2)]),
        ("resumed", [curve(range(1, 60), 3), curve(range(41, 70), 3)]),
    ],
)
def test_split_gives_each_launch_its_own_points(logs, filled, name, parts):
    run_id = dict(table(filled, "runs", ["name", "run_id"]))[name]
    done = cli("split", name, "-w", filled, check=True)
    ids = [line.split()[0] for line in done.stdout.splitlines()]
    found = losses(outlived(logs, filled))
    assert (ids[0], [found[each] for each in ids], len(found)) == (run_id, parts, 5)


def test_the_parts_of_a_split_can_be_corrected_and_forgotten(logs, filled):
    first, second = losslake.split("resumed", filled)
    losslake.annotate(second.run_id, filled, name="retry")
    losslake.forget(first.run_id, filled)
    found = by_name(outlived(logs, filled))
    assert ("resumed" in found, found["retry"]) == (False, curve(range(41, 70), 3))


def test_a_merged_run_is_forgotten_whole(logs, filled):
    losslake.merge(["a", "b"], filled)
    losslake.forget("a", filled)
    assert by_name(outlived(logs, filled)).keys() == {"resumed", "chain/job-1"}


@pytest.mark.parametrize("command", ["ingest", "rebuild"])
def test_deleting_the_file_undoes_every_correction(logs, filled, command):
    before = tables(filled)
    losslake.annotate("a", filled, name="best", settings={"x": 1})
    losslake.merge(["best", "b"], filled)
    losslake.split("resumed", filled)
    (filled / "losslake.toml").unlink()
    losslake.ingest(logs, filled, workers=1) if command == "ingest" else losslake.rebuild(filled, workers=1)
    assert tables(filled) == before


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        (["annotate", "a"], 2, "nothing to change"),
        (["annotate", "[ab]", "--name", "x"], 2, "a name is for one run"),
        (["annotate", "a", "--set", "lr"], 2, "NAME=VALUE"),
        (["annotate", "a", "--tag", ""], 2, "tags must be"),
        (["merge", "a", "a"], 2, "two runs or more"),
        (["merge", "a", "nope"], 1, "no run has"),
        (["split", "*"], 2, "takes one run"),
        (["split", "a"], 1, "nothing to split"),
    ],
)
def test_a_correction_that_cannot_be_made_says_why_and_changes_nothing(filled, words, status, cause):
    before = tables(filled)
    done = cli(*words, "-w", filled)
    assert (done.returncode, cause in done.stderr, tables(filled)) == (status, True, before)
    assert "[[runs]]" not in "".join(path.read_text() for path in filled.glob("*.toml"))
