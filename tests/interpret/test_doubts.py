"""A doubt is a warning, and the line of losslake.toml that it gives settles it."""

import re

import polars as pl
import pytest

import losslake
from support import loop_lines, loss_at, points, table, write


def warnings(house):
    rows = table(house, "problems", ["severity", "message"])
    return [message for severity, message in rows if severity == "warning"]


def counts(house, split="train"):
    """How many losses each run has."""
    rows = losslake.scan("metrics", house).filter(split=split, metric="loss")
    return sorted(rows.group_by("run_id").len().collect()["len"])


def lines(form, steps):
    return "".join(form.format(step=step, loss=loss_at(step), rise=step / 70) + "\n" for step in steps)


DOUBTS = {
    "a skipped text": ("train.log", "Train_loss: 0.8125\n", [], [1]),
    "skipped rows of numbers": ("train_out.txt", lines("{step} {loss}", range(1, 10)), [], [9]),
    "a skipped table": ("t.csv", "model,loss\n" + lines("m{step},{loss}", range(12)), [], [12]),
    "numbers with no name": ("train.log", lines("{step}, {rise:.3f}, {loss}", range(30)), [], [30]),
    "a guess at the loss": ("a.log", lines("epoch {step} train: {loss}", range(1, 30)), [29], []),
    "two training losses": (
        "a.log",
        lines("step {step} loss {loss}\nmonitor step {step} total loss {rise:.3f}", range(1, 9))
        + lines("step {step} loss {loss}", range(9, 20)),
        [19],
        [8],
    ),
    "a step that goes back": ("a.log", loop_lines([*range(1, 60), *range(30, 50)]), [49], [20, 59]),
    "launches that give no run": (
        "a.log",
        lines("step {step} val acc {rise:.3f}", range(1, 30))
        + "Testing\n"
        + lines("step {step} val acc 0.0", (1, 2)),
        [],
        [],
    ),
    "epochs that start again": (
        "a.log",
        "".join(f"epoch {at % 20 + 1} loss {loss_at(at * 3)}\n" for at in range(40)),
        [40],
        [20, 20],
    ),
}


@pytest.mark.parametrize(("name", "text", "before", "after"), DOUBTS.values(), ids=DOUBTS)
def test_the_line_that_a_warning_gives_settles_it(logs, house, name, text, before, after):
    write(logs / name, text)
    assert not losslake.ingest(logs, house).failed
    [message] = warnings(house)
    assert counts(house) == before
    line = re.fullmatch(r".*, give this path (.*) in losslake\.toml", message)[1]
    write(logs / "losslake.toml", f'[[runs]]\npath = "{name}"\n{line}\n')
    losslake.ingest(logs, house)
    assert (counts(house), warnings(house)) == (after, [])


def test_unread_lines_with_the_label_of_the_loss_are_a_warning(logs, house):
    write(logs / "a.log", loop_lines(range(1, 9)) + "step 9 | loss 1.25 | " + "x y " * 10_000 + "\n")
    losslake.ingest(logs, house)
    [message] = warnings(house)
    assert "'loss'" in message
    assert "pattern = " in message


@pytest.mark.parametrize(
    ("name", "head", "form"),
    [
        ("a.csv", "n,a,b,c,junk\n", "{step},{loss},{rise:.3f},{step}.5,7"),
        ("a.jsonl", "", '{{"n": {step}, "a": {loss}, "b": {rise:.3f}, "c": {step}.5, "junk": 7}}'),
        ("a.json", "", '{{"n": {step}, "a": {loss}, "b": {rise:.3f}, "c": {step}.5, "junk": 7}}'),
        ("a.log", "", "n={step} a={loss} b={rise:.3f} c={step}.5 junk=7"),
    ],
)
def test_columns_give_roles_in_every_format(logs, name, head, form):
    text = head + lines(form, range(10, 60, 10))
    write(logs / name, f"[{','.join(text.splitlines())}]" if name == "a.json" else text)
    roles = 'n = "step", a = "loss", b = "eval/web/accuracy", c = "elapsed", junk = "ignore"'
    write(logs / "losslake.toml", f'[[runs]]\npath = "a.*"\ncolumns = {{ {roles} }}\n')
    frames = losslake.read(logs)
    assert points(frames) == [(step, loss_at(step)) for step in range(10, 60, 10)]
    assert points(frames, "accuracy", "eval", ("dataset", "elapsed_s"))[-1] == ("web", 50.5)
    assert frames.metrics.filter(pl.col("raw_name") == "junk").is_empty()


@pytest.mark.parametrize("name", ["a.log", "a.csv"])
@pytest.mark.parametrize(
    ("restart", "runs", "standing", "last"), [("run", 2, 40, 20), ("pass", 1, 40, 40), ("resume", 1, 20, 20)]
)
def test_restart_says_what_a_return_to_the_start_means(logs, name, restart, runs, standing, last):
    head, form = ("step,loss\n", "{step},{loss}") if name == "a.csv" else ("", "step {step} loss {loss}")
    write(logs / name, head + lines(form, range(1, 21)) + lines(form + "1", range(1, 21)))
    write(logs / "losslake.toml", f'[[runs]]\npath = "a.*"\nrestart = "{restart}"\n')
    frames = losslake.read(logs)
    assert (frames.runs.height, len(points(frames)), points(frames)[-1][0]) == (runs, standing, last)
