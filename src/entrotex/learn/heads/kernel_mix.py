"""The default head: ridge regression on blocks of features, each weighed by the evidence."""

from collections.abc import Sequence
from dataclasses import astuple
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted, validate_data

from entrotex.learn.groups import balanced_sample
from entrotex.learn.heads.contract import TrainingSet
from entrotex.learn.heads.fitted_mix import FittedMix, misfit
from entrotex.learn.heads.mix import evidence
from entrotex.learn.heads.mix.calibration import GainPrior, HeldOut, class_bias, pool_confusion
from entrotex.learn.heads.mix.ridge import Labels, Solution
from entrotex.learn.heads.mix.self_training import (
    PseudoLabels,
    SelfTraining,
    pseudo_label_weight,
    usable_rows,
)
from entrotex.learn.heads.mix.tuning import RidgeFit
from entrotex.learn.heads.scaling import Scaler
from entrotex.learn.heads.trainable import TrainableHead, encode
from entrotex.parallel import serial_blas

FLOATS = (np.float32, np.float64)
POOL_ROWS = 2400
FEW_PER_CLASS = 10  # With fewer labelled specimens, a pool also scales and weighs the features.
WEIGHING_ROWS = 200  # Of the pool
LEFT_OUT = -1


class KernelMix(FittedMix, TrainableHead):
    """A linear classifier that tunes and calibrates itself on its training data.

    Features are standardised, and each block of them makes a linear kernel. The kernels' weights
    maximise the marginal likelihood of the labels, and kernel ridge regression gives the scores.
    Its noise and the probabilities' calibration are chosen on predictions for left-out groups,
    which have a closed form. Every class is taken to be equally likely, whatever its size.

    Parameters
    ----------
    blocks : sequence of int, optional
        The widths of the blocks. By default all the features make one.

    Attributes
    ----------
    block_weights_ : ndarray
        They sum to 1.
    blocks_used_ : ndarray of bool
        The others have no weight, so their features need not be computed.
    views_used_ : ndarray of bool
        Which of the `views` given to `fit` were found to help.
    pool_classes_ : ndarray of int
        For each unlabelled row, the index of the class that it was learned as, or −1.
    """

    learns_unlabelled = True

    @serial_blas()
    def fit(
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        views: np.ndarray | None = None,
        unlabelled: Any = None,
        optional: Sequence[slice] = (),
    ) -> Self:
        """Learn from labelled rows, and from unlabelled ones.

        Parameters
        ----------
        X : array of shape (n_samples, n_features)
        y : array of shape (n_samples,)
        groups : array of shape (n_samples,), optional
            Rows with equal groups come from one specimen, and are held out together.
        views : ndarray of shape (n_samples, n_views, n_features), optional
            The features of altered copies of each sample.
        unlabelled : array of shape (n_rows, n_features), optional
        optional : sequence of slice
            Runs of blocks that are slow to compute. One that weighs little gets no weight.

        Returns
        -------
        self
        """
        X, y = validate_data(self, X, y, dtype=FLOATS)
        self.classes_, y = encode(y)
        groups = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
        rows = X if views is None else np.concatenate([X, *views.swapaxes(0, 1)])
        pool = X[:0] if unlabelled is None else unlabelled
        pool = validate_data(self, pool, reset=False, dtype=FLOATS, ensure_min_samples=0)

        self.mean_, self.inverse_spread_, self.most_score_ = astuple(Scaler.fit(rows))
        samples = Labels(y, groups, np.zeros(len(y)), len(self.classes_))  # Tuning sets the noise.
        weights = evidence.weigh_blocks(lambda some: self._kernels(X[some]), samples, optional)
        self._set_weights(weights)
        self.pool_classes_ = np.full(len(pool), LEFT_OUT, np.int32)
        self.confusion_ = self.label_coef_ = None
        fit = self._learn_labels(rows, samples)
        if len(pool) and samples.class_count > 1:
            self._learn_pool(rows, samples, fit, pool)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Give each row's probability of each class.

        Parameters
        ----------
        X : array of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The columns are in the order of `classes_`.
        """
        check_is_fitted(self)
        return super().predict_proba(validate_data(self, X, reset=False, dtype=FLOATS))

    def _fit_to(self, training: TrainingSet) -> None:
        self.set_params(blocks=training.blocks)
        labelled = training.plain, training.y, training.groups, training.altered
        self.fit(*labelled, training.unlabelled, training.optional)

    def _learn_labels(self, rows: np.ndarray, samples: Labels) -> RidgeFit:
        fit = RidgeFit(self.embedded, rows, samples)
        self.views_used_ = fit.best.views[1:].sum(axis=1) > 0
        self.new_class_misfit_ = fit.new_class_misfit
        prior = GainPrior.for_labels(samples.specimens, fit.solution.coefficients[:-1])
        bias = class_bias(samples.specimens)
        right = self._set_solution(fit.solution, samples, bias, prior).right
        self.held_out_misfit_ = np.full(len(samples), np.nan, np.float32)
        self.held_out_misfit_[right] = misfit(fit.solution.held_out[right])
        return fit

    def _learn_pool(
        self, rows: np.ndarray, samples: Labels, fit: RidgeFit, pool: np.ndarray
    ) -> None:
        """Of a large pool, equal parts are taken from each predicted class."""
        predicted = super().predict_proba(pool).argmax(axis=1)
        taken = balanced_sample(predicted, POOL_ROWS)
        own = predicted[taken]
        weights = np.bincount(predicted)[own] / np.bincount(own)[own]
        usable, kernel = usable_rows(fit.kernel_with(pool[taken]), fit.best.labels)
        if not len(usable):
            return
        places, pool, weights = taken[usable], pool[taken[usable]], weights[usable]

        training = SelfTraining(kernel, fit.best.labels, weights)
        first, evenness = training.first_rounds()
        if samples.specimens.mean() < FEW_PER_CLASS:
            self._rescale(rows, pool, first)
            fit = self._learn_labels(rows, samples)
            training = SelfTraining(fit.kernel_with(pool), fit.best.labels, weights)
        found = training.pseudo_labels(evenness)
        if len(found.y):
            first_classes = super().predict_proba(pool).argmax(axis=1)
            self._average_in(fit, samples, pool[found.rows], found.y, pseudo_label_weight(evenness))
            self.confusion_ = pool_confusion(super().predict_proba(pool), first_classes)
            self.pool_classes_[places[found.rows]] = found.y

    def _rescale(self, rows: np.ndarray, pool: np.ndarray, found: PseudoLabels) -> None:
        """Take the spreads from the pool too, and move the weights halfway to those it suggests."""
        self.inverse_spread_ = Scaler.fit(np.concatenate([rows, pool])).inverse_spread
        some = balanced_sample(found.y, WEIGHING_ROWS)
        if evidence.has_pairs(y := found.y[some]):
            weights = evidence.weigh([self._kernels(pool[found.rows[some]])], [y])
            if (mean := np.sqrt(self.block_weights_ * weights)).any():
                self._set_weights(mean)

    def _average_in(
        self, fit: RidgeFit, samples: Labels, pool: np.ndarray, y: np.ndarray, share: float
    ) -> None:
        """Go this `share` of the way to the model that also has these pseudo-labelled rows."""
        self.label_coef_, self.label_intercept_ = self.coef_, self.intercept_
        bias = (1 - share) * class_bias(samples.specimens)
        bias += share * class_bias(samples.with_pseudo_labels(y).specimens)
        solution = fit.solution.toward(fit.solution_with(pool, y), share)
        self._set_solution(solution, samples, bias, GainPrior.for_pool(samples.specimens, share))

    def _kernels(self, X: np.ndarray) -> np.ndarray:
        """As (block, row, row)."""
        blocks = np.split(self._scaler(X), np.cumsum(self._widths)[:-1], axis=1)
        return np.array([block @ block.T / block.shape[1] for block in blocks], np.float64)

    def _set_weights(self, weights: np.ndarray) -> None:
        self.block_weights_ = weights / weights.sum()
        self.blocks_used_ = self.block_weights_ > 0

    def _set_solution(
        self, solution: Solution, samples: Labels, bias: np.ndarray, prior: GainPrior
    ) -> HeldOut:
        """Set the coefficients and their calibration. Returns what that was fitted to."""
        self.coef_ = solution.coefficients[:-1] * self._scale[:, None]
        self.intercept_ = solution.coefficients[-1] + samples.chance
        held_out = HeldOut(solution.held_out, samples, bias)
        self.gains_, self.offsets_ = held_out.calibration(prior)
        return held_out
