"""Turn ridge scores into probabilities that match how often they are right."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from entrotex.learn.heads.labels import can_be_judged
from entrotex.learn.heads.mix.priors import USUAL, Prior
from entrotex.learn.heads.mix.ridge import Labels

# Two settings are fitted: the log of the gain over the prior's, and the power of a class's rarity.
POWER_PRECISION = 4.0
LOG_GAIN_BOUNDS, POWER_BOUNDS = (-6, 3), (0, 1)
SHRINKAGE = 0.7  # Of the scores' covariance, toward a sphere.
FOLDS = 5
LEAST_SPECIMENS = 5  # In each class, on average. From fewer, a covariance is mostly chance.


class Calibration(NamedTuple):
    """From scores to logits."""

    gains: np.ndarray
    offsets: np.ndarray

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return scores @ self.gains + self.offsets


class HeldOut:
    """The `scores` that samples get when their specimen is left out, less each class's `handicap`.

    The first rows of `scores` are the samples'. Only those that can be judged are kept.
    """

    def __init__(self, scores: np.ndarray, samples: Labels, handicap: np.ndarray) -> None:
        is_scored = ~np.isnan(scores[: len(samples), 0])
        self.rows = np.flatnonzero(is_scored & can_be_judged(samples.y, samples.groups))
        self.scores, self.handicap = scores[self.rows] - handicap, handicap
        self.y, self.sizes = samples.y[self.rows], np.bincount(samples.y)
        self.specimens = self.y * (samples.groups.max() + 1) + samples.groups[self.rows]

    @property
    def right(self) -> np.ndarray:
        """The samples that get their own class."""
        return self.rows[self.scores.argmax(axis=1) == self.y]

    @property
    def loss(self) -> float:
        """The mean log loss at the best gains; 0 if no sample can be judged."""
        logs = log_softmax(self.scores * _gains(self.scores, self.y, self.sizes, USUAL), axis=1)
        return -logs[np.arange(len(self.y)), self.y].sum() / max(len(self.y), 1)

    def calibration(self, prior: Prior) -> Calibration:
        count = len(self.sizes)
        axes, offsets, scores = np.eye(count), np.zeros(count), self.scores
        if count > 1 and len(np.unique(self.specimens)) >= LEAST_SPECIMENS * count:
            axes, offsets = _discriminants(self.scores, self.y, self.sizes)
            scores = self._discriminated()
        gains = _gains(scores, self.y, self.sizes, prior)
        return Calibration(axes * gains, (offsets - self.handicap @ axes) * gains)

    def _discriminated(self) -> np.ndarray:
        """Each sample's scores through the discriminants of other specimens."""
        folds = np.unique(self.specimens, return_inverse=True)[1] % FOLDS
        scores = np.empty_like(self.scores)
        for inside in folds == np.unique(folds)[:, None]:
            discriminants = _discriminants(self.scores[~inside], self.y[~inside], self.sizes)
            scores[inside] = discriminants(self.scores[inside])
        return scores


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


def _gains(scores: np.ndarray, y: np.ndarray, sizes: np.ndarray, prior: Prior) -> np.ndarray:
    """By class, for which softmax(scores * gains) best predicts `y`.

    Ridge shrinks the scores of small classes most, so the gain may follow the classes' `sizes`.
    """
    rarity = np.log(sizes).mean() - np.log(sizes)
    precisions = np.array([prior.precision, POWER_PRECISION])

    def gains(settings: np.ndarray) -> np.ndarray:
        return prior.gain * np.exp(settings[0] + settings[1] * rarity)

    def cost(settings: np.ndarray) -> tuple[float, np.ndarray]:
        logits = scores * gains(settings)
        logs = log_softmax(logits, axis=1)
        excess = np.exp(logs)
        excess[np.arange(len(y)), y] -= 1
        by_class = weights @ (excess * logits)
        slope = np.array([by_class.sum(), by_class @ rarity]) + precisions * settings
        return precisions @ settings**2 / 2 - weights @ logs[np.arange(len(y)), y], slope

    if not len(y) or len(sizes) == 1:
        return gains(np.zeros(2))
    counts = np.bincount(y)
    weights = 1 / counts[y] / np.mean(1 / counts[y])
    least, most = LOG_GAIN_BOUNDS
    bounds = (least, 0 if prior.is_ceiling else most), POWER_BOUNDS
    return gains(minimize(cost, np.zeros(2), jac=True, bounds=bounds).x)
