"""`losslake rebuild`."""

from typing import Any

import click

from losslake.cli.options import config_option, say, scheduler_option, warehouse_option, workers_option


@click.command(short_help="Make the tables again from the evidence.")
@warehouse_option
@config_option
@workers_option
@scheduler_option
@click.option("-q", "--quiet", is_flag=True, help="Print only failures.")
def command(warehouse: str | None, quiet: bool, **options: Any) -> None:
    """Make every table again from what the warehouse has kept of the logs, and from losslake.toml. No log
    is opened, and none need exist.

    \b
    Examples:
      losslake rebuild
      losslake rebuild --config patterns.toml
    """
    from losslake.pipeline.tuning import tune

    tune()
    from losslake.pipeline.coordinator import rebuild

    report = rebuild(warehouse, on_wait=say, **options)
    for failure in report.failed:
        say(f"failed: {failure.path}: {failure.reason}")
    if not quiet:
        click.echo(
            f"Rebuilt in {report.seconds:.1f} s. Runs: {len(report.added):,} added, "
            f"{len(report.updated):,} updated, {report.unchanged:,} as before."
        )
        for note in report.notes:
            say(note)
    raise SystemExit(1 if report.failed else 0)
