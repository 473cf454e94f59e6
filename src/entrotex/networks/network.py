"""What a frozen network gives, whichever runtime runs it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from entrotex.networks.pooling import mean_and_variance, position_weights


class Layer(NamedTuple):
    """One layer's output for a batch. Only a transformer's last layer has a class token."""

    grid: np.ndarray  # (image, row, column, channel)
    class_token: np.ndarray | None = None  # (image, channel)


class Network(ABC):
    """A network's layers are a transformer's blocks, or a convolutional network's stages.

    Pixels come as (image, row, column, 3), from 0 to 255 in any type. Layers count from 0 and are
    asked for in rising order; none runs past the last of them. A call uses only its own thread,
    and several threads may call at once.
    """

    step: int  # The input's sides are multiples of this.
    widths: list[int]  # Each layer's channels
    strides: list[int]  # Each layer's pixels from one position to the next
    has_class_token: bool = False
    fixed_size: tuple[int, int] | None = None  # If the network takes no other
    batch_size: int = 1  # On a CPU, where more gain nothing, an image never meets its neighbours.

    @abstractmethod
    def run(self, batch: np.ndarray, layers: Sequence[int]) -> Iterator[Layer]:
        """These layers' outputs, in float32, for at most `batch_size` images."""

    def grids(self, pixels: np.ndarray, layers: Sequence[int]) -> list[np.ndarray]:
        """For each of `layers`, its tokens as (image, row, column, channel).

        A transformer's have been through its final norm, whichever block they come from.
        """
        batches = [
            [layer.grid for layer in self.run(pixels[part], layers)]
            for part in self._batches(pixels, layers)
        ]
        return _joined(batches)

    def statistics(
        self, pixels: np.ndarray, valid: np.ndarray, layers: Sequence[int]
    ) -> list[np.ndarray]:
        """For each of `layers`, its mean and variance as (image, 2, channel).

        A class token stands in for the variance. A position weighs as much as its pixels are
        `valid`, which is (image, row, column), from 0 to 1.
        """
        parts = self._batches(pixels, layers)
        return _joined([self._pooled(pixels[part], valid[part], layers) for part in parts])

    def _pooled(
        self, batch: np.ndarray, valid: np.ndarray, layers: Sequence[int]
    ) -> list[np.ndarray]:
        pooled, weights = [], {}
        for grid, class_token in self.run(batch, layers):
            shape = grid.shape[1:3]
            if shape not in weights:
                weights[shape] = position_weights(valid, shape)
            mean, variance = mean_and_variance(grid, weights[shape])
            pooled.append(np.stack([mean, variance if class_token is None else class_token], 1))
        return pooled

    def _batches(self, pixels: np.ndarray, layers: Sequence[int]) -> list[slice]:
        if len(layers) == 0 or list(layers) != sorted({*layers} & {*range(len(self.widths))}):
            raise ValueError(f"layers {layers} do not rise within 0 to {len(self.widths) - 1}")
        starts = range(0, len(pixels), self.batch_size)
        return [slice(start, start + self.batch_size) for start in starts]


def _joined(batches: list[list[np.ndarray]]) -> list[np.ndarray]:
    """From each batch's layers to each layer's images."""
    if len(batches) == 1:
        return batches[0]
    return [np.concatenate(layer) for layer in zip(*batches, strict=True)]
