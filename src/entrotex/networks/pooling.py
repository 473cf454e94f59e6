"""Statistics of tokens, over the positions whose pixels are valid.

Tokens are (position, channel), and their weights sum to 1.
"""

import numpy as np

EDGE_POWER = 4  # All but leaves out the positions that straddle a mask's edge.


def position_weights(valid: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """The weights of a grid's positions, row by row, from its image's valid pixels."""
    if valid.min() == 1:
        return np.full(rows * columns, 1 / (rows * columns), np.float32)
    shares = _cell_means(_cell_means(valid, rows).T, columns).T
    weights = shares.ravel() ** EDGE_POWER + 1e-30
    return (weights / weights.sum()).astype(np.float32)


def weighted_mean(tokens: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.einsum("p,pc", weights, tokens)  # On the calling thread, unlike BLAS


def mean_and_variance(tokens: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean = weighted_mean(tokens, weights)
    deviations = tokens - mean
    return mean, weighted_mean(np.square(deviations, out=deviations), weights)


def _cell_means(values: np.ndarray, count: int) -> np.ndarray:
    """Means over `count` equal cells of the first axis. A cell takes each pixel that it touches."""
    edges = np.arange(count + 1) * len(values) / count
    cells = map(slice, np.floor(edges[:-1]).astype(int), np.ceil(edges[1:]).astype(int))
    return np.array([values[cell].mean(axis=0) for cell in cells])
