"""Reduce each context to its principal components, which is what the experts see of it."""

import numpy as np

from entrotex.learn.extractors.dense.filters import COARSEST_STEP, Lighting
from entrotex.learn.segment.experts import LEAST_SPREAD, class_spread
from entrotex.learn.segment.sampling import COLUMN, PixelSample
from entrotex.parallel import map_threads

COMPONENTS, SPARE_COMPONENTS, POWER_STEPS = 64, 8, 2
COMPONENT_ROWS = 600  # The principal axes are those of this many labelled and drawn pixels each.


def fit_projections(sample: PixelSample, rng: np.random.Generator) -> list[np.ndarray]:
    """For each context, (feature, component).

    Components keep their relative sizes, so that the noise in training drowns the minor ones.
    """
    labelled = rng.choice(np.flatnonzero(sample.is_labelled), COMPONENT_ROWS)
    drawn = rng.choice(np.flatnonzero(~sample.is_labelled), COMPONENT_ROWS)
    rngs = rng.spawn(len(sample.contexts))

    def projection(at: int) -> np.ndarray:
        rows = sample.contexts[at][np.append(labelled, drawn)]
        axes = _principal_axes(rows, rngs[at])
        spread = class_spread(rows[:COMPONENT_ROWS] @ axes, sample.classes[labelled])
        return axes / np.sqrt(np.mean(spread**2))

    return [*map_threads(projection, range(len(rngs)))]


def projected(sample: PixelSample, projections: list[np.ndarray]) -> np.ndarray:
    """Each pixel's filter responses, followed by its components."""
    parts = map_threads(lambda at: sample.contexts[at] @ projections[at], range(len(projections)))
    return np.hstack([sample.filters, *parts])


def projected_columns(sample: PixelSample) -> np.ndarray:
    """The `COLUMN` of each feature that `projected` gives."""
    components = [(Lighting.NONE, scale, COARSEST_STEP) for scale in sample.context_scales]
    return np.append(sample.columns, np.repeat(np.array(components, COLUMN), COMPONENTS))


def _principal_axes(rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(feature, component), of the standardised rows, by Halko, Martinsson and Tropp's method.

    scikit-learn has it too, but takes longer to import than a model takes to train.
    """
    rows = rows - rows.mean(axis=0)
    spread = np.sqrt(np.einsum("ij,ij->j", rows, rows) / len(rows)) + LEAST_SPREAD
    rows /= spread
    basis = rng.standard_normal((rows.shape[1], COMPONENTS + SPARE_COMPONENTS), np.float32)
    for _ in range(POWER_STEPS):
        basis = np.linalg.qr(rows.T @ (rows @ basis))[0]
    sketch = rows @ basis
    return basis @ np.linalg.eigh(sketch.T @ sketch)[1][:, -COMPONENTS:] / spread[:, None]
