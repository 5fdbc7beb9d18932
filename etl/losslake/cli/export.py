"""`losslake export`."""

from typing import Any

import click

from losslake.cli.options import say, views_option, warehouse_option


@click.command(short_help="Write rows to Parquet, CSV or JSON Lines, or everything to a DuckDB file.")
@click.argument("source", required=False)
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    default="-",
    type=click.Path(dir_okay=False, allow_dash=True),
    help="The file to write. [default: standard output]",
)
@click.option(
    "-f",
    "--format",
    type=click.Choice(["parquet", "csv", "jsonl", "duckdb"]),
    help="[default: by the file's ending, or csv on standard output]",
)
@click.option("--force", is_flag=True, help="Replace an existing .duckdb file.")
@warehouse_option
@views_option
def command(**options: Any) -> None:
    """Export SOURCE: a table, a view or a query. Without one, the whole warehouse goes to a .duckdb file.

    \b
    Examples:
      losslake export run_summary -o runs.csv
      losslake export "from metrics where metric = 'loss'" -o loss.parquet
      losslake export anomalies --format jsonl
      losslake export -o everything.duckdb
    """
    from losslake.exporting import export

    count = export(**options)
    if options["output"] != "-":
        say(f"Wrote {count:,} row{'' if count == 1 else 's'} to {options['output']}")
