"""`losslake merge`."""

import click

from losslake.cli.options import print_runs, say, warehouse_option


@click.command(short_help="Make one run of several.")
@click.argument("runs", nargs=-1, required=True, metavar="RUN RUN...")
@warehouse_option
def command(runs: tuple[str, ...], warehouse: str | None) -> None:
    """Make one run of several, given by id, name or name pattern. It keeps the id and the name of the first.
    `losslake split` undoes it.

    \b
    Example:
      losslake merge slurm-101 slurm-107
    """
    from losslake.pipeline.correcting import merge

    print_runs([merge(runs, warehouse, on_wait=say)])
