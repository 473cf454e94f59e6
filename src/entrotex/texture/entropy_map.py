"""The entropy of the grey levels around each pixel."""

import math
from typing import Any, Unpack

import numpy as np

from entrotex.arrays.binning import PixelOptions
from entrotex.arrays.quantization import Quantization, grey_and_binning
from entrotex.arrays.tiling import Window, map_windows
from entrotex.measures.family import Measure
from entrotex.texture.window_histograms import WindowHistograms

MAX_WINDOW = 65_535  # pixels; the kernel counts in 16 bits


def entropy_map(
    image: Any,
    radius: int | tuple[int, ...] = 2,
    measure: str = "shannon",
    q: float = 2.0,
    border: str = "shrink",
    workers: int | None = None,
    *,
    base: float = 2.0,
    normalize: bool = False,
    levels: int | None = None,
    **options: Unpack[PixelOptions],
) -> Any:
    """The entropy of the histogram of the square (or cube) around each pixel.

    Parameters
    ----------
    image : array_like, Dask array or DataArray
        An image or a volume.
    radius : int, or one int per axis
        The window is 2 · radius + 1 wide, and holds at most 65,535 pixels.
    measure, q, base
        As in `entropy`.
    border : str
        `shrink` counts only the pixels inside the image. `symmetric`, `reflect`, `edge` and
        `wrap` extend it as `numpy.pad` does.
    workers : int, optional
        The number of threads; the default is one per core. The result does not depend on it.
    normalize : bool
        Scale to 0 for a flat window and 1 for a uniform distribution on as many outcomes as
        there are levels or pixels in a window, whichever is fewer.
    levels, **options
        As in `quantize`: `bin_width`, `value_range`, `percentiles`, `mask` and `channel_axis`.
        Excluded pixels are never counted, and are NaN in the map.

    Returns
    -------
    array of float64
        The same kind of array as `image`. A Dask array stays lazy, and a DataArray records the
        quantisation in its `attrs`.

    References
    ----------
    Florindo and Metze, Entropy 23:1259 (2021), eqs. 6 to 8.

    Examples
    --------
    >>> entropy_map(np.arange(9).reshape(3, 3), radius=1).round(2)
    array([[2.  , 2.58, 2.  ],
           [2.58, 3.17, 2.58],
           [2.  , 2.58, 2.  ]])
    """
    entropy = Measure(measure, q, base, normalize)
    grey, binning = grey_and_binning(image, levels, **options)
    window = Window.checked(radius, border, grey.spatial(), MAX_WINDOW)
    quantization = Quantization.of(grey, binning)
    outcomes = min(math.prod(window.shape), quantization.levels)
    window = window.within(grey.shape)

    def statistics(tile: np.ndarray, results: list[np.ndarray]) -> None:
        (result,), boxes = results, np.array([window.shape])
        centres = tile[tuple(slice(side // 2, -(side // 2) or None) for side in window.shape)]
        histograms = WindowHistograms(
            tile[None], boxes, result.shape, quantization.levels, centres=centres
        )
        entropy(histograms, outcomes, out=result)

    return map_windows(statistics, [measure], grey, quantization, window, workers)[measure]
