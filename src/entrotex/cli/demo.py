from pathlib import Path
from typing import Annotated

from entrotex.cli import learning
from entrotex.cli.sections import Section
from entrotex.cli.terminal import say


def command(
    output: Annotated[
        Path,
        Section.OUTPUTS.option("--output", "-o", metavar="FILE.png", help="The picture to write."),
    ] = Path("entrotex-demo.png"),
    recipe: learning.Recipe = None,
    weights: learning.Weights = None,
) -> None:
    """Try it on three photographs, and draw a picture.

    It names tiles of them, maps a mosaic from three strokes, and finds two drawn defects.
    """
    from entrotex.networks.settings import NetworkSettings
    from entrotex.workflows.demo import demo

    print(*demo(output, recipe or "deep", NetworkSettings(weights)), sep="\n")
    say(f"See {output}")
