"""`losslake shell`."""

import os
import shutil
import sys
import tempfile
from importlib.util import find_spec

import click

from losslake.cli.options import say, views_option, warehouse_option
from losslake.errors import LosslakeError


@click.command(short_help="Open the DuckDB shell.", context_settings={"ignore_unknown_options": True})
@warehouse_option
@views_option
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="[-- DUCKDB_ARGUMENTS]")
def command(warehouse: str | None, views: tuple[str, ...], arguments: tuple[str, ...]) -> None:
    """Open DuckDB's own shell with every view loaded. It sees the warehouse as it is now.

    \b
    Examples:
      losslake shell
      losslake shell -- -markdown -c "from run_summary"
    """
    from losslake.query import user_views
    from losslake.store.snapshot import Snapshot, refresh_views

    snapshot = Snapshot(warehouse)
    with tempfile.TemporaryFile() as script:
        script.write(refresh_views(snapshot.folder).encode())
        for file in user_views(snapshot, views):
            script.write(b"\n" + file.read_bytes() + b"\n;\n")
        script.seek(0)
        # The shell takes this process's place, and with it the hold on the snapshot.
        for descriptor in (script.fileno(), snapshot.descriptor):
            os.set_inheritable(descriptor, True)
        if sys.stdin.isatty() and not arguments:
            say("Try `from run_summary;`, `from loss_vs_tokens;` or `show tables;`. Leave with Ctrl-D.")
        program = _duckdb()
        os.execv(program, [program, "-cmd", f".read /dev/fd/{script.fileno()}", *arguments])


def _duckdb() -> str:
    package = find_spec("duckdb_cli")
    bundled = os.path.join(os.path.dirname(package.origin), "duckdb") if package and package.origin else ""
    if program := bundled if os.access(bundled, os.X_OK) else shutil.which("duckdb"):
        return program
    raise LosslakeError("the DuckDB shell is not installed; install the package duckdb-cli")
