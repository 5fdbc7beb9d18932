"""Bad input neither hangs nor crashes an ingest, and costs only the file itself."""

import gzip
import json
import os
import resource

import losslake
from losslake import limits
from support import cli, curve, loop_lines, loss_at, losses, table, trainer_state, write

STATE_HEAD = '{"global_step": 1, "max_steps": 9, "log_history": [{"step": 1, "loss": 1.5, '


def test_input_past_a_limit_is_refused_under_a_memory_cap(logs, house):
    bomb = "a0: &a0 [1, 2, 3, 4, 5, 6, 7, 8, 9]\nlearning_rate: 0.1\n"
    bomb += "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 30))
    wide = ", ".join(f'"m{n}": 1.5' for n in range(limits.METRICS + 1))
    files = {
        "good/train.log": (loop_lines(range(1, 21)), None),
        "good/hparams.yaml": (bomb, "limit"),
        "deep/trainer_state.json": (STATE_HEAD + '"x": ' + "[" * 100_000 + "]" * 100_000 + "}]}", "limit"),
        "wide/trainer_state.json": (STATE_HEAD + wide + "}]}", "distinct metrics"),
        "long/train.log": (
            loop_lines(range(1, 21), 1) + "x" * (limits.LINE_BYTES + 1) + "\n",
            "line is longer",
        ),
        "bomb/train.log.gz": (
            gzip.compress(loop_lines(range(1, 21), 2).encode())
            + gzip.compress(b" " * 9_999_999 + b"\n") * 300,
            "expands",
        ),
    }
    for name, (content, _) in files.items():
        write(logs / name, content)
    cap = (1536 * limits.MIB,) * 2
    done = cli(
        "ingest",
        logs,
        "-w",
        house,
        "--json",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, cap),
    )
    failed = {each["path"]: each["reason"] for each in json.loads(done.stdout)["failed"]}
    assert done.returncode == 1
    assert [
        name for name, (_, cause) in files.items() if cause and cause not in failed.get(str(logs / name), "")
    ] == []
    assert list(losses(house).values()) == [curve(range(1, 21))]


def test_megabytes_of_progress_bar_between_line_feeds_are_ordinary(logs):
    bar = "".join(
        f"\rDownloading: {n // 1000}%|##| {n}/100000 [00:01<00:09, 3.1MB/s]" for n in range(100_000)
    )
    assert (
        losslake.read(write(logs / "a.log", f"{bar}\n{loop_lines(range(1, 21))}")).runs["last_step"].item()
        == 20
    )


def test_loops_pipes_and_binary_files_are_passed_over(logs, house):
    write(logs / "run" / "train.log", loop_lines(range(1, 21)))
    write(logs / "run" / "weights.dat", bytes(range(256)) * 400)
    write(logs.parent / "elsewhere" / "train.log", loop_lines(range(1, 21), 1))
    write(logs.parent / "not-asked-for.log", loop_lines(range(1, 21), 2))
    os.mkfifo(logs / "pipe.log")
    for name, target in {
        "self": "self",
        "up": "../..",
        "latest": "../run",
        "gone": "nowhere",
        "null": "/dev/null",
    }.items():
        (logs / "run" / name).symlink_to(target)
    (logs / "linked").symlink_to("../elsewhere")
    report = losslake.ingest(logs, house)
    assert ([run.name for run in report.added], len(report.skipped), report.failed) == (
        ["linked", "run"],
        1,
        [],
    )
    assert "pipe or device" in losslake.ingest(logs / "pipe.log", house).failed[0].reason


def test_invalid_utf8_in_names_and_content_is_spelt_out(logs, house):
    write(
        logs / os.fsdecode(b"caf\xe9") / "train.log",
        b"\xff\xfe\xfa oops\n"[2:] + loop_lines(range(1, 21)).encode(),
    )
    write(logs / "half" / "trainer_state.json", STATE_HEAD + '"\\ud800": 2.5}], "trial_name": "\\udfff"}')
    assert [run.name for run in losslake.ingest(logs, house).added] == ["caf\\xe9", "half"]
    assert losslake.ingest(logs, house).unchanged == 2


def test_names_stay_text_in_sql_and_on_the_terminal(logs, tmp_path):
    name, house = 'it\'s "[a]*"; drop view runs; \x1b[2J\x1b]0;x\x07', tmp_path / "w'h\"[*]\x1b[31m"
    write(logs / name / "trainer_state.json", STATE_HEAD + '"\\u001b[31m=cmd()": 2.5}]}')
    write(logs / f"{name}.json", STATE_HEAD[:50])
    commands = [
        ("ingest", logs, logs / f"{name}.json"),
        ("runs",),
        ("inspect", logs),
        ("sql", "select metric from metrics"),
        ("forget", "it*", "--dry-run"),
        ("shell", "--", "-c", "select name, metric from metrics join runs using (run_id)"),
    ]
    for command, *rest in commands:
        done = cli(command, "-w", house, *rest)
        assert "\x1b" not in done.stdout + done.stderr, command
        assert "[2J" in done.stdout + done.stderr or "=cmd()" in done.stdout, command
    assert table(house, "runs", ["name"]) == [(name,)]


def test_hardware_readings_alone_are_no_run(logs, house):
    rows = "".join(f'{{"system.cpu": {n}.5, "_timestamp": {1.6e9 + n}, "_runtime": {n}}}\n' for n in range(9))
    write(logs / "run-20200101_000000-abcd" / "wandb-events.jsonl", rows)
    report = losslake.ingest(logs, house)
    assert (report.added, report.failed) == ([], [])
    assert [each.reason for each in report.skipped] == ["it holds only hardware readings"]


def test_a_state_cut_mid_write_gives_its_whole_records_and_a_warning(logs):
    text = trainer_state(range(1, 21))
    frames = losslake.read(write(logs / "trainer_state.json", text[: text.index(str(loss_at(15))) + 3]))
    assert frames.runs["last_step"].item() == 14
    assert "warning" in frames.problems["severity"]


def test_a_skipped_file_that_looks_like_a_log_is_a_warning(logs, house):
    log = write(logs / "loss.txt", "".join(f"{n} {n * 7 % 5} {n % 3}\n" for n in range(1, 20)))
    report = losslake.ingest(logs, house)
    ((path, severity, message),) = table(house, "problems", ["path", "severity", "message"])
    assert (report.warnings, path, severity, "pattern = " in message) == (1, str(log), "warning", True)
