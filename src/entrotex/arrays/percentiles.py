"""Exact percentiles of an image that is read piece by piece."""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

Range = tuple[float, float]
# Like `Image.fold`: takes a function of (values, excluded), and one that combines two results.
Fold = Callable[[Callable[[np.ndarray, np.ndarray | None], Any], Callable[[Any, Any], Any]], Any]

_DIGIT = 16  # The bits of a percentile that one pass over the image settles.


def percentile_range(fold: Fold, dtype: np.dtype, percentiles: Range) -> Range | None:
    """Two percentiles of the valid values, rounded outwards to values that occur."""
    return next(iter(percentile_ranges(fold, dtype, [percentiles])), None)


def percentile_ranges(fold: Fold, dtype: np.dtype, pairs: list[Range]) -> list[Range]:
    """By radix selection, which needs neither a sort nor the whole image in memory."""
    dtype = _sortable_type(dtype)
    prefixes = [0, 0] * len(pairs)
    ranks: list[int] = []
    for shift in range(8 * dtype.itemsize - _DIGIT, -1, -_DIGIT):
        distinct = sorted(set(prefixes))
        counts = fold(partial(_digit_counts, tuple(distinct), shift), operator.add)
        if not ranks:
            if (last := int(counts.sum()) - 1) < 0:
                return []
            for low, high in pairs:
                ranks += math.floor(last * low / 100), math.ceil(last * high / 100)
        for end, prefix in enumerate(prefixes):
            own = counts[distinct.index(prefix)]
            digit = int(np.searchsorted(np.cumsum(own), ranks[end], side="right"))
            ranks[end] -= int(own[:digit].sum())
            prefixes[end] = prefix << _DIGIT | digit
    ends = _from_keys(np.array(prefixes, f"u{dtype.itemsize}"), dtype).tolist()
    return list(zip(ends[::2], ends[1::2], strict=True))


def _digit_counts(
    prefixes: tuple[int, ...], shift: int, values: np.ndarray, excluded: np.ndarray | None
) -> np.ndarray:
    """For each prefix, the histogram of the next digit of the keys that begin with it."""
    keys = _to_keys(values.ravel() if excluded is None else values[~excluded]) >> shift
    starts, digits = keys >> _DIGIT, keys.astype(np.uint16)
    return np.array([np.bincount(digits[starts == e], minlength=1 << _DIGIT) for e in prefixes])


def _sortable_type(dtype: np.dtype) -> np.dtype:
    return np.dtype(f"{dtype.kind.replace('b', 'u')}{min(max(dtype.itemsize, 2), 8)}")


def _to_keys(values: np.ndarray) -> np.ndarray:
    """Unsigned integers in the order of the values."""
    dtype = _sortable_type(values.dtype)
    raw, sign = np.asarray(values, dtype).view(f"u{dtype.itemsize}"), 1 << 8 * dtype.itemsize - 1
    if dtype.kind == "f":  # A negative number has all its bits flipped, and any other its sign.
        return raw ^ (-(raw >> 8 * dtype.itemsize - 1) | sign)
    return raw ^ sign if dtype.kind == "i" else raw


def _from_keys(keys: np.ndarray, dtype: np.dtype) -> np.ndarray:
    sign = 1 << 8 * dtype.itemsize - 1
    if dtype.kind == "f":
        return np.where(keys >= sign, keys ^ sign, ~keys).view(dtype)
    return (keys ^ sign if dtype.kind == "i" else keys).view(dtype)
