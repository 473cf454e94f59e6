"""How bins are asked for, and the range of an image that they then span."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, TypedDict

import numpy as np

from entrotex.arrays.image import Image
from entrotex.arrays.percentiles import percentile_range
from entrotex.arrays.unwrapping import ChannelAxis
from entrotex.arrays.value_range import (
    Fold,
    Range,
    default_range,
    extremes,
    plain_number,
)
from entrotex.errors import InputError

MAX_LEVELS = 65_536
EIGHT_BITS = (0, 255)
ALL_VALUES = (0, 100)  # As percentiles.


class PixelOptions(TypedDict, total=False):
    """The keywords of `quantize`, which every measurement takes."""

    bin_width: float | None
    value_range: Range | None
    percentiles: Range | None
    mask: Any
    channel_axis: ChannelAxis


@dataclass(frozen=True)
class Binning:
    """The settings of `quantize`, checked."""

    levels: int | None = None
    bin_width: float | None = None
    value_range: Range | None = None
    percentiles: Range | None = None

    def __post_init__(self) -> None:
        levels, width = self.levels, self.bin_width
        if levels is not None and width is not None:
            raise InputError("`levels` and `bin_width` are both given; choose one")
        if self.value_range is not None and self.percentiles is not None:
            raise InputError("`value_range` and `percentiles` are both given; choose one")
        if not (levels is None or (isinstance(levels, Integral) and 1 <= levels <= MAX_LEVELS)):
            raise InputError(
                f"`levels` is {levels!r}; it must be a whole number from 1 to {MAX_LEVELS:,}"
            )
        if not (width is None or (isinstance(width, Real) and 0 < width < math.inf)):
            raise InputError(f"`bin_width` is {width!r}; it must be a number above 0")
        for name in ("value_range", "percentiles"):
            object.__setattr__(self, name, checked_range(getattr(self, name), name))
        if self.percentiles and not 0 <= self.percentiles[0] < self.percentiles[1] <= 100:
            raise InputError(f"`percentiles` is {self.percentiles}; they must rise from 0 to 100")

    def fixed_span(self, dtype: np.dtype) -> Range | None:
        """The range, if it does not depend on the values."""
        if self.value_range or self.percentiles or self.bin_width:
            return self.value_range
        return EIGHT_BITS if dtype == np.uint8 else (0, 1) if dtype.kind == "b" else None

    def span(self, image: Image, fold: Fold | None = None) -> Range | None:
        """The values that the bins must cover, or None if no pixel is valid.

        `fold` takes the place of the image's own, for one that is read block by block.
        """
        fold = fold or image.fold
        if fixed := self.fixed_span(image.dtype):
            return fixed
        if self.percentiles not in (None, ALL_VALUES):
            return percentile_range(fold, image.dtype, self.percentiles)
        # An outlier adds bins of a fixed width, but squeezes nothing.
        if self.bin_width or self.percentiles:
            return extremes(fold)
        return default_range(fold, math.prod(image.shape))


def checked_range(pair: Any, name: str = "value_range") -> Range | None:
    """Two finite Python numbers in order. None stays None."""
    if pair is None:
        return None
    try:
        low, high = map(plain_number, pair)
        if -math.inf < low <= high < math.inf:
            return low, high
    except (TypeError, ValueError):
        pass
    raise InputError(f"`{name}` is {pair!r}; it must be two finite numbers, the lower one first")
