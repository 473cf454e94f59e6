"""How many voxels of each region have each grey level."""

from functools import cached_property

import numpy as np

from entrotex.kernels.matrices.samples import count_codes
from entrotex.measures.histograms import Histograms
from entrotex.texture.counting.regions import Regions
from entrotex.texture.intensity.samples import Samples


class LevelCounts:
    """`counts` is (region, level). The rest is worked out when a feature asks for it."""

    def __init__(self, regions: Regions) -> None:
        self._regions = regions
        self.counts = np.zeros((len(regions.boxes), regions.level_count), np.int64)
        count_codes(regions.levels, regions.owners, regions.boxes, self.counts)
        self.total = self.counts.sum(axis=1)

    @cached_property
    def distribution(self) -> Histograms:
        return Histograms(self.counts)

    @cached_property
    def samples(self) -> Samples:
        """The levels, counted from 1."""
        return Samples(self._regions, self._regions.once_for_volumes(_levels_as_values))

    @cached_property
    def gradient(self) -> np.ndarray:
        """Central differences, and one-sided ones at the ends."""
        return np.gradient(self.counts, axis=1) if self.counts.shape[1] > 1 else 0.0 * self.counts


def _levels_as_values(regions: Regions) -> np.ndarray:
    return np.where(regions.levels >= 0, regions.levels + 1.0, np.nan)
