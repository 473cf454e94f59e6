"""A co-occurrence feature at every angle and distance."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any, Unpack

import numpy as np

from entrotex.arrays.binning import PixelOptions
from entrotex.arrays.quantization import Quantization, grey_and_binning
from entrotex.errors import InputError
from entrotex.kernels.polar import counts_of_counts, sum_products
from entrotex.measures.family import Measure
from entrotex.measures.histograms import Histograms
from entrotex.texture.glcm.regions import features_by_offset

# Each angle's (row, column) step. The four opposite angles only transpose the matrices.
ANGLES = (0, 45, 90, 135)
STEPS = ((0, 1), (-1, 1), (-1, 0), (-1, -1))
# Up to these, the polar kernels need little memory and cannot overflow.
MOST_FAST_LEVELS, MOST_FAST_PIXELS = 256, 1 << 22


def polar_map(
    image: Any,
    measure: str = "gaussian",
    max_distance: int = 31,
    levels: int | None = None,
    **options: Any,
) -> np.ndarray:
    """The polar interaction map of Susan and Hanmandlu (2013), after Chetverikov and Haralick.

    Element ``[k, d − 1]`` is the measure of the non-symmetric co-occurrence matrix at angle
    ``45k`` degrees and distance d. Angles turn anticlockwise from the right, and a diagonal step
    moves d pixels along both axes. Where a pattern repeats, correlation peaks and entropy dips.

    Parameters
    ----------
    image : array_like
        A 2-D image, larger than `max_distance` both ways.
    measure : str
        `correlation`, or any measure of `entropy`.
    max_distance : int
        The longest distance, in pixels.
    levels : int, optional
        The default is 256.
    **options
        `q`, `base` and `normalize` as in `entropy`; `bin_width`, `value_range`, `percentiles`,
        `mask` and `channel_axis` as in `quantize`.

    Returns
    -------
    ndarray of shape (8, max_distance)
        NaN where a mask leaves an offset no pairs.

    Examples
    --------
    >>> stripes = np.tile([0, 0, 0, 1, 1, 1], (40, 10))
    >>> polar_map(stripes, "correlation", max_distance=6)[0].round(1).tolist()
    [0.4, -0.3, -1.0, -0.4, 0.3, 1.0]
    """
    return polar_maps(image, [measure], max_distance, levels, **options)[measure]


def polar_maps(
    image: Any,
    measures: Sequence[str],
    max_distance: int = 31,
    levels: int | None = None,
    *,
    q: float = 2.0,
    base: float = 2.0,
    normalize: bool = False,
    **options: Unpack[PixelOptions],
) -> dict[str, np.ndarray]:
    """Like `polar_map`, for several measures that share their counting."""
    entropies = [Measure(name, q, base, normalize) for name in measures if name != "correlation"]
    plane, binning = grey_and_binning(image, levels, **options)
    plane = plane.spatial().loaded()
    _check_fit(plane.shape, max_distance)
    bins = Quantization.of(plane, binning)
    grey, offsets = bins.apply_whole(plane), polar_offsets(range(1, max_distance + 1))

    if bins.levels <= MOST_FAST_LEVELS and grey.size <= MOST_FAST_PIXELS:
        found = {"correlation": _correlations(grey, offsets)} if "correlation" in measures else {}
        if entropies:
            matrices = Histograms(*counts_of_counts(grey, offsets).astype(float))
            found |= {measure.name: measure(matrices, bins.levels**2) for measure in entropies}
    else:
        found = features_by_offset(
            np.ma.masked_less(grey, 0),
            measures,
            offsets,
            bins.levels,
            symmetric=False,
            q=q,
            base=base,
            normalize=normalize,
            value_range=(0, bins.levels - 1),
        )
    if np.isnan(found[measures[0]]).all():
        raise InputError("image has no pair of valid pixels: the mask is empty, or nearly so")
    return {name: np.tile(found[name].reshape(-1, len(ANGLES)).T, (2, 1)) for name in measures}


def polar_offsets(distances: Iterable[int]) -> np.ndarray:
    """The offsets at the four angles, for each distance in turn."""
    return np.multiply.outer(list(distances), STEPS).reshape(-1, 2)


def _check_fit(shape: tuple[int, ...], max_distance: int) -> None:
    if len(shape) != 2:
        raise InputError(f"image has shape {shape}; it needs 2 axes, or channel_axis for colour")
    if not (isinstance(max_distance, Integral) and max_distance >= 1):
        raise InputError(f"max_distance is {max_distance!r}; it must be a whole number from 1")
    if max_distance >= min(shape):
        raise InputError(
            f"max_distance {max_distance} is longer than the {shape[0]} x {shape[1]} image allows; "
            f"use at most {min(shape) - 1}"
        )


def _correlations(grey: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    sums = np.empty((6, len(offsets)), np.int64)
    sum_products(grey.astype(np.uint8 if grey.min() >= 0 else np.int16), offsets, sums)
    n, i, j, ii, jj, ij = sums
    spread = np.sqrt(n * ii - i * i) * np.sqrt(n * jj - j * j)
    # As in `glcm_features`, pairs that do not vary correlate perfectly.
    otherwise = np.where(n > 0, 1.0, np.nan)
    return np.divide(n * ij - i * j, spread, out=otherwise, where=spread > 0).clip(-1, 1)
