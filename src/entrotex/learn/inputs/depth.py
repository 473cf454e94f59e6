"""Which pixel types and values a model knows, and how a new image's are brought to its scale."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from entrotex.arrays.value_range import Range
from entrotex.learn.inputs.conversion import LEVELS
from entrotex.learn.inputs.ranges import learn_ranges
from entrotex.learn.inputs.traits import Traits

# Values that are so many times larger or smaller than any in training are on another scale.
OTHER_SCALE = 4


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
    """

    dtypes: tuple[str, ...]
    ranges: tuple[Range, ...]
    white: float | None
    extent: tuple[float, float, float] | None

    @classmethod
    def learn(
        cls,
        traits: Sequence[Traits],
        bands: Sequence[tuple[int, ...]],
        labels: Sequence[str],
        given: Range | None,
    ) -> "Depth":
        """From each image's traits and the indices of its used bands."""
        dtypes = tuple(sorted({each.dtype for each in traits}))
        ranges = () if given is None else (given,) * len(bands[0])
        deep = [index for index, each in enumerate(traits) if each.is_deep]
        if not deep:
            return cls(dtypes, ranges, None, None)
        spans = np.array([np.take(traits[index].spans, bands[index], 0) for index in deep])
        whites = {traits[index].white for index in deep}
        white = whites.pop() if len(whites) == 1 else None
        if white and len(deep) < len(traits):  # They are to match the 8-bit images among them.
            ranges = ranges or ((0.0, white),) * len(bands[0])
        ranges = ranges or learn_ranges(spans, [labels[index] for index in deep])
        tops = spans[..., 1].max(axis=1).tolist()
        extent = float(spans[..., 0].min()), min(tops), max(tops)
        return cls(dtypes, ranges, white, extent)

    def find(self, traits: Traits, bands: tuple[int, ...]) -> tuple[tuple[Range, ...], str | None]:
        """The ranges for these bands of an image, and a mismatch if they are only a guess."""
        other_type = f"it has {_named(traits.dtype)} pixels, and the training images have {self}"
        if self.white and traits.white and traits.dtype not in self.dtypes:
            factor = traits.white / self.white
            return tuple((low * factor, high * factor) for low, high in self.ranges), None
        if not traits.is_deep:
            return (), None if traits.dtype in self.dtypes else other_type
        spans = np.take(traits.spans, bands, 0)
        if self.ranges:
            return self.ranges, self._other_scale(spans.min(), spans.max())
        if traits.white:
            return ((0.0, traits.white),) * len(bands), None
        # The best guess: that white is the last value of as many bits as the values need.
        bits = min(math.ceil(math.log2(max(spans.max(), 1))), sys.float_info.max_exp - 1)
        return ((min(float(spans.min()), 0.0), 2.0**bits),) * len(bands), other_type

    def _other_scale(self, bottom: float, top: float) -> str | None:
        if self.extent is None:
            return None
        lowest, lowest_top, highest = self.extent
        span = highest - lowest
        beyond = max(top - lowest, highest - bottom) > OTHER_SCALE * span > 0
        fainter = lowest >= 0 and OTHER_SCALE * top < lowest_top
        flattened = 0 < top - bottom < span / LEVELS and not lowest_top <= top <= highest
        if not (beyond or fainter or flattened):
            return None
        return (
            f"its values, {bottom:g} to {top:g}, are of another depth or scale than those of "
            f"the training images, {lowest:g} to {highest:g}"
        )

    def __str__(self) -> str:
        return " or ".join(map(_named, self.dtypes)) + " pixels"


def _named(dtype: str) -> str:
    return {"uint8": "8-bit", "uint16": "16-bit"}.get(dtype, dtype)
