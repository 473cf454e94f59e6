"""Heads that can be trained: ours, and any scikit-learn classifier."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import has_fit_parameter

from entrotex.learn.heads.contract import Head, TrainingSet


class TrainableHead(Head, ClassifierMixin, BaseEstimator):
    """A head that is a scikit-learn classifier. By default it learns from the plain view alone."""

    learns_unlabelled: ClassVar[bool] = False

    def learn(self, training: TrainingSet) -> Self:
        """`fit`, with as much of a training set as this head has a use for."""
        self.blocks_used_ = np.ones(len(training.blocks), bool)
        self.views_used_ = np.ones(training.X.shape[1] - 1, bool)
        self._fit_to(training)
        return self

    def _fit_to(self, training: TrainingSet) -> None:
        self.fit(training.plain, training.y)


class Foreign(TrainableHead):
    """Any other scikit-learn classifier, as a head.

    It is told the `blocks`, `groups` and `views` if it has parameters of those names.
    """

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def _fit_to(self, training: TrainingSet) -> None:
        if "blocks" in self.estimator.get_params():
            self.estimator.set_params(blocks=list(training.blocks))
        offered = {"groups": training.groups, "views": training.altered}
        taken = {k: v for k, v in offered.items() if has_fit_parameter(self.estimator, k)}
        self.estimator.fit(training.plain, training.y, **taken)

    @property
    def classes_(self) -> np.ndarray:  # type: ignore[override]
        return self.estimator.classes_

    @property
    def n_features_in_(self) -> int:
        return self.estimator.n_features_in_

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.estimator.predict_proba(X)

    @property
    def stored(self) -> Any:
        return self.estimator


def as_head(estimator: Any) -> TrainableHead:
    """The estimator itself if it is one of ours. It is not copied, and may be fitted already."""
    return estimator if isinstance(estimator, TrainableHead) else Foreign(estimator)
