"""What a frozen network gives, whichever runtime runs it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from entrotex.networks.pooling import mean_and_variance, position_weights

BATCH_SIZE = 8  # Images that go through a layer before the next one's weights are fetched


class Tokens(NamedTuple):
    """One layer's output for one image. Only a transformer's last layer has a class token."""

    grid: np.ndarray  # (row, column, channel)
    class_token: np.ndarray | None = None


class Network(ABC):
    """A network's layers are a transformer's blocks, or a convolutional network's stages.

    Pixels come as (image, row, column, 3), from 0 to 255 in any type. Layers count from 0 and are
    asked for in rising order; none runs past the last of them. A call uses only its own thread,
    and several threads may call at once. On a CPU, no image's numbers depend on another's.
    """

    step: int  # The input's sides are multiples of this.
    widths: list[int]  # Each layer's channels
    has_class_token: bool = False
    fixed_size: tuple[int, int] | None = None  # If the network takes no other

    @abstractmethod
    def run(self, batch: np.ndarray, layers: Sequence[int]) -> Iterator[Iterable[Tokens]]:
        """For each of `layers`, each image's tokens, in float32."""

    def grids(self, pixels: np.ndarray, layers: Sequence[int]) -> list[np.ndarray]:
        """For each of `layers`, its tokens as (image, row, column, channel).

        A transformer's have been through its final norm, whichever block they come from.
        """
        return self._collect(pixels, layers, lambda image, tokens: tokens.grid)

    def statistics(
        self, pixels: np.ndarray, valid: np.ndarray, layers: Sequence[int]
    ) -> list[np.ndarray]:
        """For each of `layers`, its mean and variance as (image, 2, channel).

        A class token stands in for the variance. A position weighs as much as its pixels are
        `valid`, which is (image, row, column), from 0 to 1.
        """
        weights = cache(lambda image, *shape: position_weights(valid[image], *shape))

        def pooled(image: int, tokens: Tokens) -> ArrayLike:
            *shape, width = tokens.grid.shape
            positions = tokens.grid.reshape(-1, width)
            mean, variance = mean_and_variance(positions, weights(image, *shape))
            return mean, variance if tokens.class_token is None else tokens.class_token

        return self._collect(pixels, layers, pooled)

    def _collect(
        self, pixels: np.ndarray, layers: Sequence[int], keep: Callable[[int, Tokens], ArrayLike]
    ) -> list[np.ndarray]:
        """For each of `layers`, an array of what is kept of each image's tokens."""
        if len(layers) == 0 or list(layers) != sorted({*layers} & {*range(len(self.widths))}):
            raise ValueError(f"layers {layers} do not rise within 0 to {len(self.widths) - 1}")
        kept: list[list[ArrayLike]] = [[] for _ in layers]
        for start in range(0, len(pixels), BATCH_SIZE):
            outputs = self.run(pixels[start : start + BATCH_SIZE], layers)
            for layer, images in zip(kept, outputs, strict=True):
                layer += [keep(image, tokens) for image, tokens in enumerate(images, start)]
        return [np.array(layer) for layer in kept]
