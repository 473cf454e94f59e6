"""Detail finer than a transformer's patches: how learned filters respond, alone and in pairs."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from entrotex.learn.extractors.base import NetworkExtractor
from entrotex.learn.extractors.framing import close_ups
from entrotex.learn.inputs.picture import Picture

if TYPE_CHECKING:
    from entrotex.networks.filters import Filters

FRAME = (80, 80)
SHRINK = 0.8  # A slight magnification, since the first layer has a stride of four pixels.


@dataclass(frozen=True)
class GrainStatistics(NetworkExtractor):
    """Statistics of a convolutional network's first two stages, on close-ups at one scale."""

    def load(self) -> "Filters":
        from entrotex.networks.filters import Filters
        from entrotex.networks.network import load

        return load(Filters, self.backbone)

    def columns(self) -> dict[str, list[str]]:
        widths = self.load().widths
        return {
            "filter responses": [
                f"stage {stage}, {statistic} of filter {index}"
                for stage, width in enumerate(widths, 1)
                for statistic in ("mean", "spread")
                for index in range(width)
            ],
            "filter correlations": [
                f"correlation of filters {i} and {j}" for i, j in combinations(range(widths[0]), 2)
            ],
        }

    def __call__(self, pictures: Sequence[Picture]) -> np.ndarray:
        network, rows = self.load(), []
        for picture in pictures:
            frames = close_ups(picture, SHRINK, FRAME, count=2 if picture.side < 400 else 3)
            rows.append(network(*map(np.stack, zip(*frames, strict=True))))
        return np.array(rows)
