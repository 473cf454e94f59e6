from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from entrotex.cli import learning
from entrotex.cli.sections import Section
from entrotex.cli.terminal import say

if TYPE_CHECKING:
    import numpy as np

TILE = 128
PHOTOGRAPHS = ("brick", "grass", "gravel")
# For each photograph, the ends of one stroke on the mosaic: a row and a column, twice.
STROKES = ((40, 60, 440, 110), (60, 420, 200, 330), (450, 270, 370, 460))
BRUSH = 5


def command(
    output: Annotated[
        Path,
        Section.OUTPUTS.option("--output", "-o", metavar="FILE.png", help="The picture to write."),
    ] = Path("entrotex-demo.png"),
    recipe: learning.Recipe = None,
    weights: learning.Weights = None,
) -> None:
    """Try it on three photographs, and draw a picture.

    It names tiles of the photographs, and maps a mosaic of them from one stroke on each.
    """
    from skimage import data

    from entrotex.errors import InputError
    from entrotex.io.output import check_target, whole_file
    from entrotex.learn.classify.classifier import TextureClassifier
    from entrotex.learn.segment.recipes import RECIPES
    from entrotex.learn.segment.segmenter import TextureSegmenter
    from entrotex.networks.settings import NetworkSettings
    from entrotex.report.gallery import Segmented, gallery

    if output.suffix.lower() != ".png":
        raise InputError(f"cannot write {output}: the picture's name ends in .png")
    check_target(output)

    photographs = {name: getattr(data, name)() for name in PHOTOGRAPHS}
    lefts = range(0, 4 * TILE, TILE)
    labels = [name for name in PHOTOGRAPHS for _ in lefts]
    top = [photographs[name][:TILE, x : x + TILE] for name in PHOTOGRAPHS for x in lefts]
    bottom = [photographs[name][-TILE:, x : x + TILE] for name in PHOTOGRAPHS for x in lefts]
    recipe, network = recipe or "deep", NetworkSettings(weights)
    predictions = TextureClassifier(recipe, network=network).fit(top, labels).assess(bottom)

    scene, strokes, truth = _mosaic(list(photographs.values()))
    segmenter = TextureSegmenter(recipe if recipe in RECIPES else "entropy", network=network)
    (classes,) = segmenter.fit([scene], [strokes], classes=PHOTOGRAPHS).predict([scene])

    with whole_file(output) as draft:
        segmented = Segmented(scene, strokes, classes, segmenter.model_.legend)
        gallery(segmented, bottom, predictions, columns=len(lefts)).savefig(draft, dpi=80)
    right = sum(each.label == label for each, label in zip(predictions, labels, strict=True))
    print(f"Trained on {len(top)} tiles of {', '.join(PHOTOGRAPHS)}.")
    print(f"Named {right} of {len(bottom)} other tiles rightly.")
    print(f"Mapped {(classes == truth).mean():.0%} of a mosaic rightly, from one stroke on each.")
    say(f"See {output}")


def _mosaic(photographs: "list[np.ndarray]") -> "tuple[np.ndarray, np.ndarray, np.ndarray]":
    """The photographs side by side along wavy borders, the strokes, and each pixel's class."""
    import numpy as np
    from scipy.ndimage import grey_dilation
    from skimage.draw import line

    rows, columns = np.indices(photographs[0].shape)
    is_left = columns < 190 + 40 * np.sin(rows / 50)
    truth = np.where(is_left, 1, np.where(rows < 280 + 35 * np.sin(columns / 40), 2, 3))
    strokes = np.zeros(truth.shape, np.uint8)
    for label, ends in enumerate(STROKES, 1):
        strokes[line(*ends)] = label
    return np.choose(truth - 1, photographs), grey_dilation(strokes, BRUSH), truth
