"""The histograms of all the windows of a tile, as the sums that the entropies need."""

import math
from collections.abc import Callable
from functools import cache, lru_cache, reduce
from typing import Any

import numpy as np

from entrotex.kernels import comparing
from entrotex.kernels.blending import NODES, Blend, blend_tables
from entrotex.kernels.lookups import Sum, fixed_point_sum
from entrotex.kernels.recounting import recount, recount_table
from entrotex.kernels.sliding import Series, slide
from entrotex.measures.histograms import exponential_terms, q_log

_FEW_LEVELS = 4096  # beyond this, renumbering those that occur costs less than it saves
_NEAR_ONE = 0.25  # orders this close to 1 need expm1 and log1p
_TOLERANCE = 1e-11  # of a table's entries, relative to the least sum that a window can have
_TABLE_BITS = 600  # powers beyond 2^600 near the limits of float64, and are summed afresh


class WindowHistograms:
    """The `family.Distributions` of sliding windows. The arguments are those of `slide`."""

    def __init__(
        self,
        codes: np.ndarray,
        boxes: np.ndarray,
        shape: tuple[int, ...],
        levels: int,
        whole_levels: int | None = None,
    ) -> None:
        whole_levels = levels if whole_levels is None else whole_levels
        # The tables depend on the settings alone, never on a tile's pixels.
        self._size = int(boxes.prod(axis=1).sum())
        self._split = whole_levels < levels
        self._outcomes = min(self._size * (1 + self._split), levels)
        if levels > _FEW_LEVELS:
            codes, present = _renumber(codes, levels)
            levels, whole_levels = len(present), int(np.searchsorted(present, whole_levels))
        self._windows = codes, boxes, shape, levels, whole_levels
        self._is_small = len(boxes) == 1 == boxes[0, 0] and self._size <= comparing.MAX_SIZE
        self._results: dict[tuple[Callable[..., list[Sum]], float], np.ndarray] = {}

    def peak(self) -> np.ndarray:
        return slide(*self._windows, order=math.inf)

    def power_sum(self, q: float) -> np.ndarray:
        if self._is_high(q):
            return slide(*self._windows, order=q) ** q
        return self._sum(_power_tables, q)

    def log_power_sum(self, q: float) -> np.ndarray:
        if self._is_high(q):
            return q * np.log(slide(*self._windows, order=q))
        if abs(q - 1) < _NEAR_ONE:
            return np.log1p((1 - q) * self.tsallis(q))
        return np.log(self.power_sum(q))

    def tsallis(self, q: float) -> np.ndarray:
        if self._is_high(q):
            return (1 - self.power_sum(q)) / (q - 1)
        return self._sum(_tsallis_tables, q)

    def exponential_complement(self, power: int) -> np.ndarray:
        if not self._is_small:
            blend = _exponential_blend(self._size, self._split, self._outcomes, power)
            return self._sum(_exponential_tables, power, _exponential_series(power), blend)
        codes, boxes, _, levels, whole = self._windows
        result, table = self._sum(_exponential_tables, power), _recount_table(self._size, power)
        recount(codes[0], boxes[0, 1], boxes[0, 2], levels, whole, table, result)
        return result

    def _is_high(self, q: float) -> bool:
        return q * math.log2(2 * self._size) > _TABLE_BITS

    def _sum(self, tables: Callable[..., list[Sum]], order: float, *partial: Any) -> np.ndarray:
        """`partial` is the series and the blend of `slide`, for windows that lack pixels."""
        if (tables, order) not in self._results:
            coarse, *finer = tables(self._size, self._split, self._outcomes, order)
            parts = map(self._run, finer)
            self._results[tables, order] = reduce(np.add, parts, self._run(coarse, *partial))
        return self._results[tables, order]

    def _run(self, total: Sum, *partial: Any) -> np.ndarray:
        codes, boxes, shape, levels, whole = self._windows
        if self._is_small and levels <= comparing.MAX_LEVELS:
            return comparing.compare(codes[0], boxes[0, 1], boxes[0, 2], shape, whole, total)
        return slide(*self._windows, total, *partial)


def _renumber(codes: np.ndarray, levels: int) -> tuple[np.ndarray, np.ndarray]:
    """Codes that count only the levels that occur, in the same order, and those levels."""
    if levels > 8 * codes.size:
        present = np.unique(codes[codes >= 0])
        return np.searchsorted(present, codes, side="right").astype(np.int32) - 1, present
    occurs = np.zeros(levels + 1, bool)
    occurs[codes] = True
    numbers = np.cumsum(occurs, dtype=np.int32) - 1
    numbers[-1] = -1
    return numbers.take(codes), np.flatnonzero(occurs[:-1])


@lru_cache(maxsize=16)
def _tsallis_tables(size: int, split: bool, outcomes: int, q: float) -> list[Sum]:
    """(f(n) − Σ f(count)) / n^q, with f(c) = (c^q − c) / (q − 1): exactly 0 in a flat window."""
    divisor = _terms(lambda n: n**q, size, False)[0]
    if abs(q - 1) < _NEAR_ONE:
        terms = _terms(lambda c: c * q_log(np.log(c), q), size, split)
    else:  # whole numbers for whole orders, so that one table is exact
        terms = _terms(lambda c: (c**q - c) * np.sign(q - 1), size, split)
        divisor *= abs(q - 1)
    divisor[0] = np.nan
    return [
        fixed_point_sum(-digits, digits[0], divisor / unit)
        for digits, unit in _fixed_point(terms, _TOLERANCE)
    ]


@lru_cache(maxsize=16)
def _power_tables(size: int, split: bool, outcomes: int, q: float) -> list[Sum]:
    """Σ count^q / n^q, with n^q rounded as the terms are: exactly 1 in a flat window."""
    parts = _fixed_point(_terms(lambda c: c**q, size, split), _TOLERANCE * 0.5 ** (q * split))
    divisor = np.sum([digits[0] * unit for digits, unit in parts], axis=0)
    divisor[0] = np.nan
    start = np.zeros(size + 1, np.int64)
    return [fixed_point_sum(digits, start, divisor / unit) for digits, unit in parts]


@lru_cache(maxsize=16)
def _exponential_tables(size: int, split: bool, outcomes: int, power: int) -> list[Sum]:
    """Σ f(count / size) in full windows, and 0 in the others, which need another n."""
    terms = _exponential_terms(size, size, split, power)
    divisor = np.array([np.nan, *[np.inf] * (size - 1), 1])
    start = np.zeros(size + 1, np.int64)
    return [
        fixed_point_sum(digits, start, divisor / unit)
        for digits, unit in _fixed_point(terms, _TOLERANCE / outcomes ** (power + 1))
    ]


@lru_cache(maxsize=4)
def _exponential_blend(size: int, split: bool, outcomes: int, power: int) -> Blend | None:
    """Σ f(count / n) for n from size / 2, unless the sums can be too small for one table."""
    if len(_exponential_tables(size, split, outcomes, power)) > 1:
        return None
    nodes, unit = size * 0.5 ** _chebyshev(NODES), 2.0**-63  # sums are unsigned, and below 2
    terms = np.stack([_exponential_terms(n, size, split, power) for n in nodes], axis=-1)
    digits = np.rint(terms / unit).astype(np.uint64).view(np.int64).reshape(-1, NODES)
    valid = size - np.arange(size // 2 + 1)
    weights = [_weights(nodes, part, power) for part in np.array_split(valid, min(8, len(valid)))]
    return blend_tables(digits, np.vstack(weights) * unit)


def _weights(nodes: np.ndarray, valid: np.ndarray, power: int) -> np.ndarray:
    """For each n in `valid`, the mix of f(count / node) that is f(count / n), to 1e-12 of it."""
    p = _chebyshev(4 * NODES)[:, None] ** (1 / power)
    known, wanted = (
        exponential_terms(p * valid.max() / n, power) / exponential_terms(p, power)
        for n in (nodes, valid)
    )
    return np.linalg.lstsq(known, wanted, rcond=1e-15)[0].T


@cache
def _recount_table(size: int, power: int) -> np.ndarray:
    """One pixel's part of f(count / n): by n, whether its level is split, and count."""
    counts = np.arange(size + 1).clip(1)
    p = counts / counts[:, None]
    terms = np.stack([exponential_terms(p, power), 2 * exponential_terms(p / 2, power)], axis=1)
    return recount_table(terms / counts)


@cache
def _exponential_series(power: int) -> Series:
    """(1 − exp(−x)) / x on [0, 1] as a polynomial, to 1e-14."""
    x = _chebyshev(11)
    return tuple(np.linalg.solve(np.vander(x), exponential_terms(x, 1) / x**2).tolist()), power == 2


def _chebyshev(count: int) -> np.ndarray:
    """The points in [0, 1] from which a smooth function is best interpolated."""
    return (1 - np.cos(np.pi * np.arange(0.5, count) / count)) / 2


def _exponential_terms(n: float, size: int, split: bool, power: int) -> np.ndarray:
    return _terms(lambda c: exponential_terms(c / n, power), size, split)


def _terms(f: Callable[[np.ndarray], np.ndarray], size: int, split: bool) -> np.ndarray:
    """What a level adds to Σ f for each count from 0 to `size`; for split levels, a second row."""
    counts = np.arange(1.0, size + 1)
    return np.pad([f(counts), 2 * f(counts / 2)] if split else [f(counts)], ((0, 0), (1, 0)))


def _fixed_point(terms: np.ndarray, tolerance: float) -> list[tuple[np.ndarray, float]]:
    """Integer tables with their units, which add up to `terms`. No window overflows any of them."""
    size = terms.shape[1] - 1
    parts: list[tuple[np.ndarray, float]] = []
    while not parts or np.abs(terms).max() > tolerance:
        largest_sum = size * np.abs(terms[:, 1:] / np.arange(1, size + 1)).max()
        unit = 2.0 ** (math.frexp(largest_sum)[1] - 62)
        digits = np.rint(terms / unit)
        parts.append((digits.astype(np.int64), unit))
        terms = terms - digits * unit
    return parts
