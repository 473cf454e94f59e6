"""The command line: one small module per command, which parses, calls and prints.

The modules import the library inside their functions, so that `--help` stays quick.
"""

import click

from entrotex import __version__
from entrotex.cli import demo, evaluate, features, inspect, map, predict, reproduce, serve, train
from entrotex.cli.process import run


class _InOrder(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=_InOrder,
    commands=[
        module.command
        for module in (demo, train, predict, serve, evaluate, map, features, inspect, reproduce)
    ],
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, message="entrotex %(version)s")
@click.pass_context
def app(context: click.Context) -> None:
    """Name textures, locate them, find defects, and measure them."""
    if context.invoked_subcommand is None:
        print(context.get_help())


def main() -> None:
    run(app)
