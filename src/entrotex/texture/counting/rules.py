"""How regions are counted: which pixels are neighbours, and which sums are needed."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from entrotex.texture.offsets import AGGREGATIONS, Aggregation, Offset, directions

NORMS = {"manhattan": 1, "euclidean": 2, "infinity": np.inf}
_WEIGHT_STEPS = 1 << 22  # Weighted counts stay whole, and within 64 bits.


@dataclass(frozen=True, eq=False)
class Counting:
    """Arrays of offsets are (offset, axis), or (matrix, offset, axis) where direction matters.

    Attributes
    ----------
    in_plane
        Whether neighbours lie in the same slice: in an image, or by the aggregation.
    offsets
        Those of the co-occurrence matrices, if they are not every direction at the `distance`.
    like_pyradiomics
        Follow PyRadiomics where it departs from IBSI.
    families
        Those that will be counted.
    all_measures
        The families of which a feature needs an entropy other than Shannon's.
    marginals, marginal_measures
        Whether one needs more of a co-occurrence matrix than the distribution of its cells, and
        whether it needs such an entropy of i + j or |i − j|.
    maximal_correlation
        Whether that feature is wanted, which takes an iteration of its own.
    flat_axis, weighting, distances, dependence_tolerance, energy_shift
        PyRadiomics' force2Ddimension, weightingNorm, distances, gldm_a and voxelArrayShift.
    ivh_levels, ivh_bin_width, resegment
        The bins of the intensity-volume histogram, and the range that the values were held to.
    """

    families: frozenset[str]
    in_plane: bool
    aggregation: Aggregation = AGGREGATIONS["averaged"]
    distance: int = 1
    offsets: tuple[Offset, ...] | None = None
    symmetric: bool = True
    like_pyradiomics: bool = False
    q: float = 2.0
    all_measures: frozenset[str] = frozenset()
    marginals: bool = True
    marginal_measures: bool = False
    maximal_correlation: bool = False
    flat_axis: int = 0
    weighting: str | None = None
    distances: tuple[int, ...] = ()
    dependence_tolerance: int = 0
    energy_shift: float = 0
    ivh_levels: int | None = None
    ivh_bin_width: float | None = None
    resegment: tuple[float, float] | None = None

    @property
    def has_neighbourhoods(self) -> bool:
        return bool(self.families & {"ngtdm", "ngldm"})

    def order_for(self, *families: str) -> float | None:
        """`q`, or None if Shannon's entropy is all that these families need."""
        return None if self.all_measures.isdisjoint(families) else self.q

    @cached_property
    def pairs(self) -> np.ndarray:
        if self.offsets is not None:
            offsets = list(self.offsets)
        elif self.like_pyradiomics:
            offsets = [tuple(each) for each in self.neighbours if tuple(each) > (0, 0, 0)]
        else:
            offsets = directions(self.in_plane, self.distance)
        return np.array(self.aggregation.groups(offsets), np.int64)

    @cached_property
    def runs(self) -> np.ndarray:
        runs = np.array(self.aggregation.groups(directions(self.in_plane)), np.int64)
        return np.ascontiguousarray(runs[..., np.insert([1, 2], self.flat_axis, 0)])

    @cached_property
    def neighbours(self) -> np.ndarray:
        """All within the distance; for PyRadiomics, only those at exactly that distance."""
        offsets = self._within(self.distance)
        nearest = self.distance if self.like_pyradiomics else 1
        wanted = self.distances or range(nearest, self.distance + 1)
        return offsets[np.isin(np.abs(offsets).max(axis=1), wanted)]

    @cached_property
    def earlier(self) -> np.ndarray:
        """The adjacent voxels that come before a voxel, those that touch most others first."""
        offsets = self._within(1)
        offsets = offsets[: len(offsets) // 2]
        return offsets[np.argsort(-_touching(offsets).sum(axis=1), kind="stable")]

    @cached_property
    def touching(self) -> np.ndarray:
        """For each of `earlier`, a bit for each that is adjacent to it."""
        return _touching(self.earlier) @ (1 << np.arange(len(self.earlier)))

    @cached_property
    def reach(self) -> tuple[int, ...]:
        """The longest step along each axis that any of the families takes."""
        steps = [self.earlier]
        if "glcm" in self.families:
            steps.append(self.pairs.reshape(-1, 3))
        if self.has_neighbourhoods:
            steps.append(self.neighbours)
        return tuple(np.abs(np.vstack(steps)).max(axis=0).tolist())

    def lengths(self, offsets: np.ndarray, spacing: tuple[float, ...]) -> np.ndarray:
        """By the norm of the `weighting`."""
        return np.asarray(np.linalg.norm(offsets * spacing, NORMS[str(self.weighting)], axis=-1))

    def _within(self, distance: int) -> np.ndarray:
        steps = [range(-distance, distance + 1)] * 3
        if self.in_plane:
            steps[self.flat_axis] = range(1)
        return np.array([*product(*steps)], np.int64)


def weighted(offsets: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, float]:
    """Each offset with its weight as a fourth whole number, and the unit of those numbers."""
    unit = weights.max() / _WEIGHT_STEPS
    whole = np.rint(weights / unit).clip(1).astype(np.int64)
    return np.concatenate([offsets, whole[..., None]], axis=-1), unit


def _touching(offsets: np.ndarray) -> np.ndarray:
    return np.abs(offsets[:, None] - offsets).max(axis=2) <= 1
