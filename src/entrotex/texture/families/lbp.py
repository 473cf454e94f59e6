"""Histograms of rotation-invariant uniform patterns (Ojala, Pietikäinen and Mäenpää 2002).

The ring has eight points, at the `distance`, within the pixel's slice. A pattern is uniform if its
bright points lie in one arc, and is then known by their number. A pixel counts if its whole ring
lies in the region.
"""

import numpy as np

from entrotex.kernels.matrices.patterns import BROKEN, POINTS, ring_bits
from entrotex.kernels.matrices.samples import count_codes
from entrotex.kernels.rings import ring_points
from entrotex.measures.family import Measure
from entrotex.measures.histograms import Histograms
from entrotex.texture.counting.regions import CORNER, SHAPE, Regions
from entrotex.texture.family import Family, Feature

NON_UNIFORM = POINTS + 1
PATTERNS = NON_UNIFORM + 1


def _pattern(bits: int) -> int:
    turned = (bits >> 1 | bits << POINTS - 1) % BROKEN
    return bits.bit_count() if (bits ^ turned).bit_count() <= 2 else NON_UNIFORM


_PATTERN_OF_BITS = np.array([*map(_pattern, range(BROKEN)), *[-1] * BROKEN], np.int32)


class PatternCounts:
    def __init__(self, regions: Regions) -> None:
        inset = np.array([0, 1, 1]) * regions.counting.distance
        centres = regions.parts.copy()
        centres[:, CORNER] += inset
        centres[:, SHAPE] = (centres[:, SHAPE] - 2 * inset).clip(0)
        counts = np.zeros((len(centres), PATTERNS), np.int64)
        count_codes(regions.once_for_volumes(_patterns), regions.owners, centres, counts)
        self.total = counts.sum(axis=1)
        self.distribution = Histograms(counts)


def _patterns(regions: Regions) -> np.ndarray:
    values = regions.values
    offsets, weights = ring_points(regions.counting.distance)
    bits = np.zeros(values.shape, np.int16)
    steps = offsets @ (values.shape[2], 1)
    ring_bits(values.ravel(), regions.owners.ravel(), steps, weights, bits.ravel())
    return _PATTERN_OF_BITS.take(bits)


_SHANNON = Measure("shannon")


def _share(pattern: int) -> Feature:
    return Feature(lambda m: m.distribution.p[:, pattern])


FEATURES = {
    **{f"uniform_{bright}": _share(bright) for bright in range(POINTS + 1)},
    "non_uniform": _share(NON_UNIFORM),
    "entropy": Feature(lambda m: _SHANNON(m.distribution, PATTERNS)),
    "energy": Feature(lambda m: m.distribution.power_sum(2)),
}

LBP = Family(
    "lbp",
    PatternCounts,
    FEATURES,
    tuple(FEATURES),
    {"": lambda m: (m.distribution, PATTERNS)},
    has_outcomes=True,
    uses_distance=True,
    binned=False,
    why_empty="no pixel has its whole ring inside the region",
)
