"""The range of the valid values of an image, exact however the image is chunked."""

import math
import operator
from functools import partial

import numpy as np

from entrotex.arrays.pixels import Pixels

_DIGIT = 16  # bits that one pass over the image settles


def extremes(pixels: Pixels) -> tuple[float, float]:
    """The least and the greatest finite valid value; (0, 0) if there is none."""
    low, high = pixels.fold(_extremes, lambda a, b: (min(a[0], b[0]), max(a[1], b[1])))
    return (low, high) if low <= high else (0, 0)


def _extremes(values: np.ndarray, excluded: np.ndarray | None) -> tuple[float, float]:
    if values.size == 0 or (excluded is not None and excluded.all()):
        return math.inf, -math.inf
    if excluded is not None:  # faster than selecting through a scattered mask
        values = np.where(excluded, values.flat[excluded.argmin()], values)
    number = float if values.dtype.kind == "f" else int
    low, high = number(values.min()), number(values.max())
    return (
        _extremes(values, np.isinf(values)) if math.isinf(low) or math.isinf(high) else (low, high)
    )


def percentile_range(pixels: Pixels, percentiles: tuple[float, float]) -> tuple[float, float]:
    """Two percentiles of the finite valid values, rounded outwards to values that occur.

    They are found by radix selection, which needs neither a sort nor the whole image in memory.
    """
    dtype = _sortable_type(pixels.values.dtype)
    bits = 8 * dtype.itemsize
    prefixes = [0, 0]
    ranks: list[int] = []
    for shift in range(bits - _DIGIT, -1, -_DIGIT):
        counts = pixels.fold(partial(_digit_counts, tuple(prefixes), shift), operator.add)
        if not ranks:
            last = int(counts[0].sum()) - 1
            if last < 0:
                return 0, 0
            ranks = [
                math.floor(last * percentiles[0] / 100),
                math.ceil(last * percentiles[1] / 100),
            ]
        for end in range(2):
            digit = int(np.searchsorted(np.cumsum(counts[end]), ranks[end], side="right"))
            ranks[end] -= int(counts[end, :digit].sum())
            prefixes[end] = prefixes[end] << _DIGIT | digit
    low, high = _from_keys(np.array(prefixes, f"u{dtype.itemsize}"), dtype).tolist()
    return low, high


def _digit_counts(
    prefixes: tuple[int, ...], shift: int, values: np.ndarray, excluded: np.ndarray | None
) -> np.ndarray:
    """For each prefix, the histogram of the next digit of the keys that begin with it."""
    values = values.ravel() if excluded is None else values[~excluded]
    keys = _to_keys(values[np.isfinite(values)]) >> shift
    digits = (keys[keys >> _DIGIT == prefix].astype(np.uint16) for prefix in prefixes)
    return np.array([np.bincount(each, minlength=1 << _DIGIT) for each in digits])


def _sortable_type(dtype: np.dtype) -> np.dtype:
    return np.dtype(f"{dtype.kind.replace('b', 'u')}{min(max(dtype.itemsize, 2), 8)}")


def _to_keys(values: np.ndarray) -> np.ndarray:
    """Unsigned integers in the order of the values."""
    dtype = _sortable_type(values.dtype)
    raw, sign = values.astype(dtype).view(f"u{dtype.itemsize}"), 1 << 8 * dtype.itemsize - 1
    if dtype.kind == "f":
        return np.where(raw >= sign, ~raw, raw ^ sign)
    return raw ^ sign if dtype.kind == "i" else raw


def _from_keys(keys: np.ndarray, dtype: np.dtype) -> np.ndarray:
    sign = 1 << 8 * dtype.itemsize - 1
    if dtype.kind == "f":
        return np.where(keys >= sign, keys ^ sign, ~keys).view(dtype)
    return (keys ^ sign if dtype.kind == "i" else keys).view(dtype)
