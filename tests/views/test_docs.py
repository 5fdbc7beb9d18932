"""The cookbook, the examples and the reference, on the sample logs."""

import os
import re
import subprocess
import sys

import pytest

import losslake
from support import ROOT

QUERIES = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/cookbook.md").read_text(encoding="utf-8"), re.DOTALL)


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    warehouse = tmp_path_factory.mktemp("samples") / "warehouse"
    losslake.ingest(ROOT / "data/logs", warehouse=warehouse)
    return warehouse


def run(script, *arguments, warehouse=""):
    environment = os.environ | {"LOSSLAKE_WAREHOUSE": str(warehouse)}
    return subprocess.check_output([sys.executable, ROOT / script, *arguments], env=environment, text=True)


def test_every_cookbook_query_has_an_answer(samples):
    with losslake.connect(samples) as connection:
        assert QUERIES
        assert [query for query in QUERIES if not connection.execute(query).fetchall()] == []


def test_the_samples_show_what_they_were_made_to_show(samples):
    with losslake.connect(samples) as connection:
        assert connection.sql("select distinct name from anomalies").fetchall() == [("mishaps/diverged",)]
        groups = "select count(*), count(distinct seed_group) from seed_groups"
        assert connection.sql(groups).fetchall() == [(9, 3)]
        schedules = "select distinct shape, warmup_steps from lr_schedule where name like 'sweep/%'"
        assert connection.sql(schedules).fetchall() == [("cosine", 50)]


def test_compare_sweep_puts_the_widest_model_first(samples):
    assert re.search(r"sweep/\S+", run("examples/compare_sweep.py", warehouse=samples))[0].startswith(
        "sweep/width128"
    )


def test_throughput_puts_the_widest_model_last(samples):
    assert re.findall(r"sweep/\S+", run("examples/throughput.py", warehouse=samples))[-1].startswith(
        "sweep/width128"
    )


def test_scaling_plot_draws_the_sweep(samples, tmp_path):
    assert "sweep: loss ~ FLOPs^-0." in run(
        "examples/scaling_plot.py", tmp_path / "plot.html", warehouse=samples
    )
    assert "sweep/width16" in (tmp_path / "plot.html").read_text(encoding="utf-8")


def test_the_reference_is_up_to_date(tmp_path):
    run("scripts/make_reference.py", tmp_path / "reference.md")
    fresh = (tmp_path / "reference.md").read_bytes()
    assert (ROOT / "docs/reference.md").read_bytes() == fresh, "run `python scripts/make_reference.py`"
