"""`losslake check`."""

import click

from losslake.cli.options import say, warehouse_option
from losslake.terminal import plain


@click.command(short_help="Verify the warehouse.")
@click.option("--repair", is_flag=True, help="Make damaged tables again from the evidence.")
@warehouse_option
@click.option("-q", "--quiet", is_flag=True, help="Print only faults.")
def command(repair: bool, warehouse: str | None, quiet: bool) -> None:
    """Verify every file's checksum and the keys between tables. Each fault comes with how to mend it.

    \b
    Example:
      losslake check
    """
    from losslake.pipeline.checking import RESTORE, check

    faults = check(warehouse)
    for fault in faults:
        click.echo(plain(fault.what) + ("" if repair else f"\n  {fault.remedy}"))
    if faults and repair:
        needs_logs = any(fault.remedy == RESTORE for fault in faults)
        faults = check(warehouse, repair=True, on_wait=say)
        for fault in faults:
            click.echo(plain(f"Still so: {fault.what}") + f"\n  {fault.remedy}")
        if needs_logs:
            click.echo(
                "Some runs had no sound evidence. Their files are in damaged/; ingest their logs again."
            )
        elif not faults:
            click.echo("Repaired.")
    if faults:
        raise SystemExit(1)
    if not quiet:
        click.echo("The warehouse is sound: its files, checksums and keys all hold.")
