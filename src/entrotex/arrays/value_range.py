"""The range of the valid values of an image, the same however the image is cut up."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from entrotex.arrays.percentiles import Fold, Range, percentile_ranges

# A value is extreme if it lies this many widths of the bulk beyond the bulk, as in Tukey's rule.
FENCE = 1.5
# Outside the bulk, at each end, is one pixel in this many, up to a limit; in a small image, more.
ONE_IN, MOST_EXTREME_PIXELS = 1000, 1 << 16
ONE_IN_SMALL, MOST_IN_SMALL = 200, 32
# The bulk of a few pixels is narrow by chance, so their fence stands further off.
SMALL_REGION, SMALL_REGION_FENCE = 50, 10
LEAST_PIXELS_WITH_A_BULK = 16
# A range squeezes the pixels between two percentiles if they fill less than this share of it.
SQUEEZED = 1 / 32
NEARLY_ALL, MOST = (2, 98), (10, 90)
LEAST_PIXELS_TO_SQUEEZE, SAMPLED_PIXELS = 100, 2048
# A plateau has this share of the range to itself, and leaves the texture less than the next share.
PLATEAU_GAP, BESIDE_PLATEAU = 1 / 4, 1 / 8
MOST_IN_SPOTS = 0.1  # Of the pixels. A larger plateau must have a single value.
# The nodata values that `range_without_outliers` knows. Stored models depend on them.
WHOLE_FILLS = (-999, -9999, -99999, -32767, -32768, -(2**31))
FLOAT_FILLS = (1e20, 1e30, 9.96921e36, 3.40282e38, 1.79769e308)  # of either sign
FILL_ROUNDING, NEAR_A_FILL = 1e-4, 100
_CLIPPED = (
    "some pixels lie far beyond all the others, and are counted in the end levels; "
    "mask them if they are no data, or to span them too, set `percentiles` to 0 and 100"
)
_SQUEEZED = (
    "the texture fills only a small part of the range, and so has to share a few levels; "
    "narrow it with `value_range` or `percentiles`, or mask what lies far from it"
)
_SORTED_PER_TAIL = 64  # Up to this many times a tail's length, sorting is the quickest way to it.


def few_of(pixels: int) -> int:
    """How many at each end are not of the bulk."""
    if pixels < SMALL_REGION:
        return int(pixels >= LEAST_PIXELS_WITH_A_BULK)
    in_small_image = min((pixels - SMALL_REGION) // ONE_IN_SMALL + 1, MOST_IN_SMALL)
    return min(max(pixels // ONE_IN, in_small_image), MOST_EXTREME_PIXELS)


@dataclass(frozen=True)
class Tails:
    """The `lowest` and the `highest` of `count` valid values, each from its end inwards."""

    count: int
    lowest: np.ndarray
    highest: np.ndarray

    @classmethod
    def of(cls, length: int, values: np.ndarray, excluded: np.ndarray | None) -> "Tails":
        values = values.ravel() if excluded is None else values[~excluded]
        if values.size <= _SORTED_PER_TAIL * length or length == 1:
            ordered = np.sort(values) if length > 1 or not values.size else _ends(values)
            return cls(values.size, ordered[:length], ordered[::-1][:length])
        # Laid out as a table, the lowest values are in the columns with the lowest minima.
        rows = math.isqrt(values.size // length)
        table = values[: values.size // rows * rows].reshape(rows, -1)
        rest = values[table.size :]
        low = table.take(table.min(axis=0).argpartition(length)[:length], axis=1)
        high = table.take(table.max(axis=0).argpartition(-length)[-length:], axis=1)
        lowest, highest = (np.sort(np.append(each, rest)) for each in (low, high))
        return cls(values.size, lowest[:length], highest[::-1][:length])

    def joined(self, length: int, other: "Tails") -> "Tails":
        lowest = np.sort(np.append(self.lowest, other.lowest))
        highest = np.sort(np.append(self.highest, other.highest))
        return Tails(self.count + other.count, lowest[:length], highest[::-1][:length])


def _ends(values: np.ndarray) -> np.ndarray:
    return np.array([values.min(), values.max()])


def _tails(fold: Fold, length: int) -> Tails:
    return fold(partial(Tails.of, length), lambda first, second: first.joined(length, second))


def extremes(fold: Fold) -> Range | None:
    """The least and the greatest valid value, or None if there is none."""
    tails = _tails(fold, 1)
    return (plain_number(tails.lowest[0]), plain_number(tails.highest[0])) if tails.count else None


def default_range(fold: Fold, pixels: int) -> Range | None:
    """The extremes of at most this many `pixels`, less those that would squeeze all the others.

    A few far values are left out silently. A far plateau, or up to 2% at each end, is left out
    with a warning. Any others may be the image's subject: they stay, and a warning names the cost.
    """
    length, stride = few_of(pixels) + 1, pixels // SAMPLED_PIXELS | 1

    def summarize(values: np.ndarray, excluded: np.ndarray | None) -> Any:
        valid = values.ravel() if excluded is None else values[~excluded]
        return Tails.of(length, valid, None), valid[::stride].astype(float)

    tails, sample = fold(summarize, lambda a, b: (a[0].joined(length, b[0]), np.append(a[1], b[1])))
    span = _fenced(tails)
    if span is None or tails.count < LEAST_PIXELS_TO_SQUEEZE:
        return span
    if narrower := range_without_plateaus(fold, tails.count, span, sample):
        warnings.warn(_CLIPPED, stacklevel=1)
        return narrower
    # For most images, the sample shows that no exact pass is needed.
    sample.sort()
    narrow = SQUEEZED * span[1] - SQUEEZED * span[0]
    if _width(sample[len(sample) // 4 : len(sample) - len(sample) // 4]) < 2 * narrow:
        (low, high), most = percentile_ranges(fold, tails.lowest.dtype, [NEARLY_ALL, MOST])
        if 0 < high - low < narrow:
            warnings.warn(_CLIPPED, stacklevel=1)
            reach = FENCE * (high - low)
            return extremes(partial(_between, fold, low - reach, high + reach))
        if 0 < most[1] - most[0] < narrow:
            warnings.warn(_SQUEEZED, stacklevel=1)
    return span


def range_without_plateaus(
    fold: Fold, pixels: int, span: Range, sample: np.ndarray
) -> Range | None:
    """The range of a texture that a plateau at either end of `span` squeezes, or else None.

    A plateau, such as a collar of 65535 or saturated spots, would share a level or two in any
    case, so it loses nothing by leaving the range. A `sample` of the values spares most images
    any further pass over all the valid `pixels`.
    """
    low, high = span
    gap, narrow, widest = (e * high - e * low for e in (PLATEAU_GAP, SQUEEZED, BESIDE_PLATEAU))
    halves = np.sort(sample.astype(float).clip(low, high)) / 2
    if np.diff(halves).max(initial=0) <= (gap - narrow) / 2:
        return None

    def is_plateau(first: float, last: float) -> bool:
        ends = _tails(partial(_between, fold, first, last), 1)
        width = float(ends.highest[0]) - float(ends.lowest[0]) if ends.count else 0
        return width == 0 or (width < narrow and ends.count < MOST_IN_SPOTS * pixels)

    first = low + gap if is_plateau(low, low + gap) else low
    last = high - gap if is_plateau(high - gap, high) else high
    rest = _tails(partial(_between, fold, first, last), few_of(pixels) + 1)
    inner = _fenced(rest) if rest.count >= LEAST_PIXELS_TO_SQUEEZE else None
    return inner if inner and 0 < inner[1] - inner[0] < widest else None


def _width(ordered: np.ndarray) -> float:
    return float(ordered[-1]) - float(ordered[0])


def _between(fold: Fold, low: float, high: float, summarize: Callable, combine: Callable) -> Any:
    def summarize_between(values: np.ndarray, excluded: np.ndarray | None) -> Any:
        outside = (values < np.float64(low)) | (values > np.float64(high))
        return summarize(values, outside if excluded is None else outside | excluded)

    return fold(summarize_between, combine)


def range_without_outliers(fold: Fold, pixels: int) -> Range | None:
    """The extremes of at most this many `pixels`, less a few that lie far from all the others.

    Any number of them are left out if they have a value that stands for no data. If all do, or
    none is valid, there is no range. Stored models depend on this rule, so it must not change.
    """
    span = _fenced(_tails(fold, few_of(pixels) + 1))
    if span is None or not (fills := [end for end in span if _is_fill(end)]):
        return span
    rest = range_without_outliers(partial(_without, fold, fills), pixels)
    if rest is None:
        return None
    reach = max(FENCE * (rest[1] - rest[0]), NEAR_A_FILL)
    measured = [fill for fill in fills if rest[0] - reach <= fill <= rest[1] + reach]
    return min([rest[0], *measured]), max([rest[1], *measured])


def _is_fill(value: float) -> bool:
    matches = (math.isclose(abs(value), fill, rel_tol=FILL_ROUNDING) for fill in FLOAT_FILLS)
    return value in WHOLE_FILLS or any(matches)


def _without(fold: Fold, fills: list[float], summarize: Callable, combine: Callable) -> Any:
    def summarize_others(values: np.ndarray, excluded: np.ndarray | None) -> Any:
        is_fill = np.isin(values, np.array(fills, values.dtype))
        return summarize(values, is_fill if excluded is None else is_fill | excluded)

    return fold(summarize_others, combine)


def _fenced(tails: Tails) -> Range | None:
    """The extremes, less any of the few in the tails that lie far from the bulk."""
    if not tails.count:
        return None
    few = few_of(tails.count)
    lowest, highest = (each[: few + 1].astype(float) for each in (tails.lowest, tails.highest))
    fence = SMALL_REGION_FENCE if tails.count < SMALL_REGION else FENCE
    with np.errstate(over="ignore"):
        # In a flat bulk, the few others are all the texture that there is.
        reach = fence * (highest[-1] - lowest[-1]) or math.inf
        low = tails.lowest[np.argmax(lowest >= lowest[-1] - reach)]
        high = tails.highest[np.argmax(highest <= highest[-1] + reach)]
    return plain_number(low), plain_number(high)


def union(ranges: list[Range | None]) -> Range | None:
    """The smallest range that holds them all."""
    known = [each for each in ranges if each is not None]
    return (min(low for low, _ in known), max(high for _, high in known)) if known else None


def plain_number(number: Any) -> float:
    """A Python number, which neither overflows nor troubles JSON."""
    return int(number) if isinstance(number, int | np.integer | np.bool_) else float(number)
