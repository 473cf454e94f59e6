"""Bring features of any kind and number to a few of like size."""

import numpy as np

from entrotex.learn.extractors.dense.detail import KIND, Response

COMPONENTS = 24
COMPONENT = np.array((Response.NONE, 255, False), KIND)  # Their kind: wider than any detail
SPARE_COMPONENTS, POWER_STEPS = 8, 2
LEAST_SPREAD = 0.02  # Keeps a feature that is constant in training from running wild later.
BETWEEN_SHARE = 0.1  # A stroke or two understate a class's variety.


def class_spread(rows: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each feature's standard deviation within the classes, with a little of that between them."""
    means = np.array([rows[y == each].mean(axis=0) for each in range(y.max() + 1)])
    within, total = (rows - means[y]).var(axis=0), rows.var(axis=0)
    return np.sqrt(within + BETWEEN_SHARE * (total - within).clip(0)) + LEAST_SPREAD


def principal_axes(rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(feature, component), of the standardised rows, by Halko, Martinsson and Tropp's method.

    scikit-learn has it too, but takes longer to import than a model takes to train.
    """
    spread = rows.std(axis=0) + LEAST_SPREAD
    rows = (rows - rows.mean(axis=0)) / spread
    basis = rng.standard_normal((rows.shape[1], COMPONENTS + SPARE_COMPONENTS), np.float32)
    for _ in range(POWER_STEPS):
        basis = np.linalg.qr(rows.T @ (rows @ basis))[0]
    sketch = rows @ basis
    return basis @ np.linalg.eigh(sketch.T @ sketch)[1][:, -COMPONENTS:] / spread[:, None]
