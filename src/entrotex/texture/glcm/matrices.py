"""The co-occurrence matrices of regions, as the sums that features need."""

from functools import lru_cache
from typing import Any, Literal

import numpy as np

from entrotex.kernels.matrices import pairs
from entrotex.kernels.matrices.distributions import BASIC_ROWS, new_count_tables, rows_for
from entrotex.kernels.matrices.maximal_correlation import new_lanczos_scratch
from entrotex.texture.counting.regions import Regions
from entrotex.texture.counting.rules import weighted
from entrotex.texture.counting.sums import CountedDistributions, by_matrix
from entrotex.texture.glcm.features import DIFFERENCE_WEIGHTS, Quantity, Weight, square, value

_QUANTITIES = {
    "first": pairs.FIRST,
    "second": pairs.SECOND,
    "sum": pairs.SUM,
    "difference": pairs.DIFFERENCE,
}
_IF_SYMMETRIC = _QUANTITIES | {"second": pairs.FIRST}
_MEANS = {value: pairs.MEAN, square: pairs.MEAN_SQUARE}
_MOMENTS = {2: pairs.VARIANCE, 3: pairs.THIRD_MOMENT, 4: pairs.FOURTH_MOMENT}
_WEIGHTS = {weight: column for column, weight in enumerate(DIFFERENCE_WEIGHTS.values())}


class Matrices:
    """The `features.Pairs` of some regions. Time and memory follow the number of pairs."""

    def __init__(self, regions: Regions) -> None:
        counting, (layout, extents) = regions.counting, regions.laid_out
        self.levels, self.symmetric = regions.level_count, counting.symmetric
        self.results: dict[Any, Any] = {}

        matrices = len(layout.parts), len(counting.pairs)
        q = counting.order_for("glcm")
        marginals, rows = pairs.MARGINALS * counting.marginals, rows_for(q)
        sums = pairs.PairSums(
            np.empty((rows, *matrices)),
            np.empty((marginals, rows if counting.marginal_measures else BASIC_ROWS, *matrices)),
            np.empty((marginals, pairs.MOMENTS, *matrices)),
            np.empty((*matrices, pairs.WEIGHTS)),
        )
        offsets, weights = counting.pairs, _weights(self.levels)
        if counting.weighting:
            squares = counting.lengths(offsets, regions.voxel.spacing) ** 2
            offsets, _ = weighted(offsets, np.exp(squares.min() - squares))
        tally = pairs.new_pair_tally(extents, offsets)
        work = tally, pairs.new_scratch(extents, tally), new_count_tables(q)
        wanted = counting.maximal_correlation
        lanczos = new_lanczos_scratch(extents.levels, tally, matrices) if wanted else None
        pairs.sum_pairs(layout, offsets, self.symmetric, weights, *work, lanczos, sums)
        self.maximal_correlation = lanczos and by_matrix(lanczos.found)

        joint, self._marginals, self._moments = map(by_matrix, sums[:-1])
        self._weighted = by_matrix(sums.weighted.transpose(2, 0, 1))
        self._joint = CountedDistributions(joint)
        self._row = _IF_SYMMETRIC if self.symmetric else _QUANTITIES
        self.total = self._joint.total

    def mean(self, quantity: Quantity, weight: Weight) -> np.ndarray:
        if weight in _MEANS:
            return self._moments[self._row[quantity], _MEANS[weight]]
        return self._weighted[_WEIGHTS[weight]]

    def moment(self, quantity: Quantity, order: int) -> np.ndarray:
        return self._moments[self._row[quantity], _MOMENTS[order]]

    def distribution(self, quantity: Quantity | Literal["joint"]) -> CountedDistributions:
        if quantity == "joint":
            return self._joint
        return CountedDistributions(self._marginals[self._row[quantity]])


@lru_cache(maxsize=32)
def _weights(levels: int) -> np.ndarray:
    table = np.zeros((levels, pairs.WEIGHTS))
    for weight, column in _WEIGHTS.items():
        table[:, column] = weight(np.arange(float(levels)), levels)
    return table


def full_matrices(regions: Regions) -> np.ndarray:
    """The counts, as (direction, part, i, j)."""
    counting, (layout, extents), side = regions.counting, regions.laid_out, regions.level_count
    matrices = np.zeros((len(counting.pairs), len(layout.parts), side, side), np.int64)
    tally = pairs.new_pair_tally(extents, counting.pairs)
    pairs.write_matrices(layout, counting.pairs, counting.symmetric, tally, matrices)
    return matrices
