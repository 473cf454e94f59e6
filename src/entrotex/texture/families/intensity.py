"""Intensity statistics, as IBSI defines them: the distribution of a region's values, unbinned.

Percentiles interpolate linearly, as in NumPy.
"""

import math
from typing import Any

import numpy as np

from entrotex.kernels.matrices import samples as rows
from entrotex.texture.counting.regions import SHAPE, Regions
from entrotex.texture.family import Family, Feature, Formula, in_ibsi, ratio


class Samples:
    """Of a float64 volume, which is NaN where a voxel does not count; or of a lone `sample`."""

    def __init__(self, regions: Regions, values: np.ndarray, sample: Any = None) -> None:
        boxes = regions.boxes
        if sample is not None and sample.itemsize >= 4:
            samples, counts = (
                np.sort(sample).astype(float, copy=False)[None],
                np.array([len(sample)]),
            )
        else:
            samples = np.empty((len(boxes), boxes[:, SHAPE].prod(axis=1).max()))
            counts = np.empty(len(boxes), np.int64)
            rows.gather(values, regions.owners, boxes, samples, counts)
            samples[:, : counts.max()].sort()
        sums = np.zeros((rows.SAMPLE_ROWS, len(boxes)))
        rows.sum_samples(samples, counts, sums)

        self.voxel_volume = math.prod(regions.voxel.spacing)
        self.percentile = dict(zip(rows.PERCENTILES, sums, strict=False))
        self.total, self.mean, self.squares = sums[rows.COUNT], sums[rows.MEAN], sums[rows.SQUARES]
        self.moment = {
            2: sums[rows.VARIANCE],
            3: sums[rows.THIRD_MOMENT],
            4: sums[rows.FOURTH_MOMENT],
        }
        if shift := regions.counting.energy_shift:
            self.squares = self.total * (self.moment[2] + (self.mean + shift) ** 2)
        self.from_mean, self.from_median = sums[rows.FROM_MEAN], sums[rows.FROM_MEDIAN]
        self.central_from_mean = sums[rows.CENTRAL_FROM_MEAN]


def sample_values(regions: Regions) -> Samples:
    return Samples(regions, regions.values, regions.sample)


def _percentile(percent: int) -> Formula:
    return lambda m: m.percentile[percent]


def _interquartile_range(m: Samples) -> np.ndarray:
    return m.percentile[75] - m.percentile[25]


def _kurtosis(m: Samples, less: float) -> np.ndarray:
    return np.where(m.moment[2] == 0, 0, m.moment[4] / m.moment[2] ** 2 - less)


# The histogram family has these too, for the grey levels.
STATISTICS = {
    "mean": Feature(lambda m: m.mean, "mean", "Mean"),
    "variance": Feature(lambda m: m.moment[2], "var", "Variance"),
    "skewness": Feature(lambda m: ratio(m.moment[3], m.moment[2] ** 1.5, 0), "skew", "Skewness"),
    "excess_kurtosis": Feature(lambda m: _kurtosis(m, less=3), "kurt"),
    "median": Feature(_percentile(50), "median", "Median"),
    "minimum": Feature(_percentile(0), "min", "Minimum"),
    "percentile_10": Feature(_percentile(10), "p10", "10Percentile"),
    "percentile_90": Feature(_percentile(90), "p90", "90Percentile"),
    "maximum": Feature(_percentile(100), "max", "Maximum"),
    "interquartile_range": Feature(_interquartile_range, "iqr", "InterquartileRange"),
    "range": Feature(lambda m: m.percentile[100] - m.percentile[0], "range", "Range"),
    "mean_absolute_deviation": Feature(lambda m: m.from_mean, "mad", "MeanAbsoluteDeviation"),
    "robust_mean_absolute_deviation": Feature(
        lambda m: m.central_from_mean, "rmad", "RobustMeanAbsoluteDeviation"
    ),
    "median_absolute_deviation": Feature(lambda m: m.from_median, "medad"),
    "coefficient_of_variation": Feature(lambda m: ratio(np.sqrt(m.moment[2]), m.mean), "cov"),
    "quartile_coefficient_of_dispersion": Feature(
        lambda m: ratio(_interquartile_range(m), m.percentile[75] + m.percentile[25]), "qcod"
    ),
}
FEATURES = STATISTICS | {
    "energy": Feature(lambda m: m.squares, "energy", "Energy"),
    "root_mean_square": Feature(lambda m: np.sqrt(m.squares / m.total), "rms", "RootMeanSquared"),
    "kurtosis": Feature(lambda m: _kurtosis(m, less=0), pyradiomics="Kurtosis"),
    "standard_deviation": Feature(
        lambda m: np.sqrt(m.moment[2]), pyradiomics="StandardDeviation", deprecated=True
    ),
    "total_energy": Feature(lambda m: m.squares * m.voxel_volume, pyradiomics="TotalEnergy"),
}

INTENSITY = Family(
    "intensity",
    sample_values,
    FEATURES,
    in_ibsi(FEATURES),
    matrices="region",
    ibsi="stat",
    pyradiomics="firstorder",
    binned=False,
    why_undefined="a ratio of intensities divides by 0, or no value is between its percentiles",
)
