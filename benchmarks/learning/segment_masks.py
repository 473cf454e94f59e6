"""Map small parts of images, and compare the answers with those for the whole images.

python -m benchmarks.learning.segment_masks SET...

Each cell has three percentages: the pixels that get the right class, those that are called
unfamiliar, and those that are so called in photographs of foreign textures.
"""

import sys
from pathlib import Path

import numpy as np

import entrotex as et
from benchmarks.learning.segment import FAMILIAR_IMAGES, FOREIGN
from benchmarks.learning.segment_sets import DataSet

SIDE = 384
DIAMETERS = (45, 90, 180)
MASKS = (*(f"Disc of {each}" for each in DIAMETERS), "Half", "All")


def masks_of(shape, rng):
    y, x = np.indices(shape) - (np.divide(shape, 2) + rng.uniform(-40, 40, 2))[:, None, None]
    return [*(np.hypot(y, x) < each / 2 for each in DIAMETERS), x + 0.4 * y > 0, np.isfinite(x)]


def shares(model, image, truth, rng):
    """Under each mask, of the labelled pixels that are right, and of all that are unfamiliar."""
    masks = masks_of(truth.shape, rng)
    answers = model.assess([image] * len(masks), masks=masks)
    return [
        ((each.labels == truth)[mask & (truth > 0)].mean(), each.unfamiliar[mask].mean())
        for each, mask in zip(answers, masks, strict=True)
    ]


def figures(data):
    strokes, rng = data.read("train", "scribbles"), np.random.default_rng(0)
    model = et.TextureSegmenter().fit(data.files("train", "images"), strokes)
    tests = zip(data.test_images, data.read("test", "labels"), strict=True)
    crops = [(image[:SIDE, :SIDE], truth[:SIDE, :SIDE]) for image, truth in tests]
    known = np.nanmean([shares(model, *each, rng) for each in crops[:FAMILIAR_IMAGES]], axis=0)
    greys = [photograph()[:SIDE, :SIDE] for photograph in FOREIGN]
    images = [np.dstack([each] * 3) if crops[0][0].ndim == 3 else each for each in greys]
    foreign = np.mean([shares(model, each, np.ones((SIDE, SIDE)), rng) for each in images], axis=0)
    return 100 * np.column_stack([known, foreign[:, 1]])


if __name__ == "__main__":
    rows = {folder.name: figures(DataSet(folder)) for folder in map(Path, sys.argv[1:])}
    print("Set", *MASKS, sep=" | ")
    for name, row in (rows | {"Mean": np.mean([*rows.values()], axis=0)}).items():
        print(name, *(", ".join(f"{each:.0f}" for each in cell) for cell in row), sep=" | ")
