"""The command line: one small module per command, which parses, calls and prints.

The modules import the library inside their functions, so that `--help` stays quick.
"""

from typing import Annotated

import typer

from entrotex import __version__
from entrotex.cli import demo, evaluate, features, inspect, map, predict, reproduce, train
from entrotex.cli.command import Command
from entrotex.cli.process import run

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for module in (demo, train, predict, evaluate, map, features, inspect, reproduce):
    app.command(module.__name__.rpartition(".")[2], cls=Command)(module.command)


@app.callback(invoke_without_command=True)
def overview(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False,
) -> None:
    """Name textures, locate them, find defects, and measure them."""
    if version or context.invoked_subcommand is None:
        print(f"entrotex {__version__}" if version else context.get_help())
        raise typer.Exit


def main() -> None:
    run(app)
