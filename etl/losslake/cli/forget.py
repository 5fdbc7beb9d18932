"""`losslake forget`."""

import sys

import click

from losslake.cli.options import say, warehouse_option
from losslake.terminal import plain


@click.command(short_help="Remove runs from the warehouse.")
@click.argument("runs", nargs=-1, required=True, metavar="RUN...")
@click.option("-y", "--yes", is_flag=True, help="Do not ask first.")
@click.option("-n", "--dry-run", is_flag=True, help="Only show what would be removed.")
@warehouse_option
def command(runs: tuple[str, ...], yes: bool, dry_run: bool, warehouse: str | None) -> None:
    """Remove runs, given by id, name or name pattern, with the text kept of them, after showing them. Their
    logs are not touched, and are not read again unless they change.

    \b
    Examples:
      losslake forget "debug/*"
      losslake forget 3f2a9c01be77 --yes
    """
    from losslake.discover.listing import has_gone
    from losslake.pipeline.forgetting import forget

    chosen = forget(runs, warehouse, dry_run=True)
    for run in chosen:
        warning = "; its logs have gone, so this is the only copy" if has_gone(run.path) else ""
        click.echo(plain(f"{run.run_id}  {run.name}  ({run.points:,} points from {run.path}{warning})"))
    if dry_run:
        return
    if not yes and not (sys.stdin.isatty() and click.confirm("Remove these from the warehouse?", err=True)):
        say("Nothing was removed." + ("" if sys.stdin.isatty() else " Add --yes to remove these."))
        raise SystemExit(1)
    removed = forget([run.run_id for run in chosen], warehouse, on_wait=say)
    click.echo(f"Removed {len(removed):,} run{'s' * (len(removed) != 1)}.")
