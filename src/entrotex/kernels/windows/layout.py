"""What a sliding window holds, and how its histogram is written."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

GROUP = 8  # windows side by side whose sums make one vector
LANES = 2 * GROUP  # 16-bit tallies in a vector. Wider ones are slow to read just after a write.

Box = tuple[int, ...]  # depth, height and width


@dataclass(frozen=True)
class Windows:
    """A block of windows. Each takes, from every layer of `codes`, a box at its own index.

    An image has one layer, of grey levels. Pairs of pixels have a layer for each offset.

    A histogram holds a *tally* for the excluded pixels and then for each level: `step` times the
    count, plus 1 if the level is split. A split level stands for two outcomes with half its count
    each, as the pair (i, j) does for two cells of a symmetric matrix.
    """

    codes: np.ndarray  # int32 (layer, slice, row, column): a level, or −1 for an excluded pixel
    boxes: tuple[Box, ...]  # one for each layer
    shape: tuple[int, ...]  # the number of windows along the three axes
    levels: int  # all codes are below it
    whole_levels: int  # those from here on are split
    step: int  # 2 if any tile of the map can have split levels, else 1

    @cached_property
    def size(self) -> int:
        """The pixels in a window, excluded ones too."""
        return sum(map(math.prod, self.boxes))

    def empty_tallies(self, length: int) -> np.ndarray:
        """The histogram of nothing, padded with zeros."""
        tallies = np.zeros(length, np.uint16)
        tallies[1 + self.whole_levels : 1 + self.levels] = 1
        return tallies

    @property
    def strip(self) -> tuple[int, int]:
        """The depth and width of a block of `LANES` windows that share most of their pixels."""
        is_volume = self.shape[0] > 1 and any(depth > 1 for depth, _, _ in self.boxes)
        return (2, GROUP) if is_volume else (1, LANES)

    def new_results(self, make: Callable[[Box], np.ndarray] = np.empty) -> np.ndarray:
        """Room for a number for each window, and for more to fill the last strips."""
        depth, height, width = self.shape
        return make((round_up(depth, self.strip[0]), height, round_up(width, LANES)))

    def crop(self, results: np.ndarray) -> np.ndarray:
        """The part of `new_results` that belongs to real windows."""
        return results[: self.shape[0], :, : self.shape[2]]


def round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple
