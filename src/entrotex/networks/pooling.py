"""Statistics of tokens, over the positions whose pixels are valid.

Tokens are (..., position, channel), and their weights, (..., position), sum to 1. They may be any
arrays that `einsum` takes. NumPy's stays on the calling thread, unlike its matrix product.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

EDGE_POWER = 4  # All but leaves out the positions that straddle a mask's edge.
LEAST_SPREAD = 1e-3  # Keeps the logarithms and the correlations of a flat picture finite.


def position_weights(
    valid: np.ndarray, grid: tuple[int, int], positions: np.ndarray | slice = slice(None)
) -> np.ndarray:
    """The weights of these `positions` of a grid, row by row, from its image's valid pixels."""
    rows, columns = grid
    is_whole = valid.min() == 1
    shares = np.ones(grid) if is_whole else _cell_means(_cell_means(valid, rows).T, columns).T
    weights = shares.ravel()[positions] ** EDGE_POWER + 1e-30
    return (weights / weights.sum()).astype(np.float32)


def weighted_mean(tokens: Any, weights: Any, einsum: Callable = np.einsum) -> Any:
    return einsum("...p,...pc->...c", weights, tokens)


def mean_and_variance(tokens: Any, weights: Any, einsum: Callable = np.einsum) -> tuple[Any, Any]:
    mean = weighted_mean(tokens, weights, einsum)
    squares = tokens - mean[..., None, :]
    squares *= squares
    return mean, weighted_mean(squares, weights, einsum)


def log_spread(spread: np.ndarray) -> np.ndarray:
    """Contrast multiplies spreads, so their logarithms suit a linear head better."""
    return np.log(spread + LEAST_SPREAD)


def _cell_means(values: np.ndarray, count: int) -> np.ndarray:
    """Means over `count` equal cells of the first axis. A cell takes each pixel that it touches."""
    edges = np.arange(count + 1) * len(values) / count
    cells = map(slice, np.floor(edges[:-1]).astype(int), np.ceil(edges[1:]).astype(int))
    return np.array([values[cell].mean(axis=0) for cell in cells])
