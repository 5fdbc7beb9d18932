"""W&B run files and the files around them."""

import gzip
import json
import math

import pytest

from formats.trackers.builders import START, field, history, item, points, read_bytes, series, wandb_file
from losslake.errors import LogError, NotALogError

RUN = "/project/wandb/run-20240102_030405-abc123"
PATH = f"{RUN}/run-abc123.wandb"


def read_rows(rows, before=(), after=()):
    return read_bytes(
        PATH, wandb_file([*before, *(history(call, row) for call, row in enumerate(rows)), *after])
    )


def padded(count, size=900):
    return [history(call, {"loss": call / 2, "note": "x" * size}) for call in range(count)]


def calls(log):
    return [step for step, _ in points(log, "loss")]


@pytest.mark.parametrize("old", [True, False])
def test_numbers_are_kept_and_media_are_not(old):
    row = {
        "loss": math.nan,
        "a.b": 1,
        "opt": {"lr": 0.5},
        "top": "Infinity",
        "shown": "0.25",
        "word": "x",
        "none": None,
    }
    row["weights"] = {"_type": "histogram", "count": 3}
    log = read_bytes(PATH, wandb_file([history(0, row, old)]))
    assert list(series(log)) == ["loss", "a.b", "opt.lr", "top", "shown"]
    assert math.isnan(points(log, "loss")[0][1])
    assert points(log, "top", "logged_at") == [(START, math.inf)]


def test_paths_of_keys_and_typed_values():
    items = [item(["image", "width"], 64), item(["image", "_type"], "image-file"), item(["opt", "lr"], 0.5)]
    items += [field(2, "count") + field(5, 5), field(2, "loss") + field(6, 0.25)]
    log = read_bytes(
        PATH, wandb_file([field(2, b"".join(field(1, each) for each in items) + field(2, field(1, 7)))])
    )
    assert {name: points(log, name) for name in series(log)} == {
        "opt.lr": [(7, 0.5)],
        "count": [(7, -3)],
        "loss": [(7, 0.25)],
    }


@pytest.mark.parametrize(
    "key", ["trainer/global_step", "train/global_step", "global_step", "iter", "train/step"]
)
def test_the_trainers_own_step_replaces_the_count_of_calls(key):
    log = read_rows([{"loss": 2, key: 50}, {"loss": 1, key: 100}, {"val_loss": 3}])
    assert points(log, "loss") == [(50, 2), (100, 1)]
    assert math.isnan(points(log, "val_loss")[0][0])
    assert (key in series(log), log.step_basis) == (False, "logged")


def test_a_declared_axis_is_the_step_and_a_goal_is_kept():
    declared = [field(12, field(2, "*") + field(4, "clock")), field(12, field(1, "val/acc") + field(8, 2))]
    log = read_rows([{"loss": 2, "clock": 5}, {"loss": 1, "clock": 9}], declared)
    assert (calls(log), log.goals) == ([5, 9], {"accuracy": "max"})


@pytest.mark.parametrize("steps", [[1, 2, 1, 2], [7, 7, 7, 7], [0.5, 1, 1.5, 2]])
def test_a_key_that_counts_no_steps_stays_a_series(steps):
    log = read_rows([{"loss": 1, "step": step} for step in steps])
    assert (calls(log), log.step_basis) == ([0, 1, 2, 3], "ordinal")
    assert "step" in series(log)


def test_steps_passed_to_log_count_as_logged():
    log = read_bytes(PATH, wandb_file([history(call, {"loss": 1}) for call in (0, 10, 20)]))
    assert (calls(log), log.step_basis) == ([0, 10, 20], "logged")


def test_config_name_and_summary():
    config = (
        field(1, item("lr", 0.1)) + field(1, item("_wandb", {"t": 1})) + field(1, item("net", {"depth": 2}))
    )
    run = field(17, field(4, config) + field(8, "calm-sun-3") + field(17, field(1, 1_700_000_000)))
    later = [
        field(5, field(1, item("lr", 0.2))),
        field(3, field(1, item("loss", 1)) + field(1, item("best", 4))),
    ]
    log = read_rows([{"loss": 1}], [run], later)
    assert log.params == {"lr": 0.2, "net.depth": 2, "summary.best": 4}
    assert (log.label, log.started_at, log.path, log.status) == ("calm-sun-3", START, RUN, "partial")


def test_hugging_faces_closing_summary_keeps_its_names():
    log = read_bytes(f"{RUN}/files/wandb-summary.json", b'{"total_flos": 8, "train_loss": 2, "eval/f1": 1}')
    assert log.params == {"total_flos": 8, "train_loss": 2, "summary.eval/f1": 1}


def test_exit_status_and_the_error_that_caused_it():
    assert read_rows([{"loss": 1}], after=[field(18, b"")]).status == "finished"
    output = [field(13, field(3, line)) for line in ("Traceback:\n", "RuntimeError", ": out of memory\n")]
    log = read_rows([{"loss": 1}], after=[*output, field(18, field(1, 1))])
    assert (log.status, log.events[0].detail) == ("failed", "RuntimeError: out of memory")


def test_system_metrics_have_a_time_and_no_step():
    named = field(7, field(2, field(1, 1_700_000_005)) + field(3, item("gpu.0.gpu", 90, old=True)))
    typed = field(7, field(4, field(1, field(1, 1_700_000_006)) + field(8, field(2, 1) + field(26, 250.0))))
    log = read_rows([{"loss": 1}], after=[named, typed])
    assert points(log, "gpu.0.gpu") == [(None, 90)]
    assert points(log, "accelerators.1.power_w", "logged_at") == [(START + 6, 250)]
    assert series(log)["gpu.0.gpu"].split == "system"
    assert not read_bytes(PATH, wandb_file([named])).blocks


@pytest.mark.parametrize("size", [900, 70_000])
def test_records_span_blocks_and_may_be_cut_anywhere(size):
    records = padded(100 if size < 1000 else 3, size)
    data = wandb_file(records)
    assert calls(read_bytes(PATH + ".gz", gzip.compress(data))) == list(range(len(records)))
    ends = [len(wandb_file(records[: count + 1])) for count in range(len(records))]
    for cut in (7, 10, 32767, 32768, 32771, 65536, ends[1], ends[1] + 3, ends[1] + 9, len(data) - 1):
        log = read_bytes(PATH, data[:cut])
        assert len(calls(log)) == sum(end <= cut for end in ends)
        assert [each for each in log.problems if each.severity != "info"] == []


@pytest.mark.parametrize("at", [7, 11, 12, 13, 500, 32760, 32768, 32773, 40_000, 66_000])
def test_a_flipped_bit_costs_one_record(at):
    data = bytearray(wandb_file(padded(100)))
    data[at] ^= 0x40
    log = read_bytes(PATH, bytes(data))
    (problem,) = log.problems
    assert problem.severity == "error"
    assert calls(log) == [call for call in range(100) if call != problem.position - 1]


def test_a_record_that_is_no_message_is_reported():
    log = read_rows([{"loss": 1}], before=[b"\x12\x7f"])
    assert (calls(log), log.problems[0].position) == ([0], 1)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b":W&B\xe1\xbe\x01", "version 1"),
        (bytes(range(256)) * 300, "no record"),
        (wandb_file([field(2, field(1, item(["a"] * 101, 1)))]), "nested over 100"),
        (wandb_file([field(2, field(1, field(1, "a") + field(16, "[" * 5000)))]), "nested over 100"),
    ],
    ids=["version", "noise", "deep key", "deep value"],
)
def test_refusals_name_the_cause(data, cause):
    with pytest.raises(LogError, match=cause):
        read_bytes(PATH, data)


def test_history_as_json_lines():
    rows = [json.dumps({"loss": loss, "_step": call}) for call, loss in enumerate((3, math.inf, 1))]
    data = "\n".join([rows[0], "{oops", *rows[1:], '{"loss": 0.'])
    log = read_bytes(f"{RUN}/wandb-history.jsonl", data.encode())
    assert points(log, "loss") == [(0, 3), (1, math.inf), (2, 1)]
    assert [(each.severity, each.position) for each in log.problems] == [("error", 2), ("warning", 5)]


def test_sidecars_and_resumed_folders_share_the_runs_key():
    key = read_rows([{"loss": 1}]).key
    config = read_bytes(f"{RUN}/files/config.yaml", b"wandb_version: 1\n\nlr:\n  desc: null\n  value: 0.5\n")
    summary = read_bytes(f"{RUN}/files/wandb-summary.json", b'{"loss": 1.5, "_step": 9}')
    system = read_bytes(f"{RUN}/wandb-events.jsonl", b'{"system.cpu": 4, "_timestamp": 9}\n')
    resumed = read_bytes(PATH.replace("0102_", "0103_"), wandb_file([]))
    assert {config.key, summary.key, system.key, resumed.key} == {key}
    assert (config.params, summary.params) == ({"lr": 0.5}, {"summary.loss": 1.5})
    assert not config.blocks and not summary.blocks
    assert read_bytes(PATH.replace("abc123", "other"), wandb_file([])).key != key


@pytest.mark.parametrize(
    "name",
    ["logs/debug-internal.log", "files/wandb-metadata.json", "files/media/table/t.json", "files/diff.patch"],
)
def test_its_own_bookkeeping_is_dismissed(name):
    with pytest.raises(NotALogError, match="W&B's own"):
        read_bytes(f"{RUN}/{name}", b"step 1 loss 2.0\nstep 2 loss 1.0\n")
