from pathlib import Path

import click

from entrotex.cli import learning
from entrotex.cli.command import Command
from entrotex.cli.sections import Section
from entrotex.cli.terminal import say


@click.command("demo", cls=Command)
@Section.OUTPUTS.option(
    "-o",
    "--output",
    default="entrotex-demo.png",
    type=Path,
    metavar="FILE.png",
    help="The picture to write.",
)
@learning.recipe
@learning.weights
def command(output: Path, recipe: str | None, weights: Path | None) -> None:
    """Try it on three photographs, and draw a picture.

    It names tiles of them, maps a mosaic from three strokes, and finds two drawn defects.
    """
    from entrotex.networks.settings import NetworkSettings
    from entrotex.workflows.demo import demo

    print(*demo(output, recipe or "deep", NetworkSettings(weights)), sep="\n")
    say(f"See {output}")
