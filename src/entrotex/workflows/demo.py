"""The four things that entrotex does, on three photographs that scikit-image ships."""

from pathlib import Path

import numpy as np
from scipy.ndimage import grey_dilation
from skimage import data, draw

from entrotex.errors import InputError
from entrotex.io.output import check_target, whole_file
from entrotex.learn.classify.classifier import TextureClassifier
from entrotex.learn.defects.detector import DefectDetector
from entrotex.learn.segment.recipe import RECIPES
from entrotex.learn.segment.segmenter import TextureSegmenter
from entrotex.networks.settings import NetworkSettings
from entrotex.report.gallery import DefectsPanel, LabelsPanel, SegmentationPanel, gallery
from entrotex.texture.entropy_map import entropy_map
from entrotex.wording import counted

PHOTOGRAPHS = ("brick", "grass", "gravel")
TILE = 128
# For each photograph, the ends of one stroke on the mosaic: a row and a column, twice.
STROKES = ((40, 60, 440, 110), (60, 420, 200, 330), (450, 270, 370, 460))
BRUSH = 5
SCRATCH, STAIN = (40, 130, 85, 215), ((175, 80), 17)


def demo(target: Path, recipe: str, network: NetworkSettings) -> list[str]:
    """Write the picture, and return a line about each task."""
    if target.suffix.lower() != ".png":
        raise InputError(f"cannot write {target}: the picture's name ends in .png")
    check_target(target)
    photographs = [getattr(data, name)() for name in PHOTOGRAPHS]
    dense_recipe = recipe if recipe in RECIPES else "entropy"

    named, naming = _name(photographs, TextureClassifier(recipe, network=network))
    located, locating = _locate(photographs, TextureSegmenter(dense_recipe, network=network))
    searched, searching = _search(data.gravel(), DefectDetector(dense_recipe, network=network))
    entropies = entropy_map(located.image, radius=2, bin_width=8)
    with whole_file(target) as draft:
        gallery(named, located, searched, entropies).savefig(draft, dpi=100)
    return [naming, locating, searching]


def _name(photographs: list[np.ndarray], classifier: TextureClassifier) -> tuple[LabelsPanel, str]:
    """Learn from each photograph's top row of tiles, and name three of its bottom row."""
    top = [tile for each in photographs for tile in np.hsplit(each[:TILE], 4)]
    bottom = [tile for each in photographs for tile in np.hsplit(each[-TILE:], 4)[:3]]
    answers = classifier.fit(top, np.repeat(PHOTOGRAPHS, 4)).assess(bottom)
    right = np.sum(np.repeat(PHOTOGRAPHS, 3) == [each.label for each in answers])
    return LabelsPanel(bottom, answers), f"Named {right} of {len(bottom)} new tiles rightly."


def _locate(
    photographs: list[np.ndarray], segmenter: TextureSegmenter
) -> tuple[SegmentationPanel, str]:
    """On a mosaic of the photographs, with wavy borders."""
    rows, columns = np.indices(photographs[0].shape)
    is_left = columns < 190 + 40 * np.sin(rows / 50)
    truth = np.where(is_left, 1, np.where(rows < 280 + 35 * np.sin(columns / 40), 2, 3))
    mosaic, strokes = np.choose(truth - 1, photographs), np.zeros(truth.shape, np.uint8)
    for label, ends in enumerate(STROKES, 1):
        strokes[draw.line(*ends)] = label
    strokes = grey_dilation(strokes, BRUSH)

    (classes,) = segmenter.fit([mosaic], [strokes], classes=PHOTOGRAPHS).predict([mosaic])
    line = f"Mapped {(classes == truth).mean():.0%} of a mosaic rightly, from three strokes."
    return SegmentationPanel(mosaic, strokes, classes, segmenter.model_.legend), line


def _search(photograph: np.ndarray, detector: DefectDetector) -> tuple[DefectsPanel, str]:
    """Learn from three quarters of the photograph, and draw two flaws on the fourth."""
    *good, new = (each.copy() for half in np.vsplit(photograph, 2) for each in np.hsplit(half, 2))
    scratch = np.zeros(new.shape, np.uint8)
    scratch[draw.line(*SCRATCH)] = 255
    new = np.maximum(new, grey_dilation(scratch, 3))
    new[draw.disk(*STAIN)] //= 6

    (finding,) = detector.fit(good).assess([new])
    line = f"Found {counted(len(finding.boxes), 'defect')} where a scratch and a stain were drawn."
    return DefectsPanel(new, finding), line
