"""Trace the defects of one plane in its pixels, guided by the heat of its cells.

Heat says roughly where a defect is, but a cell is wider than a crack or a speck. So around each
patch of warm cells, the pixels are compared with those of the cool cells nearby, and the ones that
stand out make the outline. A flaw of texture, in which no pixel stands out, keeps its heat's.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from PIL.Image import Resampling
from scipy import ndimage

from entrotex.arrays.regions import Region, corner_of, shape_of
from entrotex.learn.defects.anomaly import score_of
from entrotex.learn.inputs.planes import Scene
from entrotex.learn.inputs.resampling import nearest, resized

TOUCHING = np.ones((3, 3), bool)
CONTEXT = 3  # Cool cells around a patch
MOST_PIXELS_TRACED = 2**22  # A larger patch is outlined by its cells.
LEAST_NOISE = 0.5  # Grey levels

Outline = tuple[tuple[int, ...], np.ndarray]  # A box's corner, and the defect's pixels in the box


@dataclass(frozen=True)
class Outliner:
    """Its settings are stored with a model.

    Attributes
    ----------
    warm : float
        A defect may reach into cells that have this share of the threshold's heat.
    blurs : tuple of float
        In pixels. The least of these at which some pixel stands out is used.
    seed, edge : float
        In standard deviations of the cool pixels. A defect has a pixel that differs by `seed`, and
        ends where they differ by less than `edge`,
    edge_share : float
        or by less than this share of its greatest difference.
    least_piece : int
        A piece of fewer pixels beside a larger one is noise, and no defect of its own.
    rim_share : float
        Blur gives a defect a rim. Its true edge lies at this share of the contrast close by.
    """

    warm: float = 0.7
    blurs: tuple[float, ...] = (0.7, 2, 4)
    seed: float = 5
    edge: float = 2.5
    edge_share: float = 0.3
    least_piece: int = 6
    rim_share: float = 0.5

    def __call__(self, heat: np.ndarray, scene: Scene, hottest_cells: int) -> Iterator[Outline]:
        """The threshold is 1 on `heat`, and the plane's score is above that."""
        heat = np.nan_to_num(heat)
        # A strong defect warms its whole tile, through the network's attention.
        nearby = ndimage.maximum_filter(heat, 4 * CONTEXT + 1)
        is_warm = heat > np.maximum(self.warm, self.edge_share * nearby)
        patches, _ = ndimage.label(is_warm, TOUCHING)
        hottest = patches.flat[heat.argmax()]
        for number, cells in enumerate(ndimage.find_objects(patches), 1):
            around = _widened(cells, CONTEXT, heat.shape)
            own, part = patches[around] == number, heat[around]
            reach = ndimage.binary_dilation(own, TOUCHING)
            if number == hottest or score_of(part[reach], hottest_cells) > 1:
                sides = np.divide(scene.shape, heat.shape)
                window = tuple(
                    slice(round(span.start * side), max(round(span.stop * side), 1))
                    for span, side in zip(around, sides, strict=True)
                )
                masks = self._masks(np.where(reach, part, 0), is_warm[around], scene, window)
                for box, mask in masks:
                    yield tuple(np.add(corner_of(window), corner_of(box)).tolist()), mask

    def _masks(
        self, heat: np.ndarray, is_warm: np.ndarray, scene: Scene, window: Region
    ) -> Iterator[tuple[Region, np.ndarray]]:
        """The defects of one patch, whose `heat` is 0 elsewhere. Pixels less than a cell apart
        belong to one defect, as a crack's do where it fades."""
        shape = shape_of(window)
        if math.prod(shape) > MOST_PIXELS_TRACED:
            inside = np.asarray(nearest(is_warm & (heat > 0), shape))
            yield from ((box, inside[box]) for box in ndimage.find_objects(inside.view(np.uint8)))
            return
        fine, valid = resized(heat, shape), scene.valid(window)
        if valid is not None:
            fine *= valid
        is_hot = fine >= min(max(1, fine.max() / 2), 0.8 * fine.max())
        traced = self._traced(scene.window(window).bands, fine, is_hot, is_warm)
        inside = is_hot if traced is None else traced
        gap = math.ceil(shape[0] / len(heat))
        labels = ndimage.label(ndimage.maximum_filter(inside, gap), TOUCHING)[0] * inside
        sizes = np.bincount(labels.ravel())[1:]
        for at, box in enumerate(ndimage.find_objects(labels), 1):
            if sizes[at - 1] >= min(self.least_piece, sizes.max()):
                yield box, labels[box] == at

    def _traced(
        self, bands: np.ndarray, heat: np.ndarray, is_hot: np.ndarray, is_warm: np.ndarray
    ) -> np.ndarray | None:
        """The pixels that stand out, by hysteresis. None if none does."""
        is_cool = ~is_warm
        if is_cool.sum() < len(is_cool):
            return None
        residuals = np.dstack(
            [each - _background(each, is_cool) for each in np.moveaxis(bands, 2, 0)]
        )
        cool_pixels = np.asarray(nearest(is_cool, heat.shape))
        for blur in self.blurs:
            blurred = ndimage.gaussian_filter(residuals, (blur, blur, 0))
            # Darker and brighter are measured apart: a dark crack shows among bright joints.
            sides = np.dstack([blurred.clip(0), -blurred.clip(max=0)])
            noise = np.sqrt(2 * np.square(sides[cool_pixels]).mean(axis=0)).clip(LEAST_NOISE)
            contrast = (sides / noise).max(axis=2)
            if (peak := contrast[is_hot].max()) > self.seed:
                edge = max(self.edge, self.edge_share * peak)
                allowed = (contrast > edge) & (heat > self.warm / 2)
                seeds = allowed & is_hot & (contrast > max(edge, peak / 2))
                if seeds.any():
                    nearby = ndimage.maximum_filter(contrast, 2 * round(3 * blur) + 3)
                    is_rim = contrast < self.rim_share * nearby
                    return ndimage.binary_propagation(seeds, TOUCHING, allowed) & ~is_rim
        return None


def _background(plane: np.ndarray, is_cool: np.ndarray) -> np.ndarray:
    """What the pixels would be without the patch: the cool cells' means, carried across it."""
    means = resized(plane, is_cool.shape, Resampling.BOX)
    sums, weights = (ndimage.gaussian_filter(e, 1.0) for e in (means * is_cool, 1.0 * is_cool))
    faint = 1e-3  # Far from any cool cell, the mean of all of them takes over.
    return resized((sums + faint * means[is_cool].mean()) / (weights + faint), plane.shape)


def _widened(region: Region, reach: int, shape: tuple[int, ...]) -> Region:
    return tuple(
        slice(max(side.start - reach, 0), min(side.stop + reach, size))
        for side, size in zip(region, shape, strict=True)
    )
