"""Put features on one scale, a chunk of rows at a time."""

import numpy as np

CHUNK_ROWS = 1024
LIMIT = 8  # Standard deviations. No single wild feature may outvote the others.


def chunks(X: np.ndarray) -> list[np.ndarray]:
    return np.split(X, range(CHUNK_ROWS, len(X), CHUNK_ROWS))


def moments(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean, and the inverse of its standard deviation (0 if it is constant)."""
    mean = X.mean(axis=0, dtype=np.float64).astype(X.dtype)
    squares = np.zeros(X.shape[1])
    for chunk in chunks(X):
        deviations = chunk - mean
        squares += np.einsum("ij,ij->j", deviations, deviations)
    spread = np.sqrt(squares / len(X))
    varies = spread > 8 * np.finfo(X.dtype).eps * np.abs(mean)
    return mean, (1 / np.where(varies, spread, np.inf)).astype(X.dtype)


def standardised(X: np.ndarray, mean: np.ndarray, inverse_spread: np.ndarray) -> np.ndarray:
    scores = X - mean
    scores *= inverse_spread
    return scores.clip(-LIMIT, LIMIT, out=scores)
