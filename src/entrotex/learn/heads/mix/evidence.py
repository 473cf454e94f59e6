"""Weigh blocks of features by the marginal likelihood of the labels under a Gaussian process."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

from entrotex.learn.heads.labels import can_be_judged, evenly, rank_within
from entrotex.learn.heads.mix.ridge import inverse_root

SUBSET_ROWS = 300
TOTAL_ROWS = 1200
GUESSED_ROWS = 200
# So many rows of one class stay together, so that a set has pairs among hundreds of classes.
CLASS_RUN = 15
LEAST_NOISE = 0.01
LEAST_SHARE = 0.02  # Of the largest weight. A lighter block is not worth computing.
LOG_WEIGHT_BOUNDS, LOG_NOISE_BOUNDS = (-6, 3), (-5, 6)
STEPS = 12


def weigh_blocks(
    kernels_of: Callable[[np.ndarray], np.ndarray], y: np.ndarray, groups: np.ndarray
) -> tuple[np.ndarray, float]:
    """The blocks' weights and the noise. `kernels_of` some rows are (block, row, row)."""
    subsets = independent_subsets(y, groups)
    weights, noise = np.ones(1), LEAST_NOISE
    if subsets:
        weights, noise = weigh([*map(kernels_of, subsets)], [y[rows] for rows in subsets])
    if subsets and can_be_judged(y, groups).any():
        return weights, noise
    one_each = evenly(y, min(y.max() + 1, SUBSET_ROWS))
    return weights * weigh_without_classmates(kernels_of(one_each)), LEAST_NOISE


def has_pairs(y: np.ndarray) -> bool:
    """Whether some rows share a class and some do not, without which the likelihood is flat."""
    return 1 < len(np.unique(y)) < len(y)


def independent_subsets(y: np.ndarray, groups: np.ndarray) -> list[np.ndarray]:
    """Small sets of rows, each with at most one row of a class from any one group.

    Rows of one specimen resemble each other in ways that do not carry over to the next specimen,
    so together they would reward the wrong features. Small sets also keep the cost bounded.
    """
    order = np.random.default_rng(0).permutation(len(y))
    rounds = rank_within(groups[order] * (y.max() + 1) + y[order])
    subsets = []
    for turn in range(min(rounds.max() + 1, TOTAL_ROWS)):
        rows = order[rounds == turn]
        rows = rows[np.lexsort((y[rows], rank_within(y[rows]) // CLASS_RUN))]
        subsets += np.array_split(rows, -(-len(rows) // SUBSET_ROWS))
    subsets = [rows for rows in subsets if has_pairs(y[rows])]
    return subsets[: np.searchsorted(np.cumsum([len(rows) for rows in subsets]), TOTAL_ROWS) + 1]


def weigh(kernels: list[np.ndarray], labels: list[np.ndarray]) -> tuple[np.ndarray, float]:
    """The weights, which sum to 1, and the noise, for subsets' (block, row, row) kernels."""
    count = len(kernels[0])
    targets = [(y[:, None] == np.unique(y)) - 1 / len(np.unique(y)) for y in labels]

    def cost(logs: np.ndarray) -> tuple[float, np.ndarray]:
        scales, tilt = np.exp(logs), logs[:count] - logs[:count].mean()
        value, slope = tilt @ tilt / 2, np.append(tilt, 0)  # A weak prior toward equal weights.
        for blocks, target in zip(kernels, targets, strict=True):
            rows, classes = target.shape
            # The constant is the intercept's prior.
            mixed = np.tensordot(scales[:count], blocks, 1) + scales.sum()
            root = inverse_root(mixed, scales[count])
            precision, log_determinant = root @ root.T, -2 * np.log(root.diagonal()).sum()
            solved = precision @ target
            misfit = np.vdot(solved, target)  # The overall scale is set to its best value.
            value += classes / 2 * (rows * np.log(misfit) + log_determinant)
            pull = classes / 2 * (precision - rows / misfit * solved @ solved.T)
            slope += scales * (np.append(np.tensordot(blocks, pull), pull.trace()) + pull.sum())
        return value / size, slope / size

    size = sum(map(len, labels))
    start = np.append(np.zeros(count), -1)
    bounds = [LOG_WEIGHT_BOUNDS] * count + [LOG_NOISE_BOUNDS]
    scales = np.exp(minimize(cost, start, jac=True, bounds=bounds, options={"maxiter": STEPS}).x)
    scales[:count][scales[:count] < LEAST_SHARE * scales[:count].max()] = 0
    scales /= scales[:count].sum()
    return scales[:count], max(float(scales[count]), LEAST_NOISE)


def weigh_without_classmates(kernels: np.ndarray) -> np.ndarray:
    """Weights for the (block, row, row) kernels of rows that are all of different classes.

    The likelihood has nothing to go by then. A block in which different classes are nearly at right
    angles tells them apart by many features. One in which they are much alike or opposed by chance
    is ruled by a few, such as colour and light.
    """
    centred = kernels - kernels.mean(axis=1, keepdims=True)
    centred -= centred.mean(axis=2, keepdims=True)
    lengths = np.sqrt(centred.diagonal(axis1=1, axis2=2).clip(np.finfo(np.float32).eps))
    cosines = centred / lengths[:, :, None] / lengths[:, None, :]
    pairs = cosines[:, ~np.eye(kernels.shape[1], dtype=bool)]
    chance_likeness = np.square(pairs).sum(axis=1) / max(pairs.shape[1], 1)
    varies = chance_likeness > np.finfo(np.float32).eps
    weights = np.where(varies, chance_likeness, np.inf) ** -2.0 if varies.any() else ~varies
    return weights / weights.sum()
