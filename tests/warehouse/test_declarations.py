"""losslake.toml."""

import shutil
import tomllib

import pytest

import losslake
from support import loop_lines, loss_at, points, table, trainer_state, write


def declare(folder, lines, path="**"):
    return write(folder / "losslake.toml", f'[[runs]]\npath = "{path}"\n{lines}\n')


@pytest.mark.parametrize(
    ("lines", "per_step"),
    [
        ("tokens_per_step = 4096", 4096),
        ("batch = 8\nsequence = 128\naccumulation = 2\ndevices = 4", 8192),
        ("parameters = 1000", 500),
    ],
)
def test_declared_sizes_give_tokens(logs, lines, per_step):
    write(logs / "a" / "trainer_state.json", trainer_state([10, 20], total_flos=6 * 1000 * 10_000))
    declare(logs, lines, "a")
    frames = losslake.read(logs)
    assert points(frames, columns=["tokens"]) == [(10 * per_step,), (20 * per_step,)]
    assert frames.runs["token_basis"].item() == "declared"


def test_logged_tokens_stand_over_declared_ones(logs):
    write(
        logs / "a.jsonl",
        "".join(f'{{"step": {n}, "loss": 1.5, "tokens_seen": {7 * n}}}\n' for n in range(1, 6)),
    )
    declare(logs, "tokens_per_step = 1000")
    assert losslake.read(logs).runs.select("tokens", "token_basis").row(0) == (35, "logged")


def test_the_lines_in_the_token_note_work_as_given(logs, house):
    write(logs / 'odd [1]* "name"' / "train.log", loop_lines(range(1, 11)))
    losslake.ingest(logs, house)
    ((note,),) = table(house, "runs", ["token_note"])
    lines = note[note.index("[[runs]]") :].replace("= N", "= 3")
    assert tomllib.loads(lines)["runs"][0]["tokens_per_step"] == 3
    write(logs / "losslake.toml", lines)
    assert len(losslake.ingest(logs, house).updated) == 1
    assert table(house, "runs", ["tokens"]) == [(30,)]


def test_a_declaration_applies_and_is_undone_after_the_logs_have_gone(logs, house):
    write(
        logs / "a" / "log.csv",
        "step,loss,objective\n" + "".join(f"{n},{loss_at(n)},{n}.5\n" for n in range(1, 9)),
    )
    losslake.ingest(logs, house)
    shutil.rmtree(logs / "a")

    def state():
        return table(house, "runs"), table(
            house, "metrics", ["metric", "raw_name", "step", "tokens", "value"]
        )

    before = state()
    settings = 'tokens_per_step = 2\ngroup = "g"\ntags = ["x"]\n'
    settings += 'aliases = { objective = "loss" }\ngoals = { loss = "max" }'
    declare(logs, settings, "a")
    losslake.ingest(logs, house)
    assert table(house, "runs", ["tokens", "run_group", "tags", "goals"]) == [
        (16, "g", ["x"], [{"metric": "loss", "goal": "max"}])
    ]
    assert {row[:2] for row in state()[1]} == {("loss", "objective"), ("loss_logged", "loss")}
    write(logs / "losslake.toml", "")
    losslake.ingest(logs, house)
    assert state() == before


def test_a_declaration_purged_with_its_logs_stays_in_force(logs, house):
    write(logs / "a" / "train.log", loop_lines(range(1, 11)))
    declare(logs / "a", "tokens_per_step = 2")
    losslake.ingest(logs, house)
    shutil.rmtree(logs / "a")
    assert losslake.ingest(logs, house).updated == []
    assert table(house, "runs", ["tokens"]) == [(20,)]


def test_later_and_deeper_tables_override_and_tags_add_up(logs):
    write(logs / "a" / "train.log", loop_lines(range(1, 11)))
    declare(logs, 'tokens_per_step = 2\ntags = ["all"]\ngroup = "top"', "*.log")
    declare(logs / "a", 'tokens_per_step = 3\ntags = ["mine"]')
    assert losslake.read(logs / "a").runs.select("tokens", "tags", "run_group").row(0) == (
        30,
        ["all", "mine"],
        "top",
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            '[[runs]]\npath = "a"\ntoken_per_step = 1',
            "number 1: unknown key 'token_per_step'; did you mean 'tokens_per_step'",
        ),
        ('[[run]]\npath = "a"', "unknown key 'run'; did you mean 'runs'"),
        ('[[runs]]\npath = "a"\nbatch = "8"', "batch must be a number above zero"),
        ('[[runs]]\npath = "a"\ngoals = { wer = "low" }', "goals must be"),
        ("[[runs]]\nbatch = 8", "path is missing"),
        ('[[runs]]\npath = "a"\nformat = "mariam"', "there is no format 'mariam'"),
        ('[[runs]]\npath = "a"\npattern = "(?P<loss"', "pattern"),
        ("[[runs]\n", "line 1"),
    ],
)
def test_a_mistake_is_an_error_that_names_it(logs, house, text, message):
    write(logs / "losslake.toml", text)
    with pytest.raises(losslake.UsageError, match=message) as caught:
        losslake.ingest(logs, house)
    assert str(logs / "losslake.toml") in str(caught.value)


def test_a_path_that_matches_nothing_is_pointed_out(logs, house):
    write(logs / "a.log", loop_lines(range(1, 11)))
    declare(logs, "batch = 8", "b.log")
    assert "matches no file" in losslake.ingest(logs, house).notes[0]


def test_a_pattern_has_a_skipped_file_read(logs, house):
    write(logs / "odd.txt", "".join(f"<{n}> ~ {loss_at(n)}\n" for n in range(1, 9)))
    assert len(losslake.ingest(logs, house).skipped) == 1
    declare(logs, r"pattern = '<(?P<step>\d+)> ~ (?P<loss>\S+)'", "odd.txt")
    assert [run.points for run in losslake.ingest(logs, house).added] == [8]
