"""Small scenes whose classes are known, for the tests of segmentation."""

from functools import cache

import numpy as np
from textures import NAMES, photograph

import entrotex as et


def scene(rows=160, start=0, width=128, names=NAMES):
    """The photographs side by side, and each pixel's class."""
    parts = [photograph(name)[start : start + rows, 192 : 192 + width] for name in names]
    return np.hstack(parts), np.repeat(np.arange(1, len(names) + 1), width) * np.ones(
        (rows, 1), "u1"
    )


def strokes_on(truth, rows=(40, 110)):
    """Level strokes that keep clear of the borders."""
    strokes = np.zeros(truth.shape, np.uint8)
    inside = (np.roll(truth, 10, 1) == truth) & (np.roll(truth, -10, 1) == truth)
    for row in rows:
        strokes[row : row + 3] = (truth * inside)[row : row + 3]
    return strokes


@cache
def fitted(recipe="entropy"):
    image, truth = scene()
    return et.TextureSegmenter(recipe).fit([image], [strokes_on(truth)], classes=NAMES)


def agreement(classes, truth):
    return (classes == truth).mean()
