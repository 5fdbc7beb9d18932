"""What is a run and what is not, and what a log says beside its curves."""

import json
import random
import re

import pytest

from losslake.decode import Source
from losslake.errors import LogError, NotALogError, UsageError
from losslake.formats.text import pattern_format
from losslake.interpret.console.explanation import explain
from losslake.interpret.reading import read as read_source
from support import loop_lines, points, read_text

LOOP = loop_lines(range(10, 60, 10))


def source(text, name="job.out"):
    return Source.of_bytes(f"/logs/{name}", text.encode())


def repeated(form):
    return "".join(form.format(n=n, x=1 / (n + 2)) + "\n" for n in range(1, 30))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pip.log", repeated("Downloading train_loss-1.{n}.0-py3-none-any.whl ({x:.1f} MB)")),
        ("make.log", repeated("[{n:3d}%] src/loss.c:{n}:7: warning: step 2 is unused")),
        ("ping.txt", repeated("{n} packets transmitted, {x:.1%} packet loss, time {n}ms")),
        ("server.log", repeated("2031-03-04 09:00:{n:02d} INFO GET /val/{n} status=200 cost={x:.3f}")),
        ("solver.out", repeated("iteration {n}: residual = {x:e} error = {x:e}")),
        ("docker.log", repeated("Step {n}/29 : RUN make test # took {x:.1f}s")),
        ("download.err", repeated("{n:3d}%|██  | {n}/100 [00:{n:02d}<00:01, {x:.2f}it/s]")),
        ("predict.log", repeated("image {n}.png class 3 score {x:.3f}") + "Test accuracy: 0.75\n"),
        ("settings.out", "Starting.\n  loss_weight: 0.5\n  lr: 0.01\n  epochs: 10\n"),
        ("README.md", LOOP),
        ("train.py", f'"""\n{LOOP}"""\n'),
    ],
)
def test_other_files_give_no_run(name, text):
    with pytest.raises(NotALogError):
        read_source(source(text, name))


def test_training_that_begins_after_much_other_output(tmp_path):
    text = repeated("Collecting package{n}") * 200 + LOOP
    assert len(points(read_text(tmp_path, "slurm-7.out", text))) == 5


def test_settings_become_params_and_never_curves(tmp_path):
    dump = (
        "Namespace(lr=0.01, layers=[2, 3], name='a, b', resume=None)\n"
        "SOLVER:\n  BASE_LR: 0.5\n  STEPS:\n  - 10\n  - 20\n  LOSS_WEIGHT: 2.0\n"
        "2031-03-04 09:00:00 - INFO - hidden size = 1,024\n"
        "  dropout ........ 0.25\n| use_bias | True |\n{'optim': {'eps': 1e-08}}\n"
    )
    frames = read_text(tmp_path, "job.out", dump + LOOP + "Total parameters: 7\n")
    params = dict(frames["params"].select("name", "value").rows())
    assert params.keys() == {
        *("lr", "layers", "name", "resume", "hidden size", "dropout", "use_bias", "optim.eps"),
        *("SOLVER.BASE_LR", "SOLVER.STEPS", "SOLVER.LOSS_WEIGHT"),
    }
    assert (params["name"], params["SOLVER.STEPS"], params["hidden size"]) == ("a, b", "[10, 20]", "1024")
    assert frames["metrics"].group_by("metric").len().sort("metric").rows() == [("loss", 5), ("lr", 5)]


def test_a_closing_result_under_a_heading_is_a_point(tmp_path):
    frames = read_text(tmp_path, "job.out", LOOP + "Evaluating on the test set\nloss: 0.875 accuracy: 0.75\n")
    assert (points(frames, split="test"), len(points(frames))) == ([(50, 0.875)], 5)


def test_steps_in_thousands(tmp_path):
    frames = read_text(tmp_path, "job.out", "step 0.5k/2k | loss 0.75\nstep 1k/2k | loss 0.5\n")
    assert points(frames) == [(500, 0.75), (1000, 0.5)]


def test_a_line_tagged_best_stands_in_for_the_usual_one(tmp_path):
    text = "".join("[BEST] " * (e % 2) + f"epoch {e} loss: 0.{9 - e}5\n" for e in range(7))
    assert len(points(read_text(tmp_path, "job.out", text))) == 7


def test_closing_figures_become_params(tmp_path):
    frames = read_text(tmp_path, "job.out", LOOP + "F1 score: 0.75\nTest loss: 1.5\nwandb: train/loss 0.25\n")
    assert frames["params"].filter(name="F1 score")["number"].item() == 0.75
    assert points(frames, split="test") == [(50, 1.5)]
    assert len(points(frames)) == 5


@pytest.mark.parametrize(
    ("ending", "status", "detail"),
    [
        ("", "partial", None),
        ("Training finished.\n", "finished", "Training finished."),
        (
            'Traceback (most recent call last):\n  File "a.py", line 3\nValueError: bad 7\n',
            "failed",
            "ValueError: bad 7",
        ),
        (
            "torch.OutOfMemoryError: CUDA out of memory.\n",
            "failed",
            "torch.OutOfMemoryError: CUDA out of memory.",
        ),
        (
            "slurmstepd: error: JOB 7 CANCELLED AT noon\n",
            "failed",
            "slurmstepd: error: JOB 7 CANCELLED AT noon",
        ),
        ("Killed\n", "failed", "Killed"),
    ],
)
def test_how_a_run_ends(tmp_path, ending, status, detail):
    frames = read_text(tmp_path, "job.out", LOOP + ending)
    assert frames["runs"]["status"].item() == status
    assert frames["events"]["detail"].to_list() == ([detail] if detail else [])


def test_a_crash_that_training_outlives_is_no_failure(tmp_path):
    text = LOOP + "OSError: try again\nSaving model to out/a.pt\n" + loop_lines([60, 70])
    frames = read_text(tmp_path, "job.out", text)
    assert frames["runs"]["status"].item() == "partial"
    assert frames["events"].select("kind", "step", "detail").rows() == [
        ("crash", 50, "OSError: try again"),
        ("checkpoint", 50, "out/a.pt"),
    ]


@pytest.mark.parametrize(
    ("form", "raw_name"),
    [
        ("{n} train {x:.4f}", "train"),
        ("epoch {n} content: {x:.4f} style: 1.0000 total: 1{x:.4f}", "total"),
        ("epoch {n} dice_loss: {x:.4f}", "dice_loss"),
    ],
)
def test_a_guess_at_the_loss_is_recorded(tmp_path, form, raw_name):
    frames = read_text(tmp_path, "job.out", repeated(form).replace("total: 10", "total: 1"))
    assert frames["metrics"].filter(metric="loss")["raw_name"].unique().item() == raw_name
    severity = "info" if "loss" in raw_name else "warning"
    assert repr(raw_name) in frames["problems"].filter(severity=severity)["message"].item()


def test_components_without_a_total_keep_their_names(tmp_path):
    frames = read_text(tmp_path, "job.out", repeated("{n} [D loss: {x:.3f}] [G loss: 1{x:.3f}]"))
    assert set(frames["metrics"]["metric"]) == {"D_loss", "G_loss"}


def test_a_number_in_a_name_is_not_the_value(tmp_path):
    frames = read_text(tmp_path, "job.out", repeated("epoch {n} Loss 1: {x:.3f} Loss 2: 1{x:.3f}"))
    assert (points(frames, "Loss_1")[0], points(frames, "Loss_2")[0]) == ((1, 0.333), (1, 10.333))


def test_a_boosters_data_sets(tmp_path):
    text = repeated("[{n}]\tvalidation_0-auc:{x:.3f}\tvalidation_1-auc:0.5{n}")
    series = read_text(tmp_path, "job.out", text)["metrics"].select("split", "dataset", "metric").unique()
    assert sorted(series.rows()) == [("eval", "validation_0", "auc"), ("eval", "validation_1", "auc")]


def test_a_table_whose_rows_are_bars(tmp_path):
    text = "".join(
        "      Epoch   box_loss   cls_loss\n"
        + "".join(
            f"        {e}/3      0.{e}{b}       1.{e}{b}: {b}0%|██ | {b}/9 [00:01<00:01,  2.00it/s]\r"
            for b in (3, 9)
        )
        + "\n     Class     Images      mAP50   mAP50-95: 100%|██| 2/2 [00:01<00:00,  2.00it/s]\n"
        + f"       all         40       0.{e}5       0.{e}1\n       cat         20       0.99       0.98\n"
        for e in (1, 2, 3)
    )
    frames = read_text(tmp_path, "job.out", text)
    assert points(frames, "box_loss") == [(9, 0.19), (18, 0.29), (27, 0.39)]
    assert points(frames, "mAP50-95", "eval") == [(9, 0.11), (18, 0.21), (27, 0.31)]


def test_lines_without_a_step_that_every_rank_prints_count_once(tmp_path):
    twice = "".join(f"loss: {value}\n" * 2 for value in (0.75, 0.5, 0.25, 0.125))
    assert len(points(read_text(tmp_path, "ranks.out", twice))) == 4
    stuck = "".join(f"loss: {value}\n" for value in (0.75, 0.5, 0.5, 0.25, 0.25, 0.25, 0.25))
    assert len(points(read_text(tmp_path, "stuck.out", stuck))) == 7


@pytest.mark.parametrize(("second", "last_steps"), [(8, [800]), (0, [400, 400])])
def test_a_second_fit_goes_on_only_if_the_loss_does(tmp_path, second, last_steps):
    text = "".join(
        f"Epoch {e + 1}/8\n50/50 [==========] - 3s - loss: {2 / (1 + 0.4 * (start + e)) + phase / 99:.4f}\n"
        for phase, start in enumerate((0, second))
        for e in range(8)
    )
    frames = read_text(tmp_path, "job.out", text)
    assert (frames["runs"]["last_step"].to_list(), len(frames["superseded"])) == (last_steps, 0)
    assert set(frames["runs"]["status"]) == {"finished"}


def test_each_fold_is_a_run(tmp_path):
    text = "".join(
        f"=== Fold {fold} ===\n" + "".join(f"epoch {e} loss {fold + 1 / e:.2f}\n" for e in (1, 2, 4))
        for fold in (1, 2)
    )
    frames = read_text(tmp_path, "job.out", text)
    assert len(frames["runs"]) == 2
    assert frames["superseded"].is_empty()
    assert frames["metrics"]["value"].sort().to_list() == [1.25, 1.5, 2, 2.25, 2.5, 3]


def test_batches_after_a_missing_stretch_take_the_next_headings_epoch(tmp_path):
    def batches(*numbers):
        return "".join(f"batch {b}/30 loss 0.{b}5\n" for b in numbers)

    text = f"Epoch 1\n{batches(10, 20, 30)}Epoch 2\n{batches(10, 20, 10, 20, 30)}Epoch 9\n{batches(10)}"
    steps = [step for step, _ in points(read_text(tmp_path, "job.out", text))]
    assert steps == [10, 20, 30, 40, 50, 220, 230, 240, 250]


def test_kaggles_json_log_even_when_cut_off(tmp_path):
    records = [
        {"stream_name": "stdout", "time": 1.5, "data": line} for line in LOOP.splitlines(keepends=True)
    ]
    assert len(points(read_text(tmp_path, "kernel.log", json.dumps(records)))) == 5
    assert len(points(read_text(tmp_path, "cut.log", json.dumps(records)[:-20]))) == 4


def test_a_notebooks_outputs_and_not_its_code(tmp_path):
    table = "<table><tr><th>Step</th><th>Training Loss</th><th>Validation Loss</th></tr>" + "".join(
        f"<tr><td>{step}</td><td>{train}</td><td>{held_out}</td></tr>"
        for step, train, held_out in (
            (5, "No log", 2.5),
            (7, "{'a': 0.5}", 2.375),
            (10, 1.75, 2.25),
            (15, 1.5, 2.125),
        )
    )
    outputs = [
        {"output_type": "display_data", "data": {"text/html": [table]}},
        {"output_type": "error", "ename": "KeyboardInterrupt", "evalue": ""},
    ]
    notebook = {"cells": [{"cell_type": "code", "source": [LOOP], "outputs": outputs}], "nbformat": 4}
    frames = read_text(tmp_path, "work.ipynb", json.dumps(notebook))
    assert points(frames) == [(10, 1.75), (15, 1.5)]
    assert points(frames, split="eval") == [(5, 2.5), (7, 2.375), (10, 2.25), (15, 2.125)]
    assert frames["runs"]["status"].item() == "failed"


def test_a_damaged_notebook_says_so():
    with pytest.raises(LogError, match="not valid JSON"):
        read_source(source('{"cells": [{"outputs": [', "work.ipynb"))


def test_explain_names_the_layout_and_what_was_left():
    text = LOOP.replace("\n", "\nsent 12 packets\n") + "uploaded 3 files\n"
    explanation = explain(source(text), "text")
    assert explanation.unread == [(5, 2, "sent 12 packets"), (1, 11, "uploaded 3 files")]
    assert explanation.notes == ["5 lines from line 1 are train records, counted by step"]
    assert explain(source("sent 12 packets\n"), "text").unread == [(1, 1, "sent 12 packets")]


def test_a_users_patterns():
    patterns = [
        r"^(?P<step>[\d,]+)>(?P<loss>[^@]+)@(?P<elapsed>\S+)",
        r"^V(?P<val_loss>\S+)",
        "(?P<never>@@)",
    ]
    (log,) = pattern_format(patterns).read(source("1,000>2.5@1:05\nV2.75\n2,000>oops@2:10\n3,000>nan@3:15\n"))
    training, held_out = log.blocks
    assert (training.step.tolist(), training.elapsed.tolist()) == ([1000, 2000, 3000], [65, 130, 195])
    assert (training.series[0].rows.tolist(), held_out.position.tolist()) == ([0, 2], [2])
    assert [(problem.severity, problem.position) for problem in log.problems] == [
        ("warning", 3),
        ("info", None),
    ]


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [("(?P<loss>", "no regular"), (r"loss (\S+)", "no named"), (r"(?P<step>\d+)", "metric")],
)
def test_a_wrong_pattern_is_named(pattern, cause):
    with pytest.raises(UsageError, match=cause):
        pattern_format([pattern])


@pytest.mark.parametrize("filler", ["1,", "loss ", "a/", "[", "0:", "loss: 1.5 ", "%|", " -", "█ ", "('"])
@pytest.mark.parametrize("length", [30_000, 1_000_000])
def test_a_very_long_line_costs_no_other(filler, length):
    text = LOOP + "x " + filler * (length // len(filler)) + "\n" + loop_lines([60])
    (log,) = read_source(source(text))[2]
    assert [1, 2, 3, 4, 5, 7] in [block.position.tolist() for block in log.blocks]


def test_a_line_too_long_to_read_is_reported():
    (log,) = read_source(source(LOOP + "a loss of 1.5, " * 3000 + "\n"))[2]
    assert [(problem.position, "too long" in problem.message) for problem in log.problems] == [(6, True)]


def test_shuffled_scraps_of_logs_never_crash_the_reader():
    scraps = re.findall(
        "[^;]+",
        "Epoch ;step ;loss: ;val ;test ;acc=;lr ;time ;best ;Fold ;[;];/;(;);,;%;: ; - ;|;\t;\n;\n;1;2;30;"
        "0.5;-1e-3;nan;inf;1,000;00:01;s ;2031-13-04 09:00:00 ;%|█|; 3/9 [00:01<00:02, ;Saving ;损失;';{",
    )
    chance = random.Random(5)
    read = 0
    for _ in range(150):
        lines = ["".join(chance.choices(scraps, k=9)) + "\n" for _ in range(4)] + LOOP.splitlines(True)[:2]
        try:
            read += len(read_source(source("".join(chance.choices(lines, k=14))))[2])
        except NotALogError:
            continue
    assert read > 100
