"""Where the defects are in the heat of one plane, on which the threshold is 1."""

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from entrotex.arrays.regions import corner_of
from entrotex.learn.defects.tiles import resized

# A defect ends where the heat falls to this share of the peak in a window of so many cells.
OUTLINE_SHARE, OUTLINE_WINDOW = 0.5, 9
LEAST_PROMINENCE = 1.2  # Times its outline's heat. A lesser patch counts only if it is the worst.
GLOW = 0.05  # A defect warms its whole tile by up to this share of its heat.
OUTLINE_STEPS = 5  # To a cell's side. An odd number has one at the centre, and so keeps the peak.
TOUCHING = np.ones((3, 3), bool)


class Box(NamedTuple):
    """A defect lies within ``image[top:bottom, left:right]``."""

    top: int
    left: int
    bottom: int
    right: int


class Defect(NamedTuple):
    """Its `area` is in pixels, and `peak` is its greatest heat. A stack's `slice` counts from 1."""

    box: Box
    area: int
    peak: float
    slice: int | None = None


def defects_in(heat: np.ndarray, shape: tuple[int, ...]) -> list[Defect]:
    """Each patch of hot cells in a plane of this shape."""
    known = np.nan_to_num(heat)
    nearby_peaks = ndimage.maximum_filter(known, OUTLINE_WINDOW)
    above_outline = heat / np.maximum(OUTLINE_SHARE * nearby_peaks, 1 + GLOW * (known.max() - 1))
    patches, _ = ndimage.label(above_outline > 1, TOUCHING)
    least_prominence = min(LEAST_PROMINENCE, np.nanmax(above_outline))
    cell, defects = np.divide(shape, heat.shape), []
    for number, cells in enumerate(ndimage.find_objects(patches), 1):
        around = tuple(slice(max(side.start - 1, 0), side.stop + 1) for side in cells)
        own = patches[around] == number
        if above_outline[around][own].max() < least_prominence:
            continue
        inside = _outlined(np.where(own, above_outline[around], above_outline[around].clip(max=1)))
        ends = np.array([np.flatnonzero(inside.any(axis))[[0, -1]] + (0, 1) for axis in (1, 0)]).T
        box = ((corner_of(around) + ends / OUTLINE_STEPS) * cell).round().astype(int)
        area = math.ceil(inside.sum() * cell.prod() / OUTLINE_STEPS**2)
        defects.append(Defect(Box(*box.ravel().tolist()), area, float(heat[around][own].max())))
    return defects


def _outlined(cells: np.ndarray) -> np.ndarray:
    """Where these are above 1, on a finer grid: interpolation places an edge within a cell."""
    fine = resized(np.nan_to_num(cells), tuple(OUTLINE_STEPS * size for size in cells.shape))
    return (fine >= 1) & ~np.isnan(cells).repeat(OUTLINE_STEPS, 0).repeat(OUTLINE_STEPS, 1)
