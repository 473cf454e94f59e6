"""The kernels' sums, in the forms that formulas take."""

import math

import numpy as np

from entrotex.kernels.matrices import distributions as rows

_NATS_PER_BIT = math.log(2)


def by_matrix(sums: np.ndarray) -> np.ndarray:
    """Join the last two axes, (part, direction).

    For a single matrix they are dropped, as formulas run several times faster on numbers.
    """
    matrices = sums.shape[-2] * sums.shape[-1]
    return sums[..., 0, 0] if matrices == 1 else sums.reshape(*sums.shape[:-2], matrices)


class CountedDistributions:
    """The `measures.family.Distributions` that a kernel has described, at its one order q."""

    def __init__(self, sums: np.ndarray) -> None:
        self._sums = sums

    @property
    def total(self) -> np.ndarray:
        return self._sums[rows.TOTAL]

    def bits(self) -> np.ndarray:
        """Shannon's entropy."""
        return self._sums[rows.BITS]

    def peak(self) -> np.ndarray:
        return self._sums[rows.PEAK]

    def power_sum(self, q: float) -> np.ndarray:
        if q == 2:
            return self._sums[rows.SQUARES]
        return self._sums[rows.RELATIVE_POWERS] * self.peak() ** q

    def log_power_sum(self, q: float) -> np.ndarray:
        excess = (1 - q) * self.tsallis(q)
        from_peak = q * np.log(self.peak()) + np.log(self._sums[rows.RELATIVE_POWERS])
        return np.where(excess > -0.5, np.log1p(excess), from_peak)

    def tsallis(self, q: float) -> np.ndarray:
        return self.bits() * _NATS_PER_BIT if q == 1 else self._sums[rows.TSALLIS]

    def exponential_complement(self, power: int) -> np.ndarray:
        return self._sums[rows.COMPLEMENT_1 if power == 1 else rows.COMPLEMENT_2]
