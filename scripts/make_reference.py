"""Write docs/reference.md from the comments that DuckDB holds on every table, view and macro.

Usage: python scripts/make_reference.py [OUTPUT]
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import duckdb
import pyarrow.parquet as pq

from losslake.store import views
from losslake.store.schema import TABLES

REFERENCE = Path(__file__).resolve().parents[1] / "docs" / "reference.md"
TOPICS = {
    "curves": "Runs and curves",
    "compare": "Comparing runs",
    "speed": "Speed and time",
    "health": "What went wrong",
    "catalog": "Metrics",
}
"""The heading for each folder of sql/. What is in `parts` is only listed."""

OPENING = """# Reference

Every table, view and macro, with its method and limits. The [cookbook](cookbook.md) shows them in use.
`python scripts/make_reference.py` writes this page from the comments in `sql/` and
`etl/losslake/store/schema.py`, which the shell has too: `select view_name, comment from duckdb_views`.
"""


def connect_to_nothing(folder: Path) -> duckdb.DuckDBPyConnection:
    """Every view, over a snapshot with no rows."""
    for name, table in TABLES.items():
        place = folder / (f"{name}/split=train" if name == "metrics" else name)
        place.mkdir(parents=True)
        pq.write_table(table.schema.empty_table(), place / "empty.parquet")
    connection = duckdb.connect().execute(views.script(str(folder)))
    return connection.execute("create table macros as from duckdb_functions() where not internal")


def cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


def macros(connection: duckdb.DuckDBPyConnection, name: str) -> list[tuple[list[str], str]]:
    return connection.execute(
        "select parameters, comment from macros where function_name = ?", [name]
    ).fetchall()


def section(connection: duckdb.DuckDBPyConnection, name: str) -> Iterator[str]:
    """A view with its columns, then the macro of the same name. Either may be absent."""
    query = "select comment from duckdb_views where view_name = ?"
    for (comment,) in connection.execute(query, [name]).fetchall():
        query = "select column_name, data_type, comment from duckdb_columns where table_name = ?"
        columns = connection.execute(f"{query} order by column_index", [name]).fetchall()
        rows = "".join(
            f"| `{column}` | `{kind.lower()}` | {cell(note)} |\n" for column, kind, note in columns
        )
        yield f"### `{name}`\n\n{comment}\n\n| Column | Type | Meaning |\n| --- | --- | --- |\n{rows}"
    for parameters, comment in macros(connection, name):
        yield f"### `{name}({', '.join(parameters)})`\n\n{comment}\n"


def page(connection: duckdb.DuckDBPyConnection) -> Iterator[str]:
    names = {
        folder: sorted(path.stem for path in (views.folder() / folder).glob("*.sql")) for folder in TOPICS
    }
    topics = {"Tables": list(TABLES)} | {TOPICS[folder]: each for folder, each in names.items()}
    yield OPENING
    yield "".join(
        f"- [{topic}](#{topic.lower().replace(' ', '-')}): {', '.join(f'`{name}`' for name in each)}\n"
        for topic, each in topics.items()
    )
    for topic, each in topics.items():
        yield f"## {topic}\n"
        for name in each:
            yield from section(connection, name)
    parts = sorted(views.definitions().keys() - {name for each in names.values() for name in each})
    yield "## Building blocks\n\nThe views are made of these macros, which may change between versions.\n"
    yield "| Macro | Meaning |\n| --- | --- |\n" + "".join(
        f"| `{name}({', '.join(parameters)})` | {cell(comment)} |\n"
        for name in parts
        for parameters, comment in macros(connection, name)
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        text = "\n".join(page(connect_to_nothing(Path(folder))))
    Path(sys.argv[1] if len(sys.argv) > 1 else REFERENCE).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
