"""Set the limit of novelty from the training samples alone.

An image of a new class lies further from its nearest example than is usual there, and the head's
scores for it fit no class well. Either sign is weak; their product is strong.
"""

import numpy as np

LEAST_MISFIT = 0.1  # Among few classes, a stranger's scores may fit one by chance.
PRIOR_SAMPLES = 3  # A class's typical value leans on that of all, as if by this many samples.
MOST_FALSE_ALARMS = 0.08  # Of the known images that are named rightly.
STRANGERS_LET_IN = 0.02
MARGIN = 1.5  # The limit lies no further than this beyond the oddest held-out sample.


def strangeness(distances: np.ndarray, misfits: np.ndarray) -> np.ndarray:
    return distances * np.hypot(misfits, LEAST_MISFIT)


def class_scales(
    distances: np.ndarray, misfits: np.ndarray, y: np.ndarray, count: int
) -> np.ndarray:
    """The usual strangeness in each of `count` classes, from held-out samples of the classes `y`.

    A class whose scores fit badly is also the one that strangers fall into, so it is forgiven only
    the root of its misfit.
    """
    logs = np.log(distances) + np.log(np.hypot(misfits, LEAST_MISFIT)) / 2
    sums = np.bincount(y, logs, count) + PRIOR_SAMPLES * logs.mean()
    return np.exp(sums / (np.bincount(y, minlength=count) + PRIOR_SAMPLES))


def limit(known: np.ndarray, strangers: np.ndarray) -> float:
    """Low enough to stop nearly all `strangers`, unless that stops too many of the `known`."""
    allowance = 1 + 1 / len(known)  # Few samples say little about how far the next one may lie.
    lowest = np.quantile(known, min((1 - MOST_FALSE_ALARMS) * allowance, 1)) * allowance
    wanted = np.quantile(strangers, STRANGERS_LET_IN) if len(strangers) else lowest
    return float(np.clip(wanted, lowest, known.max() * allowance * MARGIN))
