"""`losslake annotate`."""

from typing import Any

import click

from losslake.cli.options import print_runs, say, warehouse_option


def _settings(ctx: click.Context, param: click.Parameter, pairs: tuple[str, ...]) -> dict[str, Any]:
    from losslake.formats.text.settings import scalar

    found = {}
    for pair in pairs:
        name, sign, text = pair.partition("=")
        if not (name and sign):
            raise click.BadParameter("write it as NAME=VALUE")
        value = scalar(text)
        found[name] = text if value is None or isinstance(value, str) else value
    return found


@click.command(short_help="Rename, tag, note or regroup runs.")
@click.argument("runs", nargs=-1, required=True, metavar="RUN...")
@click.option("--name", help="A new name, for one run.")
@click.option("--tag", "tags", metavar="TEXT", multiple=True, help="Add a tag.")
@click.option("--note", help="Set the note.")
@click.option("--group", help="Set the group of runs that it is compared with.")
@click.option(
    "--set", "settings", metavar="NAME=VALUE", multiple=True, callback=_settings, help="Add a setting."
)
@warehouse_option
def command(runs: tuple[str, ...], warehouse: str | None, **changes: Any) -> None:
    """Say what the logs do not of runs, given by id, name or name pattern. It is written to losslake.toml in
    the warehouse, where you can edit it. An empty name, note or group takes back the one given before.

    \b
    Examples:
      losslake annotate 3f2a9c01be77 --name baseline --note "bad node after step 9000"
      losslake annotate "sweep/*" --tag paper --set optimizer=adamw
    """
    from losslake.pipeline.correcting import annotate

    print_runs(annotate(runs, warehouse, on_wait=say, **changes))
