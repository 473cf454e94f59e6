"""The extractor. Numba is loaded only once it has a picture to measure."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from entrotex.learn.extractors.base import Extractor
from entrotex.learn.inputs.picture import Picture


@dataclass(frozen=True)
class EntropyStatistics(Extractor):
    """Entropy maps, co-occurrence, local patterns and colour, from single pixels to the whole.

    Scales are in the picture's own pixels, so its size hardly matters and its finest grain is
    kept. Only the coarsest scale, the outline, grows with a large picture.
    """

    def columns(self) -> dict[str, list[str]]:
        blocks = self._blocks([Picture(np.zeros((1, 1, 3), np.uint8))])
        return {title: list(features) for title, features in blocks.items()}

    def __call__(self, pictures: Sequence[Picture]) -> np.ndarray:
        columns = [values for block in self._blocks(pictures).values() for values in block.values()]
        return np.array(columns, np.float32).T.copy()

    def _blocks(self, pictures: Sequence[Picture]) -> dict[str, dict[str, np.ndarray]]:
        from entrotex.learn.extractors.entropy.blocks import all_blocks

        return all_blocks(pictures)
