"""The co-occurrence matrices of all the windows of a tile, as the sums that features need."""

from functools import lru_cache
from itertools import product
from typing import Any, Literal

import numpy as np

from entrotex.arrays.tiling import windows_in
from entrotex.errors import InputError
from entrotex.kernels.windows.boxes import (
    COUNT,
    MEAN,
    SECOND_MEAN,
    VARIANCE,
    WORD_BITS,
    Packed,
    box_statistics,
    box_sums,
    pack,
)
from entrotex.kernels.windows.pair_codes import code_pairs
from entrotex.texture.glcm.features import Quantity, Weight, shared, square, value
from entrotex.texture.offsets import Offset
from entrotex.texture.window_histograms import WindowHistograms

_LEAST_WEIGHT_BITS = 47  # of a weight from 0 to 1, in fixed point


class WindowPairs:
    """The `features.Pairs` of every window that fits in a 3-D tile of levels.

    A pair counts if both of its pixels are in the window. All `offsets` go into one matrix.
    """

    def __init__(
        self,
        tile: np.ndarray,
        window: tuple[int, ...],
        offsets: list[Offset],
        levels: int,
        symmetric: bool,
    ) -> None:
        self.levels, self.symmetric = levels, symmetric
        self.results: dict[Any, Any] = {}
        self._shape = windows_in(tile, window)
        self._tile, self._offsets = tile, offsets
        self._boxes, self._size = _pair_boxes(window, tuple(offsets))

    def empty(self) -> np.ndarray | None:
        """The windows that hold no pair, or None if there are none."""
        means = self.mean("difference", value)
        return np.isnan(means) if np.isnan(means.max()) else None

    @shared
    def mean(self, quantity: Quantity, weight: Weight) -> np.ndarray:
        if weight in (value, square):
            return self._powers(quantity)[int(weight is square)]
        return self._statistics(quantity, weight, MEAN)[0]

    @shared
    def moment(self, quantity: Quantity, order: int) -> np.ndarray:
        if order == 2:
            return self._statistics(quantity, value, VARIANCE)[0]
        return self._high_moments(quantity)[order - 3]

    @shared
    def distribution(self, quantity: Quantity | Literal["joint"]) -> WindowHistograms:
        codes, boxes = self._layers(quantity)
        if quantity != "joint":
            return WindowHistograms(codes, boxes, self._shape, 2 * self.levels)
        # A symmetric matrix has each pair twice: in one cell on the diagonal, else in two.
        whole = self.levels if self.symmetric else None
        return WindowHistograms(codes, boxes, self._shape, self.levels**2, whole)

    @shared
    def _powers(self, quantity: Quantity) -> np.ndarray:
        """The mean and the mean square, which come from one pass."""
        return self._statistics(quantity, value, MEAN, SECOND_MEAN)

    def _statistics(self, quantity: Quantity, weight: Weight, *wanted: int) -> np.ndarray:
        codes, boxes = self._layers(quantity)
        tables = _tables(weight, self.levels, self._size * len(boxes) // len(self._boxes))
        return box_statistics(codes, boxes, self._shape, tables, *wanted)

    @shared
    def _high_moments(self, quantity: Quantity) -> tuple[np.ndarray, np.ndarray]:
        """The third and fourth central moments."""
        # A fourth central moment is at most a twelfth of the fourth power of the range.
        if (2 * self.levels) ** 4 * self._size >= 12 * 2**63:
            raise InputError(f"{self.levels:,} levels overflow a window this large; use fewer")
        powers = np.arange(-1, 2 * self.levels).clip(0) ** np.arange(1, 5)[:, None]
        (n,) = self._statistics(quantity, value, COUNT)
        codes, boxes = self._layers(quantity)
        sums = [n.astype(np.int64), *box_sums(codes, boxes, self._shape, powers)]
        # Integer sums about the nearest whole number to the mean are exact, even if they wrap.
        centre = np.rint(self.mean(quantity, value)).astype(np.int64)
        for done in range(4):
            for k in range(4, done, -1):
                sums[k] -= centre * sums[k - 1]
        rest, variance = sums[1] / n, self.moment(quantity, 2)
        third = sums[3] / n - rest * (3 * variance + rest**2)
        return third, sums[4] / n - rest * (4 * third + rest * (6 * variance + rest**2))

    @shared
    def _layers(self, quantity: Quantity | Literal["joint"]) -> tuple[np.ndarray, np.ndarray]:
        """The quantity for each pair, −1 where a pixel is excluded, and the boxes that sum it."""
        n = self.levels
        forms = {
            "first": [(1, 0, False), (0, 1, False)] if self.symmetric else [(1, 0, False)],
            "second": [(0, 1, False)],
            "sum": [(1, 1, False)],
            "difference": [(-1, 1, True)],
            # n·|i − j| + min(i, j) puts the diagonal of a symmetric matrix first.
            "joint": [(1 - n, n, True) if self.symmetric else (n, 1, False)],
        }[quantity]
        codes = np.empty((len(forms) * len(self._offsets), *self._tile.shape), np.int32)
        for layer, (form, offset) in zip(codes, product(forms, self._offsets), strict=True):
            code_pairs(self._tile, offset, *form, layer)
        return codes, self._boxes if len(forms) == 1 else np.tile(self._boxes, (len(forms), 1))


@lru_cache(maxsize=64)
def _pair_boxes(window: tuple[int, ...], offsets: tuple[Offset, ...]) -> tuple[np.ndarray, int]:
    """Where a window's pairs lie, for each offset, and how many they are."""
    boxes = np.subtract(window, np.abs(offsets))
    return boxes, int(boxes.prod(axis=1).sum())


@lru_cache(maxsize=64)
def _tables(weight: Weight, levels: int, size: int) -> Packed:
    k = np.arange(2 * levels)
    if weight is value:
        return pack(k, k * k, 1.0, size)
    # The other weights are at most 1. Share a word with the count if that leaves enough digits.
    alone = WORD_BITS - size.bit_length()
    sharing = alone - size.bit_length()
    unit = 2.0 ** -(sharing if sharing >= _LEAST_WEIGHT_BITS else alone)
    return pack(np.rint(weight(k, levels) / unit).astype(np.int64), 0 * k, unit, size)
