"""Neighbourhood grey tone differences (Amadasun and King 1989), as IBSI defines them.

For each level i, p is its share of the voxels, and s the sum of their differences from the mean of
their neighbours. Only neighbours inside the region count.
"""

from typing import NamedTuple

import numpy as np

from entrotex.kernels.matrices.neighbours import new_tones, sum_tones
from entrotex.texture.counting.regions import Regions
from entrotex.texture.counting.sums import by_matrix
from entrotex.texture.family import Family, Feature, ratio


class ToneMatrices(NamedTuple):
    """Many such matrices. A sum over pairs runs over both orders of the levels that occur."""

    total: np.ndarray  # voxels
    levels: np.ndarray  # that occur
    differences: np.ndarray  # Σ s
    weighted_differences: np.ndarray  # Σ p s
    paired_shares: np.ndarray  # Σ p₁ p₂ (i₁ − i₂)²
    paired_tones: np.ndarray  # Σ |i₁ p₁ − i₂ p₂|
    paired_differences: np.ndarray  # Σ |i₁ − i₂| (p₁ s₁ + p₂ s₂) / (p₁ + p₂)
    paired_spread: np.ndarray  # Σ (p₁ + p₂) (i₁ − i₂)²


def count_tones(regions: Regions) -> ToneMatrices:
    counting, (layout, extents) = regions.counting, regions.laid_out
    sums = np.empty((len(ToneMatrices._fields), len(layout.parts), 1))
    # IBSI leaves out a voxel that has no neighbour. PyRadiomics gives it a difference of 0.
    fewest_neighbours = 0 if counting.like_pyradiomics else 1
    work = new_tones(extents.levels, len(counting.neighbours))
    sum_tones(layout, counting.neighbours, fewest_neighbours, work, sums)
    return ToneMatrices(*by_matrix(sums))


FLAT_COARSENESS = 1e6


def _coarseness(m: ToneMatrices) -> np.ndarray:
    return ratio(1, m.weighted_differences, FLAT_COARSENESS)


def _contrast(m: ToneMatrices) -> np.ndarray:
    return ratio(m.paired_shares * m.differences, m.levels * (m.levels - 1) * m.total, 0)


FEATURES = {
    "coarseness": Feature(_coarseness, "coarseness", "Coarseness"),
    "contrast": Feature(_contrast, "contrast", "Contrast"),
    "busyness": Feature(
        lambda m: ratio(m.weighted_differences, m.paired_tones, 0), "busyness", "Busyness"
    ),
    "complexity": Feature(lambda m: m.paired_differences / m.total, "complexity", "Complexity"),
    "strength": Feature(lambda m: ratio(m.paired_spread, m.differences, 0), "strength", "Strength"),
}

NGTDM = Family(
    "ngtdm",
    count_tones,
    FEATURES,
    tuple(FEATURES),
    ibsi="ngt",
    pyradiomics="ngtdm",
    uses_distance=True,
    why_empty="no valid pixel has a valid neighbour",
)
