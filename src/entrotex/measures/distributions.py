"""Entropies of distributions that are given as counts or probabilities."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from entrotex.errors import InputError
from entrotex.measures.family import Measure
from entrotex.measures.histograms import TINY, Histograms, sum_in_blocks


def entropy(
    p: ArrayLike,
    measure: str = "shannon",
    q: float = 2.0,
    normalize: bool = False,
    *,
    base: float = 2.0,
    axis: int | None = -1,
) -> np.ndarray:
    """The entropy of one distribution, or of many along an axis.

    ================  ===============================
    ``shannon``       −Σ p log p
    ``renyi``         log(Σ p^q) / (1 − q)
    ``tsallis``       (1 − Σ p^q) / (q − 1)
    ``pal_pal``       Σ p exp(1 − p)
    ``gaussian``      H = Σ p exp(−p²)
    ``gaussian_log``  −½ ln(1 − H)
    ================  ===============================

    Parameters
    ----------
    p : array_like
        Counts or probabilities; they are scaled to sum to 1. All zeros give NaN.
    measure : str
        One of the six above.
    q : float
        The order of `renyi` and `tsallis`, at least 0. Both are Shannon's entropy at 1.
    normalize : bool
        Scale so that a certain outcome gives 0 and the uniform distribution 1.
        A distribution with one outcome gives 0.
    base : float
        The base of the logarithm in `shannon` and `renyi`; 2 gives bits.
    axis : int or None
        The axis that lists the outcomes. None takes the whole array as one distribution.

    Returns
    -------
    float or ndarray

    References
    ----------
    Susan and Hanmandlu, Neurocomputing 120:214-225 (2013), eqs. 2 to 4.
    Florindo and Metze, Entropy 23:1259 (2021), eqs. 4 and 5.

    Examples
    --------
    >>> float(entropy([1, 1, 1, 1]))
    2.0
    >>> entropy([[1, 1], [1, 0]], "gaussian").round(4)
    array([0.7788, 0.3679])
    """
    histograms = _histograms(p, "p", axis)
    return Measure(measure, q, base, normalize)(histograms, histograms.outcomes)[()]


def joint_entropy(
    table: ArrayLike,
    measure: str = "shannon",
    q: float = 2.0,
    normalize: bool = False,
    *,
    base: float = 2.0,
) -> np.ndarray:
    """H(X, Y): the entropy of all cells of a table (Susan and Hanmandlu 2013, eq. 9).

    Parameters
    ----------
    table : array_like
        Joint counts or probabilities in the last two axes.
    measure, q, normalize, base
        As in `entropy`.

    Examples
    --------
    >>> float(joint_entropy([[1, 0], [0, 1]]))
    1.0
    """
    counts = _table(table)
    *stack, rows, columns = counts.shape
    cells = _histograms(counts.reshape(*stack, rows * columns), "table", axis=-1)
    return Measure(measure, q, base, normalize)(cells, cells.outcomes)[()]


def conditional_entropy(
    table: ArrayLike,
    measure: str = "shannon",
    q: float = 2.0,
    normalize: bool = False,
    *,
    base: float = 2.0,
) -> np.ndarray:
    """H(rows | columns) = Σ p(y) H(X | Y = y) (Susan and Hanmandlu 2013, eq. 7).

    Parameters
    ----------
    table : array_like
        Joint counts or probabilities in the last two axes: X by row and Y by column.
    measure, q, normalize, base
        As in `entropy`; they apply to each column.

    Examples
    --------
    >>> float(conditional_entropy([[1, 0], [0, 1]]))
    0.0
    """
    columns = _histograms(_table(table), "table", axis=-2)
    weights = _histograms(columns.total, "table", axis=-1).p
    by_column = Measure(measure, q, base, normalize)(columns, columns.outcomes)
    return np.where(weights == 0, 0, weights * by_column).sum(axis=-1)


def relative_entropy(p: ArrayLike, reference: ArrayLike, *, axis: int | None = -1) -> np.ndarray:
    """D = 1/e − Σ p exp(−(p / reference)²) (Susan and Hanmandlu 2013, eq. 10).

    It lies between −0.061 and 1/e. Contrary to the paper it can be negative, and it can be 0 for
    different distributions, so it is no distance: `jensen_shannon` gives one.

    Parameters
    ----------
    p, reference : array_like
        Counts or probabilities of the same outcomes. A term where either is 0 counts as 0.
    axis : int or None
        As in `entropy`.

    Examples
    --------
    >>> round(float(relative_entropy([1, 1], [1, 0])), 6)
    -0.021521
    """

    def terms(p: np.ndarray, reference: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            ratio = p / (reference + TINY)
            return p * (np.exp(-1.0) - np.exp(-(ratio**2)))

    return _sum_over_both(terms, p, reference, axis)


def jensen_shannon(
    p: ArrayLike, reference: ArrayLike, *, base: float = 2.0, axis: int | None = -1
) -> np.ndarray:
    """The Jensen-Shannon divergence, H(½p + ½reference) − ½H(p) − ½H(reference).

    H is Shannon's entropy. The divergence is symmetric, lies between 0 and 1 bit, and its
    square root is a metric.

    Parameters
    ----------
    p, reference : array_like
        Counts or probabilities of the same outcomes.
    base, axis
        As in `entropy`.

    Examples
    --------
    >>> float(jensen_shannon([1, 0], [0, 1]))
    1.0
    """

    def terms(p: np.ndarray, reference: np.ndarray) -> np.ndarray:
        mixed = (p + reference) / 2 + TINY
        first, second = (each * np.log(each / mixed + TINY) for each in (p, reference))
        return first + second

    nats = _sum_over_both(terms, p, reference, axis) / 2
    return np.maximum(nats / math.log(Measure(base=base).base), 0)


def _numbers(values: ArrayLike, name: str) -> np.ndarray:
    try:
        numbers = np.ma.filled(values, 0)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not an array of counts or probabilities: {error}") from None
    if numbers.dtype.kind not in "buif":
        raise InputError(f"{name} is not an array of counts or probabilities, but {numbers.dtype}")
    return numbers


def _table(values: ArrayLike) -> np.ndarray:
    counts = _numbers(values, "table")
    if counts.ndim < 2:
        raise InputError(f"table has shape {counts.shape}; it needs rows and columns")
    return counts


def _histograms(values: ArrayLike, name: str, axis: int | None) -> Histograms:
    """The distributions along an axis, checked."""
    counts = _numbers(values, name)
    try:
        counts = counts.ravel() if axis is None else np.moveaxis(counts, axis, -1)
    except (TypeError, ValueError):
        raise InputError(f"{name} has shape {counts.shape}, and so no axis {axis!r}") from None
    if counts.shape[-1] == 0:
        raise InputError(f"{name} is empty; a distribution needs at least one outcome")
    if (least := counts.min(initial=0)) < 0:
        raise InputError(f"{name} holds {least:g}; a probability cannot be negative")
    histograms = Histograms(counts)
    if not np.isfinite(histograms.total).all():
        raise InputError(f"{name} holds NaN or infinity; counts and probabilities are finite")
    return histograms


def _sum_over_both(
    terms: Callable[[np.ndarray, np.ndarray], np.ndarray],
    p: ArrayLike,
    reference: ArrayLike,
    axis: int | None,
) -> np.ndarray:
    """Σ terms(p, reference) over the outcomes, with both checked and scaled to sum to 1."""
    first, second = _histograms(p, "p", axis), _histograms(reference, "reference", axis)
    sizes = zip(first.total.shape[::-1], second.total.shape[::-1], strict=False)
    if first.outcomes != second.outcomes or any(a != b and 1 not in (a, b) for a, b in sizes):
        raise InputError(
            f"p has shape {np.shape(p)} and reference {np.shape(reference)}; they must match"
        )
    arrays = np.broadcast_arrays(first.counts, first.divisor, second.counts, second.divisor)
    return sum_in_blocks(lambda a, a_total, b, b_total: terms(a / a_total, b / b_total), *arrays)
