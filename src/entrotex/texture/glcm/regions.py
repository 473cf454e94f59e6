"""Co-occurrence matrices of a whole image or region, and their features."""

import warnings
from collections.abc import Iterable
from typing import Any, Unpack

import numpy as np

from entrotex.arrays.binning import Binning, PixelOptions
from entrotex.arrays.image import Image
from entrotex.arrays.quantization import Quantization, grey_and_binning
from entrotex.errors import InputError
from entrotex.measures.family import MEASURES
from entrotex.texture.glcm.features import DEFAULT_LEVELS, FEATURES, Feature, select_features
from entrotex.texture.glcm.matrices import Matrices, Source, level_bits, occupied_cells
from entrotex.texture.offsets import Aggregation, checked_offsets, require_fit

MAX_CELLS = 1 << 28  # in all that `glcm` returns: 2 GiB


class NoPairsWarning(RuntimeWarning):
    """A region holds no pair of valid pixels, so its features are NaN."""


class Features(dict[str, float]):
    """Features by name, with the `quantization` behind them and the `reason` if they are NaN."""

    quantization: Quantization
    reason: str | None = None


def glcm(
    image: Any,
    offsets: Any = None,
    levels: int | None = None,
    symmetric: bool = True,
    **options: Unpack[PixelOptions],
) -> np.ndarray:
    """Grey-level co-occurrence matrices (Haralick, Shanmugam and Dinstein 1973).

    ``counts[k, i, j]`` is the number of pixels of level i whose partner, ``offsets[k]`` away,
    has level j. Both must be valid.

    Parameters
    ----------
    image : array_like
        An image or a volume. It is loaded into memory.
    offsets : list of (row, column) or (slice, row, column), optional
        The default is 0°, 45°, 90° and 135°, which are (0, 1), (−1, 1), (−1, 0) and (−1, −1),
        and in a volume all 13 directions.
    levels : int, optional
        The default is 32.
    symmetric : bool
        Count each pair in both orders.
    **options
        As in `quantize`: `bin_width`, `value_range`, `percentiles`, `mask` and `channel_axis`.

    Returns
    -------
    ndarray of int64, shape (offsets, levels, levels)

    Examples
    --------
    >>> glcm([[0, 0, 1]], offsets=[(0, 1)], levels=2, symmetric=False).tolist()
    [[[1, 1], [0, 0]]]
    """
    grey, binning = grey_and_binning(image, levels, **options)
    steps = checked_offsets(offsets, grey.spatial())
    if offsets is not None:
        require_fit(steps, grey.shape, "image")
    volume, quantization = _quantized(grey, binning)
    levels = quantization.levels
    if len(steps) * levels**2 > MAX_CELLS:
        raise InputError(
            f"{len(steps)} matrices of {levels:,} levels exceed {MAX_CELLS:,} cells; "
            "use fewer levels, or glcm_features, which never builds them"
        )
    matrices = np.zeros((len(steps), levels, levels), np.int64)
    cells = occupied_cells([(volume, [step]) for step in steps], levels, bool(symmetric))
    for matrix, (codes, counts) in zip(matrices, cells, strict=True):
        i, j = np.divmod(codes, 1 << level_bits(levels))
        matrix[i, j] = counts
        if symmetric:
            matrix[j, i] += counts
    if not matrices.any():
        warnings.warn(_why_no_pairs(volume), NoPairsWarning, stacklevel=2)
    return matrices


def glcm_features(
    image: Any,
    features: str | Iterable[str] | None = None,
    offsets: Any = None,
    levels: int | None = None,
    *,
    symmetric: bool = True,
    aggregation: str = "averaged",
    q: float = 2.0,
    base: float = 2.0,
    normalize: bool = False,
    **options: Unpack[PixelOptions],
) -> Features:
    """Co-occurrence features of an image, a volume or a masked region of one.

    Time and memory follow the number of pairs, not the square of the levels.

    Parameters
    ----------
    image, offsets, levels, symmetric
        As in `glcm`.
    features : list of str, optional
        Any of IBSI's 25 features, `energy`, and the six entropy measures. The default is all.
    aggregation : str
        `averaged` takes the mean of each feature over the offsets that have pairs; `merged`
        counts all offsets into one matrix. IBSI's other four ways keep pairs within the slices
        along the first axis: `2d_averaged`, `2d_slice_merged`, `2.5d_direction_merged` and
        `2.5d_merged`.
    q, base, normalize
        As in `entropy`, for the six measures. A matrix has levels² outcomes.
    **options
        As in `quantize`: `bin_width`, `value_range`, `percentiles`, `mask` and `channel_axis`.

    Returns
    -------
    dict of float
        Its attribute `quantization` is the one that was used. Without any pair the values are
        NaN, and its attribute `reason` and a `NoPairsWarning` say why.

    References
    ----------
    Zwanenburg et al., The Image Biomarker Standardization Initiative, Radiology 295:328-338 (2020).

    Examples
    --------
    >>> glcm_features([[0, 0, 1, 1, 0]], ["contrast", "entropy"], offsets=[(0, 1)], levels=2)
    {'contrast': 0.5, 'entropy': 2.0}
    """
    chosen = select_features(FEATURES if features is None else features, q, base, normalize)
    how = Aggregation.named(aggregation)
    grey, binning = grey_and_binning(image, levels, **options)
    steps = checked_offsets(offsets, grey.spatial(), how.in_plane)
    if offsets is not None:
        require_fit(steps, grey.shape, "image")
    volume, quantization = _quantized(grey, binning)

    parts = volume[:, None] if how.by_slice else [volume]
    sources = [(part, group) for part in parts for group in how.groups(steps)]
    table, has_pairs = _measure(chosen, sources, quantization.levels, symmetric)
    if has_pairs.any():
        result = Features(zip(chosen, table[:, has_pairs].mean(axis=1).tolist(), strict=True))
    else:
        result = Features(dict.fromkeys(chosen, np.nan))
        result.reason = _why_no_pairs(volume)
        warnings.warn(f"the features are NaN: {result.reason}", NoPairsWarning, stacklevel=2)
    result.quantization = quantization
    return result


def features_by_offset(
    image: Any,
    features: str | Iterable[str],
    offsets: Any,
    levels: int | None = None,
    *,
    symmetric: bool = True,
    q: float = 2.0,
    base: float = 2.0,
    normalize: bool = False,
    **options: Unpack[PixelOptions],
) -> dict[str, np.ndarray]:
    """Like `glcm_features`, with one value per offset; NaN where an offset has no pairs."""
    chosen = select_features(features, q, base, normalize)
    grey, binning = grey_and_binning(image, levels, **options)
    steps = checked_offsets(offsets, grey.spatial())
    volume, quantization = _quantized(grey, binning)
    sources = [(volume, [step]) for step in steps]
    table, has_pairs = _measure(chosen, sources, quantization.levels, symmetric)
    return dict(zip(chosen, np.where(has_pairs, table, np.nan), strict=True))


def _quantized(grey: Image, binning: Binning) -> tuple[np.ndarray, Quantization]:
    """The levels as a volume in memory; an image is one slice."""
    grey = grey.loaded()
    quantization = Quantization.of(grey, binning, DEFAULT_LEVELS)
    return quantization.apply_whole(grey).reshape((1, *grey.shape)[-3:]), quantization


def _measure(
    features: dict[str, Feature], sources: list[Source], levels: int, symmetric: bool
) -> tuple[np.ndarray, np.ndarray]:
    """A table of features by matrix, and which matrices have pairs."""
    needs_marginals = not features.keys() <= MEASURES.keys()
    batch = max((1 << 16) // levels, 1)  # bounds the memory of the marginals
    tables, has_pairs = [], []
    for start in range(0, len(sources), batch):
        matrices = Matrices(
            sources[start : start + batch], levels, bool(symmetric), needs_marginals
        )
        tables.append([feature(matrices) for feature in features.values()])
        has_pairs.append(matrices.has_pairs)
    return np.hstack([np.array(table) for table in tables]), np.concatenate(has_pairs)


def _why_no_pairs(volume: np.ndarray) -> str:
    if volume.max() < 0:
        return "no pixel is valid (the mask is empty, or all are NaN or nodata)"
    return "there are no pairs (no two valid pixels are one offset apart)"
