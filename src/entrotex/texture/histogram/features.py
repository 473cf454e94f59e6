"""Intensity histogram features, as IBSI defines them. Levels count from 1."""

import numpy as np

from entrotex.measures.family import Measure
from entrotex.texture.family import Family, Feature, Formula
from entrotex.texture.histogram.counts import LevelCounts
from entrotex.texture.intensity.features import STATISTICS

_SHANNON = Measure("shannon")


def _of_levels(statistic: Formula) -> Formula:
    return lambda m: statistic(m.samples)


def _mode(m: LevelCounts) -> np.ndarray:
    """Of several commonest levels, the nearest to the mean, and then the lower."""
    levels = np.arange(1, m.counts.shape[1] + 1)
    distance = np.abs(levels * m.total[:, None] - (m.counts @ levels)[:, None])
    commonest = m.counts == m.counts.max(axis=1, keepdims=True)
    return np.where(commonest, distance, np.inf).argmin(axis=1) + 1


FEATURES = {
    **{name: Feature(_of_levels(each.formula), each.ibsi) for name, each in STATISTICS.items()},
    "mode": Feature(_mode, "mode"),
    "entropy": Feature(lambda m: _SHANNON(m.distribution, 0), "entropy", "Entropy"),
    "uniformity": Feature(lambda m: m.distribution.power_sum(2), "uniformity", "Uniformity"),
    "maximum_gradient": Feature(lambda m: m.gradient.max(axis=1), "max_grad"),
    "maximum_gradient_level": Feature(lambda m: m.gradient.argmax(axis=1) + 1, "max_grad_g"),
    "minimum_gradient": Feature(lambda m: m.gradient.min(axis=1), "min_grad"),
    "minimum_gradient_level": Feature(lambda m: m.gradient.argmin(axis=1) + 1, "min_grad_g"),
}

HISTOGRAM = Family(
    "histogram",
    LevelCounts,
    FEATURES,
    tuple(FEATURES),
    {"": lambda m: (m.distribution, m.counts.shape[1])},
    has_outcomes=True,
    matrices="region",
    ibsi="ih",
    pyradiomics="firstorder",
)
