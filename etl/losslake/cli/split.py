"""`losslake split`."""

import click

from losslake.cli.options import print_runs, say, warehouse_option


@click.command(short_help="Part a run into its logs and launches.")
@click.argument("run")
@warehouse_option
def command(run: str, warehouse: str | None) -> None:
    """Make a run of each log of this one, and of each launch in those. One that was merged by hand is only
    parted again. The first part keeps the id and the name.

    \b
    Example:
      losslake split slurm-101
    """
    from losslake.pipeline.correcting import split

    print_runs(split(run, warehouse, on_wait=say))
