from pathlib import Path
from typing import Annotated

import typer

from entrotex.cli import learning
from entrotex.cli.terminal import plain

TILE = 128
PHOTOGRAPHS = ("brick", "grass", "gravel")


def command(
    output: Annotated[Path, typer.Option("--output", "-o", help="The picture to write.")] = Path(
        "entrotex-demo.png"
    ),
    recipe: learning.Recipe = None,
    weights: learning.Weights = None,
) -> None:
    """Train on the top of three photographs, and name tiles from the bottom."""
    from skimage import data

    from entrotex.errors import InputError
    from entrotex.io.output import check_target, whole_file
    from entrotex.learn.classify.classifier import TextureClassifier
    from entrotex.networks.settings import NetworkSettings
    from entrotex.report.gallery import gallery

    if output.suffix.lower() != ".png":
        raise InputError(f"cannot write {output}: the picture's name ends in .png")
    check_target(output)

    photographs = {name: getattr(data, name)() for name in PHOTOGRAPHS}
    lefts = range(0, 4 * TILE, TILE)
    labels = [name for name in PHOTOGRAPHS for _ in lefts]
    top = [photographs[name][:TILE, x : x + TILE] for name in PHOTOGRAPHS for x in lefts]
    bottom = [photographs[name][-TILE:, x : x + TILE] for name in PHOTOGRAPHS for x in lefts]
    classifier = TextureClassifier(recipe or "deep", network=NetworkSettings(weights))
    predictions = classifier.fit(top, labels).assess(bottom)

    with whole_file(output) as draft:
        gallery(bottom, predictions, columns=len(lefts)).savefig(draft, dpi=80)
    right = sum(each.label == label for each, label in zip(predictions, labels, strict=True))
    print(f"Trained on {len(top)} tiles of {', '.join(PHOTOGRAPHS)}.")
    print(f"Named {right} of {len(bottom)} other tiles rightly. See {plain(output)}")
