"""Label the unlabelled rows that can be trusted, a growing share in each round.

Nothing is assumed about the pool: it may be lopsided, hold strangers, or repeat itself.
"""

from typing import NamedTuple

import numpy as np

from entrotex.learn.heads.labels import rank_within
from entrotex.learn.heads.mix.ridge import Labels, solve_by_rows

LEFT_OUT = -1
ROUNDS = 6
LAST_QUOTA = 1.1  # Times the median number of rows that a class claims.
LEAST_LEAD = 0.1  # Of a row's best score over its second best.
GUESS_NOISE = 0.4  # That of a guessed label. A true one's is usually 0.01.
NEIGHBOURS = 5
REPEAT_DISTANCE = 0.1  # Two rows taken at random lie about 1.4 apart.
STRANGER_DISTANCE = 1.5  # Times the upper decile of the gaps between labelled specimens.
# The trust in a pool falls as the classes' claims vary more, in proportion to their mean.
UNEVENNESS, TRUST = (0.2, 0.8), (1.0, 0.25)


class Guesses(NamedTuple):
    """The `rows` of the pool that were admitted, and their classes `y`.

    Every row that was considered has its last `scores`, and the class that claimed it at first.
    `trust` is the say of the self-trained model, beside that of the labels alone.
    """

    rows: np.ndarray
    y: np.ndarray
    scores: np.ndarray
    first_claims: np.ndarray
    trust: float


def self_train(kernel: np.ndarray, labels: Labels, stand_for: np.ndarray) -> Guesses:
    """The kernel's rows are those with `labels`, and then a sample of the pool.

    Each row of that sample is said to `stand_for` so many of the whole pool.
    """
    count, pool = len(labels), _candidates(kernel, labels)
    considered = np.append(np.arange(count), count + pool)
    kernel = _smoothed(kernel[np.ix_(considered, considered)], labels)

    def scores_with(admitted: np.ndarray, y: np.ndarray) -> np.ndarray:
        rows = np.append(np.arange(count), count + admitted)
        coefficients, held_out = solve_by_rows(kernel[np.ix_(rows, rows)], with_guesses(labels, y))
        scores = kernel[count:, rows] @ coefficients + labels.chance
        scores[admitted] = held_out[count:]  # A guess must not vouch for itself.
        return scores

    scores = scores_with(np.arange(0), np.arange(0))
    first_claims = scores.argmax(axis=1)
    for turn in range(1, ROUNDS + 1):
        admitted = _surest(scores, LAST_QUOTA * turn / ROUNDS)
        y = scores[admitted].argmax(axis=1)
        scores = scores_with(admitted, y)
    claimed = np.bincount(first_claims, stand_for[pool], labels.class_count)
    return Guesses(pool[admitted], y, scores, first_claims, _trust(claimed))


def with_guesses(labels: Labels, y: np.ndarray) -> Labels:
    """The more rows a class has won, the less each counts, so that it cannot swamp the others."""
    sizes = np.bincount(y, minlength=labels.class_count) + 1
    noise = max(GUESS_NOISE, labels.noise.mean()) * sizes[y] / np.median(sizes)
    return labels.extended(y, labels.groups.max() + 1 + np.arange(len(y)), noise)


def _trust(claimed: np.ndarray) -> float:
    """In a lopsided pool, the rare classes' guesses are mostly mistakes about the common ones."""
    return float(np.interp(claimed.std() / (claimed.mean() or 1), UNEVENNESS, TRUST))


def _candidates(kernel: np.ndarray, labels: Labels) -> np.ndarray:
    """The rows of the pool that repeat no earlier row, and lie within reach of a labelled one."""
    count, squares = len(labels), kernel.diagonal()
    distances = np.sqrt((squares[:, None] + squares - 2 * kernel).clip(0))
    repeats = np.tril(distances < REPEAT_DISTANCE, -1).any(axis=1)[count:]
    apart = labels.groups[:, None] != labels.groups
    gaps = distances[:count, :count].min(axis=1, where=apart, initial=distances.max())
    near = distances[count:, :count].min(axis=1) <= STRANGER_DISTANCE * np.quantile(gaps, 0.9)
    return np.flatnonzero(near & ~repeats)


def _smoothed(kernel: np.ndarray, labels: Labels) -> np.ndarray:
    """The kernel of a prior under which mutual neighbours get like scores.

    That needs no labels, so a wrong guess cannot feed it. The other views of a labelled sample
    would be all its neighbours, so only each group's first row of a class takes part.
    """
    firsts = np.flatnonzero(rank_within(labels.groups * labels.class_count + labels.y) == 0)
    nodes = np.append(firsts, np.arange(len(labels), len(kernel)))
    products = kernel[np.ix_(nodes, nodes)]
    lengths = np.sqrt((products.diagonal() - 1).clip(REPEAT_DISTANCE**2))
    cosines = (products - 1) / lengths / lengths[:, None]
    np.fill_diagonal(cosines, -np.inf)
    nearest = np.argsort(-cosines, axis=1)[:, : min(NEIGHBOURS, len(nodes) - 1)]
    linked = np.zeros(products.shape, bool)
    np.put_along_axis(linked, nearest, True, axis=1)
    weights = (linked & linked.T) / np.float32(NEIGHBOURS)
    laplacian = np.diag(weights.sum(axis=1)) - weights
    pull = np.linalg.solve(np.eye(len(nodes)) + laplacian @ products, laplacian)
    return kernel - kernel[:, nodes] @ pull @ kernel[nodes]


def _surest(scores: np.ndarray, quota: float) -> np.ndarray:
    """Each class's rows of the clearest lead. A class that claims many gets no more for it."""
    claims = scores.argmax(axis=1)
    second, best = np.sort(scores, axis=1)[:, -2:].T
    order = np.argsort(second - best, kind="stable")
    most = quota * np.median(np.bincount(claims, minlength=scores.shape[1]))
    wanted = (rank_within(claims[order]) < round(most)) & ((best - second)[order] > LEAST_LEAD)
    return np.sort(order[wanted])
