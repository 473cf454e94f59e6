"""Statistics of token grids, over the positions whose pixels are valid."""

import numpy as np

EDGE_POWER = 4  # All but leaves out the positions that straddle a mask's edge.


def position_weights(valid: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """(image, row, column) weights for a grid of this shape, which sum to 1 in each image."""
    if valid.min() == 1:
        return np.full((len(valid), *shape), 1 / (shape[0] * shape[1]), np.float32)
    shares = _cell_means(_cell_means(valid, shape[0], axis=1), shape[1], axis=2)
    weights = shares**EDGE_POWER + 1e-30
    return (weights / weights.sum(axis=(1, 2), keepdims=True)).astype(np.float32)


def mean_and_variance(grid: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each as (image, channel). `einsum` keeps to the calling thread, which BLAS would not."""
    mean = np.einsum("irc,irck->ik", weights, grid)
    deviations = grid - mean[:, None, None]
    return mean, np.einsum("irc,irck->ik", weights, np.square(deviations, out=deviations))


def covariance(grid: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Between the channels, as (image, channel, channel)."""
    mean = np.einsum("irc,irck->ik", weights, grid)
    deviations = (grid - mean[:, None, None]) * np.sqrt(weights)[..., None]
    rows = deviations.reshape(len(grid), -1, grid.shape[-1])
    return rows.mT @ rows


def _cell_means(values: np.ndarray, count: int, axis: int) -> np.ndarray:
    """Means over `count` equal cells along an axis. A cell takes every pixel that it touches."""
    edges = np.arange(count + 1) * values.shape[axis] / count
    cells = map(np.arange, np.floor(edges[:-1]).astype(int), np.ceil(edges[1:]).astype(int))
    return np.stack([values.take(cell, axis).mean(axis) for cell in cells], axis)
