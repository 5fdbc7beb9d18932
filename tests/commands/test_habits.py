"""What users expect of any command line."""

import json
import os
import pty
import subprocess
import sys

import pytest

import losslake
from losslake.cli import COMMANDS, main
from support import ROOT, cli, install_plugin, loop_lines, loss_at, write

LOSSLAKE = [sys.executable, "-m", "losslake"]


@pytest.fixture
def filled(logs, house):
    write(logs / "=one" / "train.log", loop_lines(range(1, 21)) + "step 21 | loss nan | lr 3.0e-04\n")
    write(logs / "two" / "train.log", loop_lines(range(1, 21), 1))
    losslake.ingest(logs, house)
    return house


def test_help_imports_no_engine():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *LOSSLAKE[1:], "--help"], capture_output=True, text=True
    )
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert imported & {"duckdb", "polars", "pyarrow", "numpy", "altair"} == set()


def test_an_ingest_imports_no_query_engine(logs, house):
    write(logs / "a.log", loop_lines(range(1, 21)))
    script = "import atexit, runpy, sys\n"
    script += "atexit.register(lambda: print(sys.modules.keys() & {'duckdb', 'polars', 'pandas'}))\n"
    command = [sys.executable, "-c", script + "runpy.run_module('losslake', run_name='__main__')"]
    assert subprocess.run([*command, "ingest", logs, "-qw", house], capture_output=True).stdout == b"set()\n"


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_an_example_and_is_in_the_manual(name):
    command = main.get_command(None, name)
    assert f"losslake {name}" in command.help
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    flags = [max(option.opts, key=len) for option in command.params if not getattr(option, "hidden", True)]
    assert [text for text in (f"losslake {name}", *flags) if text not in manual] == []


def test_version():
    assert cli("--version").stdout == f"losslake {losslake.__version__}\n"


def test_exit_statuses_and_the_json_summary(logs, house):
    write(logs / "a.log", loop_lines(range(1, 21)))
    notes = write(logs / "notes.txt", "to do: more runs\n")
    done = cli("ingest", logs, "--json", env={"LOSSLAKE_WAREHOUSE": str(house)})
    summary = json.loads(done.stdout)
    assert (done.returncode, summary["added"][0]["name"], summary["skipped"][0]["path"]) == (
        0,
        "a",
        str(notes),
    )
    write(logs / "b.log", loop_lines(range(1, 21), 1))
    done = cli("ingest", notes, logs / "b.log", logs / "missing", "-w", house, "--quiet")
    assert (done.returncode, done.stdout) == (1, "")
    assert f"{notes}: it is no log" in done.stderr
    assert f"{logs}/missing: no such file" in done.stderr
    assert losslake.sql("select count(*) from runs", house).item() == 2
    assert cli("ingest").returncode == 2


def test_with_no_warehouse_it_says_how_to_make_one(tmp_path):
    done = cli("runs", cwd=tmp_path)
    assert (done.returncode, "losslake ingest" in done.stderr, os.listdir(tmp_path)) == (1, True, [])


def test_a_sql_mistake_shows_duckdbs_message(filled):
    done = cli("sql", "select nmae from runs", "-w", filled)
    assert (done.returncode, "Binder Error" in done.stderr, "Traceback" in done.stderr) == (1, True, False)


def test_rows_as_table_csv_and_json(filled):
    query = "select name, -step as step, value from metrics join runs using (run_id) where isnan(value)"
    table, csv, as_json = (
        cli("sql", query, "-w", filled, "-f", style).stdout for style in ("table", "csv", "json")
    )
    assert table == "name  step  value\n----  ----  -----\n=one   -21    nan\n"
    assert csv == "name,step,value\n'=one,-21,nan\n"
    assert json.loads(as_json) == [{"name": "=one", "step": -21, "value": "NaN"}]


def test_runs_lists_by_pattern(filled):
    (run,) = json.loads(cli("runs", "t*", "-w", filled, "-f", "json").stdout)
    assert (run["name"], run["final_train_loss"]) == ("two", loss_at(20, 1))


def test_a_closed_pipe_is_no_error(filled):
    command = [*LOSSLAKE, "sql", "from range(1000000)", "-w", filled]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def on_terminal(*arguments, **environment):
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **environment}
    subprocess.run([*LOSSLAKE, *arguments], stdout=theirs, stderr=theirs, env=environment, check=True)
    try:
        return os.read(ours, 1 << 16).decode()
    finally:
        os.close(ours)
        os.close(theirs)


def test_a_terminal_gets_progress_and_colour_unless_told_not_to(logs, filled):
    assert "Reading [" in on_terminal("ingest", logs, "-w", filled, "--force")
    assert "\x1b[1m" in on_terminal("runs", "-w", filled)
    assert "\x1b" not in on_terminal("runs", "-w", filled, NO_COLOR="1")


def test_completion():
    assert "_LOSSLAKE_COMPLETE" in cli("completion", "zsh").stdout
    words = {"_LOSSLAKE_COMPLETE": "bash_complete", "COMP_WORDS": "losslake ingest --wat", "COMP_CWORD": "2"}
    assert cli(env=words).stdout == "plain,--watch\n"


def test_users_own_views_load_beside_ours(filled, tmp_path):
    write(filled / "views" / "mine.sql", "create view mine as select max(last_step) as n from run_summary")
    more = write(tmp_path / "more.sql", "create view more as select n + 1 as m from mine;")
    assert losslake.scan("mine", filled).collect().item() == 21
    assert cli("shell", "-w", filled, "--views", more, "--", "-csv", "-c", "from more").stdout == "m\n22\n"
    write(more, "create view more as from nowhere")
    with pytest.raises(losslake.LosslakeError, match=r"more\.sql: Catalog Error"):
        losslake.connect(filled, views=[more])


def test_inspect_shows_its_reasoning(logs):
    lines = "".join(
        f"step {n} | loss {loss_at(n):.4f}\nwrote 3 rows into slot {n % 2} of shelf\n" for n in range(1, 21)
    )
    done = cli("inspect", write(logs / "job.out", lines))
    expected = ["chosen because", "as the log states them", "tokens_per_step = N", "train/loss"]
    expected += [f"line 1: step 1 | loss {loss_at(1):.4f}", "20 like line 2: wrote 3 rows"]
    assert ([text for text in expected if text not in done.stdout], done.returncode) == ([], 0)
    done = cli("inspect", write(logs / "notes.txt", "bought 3 apples\n"))
    assert ("no training metrics" in done.stdout, done.returncode) == (True, 1)


def test_read_names_the_file_and_the_cause(logs):
    with pytest.raises(losslake.LogError, match=r"notes\.txt: it is no log"):
        losslake.read(write(logs / "notes.txt", "bought 3 apples\n"))


def test_the_format_in_the_manual_works_as_a_plugin(logs, house, tmp_path):
    page = (ROOT / "docs" / "architecture.md").read_text()
    plugin = install_plugin(tmp_path / "plugin", page.split("```python\n")[1].split("```")[0])
    write(logs / "a.dat", "ACME 1\n10 2.5\n20 1.5\n")
    summary = json.loads(cli("ingest", logs, "-w", house, "--json", env=plugin).stdout)
    assert [(run["format"], run["points"]) for run in summary["added"]] == [("acme", 2)]
    broken = install_plugin(tmp_path / "broken", "FORMAT = 1")
    done = cli("ingest", logs, "-w", house, "--force", env=broken)
    assert (done.returncode, "plugin_under_test:FORMAT" in done.stderr) == (2, True)
