"""`losslake completion`."""

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

_SHELLS = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}


@click.command(short_help="Print a shell completion script.")
@click.argument("shell", type=click.Choice(list(_SHELLS)))
@click.pass_context
def command(ctx: click.Context, shell: str) -> None:
    """Print the script that completes losslake's commands and options.

    \b
    Examples:
      eval "$(losslake completion bash)"
      losslake completion fish > ~/.config/fish/completions/losslake.fish
    """
    click.echo(_SHELLS[shell](ctx.find_root().command, {}, "losslake", "_LOSSLAKE_COMPLETE").source())
