"""`losslake source`."""

import click

from losslake.cli.options import warehouse_option
from losslake.terminal import plain


@click.command(short_help="Print the text kept of runs.")
@click.argument("runs", nargs=-1, required=True, metavar="RUN...")
@click.option("--step", metavar="N", type=int, help="Only the lines around this step, or the nearest one.")
@click.option("--grep", metavar="TEXT", help="Only the lines that hold this text.")
@click.option(
    "--context",
    metavar="N",
    type=click.IntRange(0),
    default=5,
    help="Lines on each side of --step. [default: 5]",
)
@warehouse_option
def command(
    runs: tuple[str, ...], step: int | None, grep: str | None, context: int, warehouse: str | None
) -> None:
    """Print the console text that the warehouse keeps of runs, given by id, name or name pattern. The logs
    need not exist. Credentials are masked.

    \b
    Examples:
      losslake source baseline
      losslake source baseline --step 1200
      losslake source "*" --grep "out of memory"
    """
    from losslake.pipeline.quoting import lines

    place = None
    for line in lines(runs, warehouse, step=step, grep=grep, context=context):
        if place != (place := (line.run_id, line.path)):
            click.echo(plain(f"==> {line.name}: {line.path} <=="), err=step is None and grep is None)
        number = "" if step is None and grep is None else f"{line.position}: "
        print(number + "\t".join(map(plain, line.text.split("\t"))))
    if place is None and grep is not None:
        raise SystemExit(1)
