"""Grey tone difference features (Amadasun and King 1989), as IBSI defines them."""

import numpy as np

from entrotex.texture.family import Family, Feature, ratio
from entrotex.texture.ngtdm.matrices import ToneMatrices, count_tones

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
    why_empty="no valid pixel has a valid neighbour",
)
