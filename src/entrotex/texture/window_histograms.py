"""The histograms of all the windows of a tile, as the sums that the entropies need."""

import math
from functools import reduce

import numpy as np

from entrotex.kernels.windows.blending import fill_by_blending
from entrotex.kernels.windows.choice import fastest_kernel, is_mostly_blended
from entrotex.kernels.windows.layout import Windows
from entrotex.kernels.windows.norms import norms
from entrotex.texture.count_tables import (
    NEAR_ONE,
    Tables,
    exponential_blends,
    exponential_tables,
    power_tables,
    tsallis_tables,
)

_FEW_LEVELS = 4096  # beyond this, renumbering those that occur costs less than it saves
_SPARSE = 8  # levels to a pixel, beyond which sorting finds those that occur sooner than marking
_TABLE_BITS = 600  # powers beyond 2^600 near the limits of float64, and are summed afresh


class WindowHistograms:
    """The `family.Distributions` of sliding windows. The arguments are those of `Windows`.

    Windows whose `centres` are −1 are not needed, which can save time.
    """

    def __init__(
        self,
        codes: np.ndarray,
        boxes: np.ndarray,
        shape: tuple[int, ...],
        levels: int,
        whole_levels: int | None = None,
        centres: np.ndarray | None = None,
    ) -> None:
        whole_levels = levels if whole_levels is None else whole_levels
        step = 2 if whole_levels < levels else 1
        sides = tuple(map(tuple, boxes.tolist()))
        self._outcomes = min(sum(map(math.prod, sides)) * step, levels)
        if levels > _FEW_LEVELS:
            codes, present = _renumber(codes, levels)
            levels, whole_levels = len(present), int(np.searchsorted(present, whole_levels))
        self._windows = Windows(codes, sides, shape, levels, whole_levels, step)
        self._centres = centres
        self._sums: dict[tuple[Tables, float], np.ndarray] = {}
        self._complements: dict[int, np.ndarray] = {}

    def peak(self) -> np.ndarray:
        return self._norm(math.inf)

    def power_sum(self, q: float) -> np.ndarray:
        if self._is_high(q):
            return self._norm(q) ** q
        return self._windows.crop(self._sum(power_tables, q))

    def log_power_sum(self, q: float) -> np.ndarray:
        if self._is_high(q):
            return q * np.log(self._norm(q))
        if abs(q - 1) < NEAR_ONE:
            return np.log1p((1 - q) * self.tsallis(q))
        return np.log(self.power_sum(q))

    def tsallis(self, q: float) -> np.ndarray:
        if self._is_high(q):
            return (1 - self.power_sum(q)) / (q - 1)
        return self._windows.crop(self._sum(tsallis_tables, q))

    def exponential_complement(self, power: int) -> np.ndarray:
        if power not in self._complements:
            self._complements[power] = self._windows.crop(self._exponential_sums(power))
        return self._complements[power]

    def _exponential_sums(self, power: int) -> np.ndarray:
        """One table holds for full windows alone, and leaves 0 in the others for blends to fill."""
        windows = self._windows
        if windows.codes.item(0) >= 0 and windows.codes.min() >= 0:  # a border shows at once
            return self._sum(exponential_tables, power)
        alone = is_mostly_blended(windows)
        sums = windows.new_results(np.zeros) if alone else self._sum(exponential_tables, power)
        blends = exponential_blends(windows.size, windows.step > 1, self._outcomes, power, alone)
        fill_by_blending(windows, blends, None if alone else self._centres, sums)
        return sums

    def _is_high(self, q: float) -> bool:
        return q * math.log2(2 * self._windows.size) > _TABLE_BITS

    def _norm(self, order: float) -> np.ndarray:
        return self._windows.crop(norms(self._windows, order))

    def _sum(self, tables: Tables, order: float) -> np.ndarray:
        """Not yet cropped. It is kept, for the measures that share it."""
        if (tables, order) not in self._sums:
            windows, kernel = self._windows, fastest_kernel(self._windows)
            parts = tables(windows.size, windows.step > 1, self._outcomes, order)
            self._sums[tables, order] = reduce(np.add, (kernel(windows, part) for part in parts))
        return self._sums[tables, order]


def _renumber(codes: np.ndarray, levels: int) -> tuple[np.ndarray, np.ndarray]:
    """Codes that count only the levels that occur, in the same order, and those levels."""
    if levels > _SPARSE * codes.size:
        present = np.unique(codes[codes >= 0])
        return np.searchsorted(present, codes, side="right").astype(np.int32) - 1, present
    occurs = np.zeros(levels + 1, bool)
    occurs[codes] = True
    numbers = np.cumsum(occurs, dtype=np.int32) - 1
    numbers[-1] = -1
    return numbers.take(codes), np.flatnonzero(occurs[:-1])
