"""Turn ridge scores into probabilities that match how often they are right."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax

from entrotex.learn.heads.labels import rank_within

# Ridge scores run from about 0 to 1, so one gain is roughly right before any evidence.
USUAL_GAIN = 12.0
# Of two settings: the log of the gain over the usual one, and the power of a class's rarity.
BOUNDS = ((-6, 3), (0, 1))
PRIOR_PRECISIONS = np.array([2.0, 4.0])  # A few successes must not promise certainty.
SHRINKAGE = 0.7  # Of the scores' covariance, toward a sphere.
FOLDS = 5
CAUTION = 2 / 3  # How far, on a log scale, the gain moves toward the cautious one in `tempered`.


class Calibration(NamedTuple):
    """The logits are `scores @ gains + offsets`."""

    gains: np.ndarray
    offsets: np.ndarray


def calibrate(scores: np.ndarray, y: np.ndarray, sizes: np.ndarray) -> Calibration:
    """From the held-out `scores` of rows of the classes `y`. The classes have these `sizes`."""
    # The gains must not be fitted on rows that the discriminants have seen.
    unseen, folds = np.empty_like(scores), rank_within(y) % FOLDS
    for fold in np.unique(folds):
        axes, offsets = _discriminants(scores[folds != fold], y[folds != fold], sizes)
        unseen[folds == fold] = scores[folds == fold] @ axes + offsets
    gains = _gains(unseen, y, sizes)
    axes, offsets = _discriminants(scores, y, sizes)
    return Calibration(axes * gains, offsets * gains)


def tempered(calibration: Calibration, scores: np.ndarray, first_claims: np.ndarray) -> Calibration:
    """Less sure, as far as self-training changed its mind about the pool.

    Guesses agree with the labels that they grew from, so held-out labels make the `scores` look too
    good. The claims of the labels alone are often wrong, so they make the scores look too bad.
    """
    logits = scores @ calibration.gains + calibration.offsets

    def loss(factor: float) -> float:
        return -log_softmax(factor * logits, axis=1)[np.arange(len(logits)), first_claims].mean()

    factor = minimize_scalar(loss, bounds=(0, 1)).x ** CAUTION
    return Calibration(factor * calibration.gains, factor * calibration.offsets)


def held_out_loss(scores: np.ndarray, y: np.ndarray, sizes: np.ndarray) -> float:
    """The mean log loss of `scores` at their best gains; 0 if there are none."""
    logs = log_softmax(scores * _gains(scores, y, sizes), axis=1)
    return -logs[np.arange(len(y)), y].sum() / max(len(y), 1)


def _discriminants(scores: np.ndarray, y: np.ndarray, sizes: np.ndarray) -> Calibration:
    """Linear discriminant analysis of the scores, on about their own scale.

    The scores of classes that look alike stray more, and in opposite ways, so that a lead in one of
    them says less than a lead elsewhere.
    """
    count = len(sizes)
    ideal = np.eye(count) - 1 / count
    errors = (scores - 1 / count - _progress(scores, y) * ideal[y]) / np.sqrt(sizes[y, None])
    covariance = errors.T @ errors
    if covariance.trace() < np.finfo(np.float32).eps:
        return Calibration(np.eye(count), np.zeros(count))
    covariance *= (1 - SHRINKAGE) * count / covariance.trace()
    axes = np.linalg.solve(covariance + SHRINKAGE * np.eye(count), ideal)
    lengths = axes.diagonal()
    return Calibration(axes, 1 / count - _progress(scores, y) * (lengths - lengths.mean()) / 2)


def _progress(scores: np.ndarray, y: np.ndarray) -> float:
    """How much of the way from chance to 1 a row's score for its own class goes, on average."""
    chance = 1 / scores.shape[1]
    return np.sum(scores[np.arange(len(y)), y] - chance) / (1 - chance) / max(len(y), 1)


def _gains(scores: np.ndarray, y: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """By class, for which softmax(scores * gains) best predicts `y`.

    Ridge shrinks the scores of small classes most, so the gain may follow the classes' `sizes`.
    """
    rarity = np.log(sizes).mean() - np.log(sizes)

    def gains(settings: np.ndarray) -> np.ndarray:
        return USUAL_GAIN * np.exp(settings[0] + settings[1] * rarity)

    def cost(settings: np.ndarray) -> tuple[float, np.ndarray]:
        logits = scores * gains(settings)
        logs = log_softmax(logits, axis=1)
        excess = np.exp(logs)
        excess[np.arange(len(y)), y] -= 1
        by_class = weights @ (excess * logits)
        slope = np.array([by_class.sum(), by_class @ rarity]) + PRIOR_PRECISIONS * settings
        return PRIOR_PRECISIONS @ settings**2 / 2 - weights @ logs[np.arange(len(y)), y], slope

    if not len(y):
        return gains(np.zeros(2))
    counts = np.bincount(y)
    weights = 1 / counts[y] / np.mean(1 / counts[y])
    return gains(minimize(cost, np.zeros(2), jac=True, bounds=BOUNDS).x)
