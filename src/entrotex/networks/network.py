"""What a frozen network gives, whichever runtime runs it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from entrotex.networks.patches import ALL_PATCHES, Patches, on_grid
from entrotex.networks.pooling import mean_and_variance, position_weights
from entrotex.networks.processor import Processor


class Tokens(NamedTuple):
    """One layer's output for one or more images, as float32 arrays of its processor."""

    values: Any  # (image, position, channel): at all of the grid's, or at the `Patches` that ran
    grid: tuple[int, int]  # Its rows and columns
    class_token: Any = None  # (image, channel); only a transformer's last layer has it.

    @classmethod
    def of_maps(cls, maps: Any) -> "Tokens":
        """From (image, row, column, channel)."""
        count, rows, columns, width = maps.shape
        return cls(maps.reshape(count, -1, width), (rows, columns))

    def kept(self, patches: Patches, layer: int) -> np.ndarray:
        """True for each position that it has. Only a plain transformer leaves any out."""
        is_whole = self.values.shape[1] == self.grid[0] * self.grid[1]
        return np.ones(self.grid, bool) if is_whole else patches.at(layer, self.grid)


class Network(ABC):
    """A network's layers are a transformer's blocks, or a convolutional network's stages.

    Pixels come as (image, row, column, 3), from 0 to 255 in any type. Layers count from 0 and are
    asked for in rising order; none runs past the last of them. Several threads may call at once.
    On a CPU, a call uses only its own thread, and no image's numbers depend on another's.
    """

    step: int  # The input's sides are multiples of this.
    widths: list[int]  # Each layer's channels
    has_class_token: bool = False
    fixed_size: tuple[int, int] | None = None  # If the network takes no other
    processor = Processor()

    @abstractmethod
    def run(
        self, batch: np.ndarray, layers: Sequence[int], patches: Patches
    ) -> Iterator[Iterable[Tokens]]:
        """For each of `layers`, the tokens of the images in turn."""

    def grids(
        self, pixels: np.ndarray, layers: Sequence[int], patches: Patches = ALL_PATCHES
    ) -> list[np.ndarray]:
        """For each of `layers`, its tokens as (image, row, column, channel).

        A transformer's have been through its final norm, whichever block they come from. It runs
        on the `patches`, and the rest are interpolated.
        """

        def as_grid(layer: int, first: int, tokens: Tokens) -> np.ndarray:
            return on_grid(self.processor.fetch(tokens.values), tokens.kept(patches, layer))

        return self._collect(pixels, layers, patches, as_grid)

    def statistics(
        self,
        pixels: np.ndarray,
        valid: np.ndarray,
        layers: Sequence[int],
        thin_from: int | None = None,
    ) -> list[np.ndarray]:
        """For each of `layers`, its mean and variance as (image, 2, channel).

        A class token stands in for the variance. A position weighs as much as its pixels are
        `valid`, which is (image, row, column), from 0 to 1. From the layer `thin_from` on, a plain
        transformer runs on every other patch.
        """
        processor, patches = self.processor, Patches(thin_from)
        weights: dict[tuple, Any] = {}  # Many layers have the same.

        def pooled(layer: int, first: int, tokens: Tokens) -> np.ndarray:
            if (key := (first, tokens.grid, *tokens.values.shape[:2])) not in weights:
                positions = np.flatnonzero(tokens.kept(patches, layer))
                images = valid[first : first + len(tokens.values)]
                shares = [position_weights(each, tokens.grid, positions) for each in images]
                weights[key] = processor.send(np.array(shares))
            mean, variance = mean_and_variance(tokens.values, weights[key], processor.einsum)
            second = variance if tokens.class_token is None else tokens.class_token
            return np.stack([processor.fetch(mean), processor.fetch(second)], axis=1)

        return self._collect(pixels, layers, patches, pooled)

    def _collect(
        self,
        pixels: np.ndarray,
        layers: Sequence[int],
        patches: Patches,
        keep: Callable[[int, int, Tokens], np.ndarray],
    ) -> list[np.ndarray]:
        """For each of `layers`, what `keep` makes of the layer, the first image and the tokens."""
        if len(layers) == 0 or list(layers) != sorted({*layers} & {*range(len(self.widths))}):
            raise ValueError(f"layers {layers} do not rise within 0 to {len(self.widths) - 1}")
        kept: list[list[np.ndarray]] = [[] for _ in layers]
        size = self.processor.batch_size

        def run_batch(start: int) -> None:
            outputs = self.run(pixels[start : start + size], layers, patches)
            for layer, images, output in zip(layers, kept, outputs, strict=True):
                for tokens in output:
                    images.extend(keep(layer, len(images), tokens))

        for start in range(0, len(pixels), size):
            self.processor.compute(partial(run_batch, start))
        return [np.array(images) for images in kept]
