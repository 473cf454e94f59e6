"""A quick test of whether some features tell the classes apart."""

import numpy as np

FOLDS = 4
SHRINKAGE, LEAST_VARIANCE = 0.25, 1e-3


def recalls(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Of each class, by linear discriminants that are tested on rows from other places.

    Each class's rows are in the order of their places.
    """
    members = [np.flatnonzero(y == each) for each in range(y.max() + 1)]
    residuals = X - np.array([X[rows].mean(axis=0) for rows in members])[y]
    folds = np.empty(len(y), int)
    for rows in members:
        folds[rows] = np.arange(len(rows)) * FOLDS // len(rows)
    parts = (residuals[folds == fold] for fold in range(FOLDS))
    scatters = [part.T @ part for part in parts]
    total = np.sum(scatters, axis=0, dtype=np.float64)
    ridge = np.diag(SHRINKAGE * np.diag(total) + LEAST_VARIANCE * len(y))

    guesses = np.empty(len(y), int)
    for fold, scatter in enumerate(scatters):
        kept = [rows[folds[rows] != fold] if len(rows) > 1 else rows for rows in members]
        centres = np.array([X[rows].mean(axis=0) for rows in kept])
        directions = np.linalg.solve(total - scatter + ridge, centres.T)
        scores = X[folds == fold] @ directions - np.vecdot(centres, directions.T) / 2
        guesses[folds == fold] = scores.argmax(axis=1)
    return np.bincount(y, guesses == y) / np.bincount(y)
