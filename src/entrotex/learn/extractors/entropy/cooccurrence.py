"""Paper B's idea: the entropies and other features of the pairs of neighbouring grey levels."""

from collections.abc import Sequence

import numpy as np

from entrotex.learn.extractors.entropy.scales import Features, Scale
from entrotex.texture.settings import TextureSettings
from entrotex.texture.tables import measure_levels

LEVELS, LEVELS_PER_SPREAD = 16, 3
NAMES = ("shannon", "gaussian_log", "difference_entropy", "contrast", "homogeneity")
_SETTINGS = TextureSettings(features=NAMES, aggregation="merged")


def cooccurrence_features(scales: Sequence[Scale]) -> Features:
    """Each feature, with one value per scale; 0 where there are no pairs.

    The four directions share one matrix, and the levels follow the scale's own spread.
    """
    volumes = [each.levels(LEVELS, (each.spread + 0.1) / LEVELS_PER_SPREAD) for each in scales]
    values = dict(
        zip(NAMES, np.nan_to_num(measure_levels(volumes, LEVELS, _SETTINGS)), strict=True)
    )
    values["contrast (log)"] = np.log(values.pop("contrast") + 0.01)
    return {f"co-occurrence {name}": value for name, value in values.items()}
