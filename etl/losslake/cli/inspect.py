"""`losslake inspect`."""

import click

from losslake.cli.options import config_option


@click.command(short_help="Show how a log is read, and why.")
@click.argument("path", type=click.Path(readable=False))
@config_option
@click.option("-w", "--warehouse", hidden=True, expose_value=False)
def command(path: str, config: str | None) -> None:
    """Show the format chosen for a log or folder and why, its series, where its steps, time and tokens
    come from, and the lines with numbers left unread. No warehouse is touched.

    \b
    Example:
      losslake inspect slurm-123.out
    """
    from losslake.inspection import inspect

    found = inspect(path, config=config)
    click.echo(found.text)
    if not found.is_read:
        raise SystemExit(1)
