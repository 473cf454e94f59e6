"""The formulas that four families share. Each counts things by grey level i and by a size j:
runs by length, zones by size or by distance, and voxels by dependence. Both start at 1."""

import numpy as np

from entrotex.kernels.matrices import sizes as rows
from entrotex.kernels.matrices.distributions import rows_for
from entrotex.texture.counting.regions import Regions
from entrotex.texture.counting.sums import CountedDistributions, by_matrix
from entrotex.texture.family import Formula


class SizeMatrices:
    """Many such matrices, as the sums of `kernels.matrices.sizes`."""

    def __init__(self, sums: np.ndarray) -> None:
        self.sums = by_matrix(sums)
        self.cells = CountedDistributions(self.sums[rows.DISTRIBUTION :])
        self.total = self.cells.total


def room_for_sums(regions: Regions, q: float | None, directions: int = 1) -> np.ndarray:
    return np.empty((rows.DISTRIBUTION + rows_for(q), len(regions.parts), directions))


def emphasis(i: int = 0, j: int = 0) -> Formula:
    """The mean of level^i · size^j."""
    row = rows.POWERS.index((i, j))
    return lambda m: m.sums[row]


def level_non_uniformity(m: SizeMatrices) -> np.ndarray:
    """Σ (things at a level)² / things."""
    return m.sums[rows.LEVEL_SQUARES]


def size_non_uniformity(m: SizeMatrices) -> np.ndarray:
    """Σ (things of a size)² / things."""
    return m.sums[rows.SIZE_SQUARES]


def normalised(non_uniformity: Formula) -> Formula:
    return lambda m: non_uniformity(m) / m.total


def percentage(m: SizeMatrices) -> np.ndarray:
    """Things per voxel."""
    return m.total / m.sums[rows.VOXELS]


def level_variance(m: SizeMatrices) -> np.ndarray:
    return m.sums[rows.LEVEL_VARIANCE]


def size_variance(m: SizeMatrices) -> np.ndarray:
    return m.sums[rows.SIZE_VARIANCE]


def entropy(m: SizeMatrices) -> np.ndarray:
    return m.cells.bits()


def energy(m: SizeMatrices) -> np.ndarray:
    return m.cells.power_sum(2)


# Sizes have no upper bound, so there is no number of outcomes to normalise by.
ENTROPIES = {"": lambda m: (m.cells, None)}
