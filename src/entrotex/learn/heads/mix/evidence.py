"""Weigh blocks of features by the marginal likelihood of the labels under a Gaussian process."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import minimize

from entrotex.learn.groups import balanced_sample, has_other_groups, rank_within
from entrotex.learn.heads.mix.ridge import Labels, inverse_root

SUBSET_ROWS = 300
TOTAL_ROWS = 1200
# This many rows of one class stay together, so that a set has pairs among hundreds of classes.
CLASS_RUN = 15
LEAST_SHARE = 0.02  # Of the largest weight. A lighter block is not worth computing.
LEAST_OPTIONAL_SHARE = 0.15  # Of all the weight. Less than this did not raise the accuracy.
LOG_WEIGHT_BOUNDS, LOG_NOISE_BOUNDS = (-6, 3), (-5, 6)
STEPS = 12


def weigh_blocks(
    kernels_of: Callable[[np.ndarray], np.ndarray], labels: Labels, optional: Sequence[slice] = ()
) -> np.ndarray:
    """Weigh the blocks.

    Parameters
    ----------
    kernels_of : callable
        From the indices of some rows to their kernels, as (block, row, row).
    labels : Labels
    optional : sequence of slice
        Runs of blocks to leave out if held-out labels can be predicted and they weigh little.

    Returns
    -------
    ndarray of shape (block,)
        Not normalised. A block that is not worth computing has 0.
    """
    y, weights = labels.y, np.ones(1)
    if has_other_groups(y, labels.groups).any() and (subsets := small_subsets(y)):
        weights = weigh([*map(kernels_of, subsets)], [y[rows] for rows in subsets])
        if labels.can_validate.any():
            for blocks in optional:
                weights[blocks] *= weights[blocks].sum() >= LEAST_OPTIONAL_SHARE * weights.sum()
            return weights
    one_each = balanced_sample(y, min(labels.class_count, SUBSET_ROWS))
    return weights * _weigh_by_orthogonality(kernels_of(one_each))


def has_pairs(y: np.ndarray) -> bool:
    """Whether some rows share a class and some do not, without which the likelihood is flat."""
    return 1 < len(np.unique(y)) < len(y)


def small_subsets(y: np.ndarray) -> list[np.ndarray]:
    """A few small random sets of rows, which keep the likelihood's cost bounded."""
    rows = np.random.default_rng(0).permutation(len(y))
    rows = rows[np.lexsort((y[rows], rank_within(y[rows]) // CLASS_RUN))]
    subsets = [
        each for each in np.array_split(rows, -(-len(y) // SUBSET_ROWS)) if has_pairs(y[each])
    ]
    return subsets[: np.searchsorted(np.cumsum([*map(len, subsets)]), TOTAL_ROWS) + 1]


def weigh(kernels: list[np.ndarray], labels: list[np.ndarray]) -> np.ndarray:
    """The likeliest weights, which sum to 1, for some subsets' (block, row, row) kernels."""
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
    logs = minimize(cost, start, jac=True, bounds=bounds, options={"maxiter": STEPS}).x
    weights = np.exp(logs[:count])  # The last is the noise, which held-out scores choose better.
    weights[weights < LEAST_SHARE * weights.max()] = 0
    return weights / weights.sum()


def _weigh_by_orthogonality(kernels: np.ndarray) -> np.ndarray:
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
    overlap = np.square(pairs).sum(axis=1) / max(pairs.shape[1], 1)
    varies = overlap > np.finfo(np.float32).eps
    weights = np.where(varies, overlap, np.inf) ** -2.0 if varies.any() else ~varies
    return weights / weights.sum()
