"""Images as a format-1 model saw them: as a viewer shows them, averaged into 8-bit colour.

Such a model knows nothing of its input but one value range. These rules must never change.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from entrotex.arrays.bands import RGB
from entrotex.arrays.binning import checked_range
from entrotex.arrays.image import Image
from entrotex.arrays.validity import excluding, without_alpha
from entrotex.arrays.value_range import Range
from entrotex.io.reading import Reading
from entrotex.io.sources import Source
from entrotex.learn.inputs.acquisition import Acquisition
from entrotex.learn.inputs.appearance import Appearance
from entrotex.learn.inputs.bands import Bands
from entrotex.learn.inputs.depth import Depth
from entrotex.learn.inputs.opening import Input
from entrotex.learn.inputs.picture import LEVELS
from entrotex.learn.inputs.profile import Profile
from entrotex.learn.inputs.samples import Sample

_ACQUISITION = Acquisition(Reading(alpha=True), excludes_fills=False)


@dataclass(frozen=True)
class Format1Profile(Profile):
    """It takes any image, because its samples arrive as 8-bit colour."""

    saved_range: Range | None = None

    @property
    def value_range(self) -> Range | None:
        return self.saved_range

    def open(self, sample: Sample, is_stack: bool = False) -> Input:
        return _Format1Input(sample, self.saved_range)

    def state(self) -> dict[str, Any]:
        return {"format": 1, "value_range": self.saved_range}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Format1Profile":
        bands, depth = Bands(RGB, (0, 1, 2), True), Depth(("uint8",), (), None, None)
        appearance, saved_range = Appearance({}, {}, False), checked_range(state["value_range"])
        return cls(_ACQUISITION, bands, depth, appearance, (1, 1), math.inf, saved_range)


class _Format1Input(Input):
    values = "shown"

    def __init__(self, sample: Sample, value_range: Range | None) -> None:
        super().__init__(sample, _ACQUISITION)
        self.value_range = value_range

    def _arrays(self) -> list[np.ndarray]:
        return [*super()._arrays(), np.array(self.value_range or ())]

    def _shown(self, image: Image) -> Image:
        if isinstance(self.sample.image, Source):
            image = self.sample.image.loaded(next(image.frames())[1])
        elif image.dtype == np.uint8 and image.band_count in (2, 4):  # The last was always alpha.
            bands = RGB if image.band_count == 4 else ()
            image = replace(image, values=without_alpha(image.loaded().values), bands=bands)
        if len(image.shape) == 3 and image.mask is not None:  # The mask did not choose the slice.
            at = replace(image, mask=None).plane_shown()
            image = replace(image, values=image.values[at : at + 1], mask=image.mask[at : at + 1])
        values, excluded = image.picture().read()
        values = np.atleast_3d(values)
        if values.dtype == bool:
            values = values * np.uint8(255)
        elif values.dtype != np.uint8:
            counted = values if excluded is None else values[~excluded]
            values = _levels(values, *(self.value_range or _customary_range(counted)))
        return Image(excluding(_three_channels(values), excluded), bands=RGB)


def _customary_range(counted: np.ndarray) -> Range:
    """For a model that saw only 8-bit images: the scale that 8 bits are usually converted to."""
    if counted.dtype.kind == "u" and counted.itemsize == 2:
        return 0, 65535
    return (0, 1) if counted.dtype.kind == "f" and counted.max(initial=0) < 2 else (0, 255)


def _levels(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """A range of whole numbers counted both its ends; one of floats did not."""
    is_whole = values.dtype.kind != "f" and low == int(low) and high == int(high)
    with np.errstate(all="ignore"):
        offsets = np.nan_to_num(values.astype(np.float64))
        offsets = (np.minimum(offsets, high) if is_whole else offsets) - low
        levels = offsets * LEVELS / (high - low + is_whole or np.finfo(float).smallest_subnormal)
    return levels.clip(0, LEVELS - 1).astype(np.uint8)


def _three_channels(pixels: np.ndarray) -> np.ndarray:
    """Repeat grey; average any other number of bands into three groups of neighbours."""
    bands = pixels.shape[2]
    if bands <= 3:
        return pixels if bands == 3 else np.dstack([pixels] + [pixels[..., -1:]] * (3 - bands))
    groups = np.array_split(pixels, 3, axis=2)
    return np.dstack([group.mean(axis=2).round().astype(np.uint8) for group in groups])
