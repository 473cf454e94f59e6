"""The values of each region, reduced to their percentiles and moments."""

import numpy as np

from entrotex.kernels.matrices import samples as rows
from entrotex.texture.counting.regions import SHAPE, Regions


class Samples:
    """Of a float64 volume, which is NaN where a voxel does not count."""

    def __init__(self, regions: Regions, values: np.ndarray) -> None:
        boxes = regions.boxes
        samples = np.empty((len(boxes), boxes[:, SHAPE].prod(axis=1).max()))
        counts = np.empty(len(boxes), np.int64)
        rows.gather(values, regions.owners, boxes, samples, counts)
        samples[:, : counts.max()].sort()
        sums = np.zeros((rows.SAMPLE_ROWS, len(boxes)))
        rows.sum_samples(samples, counts, sums)

        self.voxel_volume = regions.voxel_volume
        self.percentile = dict(zip(rows.PERCENTILES, sums, strict=False))
        self.total, self.mean, self.squares = sums[rows.COUNT], sums[rows.MEAN], sums[rows.SQUARES]
        self.moment = {
            2: sums[rows.VARIANCE],
            3: sums[rows.THIRD_MOMENT],
            4: sums[rows.FOURTH_MOMENT],
        }
        self.from_mean, self.from_median = sums[rows.FROM_MEAN], sums[rows.FROM_MEDIAN]
        self.central_from_mean = sums[rows.CENTRAL_FROM_MEAN]


def sample_values(regions: Regions) -> Samples:
    return Samples(regions, regions.values)
