"""How sure a model may be before any image is held out, or where none can be.

The constants were fitted to photographs of leaves and materials, in 2 to 25 classes.
"""

from typing import NamedTuple

import numpy as np

from entrotex.learn.heads.mix.handicap import USUAL_LIKENESS, reach

GAIN_FROM_LABELS, GAIN_FROM_POOL = 4.4, 3.15
SUPPORT_POWER, SENSITIVITY_POWER, SAY_POWER = 0.4, 0.15, 0.5
LEAST_SENSITIVITY = 1e-3
DOUBT_POWER = 1.3


class Prior(NamedTuple):
    """The factor from scores to logits, the precision of its log, and whether held-out scores may
    only lower it."""

    gain: float
    precision: float = 8.0  # A few successes must not promise certainty, nor a few failures chance.
    is_ceiling: bool = False


# Ridge scores run from about 0 to 1, so one gain is roughly right for any of them.
USUAL = Prior(gain=12.0, precision=2.0)


def from_labels(specimens: np.ndarray, coefficients: np.ndarray) -> Prior:
    """The larger the `coefficients`, the further a score strays by chance."""
    sensitivity = max(np.square(coefficients).sum(axis=0).mean(), LEAST_SENSITIVITY)
    return Prior(GAIN_FROM_LABELS * _sureness(specimens) / sensitivity**SENSITIVITY_POWER)


def from_pool(specimens: np.ndarray, say: float) -> Prior:
    """Guesses widen the leads, the more `say` they have. They also agree with the labels that they
    grew from, so held-out labels flatter them."""
    return Prior(GAIN_FROM_POOL * _sureness(specimens) / say**SAY_POWER, is_ceiling=True)


def confusion(probabilities: np.ndarray, first_claims: np.ndarray) -> np.ndarray:
    """The chance that what goes by each class's name (row) is each class (column).

    A whole cluster of a pool may take the wrong name, and its scores then look as clear as any. So
    the names are doubted as far as the pool's `probabilities` depart from the `first_claims` of the
    labels alone.
    """
    same = np.eye(probabilities.shape[1])
    counts = probabilities.T @ same[first_claims]
    doubt = max(1 - counts.trace() / counts.sum(), 0) ** DOUBT_POWER
    shares = (counts + same) / (counts + same).sum(axis=1, keepdims=True)
    return (1 - doubt) * same + doubt * shares


def _sureness(specimens: np.ndarray) -> float:
    """A lead is less likely to be luck among many classes, and with more specimens of each."""
    support = float(reach(specimens.mean()) / USUAL_LIKENESS) ** SUPPORT_POWER
    return np.log(len(specimens) + 1) * support
