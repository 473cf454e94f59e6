"""Co-occurrence features of the window around each pixel."""

from collections.abc import Iterable
from typing import Any, Unpack

from entrotex.arrays.binning import PixelOptions
from entrotex.texture.glcm.features import DEFAULT_MAP_FEATURES
from entrotex.texture.maps import texture_map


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
    >>> stripes = [[0, 1, 0, 1]] * 3
    >>> glcm_map(stripes, 1, ["contrast"], offsets=[(0, 1)], levels=2)["contrast"][1]
    array([1., 1., 1., 1.])
    """
    return texture_map(
        image,
        DEFAULT_MAP_FEATURES if features is None else features,
        radius,
        offsets=offsets,
        levels=levels,
        workers=workers,
        symmetric=symmetric,
        aggregation=aggregation,
        border=border,
        q=q,
        base=base,
        normalize=normalize,
        **options,
    )
