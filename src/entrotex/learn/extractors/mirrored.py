"""A network's statistics, averaged over a picture and its mirror image."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from entrotex.learn.extractors.deep import DeepStatistics
from entrotex.learn.inputs.augmentation import Augmentation
from entrotex.learn.inputs.picture import Picture

MIRROR = Augmentation(mirror=True)


@dataclass(frozen=True)
class MirroredDeepStatistics(DeepStatistics):
    """Two looks steady the statistics, for twice the time.

    Training images are averaged just as new ones are, so probabilities and novelty stay true. A
    class that is another's mirror image must be told from it by a recipe's other extractors.
    """

    def __call__(self, pictures: Sequence[Picture]) -> np.ndarray:
        rows = super().__call__([*pictures, *map(MIRROR, pictures)])
        return (rows[: len(pictures)] + rows[len(pictures) :]) / 2
