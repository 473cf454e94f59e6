"""The steps of preparation that come before binning, in IBSI's order."""

import math
from typing import Any

import numpy as np

from entrotex.arrays.image import Image
from entrotex.arrays.validity import included
from entrotex.errors import InputError
from entrotex.texture.offsets import Aggregation
from entrotex.texture.preparation.cutting import (
    Cutout,
    checked_labels,
    cut_labelled,
    cut_masked,
    labelled_boxes,
)
from entrotex.texture.preparation.resampling import Resampling
from entrotex.texture.preparation.resegmentation import masked_to, range_of_inliers, resegmented
from entrotex.texture.settings import TextureSettings, lengths


class Grid:
    """An image's spacing, and the `resampling` that the settings ask for, if any."""

    def __init__(self, image: Image, settings: TextureSettings, spacing: Any = None) -> None:
        spacing = image.spacing if spacing is None else spacing
        self.resampling: Resampling | None = None
        thickness = 1.0
        if spacing is not None:
            spacing, axes = lengths(spacing, "spacing"), len(image.shape)
            if len(spacing) == 1:
                spacing *= axes
            elif len(spacing) > axes:  # a volume of one slice
                thickness, *spacing = image.wrapping.slice_first(spacing)
            elif len(spacing) < axes:
                raise InputError(f"`spacing` has {len(spacing)} lengths, but the image {axes} axes")
        if settings.resample:
            in_plane = Aggregation.named(settings.aggregation).in_plane
            how = settings.resample, settings.interpolation, in_plane
            self.resampling = Resampling.of(image.shape, spacing, *how)
            spacing = self.resampling.spacing
        self.voxel_volume = thickness * math.prod(spacing or ())


def prepare(image: Image, labels: Any, settings: TextureSettings, grid: Grid) -> list[Cutout]:
    """The image's valid pixels as one region, or a region for each label."""
    labels = None if labels is None else checked_labels(labels, image)
    if grid.resampling is not None:
        cutouts = _resampled(image, labels, grid.resampling)
    elif labels is None:
        cutouts = [cut_masked(image)]
    else:
        cutouts = cut_labelled(image, labels, settings.reach)
    return [resegmented(cutout, settings.resegment, settings.outliers) for cutout in cutouts]


def prepare_map(image: Image, settings: TextureSettings, grid: Grid) -> Image:
    """The whole image, resampled, and masked to the values that re-segmentation keeps."""
    if grid.resampling is not None:
        image = grid.resampling.whole(image)
    if settings.resegment is not None:
        image = masked_to(image, settings.resegment)
    if settings.outliers is not None:
        image = masked_to(image, range_of_inliers(image.fold, settings.outliers))
    return image


def _resampled(image: Image, labels: np.ndarray | None, resampling: Resampling) -> list[Cutout]:
    """Each label is resampled as a mask of its own, so that its row is what that mask gives."""
    if labels is None:
        return [Cutout.single(*resampling.masked(image).read())]
    image, cutouts = image.loaded(), []
    for label, box in labelled_boxes(labels).items():
        inside = labels[box] == label
        if image.mask is not None:
            inside &= included(image.mask[box])
        cutouts.append(Cutout.single(*resampling.region(image, box, inside).read(), label))
    return cutouts
