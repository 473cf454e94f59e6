"""Which pixel types and values a model knows, and how a new image's are brought to its scale."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from entrotex.arrays.value_range import Range
from entrotex.errors import InputError
from entrotex.learn.inputs.bands import COLOUR, GREY
from entrotex.learn.inputs.picture import LEVELS
from entrotex.learn.inputs.statistics import ImageStatistics

LEAST_FILL = 0.25  # Three bands are colours if each fills this share of the range of all.
MOST_FLATTENED = 0.25  # The share of images that one range may leave with a single level.
GRID_STEPS = 4


@dataclass(frozen=True)
class Depth:
    """The pixel types of the training images, and the values of those that are not 8-bit.

    Attributes
    ----------
    dtypes : tuple of str
    ranges : tuple of (low, high)
        The black and white of each band. Empty if none was given and all images were 8-bit.
    white : float or None
        What stands for 255, if all were 8-bit images that were rescaled alike.
    extent : (float, float, float) or None
        Of the images' spans: the lowest bottom, the lowest top and the highest top.
    tolerance : float
        Values that are this many times larger or smaller than any in training are on another scale.
    """

    dtypes: tuple[str, ...]
    ranges: tuple[Range, ...]
    white: float | None
    extent: tuple[float, float, float] | None
    tolerance: float = 4.0

    @classmethod
    def learn(
        cls,
        images: Sequence[ImageStatistics],
        bands: Sequence[tuple[int, ...]],
        titles: Sequence[str],
        given: Range | None,
    ) -> "Depth":
        """From each image's statistics and the indices of its used bands."""
        dtypes = tuple(sorted({each.dtype for each in images}))
        ranges = () if given is None else (given,) * len(bands[0])
        deep = [index for index, each in enumerate(images) if each.is_deep]
        if not deep:
            return cls(dtypes, ranges, None, None)
        shown = {images[index].white for index in deep if not images[index].is_blank}
        if given is None and len(shown) > 1 and None not in shown:
            # All were 8-bit once, and each goes back by its own white.
            return cls(tuple(sorted({*dtypes, "uint8"})), (), None, None)
        spans = np.array([np.take(images[index].spans, bands[index], 0) for index in deep])
        whites = {images[index].white for index in deep}
        white = whites.pop() if len(whites) == 1 else None
        if white and len(deep) < len(images):  # They are to match the 8-bit images among them.
            ranges = ranges or ((0.0, white),) * len(bands[0])
        if not ranges:
            _check_alike(spans, [images[i].dtype for i in deep], [titles[i] for i in deep])
            ranges = _learn_ranges(spans)
        tops = spans[..., 1].max(axis=1).tolist()
        extent = float(spans[..., 0].min()), min(tops), max(tops)
        return cls(dtypes, ranges, white, extent)

    def find(
        self, image: ImageStatistics, bands: tuple[int, ...]
    ) -> tuple[tuple[Range, ...], str | None]:
        """The ranges for these bands of an image, and a mismatch if they are only a guess."""
        other_type = f"it has {_named(image.dtype)} pixels, and the training images have {self}"
        if self.white and image.white and image.dtype not in self.dtypes:
            factor = image.white / self.white
            return tuple((low * factor, high * factor) for low, high in self.ranges), None
        if not image.is_deep:
            return (), None if image.dtype in self.dtypes else other_type
        spans = np.take(image.spans, bands, 0)
        if self.ranges:
            return self.ranges, self._other_scale(spans.min(), spans.max())
        if image.white:
            return ((0.0, image.white),) * len(bands), None
        # The best guess: that white is the last value of as many bits as the values need.
        bits = min(math.ceil(math.log2(max(spans.max(), 1))), sys.float_info.max_exp - 1)
        return ((min(float(spans.min()), 0.0), 2.0**bits),) * len(bands), other_type

    def _other_scale(self, bottom: float, top: float) -> str | None:
        if self.extent is None:
            return None
        lowest, lowest_top, highest = self.extent
        span = highest - lowest
        beyond = max(top - lowest, highest - bottom) > self.tolerance * span > 0
        fainter = lowest >= 0 and self.tolerance * top < lowest_top
        flattened = 0 < top - bottom < span / LEVELS and not lowest_top <= top <= highest
        if not (beyond or fainter or flattened):
            return None
        return (
            f"its values, {bottom:g} to {top:g}, are of another depth or scale than those of "
            f"the training images, {lowest:g} to {highest:g}"
        )

    @classmethod
    def from_state(cls, state: dict) -> "Depth":
        white, extent = state["white"], state["extent"]
        return cls(
            tuple(map(str, state["dtypes"])),
            tuple((float(low), float(high)) for low, high in state["ranges"]),
            float(white) if white else None,
            (float(extent[0]), float(extent[1]), float(extent[2])) if extent else None,
            float(state["tolerance"]),
        )

    def __str__(self) -> str:
        return " or ".join(map(_named, self.dtypes)) + " pixels"


def _named(dtype: str) -> str:
    return {"uint8": "8-bit", "uint16": "16-bit"}.get(dtype, dtype)


def _learn_ranges(spans: np.ndarray) -> tuple[Range, ...]:
    """A range for each band, from the images' `spans`, as (image, band, end).

    Colours share one range. Other bands, which may be in any units, get one each.
    """
    lows, highs = spans[..., 0], spans[..., 1]
    low, high = float(lows.min()), float(highs.max())
    own = list(zip(lows.min(axis=0).tolist(), highs.max(axis=0).tolist(), strict=True))
    narrowest = min(top - bottom for bottom, top in own)
    if len(own) in (GREY, COLOUR) and narrowest >= LEAST_FILL * (high - low):
        return ((low, high),) * len(own)
    return tuple(map(_rounded_outward, own))


def _rounded_outward(span: Range) -> Range:
    """So that a few more or fewer images seldom move it, and their features can be used again."""
    low, high = span
    if not 0 < high - low < np.inf:
        return span
    step = 2 ** np.floor(np.log2((high - low) / GRID_STEPS))
    return float(np.floor(low / step) * step), float(np.ceil(high / step) * step)


def _check_alike(spans: np.ndarray, dtypes: Sequence[str], names: Sequence[str]) -> None:
    """A few images may be nearly flat, unless another pixel type explains why they are."""
    low, high, widths = float(spans.min()), float(spans.max()), np.ptp(spans, axis=(1, 2))
    flattened = (widths > 0) & (widths < (high - low) / LEVELS)
    if flattened.mean() <= MOST_FLATTENED:
        flattened &= np.array(dtypes) != dtypes[int(widths.argmax())]
    if flattened.any():
        raise InputError(
            f"{names[int(flattened.argmax())]} and {names[int(widths.argmax())]} are on "
            f"different scales: one range, {low:g} to {high:g}, would flatten the first; "
            "save all the images alike, or give `value_range`"
        )
