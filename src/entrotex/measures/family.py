"""The six entropy measures, each defined once, from a few sums over a distribution."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Protocol

import numpy as np

from entrotex.errors import InputError
from entrotex.measures.histograms import Histograms

_MIN_ENTROPY_ORDER = 1e18  # beyond it, Rényi's entropy depends on the peak alone

Out = np.ndarray | None


class Distributions(Protocol):
    """Many distributions at once, such as the rows of an array or the windows of an image."""

    def peak(self) -> np.ndarray:
        """max p."""

    def power_sum(self, q: float) -> np.ndarray:
        """Σ p^q."""

    def log_power_sum(self, q: float) -> np.ndarray:
        """ln Σ p^q, accurate near q = 1 and where the sum itself would underflow."""

    def tsallis(self, q: float) -> np.ndarray:
        """(1 − Σ p^q) / (q − 1), which is Shannon's entropy in nats at q = 1."""

    def exponential_complement(self, power: int) -> np.ndarray:
        """1 − Σ p exp(−p^power), accurate however small it is."""


def _renyi(p: Distributions, q: float, out: Out = None) -> np.ndarray:
    if q == 1:
        return p.tsallis(1)
    if q > _MIN_ENTROPY_ORDER:
        return np.subtract(0.0, np.log(p.peak(), out=out), out=out)  # never -0.0
    return np.add(np.multiply(p.log_power_sum(q), 1 / (1 - q), out=out), 0.0, out=out)


def _pal_pal(p: Distributions, q: float, out: Out = None) -> np.ndarray:
    return np.multiply(np.subtract(1, p.exponential_complement(1), out=out), math.e, out=out)


def _gaussian(p: Distributions, q: float, out: Out = None) -> np.ndarray:
    return np.subtract(1, p.exponential_complement(2), out=out)


def _gaussian_log(p: Distributions, q: float, out: Out = None) -> np.ndarray:
    return np.multiply(np.log(p.exponential_complement(2), out=out), -0.5, out=out)


# Each takes the distributions and the order. Those that have a base give nats.
MEASURES: dict[str, Callable[..., np.ndarray]] = {
    "shannon": lambda p, q: p.tsallis(1),
    "renyi": _renyi,
    "tsallis": lambda p, q: p.tsallis(q),
    "pal_pal": _pal_pal,
    "gaussian": _gaussian,
    "gaussian_log": _gaussian_log,
}
# These also take `out`, which spares a map a copy. A measure that a user adds need not.
_TAKE_OUT = (_renyi, _pal_pal, _gaussian, _gaussian_log)
_HAVE_A_BASE = ("shannon", "renyi")


@dataclass(frozen=True)
class Measure:
    """One of `MEASURES` with its settings, checked."""

    name: str = "shannon"
    q: float = 2.0
    base: float = 2.0
    normalize: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or self.name not in MEASURES:
            raise InputError(f"measure {self.name!r} is unknown; choose from {', '.join(MEASURES)}")
        if not (isinstance(self.q, Real) and self.q >= 0):
            raise InputError(f"q is {self.q!r}; the order must be a number, at least 0")
        if self.name == "tsallis" and self.q == math.inf:
            raise InputError("q is inf, where the Tsallis entropy is always 0; use renyi")
        if not (isinstance(self.base, Real) and 1 < self.base < math.inf):
            raise InputError(f"base is {self.base!r}; it must be a number above 1")

    def __call__(self, distributions: Distributions, outcomes: int, out: Out = None) -> np.ndarray:
        """The entropy of each distribution. Only normalising needs the number of `outcomes`."""
        formula, q = MEASURES[self.name], float(self.q)
        value = (
            formula(distributions, q, out) if formula in _TAKE_OUT else formula(distributions, q)
        )
        if self.normalize:
            extremes = Histograms(np.ones((2, 1)), np.array([[1], [outcomes]]))
            certain, uniform = formula(extremes, q)
            if outcomes > 1:
                return np.divide(value - certain, uniform - certain, out=out)
            return np.multiply(value, 0.0, out=out)
        if self.name in _HAVE_A_BASE:
            return np.multiply(value, 1 / math.log(self.base), out=out)
        return value if out is None or out is value else np.positive(value, out=out)
