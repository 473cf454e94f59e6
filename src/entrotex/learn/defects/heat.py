"""The heat of an image's cells, and what follows from it: a score, a map, and boxes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from entrotex.arrays.blocks import Block
from entrotex.arrays.regions import Region, corner_of, shape_of
from entrotex.learn.defects.tiles import resized

# A score is the mean heat of the worst few cells; or of a speck, if that stands far above the rest.
WORST_CELLS, SPECK_CELLS, SPECK_WEIGHT = 6, 2, 0.85
# A cell is more suspect among warm ones: broad, faint flaws add up this way. Widths are in cells.
SURROUND, SURROUND_WEIGHT = 4, 0.7
SMOOTHING = 0.5
COARSE_WINDOW = 3  # Over so many of its cells, a coarse scale smears a small defect.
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
    """Its `area` is in pixels, and `peak` is its greatest heat."""

    box: Box
    area: int
    peak: float


def score_of(heat: np.ndarray) -> float:
    """Counts of cells, and not shares, so that a flaw weighs the same in an image of any size."""
    worst = _worst(heat, WORST_CELLS)
    return float(max(worst.mean(), SPECK_WEIGHT * worst[-SPECK_CELLS:].mean()))


def tail_width(heat: np.ndarray) -> float:
    """How much the worst cells' heat would rise in an image e times as large."""
    least, *others = _worst(heat, WORST_CELLS + 1)
    return float(np.mean(others) - least) if others else 0.0


def _worst(heat: np.ndarray, count: int) -> np.ndarray:
    return np.sort(heat[~np.isnan(heat)])[-count:]


def joined(scales: Sequence[np.ndarray]) -> np.ndarray:
    """The heat at all scales, on the finest one's cells. NaN stands for excluded cells.

    A coarser scale adds only what the finest lacks nearby, so it does not blur a defect's outline.
    """
    finest, *coarser = (
        (heat + SURROUND_WEIGHT * _blurred(heat, SURROUND)) / (1 + SURROUND_WEIGHT)
        for heat in scales
    )
    for heat in coarser:
        window = COARSE_WINDOW * np.divide(finest.shape, heat.shape)
        found = ndimage.maximum_filter(np.nan_to_num(finest), window.round().astype(int) | 1)
        finest = finest + (resized(np.nan_to_num(heat), finest.shape) - found).clip(0)
    return finest


def _blurred(heat: np.ndarray, sigma: float) -> np.ndarray:
    """The mean of the valid cells around each cell, or 0 where there are none."""
    weights = ndimage.gaussian_filter((~np.isnan(heat)).astype(np.float32), sigma)
    return ndimage.gaussian_filter(np.nan_to_num(heat), sigma) / weights.clip(1e-20)


@dataclass(frozen=True, eq=False)
class HeatMap:
    """The heat of the `cells` of an image of this `shape`. It is an operator on blocks."""

    cells: np.ndarray
    shape: tuple[int, ...]

    names = ("heat",)
    halo = (0, 0)

    @classmethod
    def of(cls, heat: np.ndarray, shape: tuple[int, ...]) -> "HeatMap":
        return cls(_blurred(heat, SMOOTHING), shape)

    def __call__(self, block: Block) -> list[np.ndarray]:
        return [self.pixels(block.region, block.image.read()[1])]

    def pixels(self, region: Region, excluded: np.ndarray | None = None) -> np.ndarray:
        ends = np.array([(side.start, side.stop) for side in region]).T
        edges = (ends * self.cells.shape / self.shape).T
        heat = resized(self.cells, shape_of(region), edges=edges)
        if excluded is not None:
            heat[excluded] = np.nan
        return heat


def defects_in(heat: np.ndarray, shape: tuple[int, ...]) -> list[Defect]:
    """Each patch of hot cells in an image of this shape, the worst first."""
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
    return sorted(defects, key=lambda defect: -defect.peak)


def _outlined(cells: np.ndarray) -> np.ndarray:
    """Where these are above 1, on a finer grid: interpolation places an edge within a cell."""
    fine = resized(np.nan_to_num(cells), tuple(OUTLINE_STEPS * size for size in cells.shape))
    return (fine >= 1) & ~np.isnan(cells).repeat(OUTLINE_STEPS, 0).repeat(OUTLINE_STEPS, 1)
