"""Good surfaces, and flaws to put on them."""

import numpy as np
from scipy.ndimage import gaussian_filter


def cloth(seed, shape=(112, 112)):
    """A plain weave with uneven threads, in 8 bits."""
    rng = np.random.default_rng(seed)
    rows, columns = np.indices(shape) + rng.uniform(0, 9, (2, 1, 1))
    weave = np.sin(rows * 2 * np.pi / 9) * np.sin(columns * 2 * np.pi / 7)
    threads = gaussian_filter(rng.normal(0, 50, shape), 2)
    return (140 + 40 * weave + threads + rng.normal(0, 4, shape)).clip(0, 255).astype(np.uint8)


def cloths(count, start=0):
    return [cloth(seed) for seed in range(start, start + count)]


def stained(image, top=30, left=60, side=20):
    image = image.copy()
    image[top : top + side, left : left + side] //= 3
    return image


def overlap(box, top=30, left=60, side=20):
    """The intersection over the union of a box and that stain."""
    height = min(box[2], top + side) - max(box[0], top)
    width = min(box[3], left + side) - max(box[1], left)
    shared = max(height, 0) * max(width, 0)
    return shared / ((box[2] - box[0]) * (box[3] - box[1]) + side**2 - shared)
