"""Paper B's idea: the entropies and other features of the pairs of neighbouring grey levels."""

from collections.abc import Sequence

import numpy as np

from entrotex.learn.extractors.entropy.scales import Features, Scale
from entrotex.texture.glcm.features import select_features
from entrotex.texture.glcm.matrices import Matrices
from entrotex.texture.offsets import Offset

LEVELS, LEVELS_PER_SPREAD = 16, 3
OFFSETS: list[Offset] = [(0, 0, 1), (0, 1, 1), (0, 1, 0), (0, 1, -1)]
NAMES = ("shannon", "gaussian_log", "difference_entropy", "contrast", "homogeneity")
_FEATURES = select_features(NAMES, q=2.0, base=2.0, normalize=False)


def cooccurrence_features(scales: Sequence[Scale]) -> Features:
    """Each feature, with one value per scale; 0 where there are no pairs.

    The four directions share one matrix, and the levels follow the scale's own spread.
    """
    volumes = [each.levels(LEVELS, (each.spread + 0.1) / LEVELS_PER_SPREAD) for each in scales]
    sources = [(volume, OFFSETS) for volume in volumes]
    matrices = Matrices(sources, LEVELS, symmetric=True, needs_marginals=True)
    values = {name: np.where(matrices.has_pairs, f(matrices), 0) for name, f in _FEATURES.items()}
    values["contrast (log)"] = np.log(values.pop("contrast") + 0.01)
    return {f"co-occurrence {name}": value for name, value in values.items()}
