"""Hide parts of images from a detector that saw none hidden, and count the alarms that appear.

python -m benchmarks.learning.defect_masks [--recipe entropy] SET...

Each SET is in MVTec's layout. The first of its test images are tried under five masks. The counts
are of the alarms that appear and that vanish, for each mask.
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.learning.defects import fitted, kept_features, split

IMAGES = 10


def masks_of(path, rng):
    """A hole, a round frame, a slanting side, a thin line and scattered pixels."""
    width, height = Image.open(path).size
    y, x = np.ogrid[:height, :width]
    row, column = rng.uniform(0.2, 0.8, 2) * (height, width)
    return [
        np.hypot(y - row, x - column) > 0.2 * min(height, width),
        np.hypot(y / height - 0.5, x / width - 0.5) < 0.45,
        x + 0.4 * y > 0.35 * width,
        abs(y - 0.3 * x - 0.3 * height) > 2,
        rng.random((height, width)) > 0.02,
    ]


def alarms(detector, paths, masks=None):
    return np.array([each.status != "ok" for each in detector.assess(paths, masks=masks)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--recipe", default="deep")
    parser.add_argument("--defective", action="store_true", help="try these, and not good images")
    options = parser.parse_args()
    for root in options.sets:
        good, tested, defective = split(root, 0)
        paths, rng = (defective if options.defective else tested)[:IMAGES], np.random.default_rng(0)
        shapes = zip(*(masks_of(path, rng) for path in paths), strict=True)
        with kept_features():
            detector = fitted(options.recipe, good)
            plain = alarms(detector, paths)
            masked = np.array([alarms(detector, paths, masks) for masks in shapes])
        new, gone = (masked & ~plain).sum(axis=1), (plain & ~masked).sum(axis=1)
        print(f"{root.name}: {plain.sum()} of {len(plain)}; appear {new}; vanish {gone}")
