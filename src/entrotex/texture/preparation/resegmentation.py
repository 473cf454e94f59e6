"""IBSI's re-segmentation: drop the voxels whose values are out of range, and then the outliers."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from entrotex.arrays.image import Image
from entrotex.arrays.storage import in_memory, is_lazy
from entrotex.arrays.validity import included
from entrotex.arrays.value_range import Fold, Range
from entrotex.texture.preparation.cutting import Cutout

_ROUNDING = 1e-12


def resegmented(cutout: Cutout, limits: Range | None, sigmas: float | None) -> Cutout:
    """An outlier lies more than so many standard deviations from its region's mean."""
    if limits is not None:
        cutout = _without(cutout, ~_within(cutout.values, limits))
    if sigmas is not None:
        values, places, bounds = cutout.voxels
        regions = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
        counts = np.bincount(regions).clip(1)
        means = np.bincount(regions, values.astype(float)) / counts
        deviations = values - means[regions]
        reach = _reach(means, np.bincount(regions, deviations**2) / counts, sigmas)
        outliers = np.zeros(cutout.values.shape, bool)
        outliers.ravel()[places] = np.abs(deviations) > reach[regions]
        cutout = _without(cutout, outliers)
    return cutout


def masked_to(image: Image, limits: Range) -> Image:
    """With the values outside the limits excluded; lazily for Dask."""
    values = image.values if is_lazy(image.values) else in_memory(image.values)
    inside = _within(values, limits)
    if is_lazy(inside) and image.mask is not None:
        return replace(image, mask=None).masked(
            inside & image.mask.map_blocks(included, dtype=bool)
        )
    return image.masked(inside)


def range_of_inliers(fold: Fold, sigmas: float) -> Range:
    """The values within so many standard deviations of the mean of all that `fold` covers."""

    def sums(centre: float, values: np.ndarray, excluded: np.ndarray | None) -> np.ndarray:
        deviations = (values if excluded is None else values[~excluded]).astype(float) - centre
        return np.array([deviations.size, deviations.sum(), np.square(deviations).sum()])

    count, total, _ = fold(partial(sums, 0.0), np.add)
    mean = total / max(count, 1)
    reach = _reach(mean, fold(partial(sums, mean), np.add)[2] / max(count, 1), sigmas)
    return float(mean - reach), float(mean + reach)


def _within(values: Any, limits: Range) -> Any:
    with np.errstate(over="ignore"):  # A limit may be too large for a narrow float.
        return (values >= limits[0]) & (values <= limits[1])


def _reach(mean: Any, variance: Any, sigmas: float) -> Any:
    """Rounding alone can set equal values one deviation off their mean, so allow for it."""
    return sigmas * np.sqrt(variance) + _ROUNDING * np.abs(mean)


def _without(cutout: Cutout, unwanted: np.ndarray) -> Cutout:
    excluded, dropped = cutout.excluded, cutout.dropped
    newly = unwanted if excluded is None else unwanted & ~excluded
    return replace(
        cutout,
        excluded=newly if excluded is None else newly | excluded,
        dropped=newly if dropped is None else newly | dropped,
    )
