"""A scanned view or macro behaves as any LazyFrame, and its filters reach DuckDB."""

import math
import subprocess
import sys
from datetime import datetime

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import losslake
from support import append, loop_lines, write

NAME, STEP, VALUE = pl.col("name"), pl.col("step"), pl.col("value")
ODD = "it's \"50%_\\ é'); --"

VIEWS = """
create temp view mixed as
select *, name as "a.b ""c", step > 1 as is_late, timestamp '2031-01-01' + to_days(step) as logged_at
from (values
    ('a1', 1, 1.5::double), ('a2', 2, 'nan'), ('B', 3, 'inf'), (null, null, null), ('', 4, -0.0),
    ('it''s "50%_\\ é''); --', 5, 2)
) as t(name, step, value);

create view mined as
select name, step, if(name = 'run2', error('run2 was read'), loss) as loss from loss_curves;
"""


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    root = tmp_path_factory.mktemp("scan")
    for seed in range(3):
        write(root / "logs" / f"run{seed}" / "train.log", loop_lines(range(1, 21), seed))
    losslake.ingest(root / "logs", root / "house")
    write(root / "house" / "views" / "mine.sql", VIEWS)
    return root / "house"


@pytest.fixture(scope="module")
def mixed(filled):
    return losslake.scan("mixed", filled)


SCRIPT = """
import sys
from concurrent.futures import ThreadPoolExecutor
import polars as pl, losslake

f = losslake.scan("loss_curves", sys.argv[1])
joined = f.join(f.group_by("name").agg(m=pl.min("loss")), on="name")
for engine in ("streaming", "in-memory"):
    assert joined.collect(engine=engine).height == 60
    parts = [f.filter(name="run0"), f.filter(pl.col("step") < 3).select("loss"), joined, f.head(1)]
    assert [each.height for each in pl.collect_all(parts, engine=engine)] == [20, 6, 60, 1]
    assert pl.concat([f.filter(step=step) for step in range(1, 5)]).collect(engine=engine).height == 12
    assert f.filter(name="run1").sort("step").head(2).collect(engine=engine)["step"].to_list() == [1, 2]
    assert f.select(pl.len()).collect(engine=engine).item() == 60
with ThreadPoolExecutor(4) as pool:
    plans = [joined.filter(pl.col("step").is_in([step])) for step in range(1, 13)]
    assert [each.height for each in pool.map(pl.LazyFrame.collect, plans)] == [3] * 12
endless = losslake.scan("range(1000000000000)", sys.argv[1])
assert endless.filter(pl.col("range") % 2 == 1).head(2).collect()["range"].to_list() == [1, 3]
print("done")
"""


@pytest.mark.parametrize("threads", ["1", "4"])
def test_a_view_is_used_twice_in_a_plan_many_times_and_from_threads(filled, threads, monkeypatch):
    monkeypatch.setenv("POLARS_MAX_THREADS", threads)
    done = subprocess.run([sys.executable, "-c", SCRIPT, filled], capture_output=True, text=True, timeout=90)
    assert (done.returncode, done.stdout, done.stderr) == (0, "done\n", "")


def test_every_use_of_a_frame_reads_the_snapshot_that_was_scanned(logs, house):
    log = write(logs / "train.log", loop_lines(range(1, 21)))
    losslake.ingest(logs, house)
    frame = losslake.scan("points", house).filter(metric="loss")
    append(log, loop_lines(range(21, 31)))
    losslake.ingest(logs, house)
    parts = pl.collect_all([frame.filter(least < STEP) for least in range(3)])
    assert [each["step"].max() for each in parts] == [20, 20, 20]


FILTERS = [
    *(NAME == ODD, NAME > "a", pl.col('a.b "c') == "B", NAME.eq_missing(None), NAME.is_null()),
    *(NAME.is_in([ODD, "B"]), NAME.is_in([]), NAME.is_in(["B", None]), NAME.is_in(["B"], nulls_equal=True)),
    *(NAME.is_in(["B", None], nulls_equal=True), NAME.is_in(pl.Series(["a1"]).implode()), STEP.is_in([1, 4])),
    *(NAME.str.starts_with("it's \"50%_\\"), NAME.str.starts_with(""), NAME.str.ends_with("--")),
    *(NAME.str.contains("a"), NAME.str.contains(r"^\w\d"), NAME.str.contains(")", literal=True)),
    *(VALUE > 1.5, VALUE == 0, math.nan == VALUE, math.inf > VALUE, VALUE.is_nan(), VALUE.is_not_nan()),
    *(VALUE.is_finite(), VALUE.is_infinite(), VALUE.is_in([math.nan, 2.0]), VALUE.is_in([math.inf, 0.0])),
    *(STEP.is_between(2, 4, closed=side) for side in ("both", "left", "right", "none")),
    *(STEP > 1.5, STEP > VALUE, STEP < 2**40, (STEP & 1) == 1, STEP.max() == STEP, pl.col("is_late")),
    *((NAME == "B") | (STEP % 2 == 0), (NAME != "B") & (STEP % 2 == 1), (NAME == "B") | (STEP < 2)),
    pl.col("logged_at") > datetime(2031, 1, 3),
    (STEP > 1) & STEP.map_elements(lambda step: step in range(4), return_dtype=pl.Boolean),
]


@pytest.mark.parametrize("at", range(len(FILTERS)))
def test_a_filter_and_its_opposite_keep_the_rows_that_polars_keeps(mixed, at):
    whole = mixed.collect()
    for condition in (FILTERS[at], ~FILTERS[at]):
        assert_frame_equal(mixed.filter(condition).collect(), whole.filter(condition))
        assert_frame_equal(mixed.head(3).filter(condition).collect(), whole.head(3).filter(condition))
        assert mixed.filter(condition).select(pl.len()).collect().item() == whole.filter(condition).height


def test_rows_that_a_filter_drops_are_never_computed(filled):
    mined = losslake.scan("mined", filled)
    with pytest.raises(losslake.LosslakeError, match=r"mined: .*run2 was read"):
        mined.collect()
    for condition in (
        *(NAME == "run1", NAME.is_in(["run1", ODD]), ~NAME.is_in(["run0", "run2"])),
        *(NAME.str.starts_with("run1"), NAME.str.ends_with("1"), NAME.str.contains("n1")),
        (NAME == "run1") & (STEP % 1 == 0),
    ):
        assert mined.filter(condition).collect()["name"].to_list() == ["run1"] * 20, condition


@pytest.mark.parametrize("call", ["loss_at_step(10)", "wide_metrics(['loss', 'lr'])", "loss_at_tokens(5e8)"])
def test_a_macro_is_scanned(filled, call):
    expected = losslake.sql(f"from {call} where name = 'run1'", filled)
    found = losslake.scan(call, filled).filter(name="run1").collect()
    assert_frame_equal(found, expected, check_row_order=False)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("loss_at_step", r"give its arguments: loss_at_step\(\w+"),
        ("loss_at_stp(3)", "loss_at_stp does not exist"),
        ("loss_at_step(3", "cannot scan 'loss_at_step"),
        ("loss_at_step(3); drop view runs", "give one call"),
    ],
)
def test_a_wrong_call_is_refused_with_its_cause(filled, name, message):
    with pytest.raises(losslake.UsageError, match=message):
        losslake.scan(name, filled)


def test_points_are_the_metrics_with_their_runs_name_and_group(filled):
    runs = losslake.scan("runs", filled).select("run_id", "name", "run_group")
    expected = losslake.scan("metrics", filled).join(runs, on="run_id").collect()
    found = losslake.scan("points", filled).collect()
    assert_frame_equal(found, expected, check_row_order=False, check_column_order=False)
