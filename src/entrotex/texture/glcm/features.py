"""The co-occurrence features, each defined once for whole regions and for sliding windows.

The definitions are those of the Image Biomarker Standardisation Initiative (Zwanenburg et al.,
Radiology 295:328-338, 2020), which numbers the grey levels from 1.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any, Literal, Protocol

import numpy as np

from entrotex.kernels.windows.words import symmetric_correlation
from entrotex.measures.family import MEASURES, Distributions, Measure

# What a pair of levels (i, j) is reduced to: i, j, i + j or |i − j|.
Quantity = Literal["first", "second", "sum", "difference"]
Weight = Callable[[np.ndarray, int], np.ndarray]
PairFormula = Callable[["Pairs"], np.ndarray]


class Pairs(Protocol):
    """Many co-occurrence matrices at once. Each method gives one number per matrix."""

    levels: int
    symmetric: bool
    results: dict[Any, Any]  # kept by `shared`

    def mean(self, quantity: Quantity, weight: Weight) -> np.ndarray:
        """The mean of weight(quantity, levels): `value`, `square`, or one from 0 to 1."""

    def moment(self, quantity: Quantity, order: int) -> np.ndarray:
        """A central moment, of order 2, 3 or 4."""

    def distribution(self, quantity: Quantity | Literal["joint"]) -> Distributions:
        """The distribution of a quantity, or of the pairs themselves."""


def shared(function: Callable[..., Any]) -> Any:
    """Keep f(pairs, quantity, ...) with the pairs, so that features share their work."""

    @wraps(function)
    def remembered(m: Pairs, quantity: str, *arguments: Any) -> Any:
        quantity = "first" if m.symmetric and quantity == "second" else quantity
        key = function, quantity, *arguments
        if key not in m.results:
            m.results[key] = function(m, quantity, *arguments)
        return m.results[key]

    return remembered


def value(k: np.ndarray, levels: int) -> np.ndarray:
    return k


def square(k: np.ndarray, levels: int) -> np.ndarray:
    return k * k


# Each of these features is the mean of a weight of k = |i − j|.
DIFFERENCE_WEIGHTS: dict[str, Weight] = {
    "inverse_difference": lambda k, levels: 1 / (1 + k),
    "normalised_inverse_difference": lambda k, levels: 1 / (1 + k / levels),
    "homogeneity": lambda k, levels: 1 / (1 + k**2),
    "normalised_inverse_difference_moment": lambda k, levels: 1 / (1 + (k / levels) ** 2),
    "inverse_variance": lambda k, levels: (k > 0) / np.maximum(k, 1) ** 2,
}
_SHANNON = Measure("shannon")
_ROUNDING_BITS = 1e-13  # Less information is a rounding error, which a square root would magnify.


@shared
def _bits(m: Pairs, quantity: Quantity | Literal["joint"]) -> np.ndarray:
    return _SHANNON(m.distribution(quantity), m.levels)


def _covariance(m: Pairs) -> np.ndarray:
    return (m.moment("sum", 2) - m.moment("first", 2) - m.moment("second", 2)) / 2


def correlation(m: Pairs) -> np.ndarray:
    if m.symmetric:  # the same value, from fewer sums
        return symmetric_correlation(m.moment("sum", 2), m.mean("difference", square))
    with np.errstate(invalid="ignore", divide="ignore"):
        spread = np.sqrt(m.moment("first", 2) * m.moment("second", 2))
        return np.where(spread == 0, 1, (_covariance(m) / spread).clip(-1, 1))


def _mutual_information(m: Pairs) -> np.ndarray:
    bits = _bits(m, "first") + _bits(m, "second") - _bits(m, "joint")
    return bits * (bits > _ROUNDING_BITS)


def _information_correlation_1(m: Pairs) -> np.ndarray:
    marginal = np.maximum(_bits(m, "first"), _bits(m, "second"))
    return 0.0 - _mutual_information(m) / np.where(marginal > 0, marginal, 1)


@dataclass(frozen=True)
class ByDifference:
    """A feature that is the mean of a weight of |i − j|."""

    weight: Weight

    def __call__(self, m: Pairs) -> np.ndarray:
        return m.mean("difference", self.weight)


HARALICK: dict[str, PairFormula] = {
    "joint_maximum": lambda m: m.distribution("joint").peak(),
    "joint_average": lambda m: m.mean("first", value) + 1,
    "joint_variance": lambda m: m.moment("first", 2),
    "entropy": lambda m: _bits(m, "joint"),
    "difference_average": ByDifference(value),
    "difference_variance": lambda m: m.moment("difference", 2),
    "difference_entropy": lambda m: _bits(m, "difference"),
    "sum_average": lambda m: m.mean("sum", value) + 2,
    "sum_variance": lambda m: m.moment("sum", 2),
    "sum_entropy": lambda m: _bits(m, "sum"),
    "asm": lambda m: m.distribution("joint").power_sum(2),
    "contrast": ByDifference(square),
    "dissimilarity": ByDifference(value),
    **{name: ByDifference(weight) for name, weight in DIFFERENCE_WEIGHTS.items()},
    "correlation": correlation,
    "autocorrelation": lambda m: (
        (m.mean("sum", square) - m.mean("difference", square)) / 4 + m.mean("sum", value) + 1
    ),
    "cluster_tendency": lambda m: m.moment("sum", 2),
    "cluster_shade": lambda m: m.moment("sum", 3),
    "cluster_prominence": lambda m: m.moment("sum", 4),
    "information_correlation_1": _information_correlation_1,
    "information_correlation_2": lambda m: np.sqrt(0.0 - np.expm1(-2 * _mutual_information(m))),
    "energy": lambda m: np.sqrt(m.distribution("joint").power_sum(2)),
}
ALIASES = {
    "joint_entropy": "entropy",
    "angular_second_moment": "asm",
    "inverse_difference_moment": "homogeneity",
}

FEATURES = (*HARALICK, *MEASURES)
DEFAULT_LEVELS = 32
DEFAULT_MAP_FEATURES = ("contrast", "dissimilarity", "homogeneity", "correlation", "entropy")
