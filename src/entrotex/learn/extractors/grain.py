"""Detail finer than a transformer's patches: how learned filters respond, alone and in pairs."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, combinations

import numpy as np

from entrotex.learn.extractors.base import NetworkExtractor
from entrotex.learn.extractors.framing import close_ups
from entrotex.learn.inputs.picture import Picture
from entrotex.networks.loading import load_network
from entrotex.networks.network import Network
from entrotex.networks.onnx.covariance import covariance, square_root
from entrotex.networks.pooling import (
    LEAST_SPREAD,
    log_spread,
    mean_and_variance,
    position_weights,
    weighted_mean,
)

STAGES = (0, 1)
FRAME = (80, 80)
SHRINK = 0.8  # A slight magnification, since the first layer has a stride of four pixels.
LARGE_SIDE = 400  # From here on, a picture gets three by three close-ups, not two by two.


@dataclass(frozen=True)
class GrainStatistics(NetworkExtractor):
    """Statistics of a convolutional network's first two stages, on close-ups at one scale.

    If they are `evened`, the spreads are logarithms, and the matrix square root of the covariances
    stands for the correlations. A few strong patterns then drown the weaker ones less.
    """

    evened: bool = False

    def load(self) -> Network:
        return load_network(self.backbone, self.settings)

    def columns(self) -> dict[str, list[str]]:
        widths = self.load().widths[: len(STAGES)]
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
        framed = [
            close_ups(picture, SHRINK, FRAME, count=2 if picture.side < LARGE_SIDE else 3)
            for picture in pictures
        ]
        pixels, valid = map(np.stack, zip(*chain.from_iterable(framed), strict=True))
        ends = np.cumsum([len(frames) for frames in framed])[:-1]
        parts = (np.split(each, ends) for each in (valid, *self.load().grids(pixels, STAGES)))
        return np.array([*map(self._row, *parts)])

    def _row(self, valid: np.ndarray, *stages: np.ndarray) -> np.ndarray:
        """Over all of a picture's close-ups: each stage's moments, then the first's pairs."""
        first, second = (_joined(grids, valid) for grids in stages)
        first_mean = weighted_mean(*first)
        covariances = covariance(*first, first_mean)
        second_mean, second_variance = mean_and_variance(*second)
        spreads = [np.sqrt(covariances.diagonal()), np.sqrt(second_variance)]
        if self.evened:
            pairs, spreads = square_root(covariances), [*map(log_spread, spreads)]
        else:
            pairs = covariances / np.outer(spreads[0] + LEAST_SPREAD, spreads[0] + LEAST_SPREAD)
        above_diagonal = pairs[~np.tri(len(pairs), dtype=bool)]
        return np.concatenate([first_mean, spreads[0], second_mean, spreads[1], above_diagonal])


def _joined(grids: np.ndarray, valid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The tokens and the weights of all the frames, as those of a single image."""
    count, rows, columns, width = grids.shape
    weights = np.concatenate([position_weights(frame, (rows, columns)) for frame in valid])
    return grids.reshape(-1, width), weights / count
