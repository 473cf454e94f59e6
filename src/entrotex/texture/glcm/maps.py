"""Co-occurrence features of the window around each pixel."""

import math
from collections.abc import Iterable
from functools import partial
from typing import Any, Unpack

import numpy as np

from entrotex.arrays.binning import PixelOptions
from entrotex.arrays.quantization import Quantization, grey_and_binning
from entrotex.arrays.tiling import Window, map_windows, windows_in
from entrotex.errors import InputError
from entrotex.texture.glcm.features import (
    DEFAULT_LEVELS,
    DEFAULT_MAP_FEATURES,
    Feature,
    select_features,
)
from entrotex.texture.glcm.window_pairs import WindowPairs
from entrotex.texture.offsets import Aggregation, Offset, checked_offsets, fits, require_fit

MAX_PAIRS = 32_767  # in one matrix; the kernel counts each twice, in 16 bits
MAX_LEVELS = 4096


def glcm_map(
    image: Any,
    radius: int | tuple[int, ...] = 3,
    features: str | Iterable[str] | None = None,
    offsets: Any = None,
    levels: int | None = None,
    workers: int | None = None,
    *,
    symmetric: bool = True,
    aggregation: str = "averaged",
    border: str = "shrink",
    q: float = 2.0,
    base: float = 2.0,
    normalize: bool = False,
    **options: Unpack[PixelOptions],
) -> dict[str, Any]:
    """`glcm_features` of the square (or cube) around each pixel, with one quantisation for all.

    A pair counts if both of its pixels are valid and inside the window. Features that are asked
    for together share their work.

    Parameters
    ----------
    image, border, workers
        As in `entropy_map`.
    radius : int, or one int per axis
        The window is 2 · radius + 1 wide, and holds at most 32,767 pixels.
    features : list of str, optional
        The default is contrast, dissimilarity, homogeneity, correlation and entropy.
    levels : int, optional
        At most 4,096. The default is 32.
    offsets, symmetric, aggregation, q, base, normalize
        As in `glcm_features`.
    **options
        As in `quantize`: `bin_width`, `value_range`, `percentiles`, `mask` and `channel_axis`.

    Returns
    -------
    dict of arrays of float64
        The same kind of array as `image`; NaN at excluded pixels and where a window has no pair.
        Compute lazy maps together, as in ``dask.compute(maps)``, so that they share their work.

    Examples
    --------
    >>> stripes = np.tile([0, 1], (3, 2))
    >>> glcm_map(stripes, 1, ["contrast"], offsets=[(0, 1)], levels=2)["contrast"][1]
    array([1., 1., 1., 1.])
    """
    names = DEFAULT_MAP_FEATURES if features is None else features
    chosen = select_features(names, q, base, normalize)
    how = Aggregation.named(aggregation)
    grey, binning = grey_and_binning(image, levels, **options)
    axes = len(grey.spatial().shape)
    window = Window.checked(radius, border, grey, MAX_PAIRS)
    steps = checked_offsets(offsets, grey, how.in_plane)
    require_fit(steps, window.shape[-axes:], "window")
    if offsets is not None and border == "shrink":
        require_fit(steps, grey.shape, "image")

    window = window.within(grey.shape)
    box = (1, *window.shape[1:]) if how.by_slice else window.shape
    groups = how.groups([step for step in steps if fits(step, box)])
    if any(len(group) * math.prod(box) > MAX_PAIRS for group in groups):
        raise InputError(
            f"radius {radius} merges more than {MAX_PAIRS:,} pairs into one matrix; "
            "use a smaller radius, or average the offsets"
        )
    quantization = Quantization.of(grey, binning, DEFAULT_LEVELS, MAX_LEVELS)
    statistics = partial(
        _write_averages,
        list(chosen.values()),
        groups,
        box,
        window,
        quantization.levels,
        bool(symmetric),
    )
    return map_windows(statistics, list(chosen), grey, quantization, window, workers)


def _write_averages(
    features: list[Feature],
    groups: list[list[Offset]],
    box: tuple[int, ...],
    window: Window,
    levels: int,
    symmetric: bool,
    tile: np.ndarray,
    results: list[np.ndarray],
) -> None:
    """Write the mean of each feature over a window's matrices that have pairs."""
    totals: list[Any] = [0.0] * len(features)
    matrices: Any = 0.0
    for group in groups:
        pairs = WindowPairs(tile, box, group, levels, symmetric)
        empty = pairs.empty()
        matrices += 1.0 if empty is None else ~empty
        for index, feature in enumerate(features):
            totals[index] += feature(pairs) if empty is None else np.where(empty, 0, feature(pairs))

    def over_slices(values: Any) -> Any:
        """Where each slice has its own matrices, add up those of a window."""
        if box == window.shape:
            return values
        values, count = np.broadcast_to(values, windows_in(tile, box)), len(results[0])
        return sum(values[z : z + count] for z in range(window.shape[0]))

    matrices = over_slices(matrices)
    for total, result in zip(totals, results, strict=True):
        np.divide(over_slices(total), matrices, out=result)
