"""The co-occurrence matrices of all the windows of a tile, as the sums that features need."""

from functools import lru_cache
from itertools import product
from typing import Any, Literal, NamedTuple

import numpy as np

from entrotex.arrays.tiling import windows_in
from entrotex.errors import InputError
from entrotex.kernels.windows import words
from entrotex.kernels.windows.boxes import box_statistics, box_sums
from entrotex.kernels.windows.pair_codes import code_pairs
from entrotex.texture.glcm.features import (
    ByDifference,
    PairFormula,
    Quantity,
    Weight,
    correlation,
    shared,
    square,
    value,
)
from entrotex.texture.offsets import Offset
from entrotex.texture.window_histograms import WindowHistograms

_LEAST_WEIGHT_BITS = 47  # of a weight from 0 to 1, in fixed point
_FORMS = {"first": (1, 0), "second": (0, 1), "sum": (1, 1), "difference": (-1, 1)}


class _Statistic(NamedTuple):
    """One of the kernel's, and the weights of quantities that it is taken from."""

    kind: int
    terms: tuple[tuple[Quantity, Weight], ...]


def is_one_statistic(feature: PairFormula, symmetric: bool) -> bool:
    """Whether `WindowPairs.add_features` takes this feature."""
    return isinstance(feature, ByDifference) or (feature is correlation and symmetric)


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
        self._tile, self._window, self._offsets = tile, window, tuple(offsets)
        self._steps, self._boxes, self._size = _pair_boxes(window, self._offsets)

    def empty(self) -> np.ndarray | None:
        """The windows that hold no pair, or None if there are none."""
        ones = self.mean("difference", _one)
        return ones == 0 if ones.min() == 0 else None

    def add_features(
        self, features: tuple[PairFormula, ...], totals: np.ndarray, first: bool
    ) -> None:
        """Add each to its layer of `totals`, all in one pass. The `first` matrix sets them."""
        tables = _tables(tuple(map(_as_statistic, features)), self.levels, self._size)
        box_statistics(self._tile, self._window, self._steps, *tables, totals, not first)

    @shared
    def mean(self, quantity: Quantity, weight: Weight) -> np.ndarray:
        if weight in (value, square):
            return self._powers(quantity)[int(weight is square)]
        return self._statistics(quantity, (words.MEAN, weight))[0]

    @shared
    def moment(self, quantity: Quantity, order: int) -> np.ndarray:
        if order == 2:
            return self._statistics(quantity, (words.VARIANCE, value, square))[0]
        return self._high_moments(quantity)[order - 3]

    @shared
    def distribution(self, quantity: Quantity | Literal["joint"]) -> WindowHistograms:
        codes, sides = self._layers(quantity)
        if quantity != "joint":
            return WindowHistograms(codes, sides, self._shape, 2 * self.levels)
        # A symmetric matrix has each pair twice: in one cell on the diagonal, else in two.
        whole = self.levels if self.symmetric else None
        return WindowHistograms(codes, sides, self._shape, self.levels**2, whole)

    @shared
    def _powers(self, quantity: Quantity) -> np.ndarray:
        """The mean and the mean square, which come from one pass."""
        return self._statistics(quantity, (words.MEAN, value), (words.MEAN, square))

    def _statistics(self, quantity: Quantity, *wanted: tuple[Any, ...]) -> np.ndarray:
        """Each is a kind of statistic, and then the weights that it is taken from."""
        statistics = (_Statistic(kind, tuple(product([quantity], own))) for kind, *own in wanted)
        steps, size = self._steps_for(quantity)
        out = np.empty((len(wanted), *self._shape))
        tables = _tables(tuple(statistics), self.levels, size)
        box_statistics(self._tile, self._window, steps, *tables, out)
        return out

    def _steps_for(self, quantity: Quantity) -> tuple[np.ndarray, int]:
        """The offsets, and a window's pairs. In a symmetric matrix, each level is a first one."""
        if quantity == "first" and self.symmetric:
            return np.vstack([self._steps, -self._steps]), 2 * self._size
        return self._steps, self._size

    @shared
    def _high_moments(self, quantity: Quantity) -> tuple[np.ndarray, np.ndarray]:
        """The third and fourth central moments."""
        # A fourth central moment is at most a twelfth of the fourth power of the range.
        if (2 * self.levels) ** 4 * self._size >= 12 * 2**63:
            raise InputError(f"{self.levels:,} levels overflow a window this large; use fewer")
        powers = [words.Table(_FORMS[quantity], np.arange(2 * self.levels) ** k) for k in range(5)]
        sums = np.empty((len(powers), *self._shape), np.int64)
        box_sums(self._tile, self._window, self._steps_for(quantity)[0], powers, sums)
        n = sums[0].astype(float)
        # Integer sums about the nearest whole number to the mean are exact, even if they wrap.
        centre = np.rint(self.mean(quantity, value)).astype(np.int64)
        for done in range(4):
            for k in range(4, done, -1):
                sums[k] -= centre * sums[k - 1]
        rest, variance = sums[1] / n, self.moment(quantity, 2)
        third = sums[3] / n - rest * (3 * variance + rest**2)
        return third, sums[4] / n - rest * (4 * third + rest * (6 * variance + rest**2))

    def _layers(self, quantity: Quantity | Literal["joint"]) -> tuple[np.ndarray, np.ndarray]:
        """The quantity for each pair, −1 where a pixel is excluded, and the boxes that hold it."""
        n = self.levels
        if quantity == "joint":
            # n·|i − j| + min(i, j) puts the diagonal of a symmetric matrix first.
            forms = [(1 - n, n, True) if self.symmetric else (n, 1, False)]
        else:
            both = quantity == "first" and self.symmetric
            names = ["first", "second"] if both else [quantity]
            forms = [(*_FORMS[name], name == "difference") for name in names]
        codes = np.empty((len(forms) * len(self._offsets), *self._tile.shape), np.int32)
        for layer, (form, offset) in zip(codes, product(forms, self._offsets), strict=True):
            code_pairs(self._tile, offset, *form, layer)
        return codes, self._boxes if len(forms) == 1 else np.tile(self._boxes, (len(forms), 1))


@lru_cache(maxsize=64)
def _pair_boxes(
    window: tuple[int, ...], offsets: tuple[Offset, ...]
) -> tuple[np.ndarray, np.ndarray, int]:
    """The offsets, the box in which a window's pairs lie for each, and how many they are."""
    sides = np.subtract(window, np.abs(offsets))
    return np.array(offsets), sides, int(sides.prod(axis=1).sum())


def _one(k: np.ndarray, levels: int) -> np.ndarray:
    return k**0


def _as_statistic(feature: PairFormula) -> _Statistic:
    if isinstance(feature, ByDifference):
        return _Statistic(words.MEAN, (("difference", feature.weight),))
    return _Statistic(words.CORRELATION, (("sum", value), ("sum", square), ("difference", square)))


@lru_cache(maxsize=128)
def _tables(
    statistics: tuple[_Statistic, ...], levels: int, size: int
) -> tuple[words.Packed, np.ndarray]:
    """The `tables` and the `wanted` of `box_statistics`."""
    terms = list(dict.fromkeys(term for each in statistics for term in each.terms))
    terms.sort(key=lambda term: (term[0], term[1] not in (value, square)))  # to share words
    wanted = np.zeros((len(statistics), 4), int)
    for row, (kind, own) in zip(wanted, statistics, strict=True):
        row[: 1 + len(own)] = kind, *(1 + terms.index(term) for term in own)
    return words.pack([_table(*term, levels, size) for term in terms], size), wanted


def _table(quantity: Quantity, weight: Weight, levels: int, size: int) -> words.Table:
    entries = weight(np.arange(2 * levels), levels)
    if entries.dtype.kind == "i":
        return words.Table(_FORMS[quantity], entries)
    # The other weights are at most 1. Share a word with the count if that leaves enough digits.
    alone = words.WORD_BITS - size.bit_length()
    sharing = alone - size.bit_length()
    unit = 2.0 ** -(sharing if sharing >= _LEAST_WEIGHT_BITS else alone)
    return words.Table(_FORMS[quantity], np.rint(entries / unit).astype(np.int64), unit)
