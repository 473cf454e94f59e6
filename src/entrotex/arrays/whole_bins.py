"""Bin integers in whole numbers, which is faster than in floats and never rounds."""

import math
from typing import Any, NamedTuple

import numpy as np


class WholeBins(NamedTuple):
    """The steps from a value to floor((value − low) · times / over), for one type of pixel."""

    work: Any  # the narrowest type in which nothing overflows
    ends: np.ndarray | None  # of the range, if values can lie outside it
    low: int
    times: int
    over: int
    last: int | None  # the last level, if the range's top would fall beyond it

    def apply(self, values: np.ndarray) -> np.ndarray:
        if values.dtype.kind == "u" and values.itemsize == 8 and self.work is np.int64:
            values = np.minimum(values, 2**63 - 1)
        levels = values.astype(self.work, order="C")
        if self.ends is not None:
            levels.clip(*self.ends, out=levels)
        if self.low:
            levels -= self.low
        if self.times > 1:
            levels *= self.times
        if self.over > 1:
            levels //= self.over
        if self.last is not None:
            np.minimum(levels, self.last, out=levels)
        return levels


def whole_bins(
    dtype: np.dtype, levels: int, low: int, high: int, times: int, over: int
) -> WholeBins:
    """For pixels of this type, and `levels` bins that span `low` to `high`."""
    common = math.gcd(times, over)
    times, over = times // common, over // common
    limits = np.iinfo(np.uint8 if dtype.kind == "b" else dtype)
    largest = max((high - low) * times, over, -low, high)
    work: Any = np.int64 if largest < 2**63 else object
    if largest <= limits.max and low >= limits.min:
        work = limits.dtype.type
    elif max(largest, limits.max) < 2**31:
        work = np.int32
    ends = np.array([low, high], work) if low > limits.min or high < limits.max else None
    last = levels - 1 if (high - low) * times // over >= levels else None
    return WholeBins(work, ends, low, times, over, last)
