"""IBSI's intensity-volume histogram: the share of a region that has at least each intensity."""

import numpy as np

from entrotex.kernels.matrices.samples import gather
from entrotex.texture.counting.regions import SHAPE, Regions
from entrotex.texture.family import Family, Feature


class IntensityVolumeHistograms:
    """Each region's sorted `levels`, from 0 to `top`. Level l is the intensity `first` + l·`width`.

    Without bins, a level is a value less the lowest. The next level then lies 1 above a whole
    number, and as near as one likes above any other.
    """

    def __init__(self, regions: Regions) -> None:
        counting, count = regions.counting, len(regions.boxes)
        values = np.empty((count, regions.boxes[:, SHAPE].prod(axis=1).max()))
        self.total = np.empty(count, np.int64)
        gather(regions.values, regions.owners, regions.boxes, values, self.total)
        values = np.sort(values[:, : max(self.total.max(), 1)])  # Infinities fill the rows.
        low, high = values[:, 0], values[range(count), self.total - 1]
        if counting.resegment and not counting.ivh_levels:
            ends = zip(counting.resegment, (low, high), strict=True)
            low, high = (np.where(np.isfinite(limit), limit, own) for limit, own in ends)

        self.levels, self.top = values - low[:, None], high - low
        self.first, self.width, self.step = low, 1.0, (values == np.rint(values)).all(axis=1)
        if levels := counting.ivh_levels:
            self.first = np.ones(count)
            span = np.where(self.top > 0, self.top, 1)[:, None]
            self._bin(levels * self.levels / span, np.where(self.top > 0, levels - 1, 0))
        elif width := counting.ivh_bin_width:
            self.first, self.width = low + width / 2, width
            self._bin(self.levels / width, (np.ceil(self.top / width) - 1).clip(0))

    def _bin(self, scaled: np.ndarray, top: np.ndarray) -> None:
        self.levels = np.where(np.isinf(scaled), scaled, np.minimum(np.floor(scaled), top[:, None]))
        self.top, self.step = top, np.ones(len(top), bool)

    def volume_at(self, percent: int) -> np.ndarray:
        """The share of the voxels that lie at least so far up the range."""
        below = np.count_nonzero(self.levels < (percent * self.top / 100)[:, None], axis=1)
        return 1 - below / self.total

    def intensity_at(self, percent: int) -> np.ndarray:
        """The least that at most this many of the voxels reach, or else the top of the range."""
        rank = self.total - 1 - self.total * percent // 100
        level = self.levels[range(len(rank)), rank] + self.step
        return self.first + self.width * np.minimum(level, self.top)


FEATURES = {
    "volume_at_10": Feature(lambda m: m.volume_at(10), "v10"),
    "volume_at_90": Feature(lambda m: m.volume_at(90), "v90"),
    "intensity_at_10": Feature(lambda m: m.intensity_at(10), "i10"),
    "intensity_at_90": Feature(lambda m: m.intensity_at(90), "i90"),
    "volume_difference": Feature(lambda m: m.volume_at(10) - m.volume_at(90), "diff_v10_v90"),
    "intensity_difference": Feature(
        lambda m: m.intensity_at(10) - m.intensity_at(90), "diff_i10_i90"
    ),
}

IVH = Family(
    "ivh",
    IntensityVolumeHistograms,
    FEATURES,
    tuple(FEATURES),
    matrices="region",
    ibsi="ivh",
    binned=False,
)
