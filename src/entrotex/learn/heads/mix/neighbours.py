"""What the distances among a pool's rows say, before any label is guessed.

In each kernel here, the rows with `labels` come first, and then the pool's.
"""

import numpy as np

from entrotex.learn.heads.labels import rank_within
from entrotex.learn.heads.mix.ridge import Labels

NEIGHBOURS = 5
REPEAT_DISTANCE = 0.1  # Two rows taken at random lie about 1.4 apart.
STRANGER_DISTANCE = 1.5  # Times the upper decile of the gaps between labelled specimens.


def candidates(kernel: np.ndarray, labels: Labels) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the pool that repeat no earlier row and lie within reach of a labelled one, and
    the kernel without the others."""
    count, squares = len(labels), kernel.diagonal()
    distances = np.sqrt((squares[:, None] + squares - 2 * kernel).clip(0))
    repeats = np.tril(distances < REPEAT_DISTANCE, -1).any(axis=1)[count:]
    apart = labels.groups[:, None] != labels.groups
    gaps = distances[:count, :count].min(axis=1, where=apart, initial=distances.max())
    # Features are scaled to the labelled rows, so the fewer those are, the further all others lie.
    limit = STRANGER_DISTANCE * np.quantile(gaps, 0.9) * (1 + 2 / count)
    near = distances[count:, :count].min(axis=1) <= limit
    kept = np.append(np.ones(count, bool), near & ~repeats)
    return np.flatnonzero(kept[count:]), kernel[np.ix_(kept, kept)]


def smoothed(kernel: np.ndarray, labels: Labels) -> np.ndarray:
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
