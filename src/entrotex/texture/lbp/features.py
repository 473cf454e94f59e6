"""The share of each local binary pattern, and how evenly they are spread."""

from entrotex.kernels.matrices.patterns import POINTS
from entrotex.measures.family import Measure
from entrotex.texture.family import Family, Feature
from entrotex.texture.lbp.counts import NON_UNIFORM, PATTERNS, PatternCounts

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
    binned=False,
    why_empty="no pixel has its whole ring inside the region",
)
