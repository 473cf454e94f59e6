"""Intensity histogram features, as IBSI defines them: the distribution of a region's grey levels.

Levels count from 1.
"""

from functools import cached_property

import numpy as np

from entrotex.kernels.matrices.samples import list_codes, steepest
from entrotex.measures.family import Measure
from entrotex.measures.histograms import Histograms
from entrotex.texture.counting.regions import SHAPE, Regions
from entrotex.texture.families.intensity import STATISTICS, Samples
from entrotex.texture.family import Family, Feature, Formula


class LevelCounts:
    """The `levels` that each region has, from 0, and their `counts`, which end in zeros."""

    def __init__(self, regions: Regions) -> None:
        self._regions, self.outcomes = regions, regions.level_count
        boxes, self._scratch = regions.boxes, np.zeros(self.outcomes, np.int64)
        most = min(self.outcomes, boxes[:, SHAPE].prod(axis=1).max())
        self.levels, self.counts = np.zeros((2, len(boxes), most + 1), np.int64)
        list_codes(regions.levels, regions.owners, boxes, self._scratch, self.levels, self.counts)
        self.total = self.counts.sum(axis=1)

    @cached_property
    def distribution(self) -> Histograms:
        return Histograms(self.counts)

    @cached_property
    def samples(self) -> Samples:
        """The levels, counted from 1."""
        return Samples(self._regions, self._regions.once_for_volumes(_levels_as_values))

    @cached_property
    def gradients(self) -> np.ndarray:
        """The greatest and the least central difference, each with the first level that has it."""
        found = np.empty((len(self.counts), 4))
        steepest(self.levels, self.counts, self._scratch, found)
        return found.T


def _levels_as_values(regions: Regions) -> np.ndarray:
    return np.where(regions.levels >= 0, regions.levels + 1.0, np.nan)


_SHANNON = Measure("shannon")


def _of_levels(statistic: Formula) -> Formula:
    return lambda m: statistic(m.samples)


def _mode(m: LevelCounts) -> np.ndarray:
    """Of several commonest levels, the nearest to the mean, and then the lower."""
    weighted = (m.counts * m.levels).sum(axis=1, keepdims=True)
    distance = np.abs(m.levels * m.total[:, None] - weighted)
    distance = np.where(m.counts == m.counts.max(axis=1, keepdims=True), distance, np.inf)
    nearest = distance == distance.min(axis=1, keepdims=True)
    return np.where(nearest, m.levels, m.outcomes).min(axis=1) + 1


FEATURES = {
    **{name: Feature(_of_levels(each.formula), each.ibsi) for name, each in STATISTICS.items()},
    "mode": Feature(_mode, "mode"),
    "entropy": Feature(lambda m: _SHANNON(m.distribution, 0), "entropy", "Entropy"),
    "uniformity": Feature(lambda m: m.distribution.power_sum(2), "uniformity", "Uniformity"),
    "maximum_gradient": Feature(lambda m: m.gradients[0], "max_grad"),
    "maximum_gradient_level": Feature(lambda m: m.gradients[1] + 1, "max_grad_g"),
    "minimum_gradient": Feature(lambda m: m.gradients[2], "min_grad"),
    "minimum_gradient_level": Feature(lambda m: m.gradients[3] + 1, "min_grad_g"),
}

HISTOGRAM = Family(
    "histogram",
    LevelCounts,
    FEATURES,
    tuple(FEATURES),
    {"": lambda m: (m.distribution, m.outcomes)},
    has_outcomes=True,
    matrices="region",
    ibsi="ih",
    pyradiomics="firstorder",
)
