"""From the features of labelled images to a model, and to the images to label next."""

from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from entrotex.learn.classify.model import ClassifierModel
from entrotex.learn.classify.novelty import NoveltyDetector
from entrotex.learn.classify.rbf_expansion import RbfExpansion
from entrotex.learn.extraction import Extraction
from entrotex.learn.extractors.band_statistics import BandStatistics
from entrotex.learn.groups import balanced_sample
from entrotex.learn.heads.contract import TrainingSet
from entrotex.learn.heads.fitted_mix import FittedMix
from entrotex.learn.heads.mix.ridge import inverse_root
from entrotex.learn.heads.trainable import as_head
from entrotex.learn.inputs.profile import Profile

FIRST_STAGE_CUT_OFFS = {"min_probability": 0.95, "max_novelty": 0.85}
# Two stages give an unknown class two chances to pass, so the second's limits are a little lower.
SECOND_STAGE_LIMITS = 0.98
MOST_ROWS = 1500  # Of the labelled rows, and of the least sure unlabelled ones.
LABEL_NOISE = 0.01
LEAST_VARIANCE = 2 * LABEL_NOISE  # A row that is known this well repeats a labelled one.


class Trained(NamedTuple):
    """A model, and what its head saw of the training set."""

    model: ClassifierModel
    training: TrainingSet


def train_model(
    head: Any, given: TrainingSet, classes: list[Any], profile: Profile, extraction: Extraction
) -> Trained:
    """Fit a head and a novelty detector. Extractors that the head does not use are left out.

    Parameters
    ----------
    head : estimator
        A recipe's head, which is cloned.
    given : TrainingSet
    classes : list
        The labels that the training set's classes index.
    profile : Profile
    extraction : Extraction
        What made the features.

    Returns
    -------
    Trained
    """
    counts = [len(blocks) for blocks in extraction.blocks]
    spans = [slice(*ends) for ends in pairwise(accumulate(counts, initial=0))]
    expansion, training, optional = None, given, spans[1:]
    if isinstance(extraction.extractors[-1], BandStatistics):
        expansion, training = RbfExpansion.added_to(given, counts[-1])
        optional = optional[:-1]  # They are quick, and one class may hang on them.
    fitted = as_head(clone(head)).learn(replace(training, optional=tuple(optional)))

    used = [any(fitted.blocks_used_[span]) for span in spans]
    kept = np.repeat(used, counts)
    fitted, training = fitted.narrowed(kept), training.narrowed(kept)
    novelty = NoveltyDetector.fit(training, fitted)
    expansion = expansion if used[-1] else None
    model = ClassifierModel(profile, classes, extraction.keeping(used), fitted, novelty, expansion)
    return Trained(model, training)


def with_first_stage(model: ClassifierModel, first: ClassifierModel) -> ClassifierModel:
    """A cascade, in which the cheaper model `first` answers whatever it is sure of."""
    novelty = model.novelty.with_limits_times(SECOND_STAGE_LIMITS)
    return replace(model, novelty=novelty, first_stage=first.with_options(FIRST_STAGE_CUT_OFFS))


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
    known = head.embedded(training.plain[balanced_sample(training.y, MOST_ROWS)])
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
