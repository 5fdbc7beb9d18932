"""`export`: each format read back by something other than losslake."""

import csv
import gzip
import json
import shutil

import duckdb
import polars as pl
import pytest

import losslake
from support import TABLES, cli, loop_lines, write


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    root = tmp_path_factory.mktemp("export")
    write(root / "logs" / "=1+1.log", loop_lines(range(1, 21)) + "step 21 | loss nan | lr 3.0e-04\n")
    write(root / "logs" / "plain.log", loop_lines(range(1, 11), seed=1))
    losslake.ingest([root / "logs"], warehouse=root / "warehouse")
    return root / "warehouse"


def test_parquet_keeps_types_and_nan(warehouse, tmp_path):
    path = tmp_path / "it's [new]" / "metrics.parquet"
    assert losslake.export("metrics", path, warehouse=warehouse) == 62
    frame = pl.read_parquet(path, glob=False)
    assert (frame.height, frame["step"].dtype, frame["value"].is_nan().sum()) == (62, pl.Int64, 1)


def test_csv_has_no_formulas_and_numbers_stay_numbers(warehouse, tmp_path):
    formulas = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", "\tx", "\r=1", "  =1", "＝1"]
    harmless = ["-1.5e-3", "+7", "a=b", 'a,"b"\nc', "模型"]
    cells = ", ".join(f"$${text}$$" for text in formulas + harmless)
    query = f"""select unnest([{cells}]) as "=head", -2.5::double as d,
        -3 as i, -1.25 as n, '=x'::enum('=x') as e, null"""
    losslake.export(query, tmp_path / "rows.csv", warehouse=warehouse)
    with (tmp_path / "rows.csv").open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header[:2] == ["'=head", "d"]
    assert [row[0] for row in rows] == [f"'{text}" for text in formulas] + harmless
    assert rows[0][1:] == ["-2.5", "-3", "-1.25", "'=x", ""]


def test_json_lines_are_valid_json(warehouse, tmp_path):
    query = """select 'nan'::double as a, ['-inf'::double, 0.5] as b,
        'say "NaN"' as c, null as d, '=1' as lines"""
    losslake.export(query, tmp_path / "rows.jsonl.gz", warehouse=warehouse)
    row = json.loads(gzip.decompress((tmp_path / "rows.jsonl.gz").read_bytes()), parse_constant=pytest.fail)
    assert row == {"a": "NaN", "b": ["-Infinity", 0.5], "c": 'say "NaN"', "d": None, "lines": "=1"}


def test_a_macro_to_compressed_csv(warehouse, tmp_path):
    assert losslake.export("loss_at_step(5)", tmp_path / "rows.csv.gz", warehouse=warehouse) == 2
    assert "'=1+1" in gzip.decompress((tmp_path / "rows.csv.gz").read_bytes()).decode()


def test_a_pivot(warehouse, tmp_path):
    query = "pivot metrics on metric using count(*) group by split"
    losslake.export(query, tmp_path / "rows.csv", warehouse=warehouse)
    assert (tmp_path / "rows.csv").read_text() == "split,loss,lr\ntrain,31,31\n"


def test_the_database_stands_alone(warehouse, tmp_path):
    copy = shutil.copytree(warehouse, tmp_path / "copy", symlinks=True)
    own = write(tmp_path / "own.sql", "create view mine as select count(*) from runs;")
    losslake.export(output=tmp_path / "all.duckdb", warehouse=copy, views=[own])
    comments = "select table_name, column_name, comment from duckdb_columns() where not internal order by all"
    with losslake.connect(copy, views=[own]) as source:
        views = [name for (name,) in source.sql("show tables").fetchall()]
        counts = {name: source.sql(f"select count(*) from {name}").fetchall() for name in views}
        expected_comments = source.sql(comments).fetchall()
    shutil.rmtree(copy)
    with duckdb.connect(
        (tmp_path / "all.duckdb").rename(tmp_path / "mailed.duckdb"), read_only=True
    ) as database:
        assert {name for (name,) in database.sql("select table_name from duckdb_tables()").fetchall()} == set(
            TABLES
        )
        assert {name: database.sql(f"select count(*) from {name}").fetchall() for name in views} == counts
        assert len(database.sql("from loss_at_step(5)").fetchall()) == 2
        assert database.sql(comments).fetchall() == expected_comments
    with duckdb.connect() as other:
        other.execute(f"attach '{tmp_path}/mailed.duckdb' as theirs")
        assert other.sql("select count(*) from theirs.run_summary").fetchall() == [(2,)]


def test_a_database_is_replaced_only_by_force(warehouse, tmp_path):
    path = write(tmp_path / "mine.duckdb", "precious")
    with pytest.raises(losslake.LosslakeError, match="--force"):
        losslake.export(output=path, warehouse=warehouse)
    assert path.read_text() == "precious"
    assert losslake.export(output=path, force=True, warehouse=warehouse) > 62


def test_a_failed_query_leaves_the_old_file(warehouse, tmp_path):
    path = write(tmp_path / "rows.csv", "old")
    with pytest.raises(duckdb.Error, match="late"):
        losslake.export(
            "select if(range < 9000, 1, error('late')) from range(10000)", path, warehouse=warehouse
        )
    assert [(each, each.read_text()) for each in tmp_path.iterdir()] == [(path, "old")]


@pytest.mark.parametrize(
    ("source", "name", "message"),
    [
        ("run_sumary", "rows.csv", "Did you mean run_summary"),
        ("drop view runs", "rows.csv", "a query that returns rows"),
        ("runs", "rows.xlsx", "--format"),
        (None, "rows.csv", "Name a table"),
        ("runs", "rows.duckdb", "the whole warehouse"),
        ("runs", "current/runs/mine.parquet", "the warehouse's own files"),
    ],
)
def test_mistakes_are_explained(warehouse, source, name, message):
    with pytest.raises(losslake.LosslakeError, match=message):
        losslake.export(source, warehouse / name, warehouse=warehouse)
    assert not (warehouse / name).exists()


def test_the_command_writes_csv_to_a_pipe(warehouse):
    result = cli("export", "select name, last_step from runs order by name;", "-w", warehouse)
    assert (result.returncode, result.stdout, result.stderr) == (
        0,
        "name,last_step\n'=1+1,21\nplain,10\n",
        "",
    )
