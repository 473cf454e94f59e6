"""Choose the unlabelled images whose labels would teach the most."""

import numpy as np

from entrotex.learn.heads.contract import TrainingSet
from entrotex.learn.heads.fitted_mix import FittedMix
from entrotex.learn.heads.labels import evenly
from entrotex.learn.heads.mix.ridge import inverse_root

MOST_ROWS = 1500  # Of the labelled rows, and of the least sure unlabelled ones.
LABEL_NOISE = 0.01
LEAST_VARIANCE = 2 * LABEL_NOISE  # A row that is known this well repeats a labelled one.


def worth_labelling(training: TrainingSet, head: FittedMix, count: int) -> np.ndarray:
    """Up to `count` rows of `training.unlabelled`, the most useful first.

    Each is the row whose label would most reduce the Gaussian process's variance at the rows that
    the head doubts, given the labels before it. So it is doubtful, typical of other doubtful rows,
    and unlike those chosen already.
    """
    if training.unlabelled is None or not len(training.unlabelled):
        return np.arange(0)
    doubts = (1 - head.predict_proba(training.unlabelled).max(axis=1)).clip(0)
    rows = np.argsort(-doubts, kind="stable")[:MOST_ROWS]
    pool = head.embedded(training.unlabelled[rows])
    known = head.embedded(training.plain[evenly(training.y, MOST_ROWS)])
    explained = pool @ known.T @ inverse_root(known @ known.T, LABEL_NOISE)
    covariance = pool @ pool.T - explained @ explained.T
    # As shares of each row's own variance, or the wildest rows, such as blanks, would come first.
    weights = doubts[rows] / covariance.diagonal().clip(LEAST_VARIANCE)

    chosen: list[int] = []
    while len(chosen) < count and (unknown := covariance.diagonal() > LEAST_VARIANCE).any():
        variances = covariance.diagonal() + LABEL_NOISE
        benefits = np.sqrt(doubts[rows]) * (np.square(covariance) @ weights) / variances
        chosen.append(best := int(np.where(unknown, benefits, -1).argmax()))
        covariance = covariance - np.outer(covariance[best], covariance[best]) / variances[best]
    return rows[chosen]
