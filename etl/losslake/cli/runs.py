"""`losslake runs`."""

import click

from losslake.cli.options import format_option, warehouse_option
from losslake.cli.rows import print_rows

_QUERY = """
select run_id, name, format, status, last_step, {losses}, tokens
from run_summary
where len($patterns) = 0
    or list_bool_or(list_transform($patterns::varchar[], lambda p: name = p or run_id = p or name glob p))
order by name, run_id
"""
_LOSSES = ("final_train_loss", "final_eval_loss")


@click.command(short_help="List the runs.")
@click.argument("patterns", nargs=-1, metavar="[PATTERN]...")
@format_option
@warehouse_option
def command(patterns: tuple[str, ...], style: str, warehouse: str | None) -> None:
    """List the runs, or those whose names match a pattern. The view run_summary has more.

    \b
    Examples:
      losslake runs
      losslake runs "sweep/*" --format json
    """
    from losslake.query import connect

    losses = (
        [f"printf('%.5g', {name})::double as {name}" for name in _LOSSES] if style == "table" else _LOSSES
    )
    with connect(warehouse) as connection:
        print_rows(
            connection.sql(_QUERY.format(losses=", ".join(losses)), params={"patterns": patterns}), style
        )
