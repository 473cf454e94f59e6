"""Paste 20-pixel flaws into a long strip and into 12 megapixels, and count those that are boxed.

python -m benchmarks.learning.defect_flaws SCAN

SCAN shows a regular texture, such as Brodatz's D16.
"""

import sys
import time
from itertools import product

import numpy as np
from PIL import Image

import entrotex as et

FLAW, SPACING = 20, 750  # Each square of that side gets one flaw.
GOOD_SHAPE, GOOD_COUNT = (400, 400), 8
SHAPES = {"strip": (200, 6000), "photograph": (3000, 4000)}


def surface(scan, shape, rng):
    """The scan, mirrored to any size, under its own uneven light and sensor noise."""
    padding = [(0, size + side) for size, side in zip(shape, scan.shape, strict=True)]
    top, left = rng.integers(scan.shape)
    texture = np.pad(scan, padding, "symmetric")[top : top + shape[0], left : left + shape[1]]
    light = np.linspace(*rng.uniform(0.92, 1.08, 2), shape[1])
    return (texture * light + rng.normal(0, 3, shape)).clip(0, 255).astype(np.uint8)


if __name__ == "__main__":
    scan, rng = np.asarray(Image.open(sys.argv[1]).convert("L")), np.random.default_rng(0)
    detector = et.DefectDetector().fit([surface(scan, GOOD_SHAPE, rng) for _ in range(GOOD_COUNT)])
    for name, shape in SHAPES.items():
        good = surface(scan, shape, rng)
        squares = product(*(range(0, size - FLAW, SPACING) for size in shape))
        corners = [
            rng.integers(each, np.minimum(np.add(each, SPACING), shape) - FLAW) for each in squares
        ]
        flawed = good.copy()
        for top, left in corners:
            flawed[top : top + FLAW, left : left + FLAW] //= 2
        start = time.process_time()
        calm, found = detector.assess([good, flawed])
        boxed = sum(
            any((each < box[2:]).all() and (each + FLAW > box[:2]).all() for box in found.boxes)
            for each in corners
        )
        print(
            f"{name}: {calm.status} at {calm.score:.2f}; {boxed} of {len(corners)} flaws boxed; "
            f"{(time.process_time() - start) / 2:.1f} CPU seconds an image"
        )
