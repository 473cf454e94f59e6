"""The sums behind every entropy, for distributions that are written out as counts."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

TINY = np.finfo(float).tiny  # added to a probability, it changes none but 0, which has no logarithm
_BLOCK = 1 << 15  # numbers at a time, so that temporaries are reused and stay in the CPU's cache
_NEARLY_CERTAIN = 0.99  # above it, p has rounded away digits of 1 − p that the counts still hold


def q_log(log: np.ndarray, q: float) -> np.ndarray:
    """(x^(q−1) − 1) / (q − 1) from ln x. It tends to ln x at q = 1 without losing digits."""
    return log if q == 1 else np.expm1((q - 1) * log) / (q - 1)


def exponential_terms(p: np.ndarray, power: int) -> np.ndarray:
    """p (1 − exp(−p^power)), which add up to `Distributions.exponential_complement`."""
    return -p * np.expm1(-(p**power))


def sum_in_blocks(terms: Callable[..., np.ndarray], *arrays: np.ndarray) -> np.ndarray:
    """terms(*arrays).sum(axis=-1), without large temporaries. The arrays broadcast to the first."""
    first = arrays[0]
    blocks = math.ceil(first.size * len(arrays) / _BLOCK)
    if blocks <= 1:
        return terms(*arrays).sum(axis=-1)
    long_axes = (axis for axis in range(-first.ndim, 0) if first.shape[axis] > 1)
    axis = max(long_axes, key=lambda axis: abs(first.strides[axis]))  # the slowest in memory
    step, whole, sums = max(first.shape[axis] // blocks, 1), (slice(None),) * (-1 - axis), []
    for start in range(0, first.shape[axis], step):
        index: Any = (..., slice(start, start + step), *whole)
        parts = [each[index] if each.shape[axis] > 1 else each for each in arrays]
        sums.append(sum_in_blocks(terms, *parts))
    return np.sum(sums, axis=0) if axis == -1 else np.concatenate(sums, axis + 1)


class Histograms:
    """Distributions along the last axis; a count stands for `repeats` outcomes that have it.

    The methods are those of `family.Distributions`. An empty distribution gives NaN.
    """

    def __init__(self, counts: np.ndarray, repeats: np.ndarray | None = None) -> None:
        self.counts, self._repeats, self.outcomes = counts, repeats, counts.shape[-1]
        self.total = (counts if repeats is None else counts * repeats).sum(axis=-1, dtype=float)
        self.divisor = np.where(self.total > 0, self.total, np.nan)[..., None]

    @cached_property
    def p(self) -> np.ndarray:
        return self.counts / self.divisor

    def peak(self) -> np.ndarray:
        return self.counts.max(axis=-1) / self.divisor[..., 0]

    def power_sum(self, q: float) -> np.ndarray:
        return self._sum(lambda counts, total: _power(counts / total, q))

    def log_power_sum(self, q: float) -> np.ndarray:
        excess, peak = (1 - q) * self.tsallis(q), self.peak()  # the excess is Σ p^q − 1
        near_one = np.log1p(np.maximum(excess, -0.5))
        # Relative to the peak, a high power cannot underflow.
        relative = self._sum(lambda c, total, top: _power(c / total / top, q), peak[..., None])
        return np.where(excess > -0.5, near_one, q * np.log(peak) + np.log(relative))

    def tsallis(self, q: float) -> np.ndarray:
        if q < 0.5:  # p^(q−1) could overflow, and nothing cancels so far from 1
            return (self.power_sum(q) - 1) / (1 - q)
        return 0.0 - self._sum(lambda counts, total: _p_log_p(counts, total, q))

    def exponential_complement(self, power: int) -> np.ndarray:
        return self._sum(lambda counts, total: exponential_terms(counts / total, power))

    def _sum(self, terms: Callable[..., np.ndarray], *more: np.ndarray) -> np.ndarray:
        """Σ terms(counts, total, *more) over the outcomes."""
        if self._repeats is None:
            return sum_in_blocks(terms, self.counts, self.divisor, *more)
        return (terms(self.counts, self.divisor, *more) * self._repeats).sum(axis=-1)


def _power(p: np.ndarray, q: float) -> np.ndarray:
    return p**q if q else np.sign(p)  # 0^0 is no outcome


def _p_log_p(counts: np.ndarray, total: np.ndarray, q: float) -> np.ndarray:
    """p · q_log(p), which is 0 at p = 0."""
    p = counts / total
    log = p + TINY
    np.log(log, out=log)
    if (close := p > _NEARLY_CERTAIN).any():
        total = np.broadcast_to(total, p.shape)[close]
        log[close] = np.log1p((counts[close] - total) / total)
    p *= q_log(log, q)
    return p
