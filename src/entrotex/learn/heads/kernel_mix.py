"""The default head: ridge regression on blocks of features, each weighed by the evidence."""

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted, validate_data

from entrotex.learn.heads import scaling
from entrotex.learn.heads.contract import TrainingSet
from entrotex.learn.heads.fitted_mix import FittedMix, misfit
from entrotex.learn.heads.labels import encode, evenly
from entrotex.learn.heads.mix import evidence, neighbours, priors
from entrotex.learn.heads.mix.calibration import HeldOut
from entrotex.learn.heads.mix.handicap import handicaps, handicaps_with
from entrotex.learn.heads.mix.lesson import Lesson
from entrotex.learn.heads.mix.ridge import Labels, Solution
from entrotex.learn.heads.mix.self_training import Guesses, SelfTraining, say
from entrotex.learn.heads.threads import serial_if_small
from entrotex.learn.heads.trainable import TrainableHead

FLOATS = (np.float32, np.float64)
POOL_ROWS = 2400
FEW_PER_CLASS = 10  # With fewer labelled specimens, a pool also scales and weighs the features.
LEFT_OUT = -1


class KernelMix(FittedMix, TrainableHead):
    """A linear classifier that tunes and calibrates itself on its training data.

    Features are standardised, and each block of them makes a linear kernel. The kernels' weights
    and the noise maximise the marginal likelihood of the labels; kernel ridge regression does the
    rest. Every class counts equally, whatever its size. The probabilities are calibrated on
    predictions for left-out groups, which have a closed form.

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

    def fit(
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        views: np.ndarray | None = None,
        unlabelled: Any = None,
    ) -> Self:
        """Learn from rows `X` and labels `y`, and from `unlabelled` rows.

        Rows with equal `groups` come from one specimen. `views`, of shape (n_samples, n_views,
        n_features), holds the features of altered copies of each sample.
        """
        X, y = validate_data(self, X, y, dtype=FLOATS)
        self.classes_, y = encode(y)
        groups = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
        rows = X if views is None else np.concatenate([X, *views.swapaxes(0, 1)])
        pool = X[:0] if unlabelled is None else unlabelled
        pool = validate_data(self, pool, reset=False, dtype=FLOATS, ensure_min_samples=0)

        self.mean_, self.inverse_spread_ = scaling.moments(rows)
        with serial_if_small(evidence.SUBSET_ROWS):
            weights, noise = evidence.weigh_blocks(lambda some: self._kernels(X[some]), y, groups)
        self._keep_weights(weights)
        plain = Labels(y, groups, np.full(len(y), noise), len(self.classes_))
        self.pool_classes_ = np.full(len(pool), LEFT_OUT, np.int32)
        self.confusion_ = self.label_coef_ = None
        with serial_if_small(len(rows) + len(pool)):
            lesson = self._learn_labels(rows, plain)
            if len(pool) and plain.class_count > 1:
                self._learn_pool(rows, plain, lesson, pool)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return super().predict_proba(validate_data(self, X, reset=False, dtype=FLOATS))

    def _fit_to(self, training: TrainingSet) -> None:
        self.set_params(blocks=training.blocks)
        self.fit(training.plain, training.y, training.groups, training.altered, training.unlabelled)

    def _learn_labels(self, rows: np.ndarray, plain: Labels) -> Lesson:
        lesson = Lesson(self.embedded, rows, plain)
        self.views_used_ = lesson.choice.believed[1:].sum(axis=1) > 0
        self.stranger_misfit_ = lesson.stranger_misfit
        prior = priors.from_labels(plain.specimens, lesson.solution.coefficients[:-1])
        right = self._keep(lesson.solution, plain, handicaps(plain.specimens), prior).right
        self.held_out_misfit_ = np.full(len(plain), np.nan, np.float32)
        self.held_out_misfit_[right] = misfit(lesson.solution.held_out[right])
        return lesson

    def _learn_pool(
        self, rows: np.ndarray, plain: Labels, lesson: Lesson, pool: np.ndarray
    ) -> None:
        """Of a large pool, all classes offer equal parts."""
        claims = super().predict_proba(pool).argmax(axis=1)
        offered = evenly(claims, POOL_ROWS)
        own = claims[offered]
        stand_for = np.bincount(claims)[own] / np.bincount(own)[own]
        kernel = lesson.kernel_with(pool[offered])
        kept, kernel = neighbours.candidates(kernel, lesson.choice.labels)
        if not len(kept):
            return
        places, pool, stand_for = offered[kept], pool[offered[kept]], stand_for[kept]

        training = SelfTraining(kernel, lesson.choice.labels, stand_for)
        first, evenness = training.survey()
        if plain.specimens.mean() < FEW_PER_CLASS:
            self._rescale(rows, pool, first)
            lesson = self._learn_labels(rows, plain)
            training = SelfTraining(lesson.kernel_with(pool), lesson.choice.labels, stand_for)
        guesses = training.guess(evenness)
        if len(guesses.y):
            first_claims = super().predict_proba(pool).argmax(axis=1)
            self._blend_in(lesson, plain, pool[guesses.rows], guesses.y, say(evenness))
            self.confusion_ = priors.confusion(super().predict_proba(pool), first_claims)
            self.pool_classes_[places[guesses.rows]] = guesses.y

    def _rescale(self, rows: np.ndarray, pool: np.ndarray, guesses: Guesses) -> None:
        """Take the spreads from the pool too, and move the weights halfway to those it suggests."""
        self.inverse_spread_ = scaling.moments(np.concatenate([rows, pool]))[1]
        some = evenly(guesses.y, evidence.GUESSED_ROWS)
        if evidence.has_pairs(y := guesses.y[some]):
            weights, _ = evidence.weigh([self._kernels(pool[guesses.rows[some]])], [y])
            if (mean := np.sqrt(self.block_weights_ * weights)).any():
                self._keep_weights(mean)

    def _blend_in(
        self, lesson: Lesson, plain: Labels, guessed: np.ndarray, y: np.ndarray, share: float
    ) -> None:
        """Go this `share` of the way to the model that has the `guessed` rows too."""
        self.label_coef_, self.label_intercept_ = self.coef_, self.intercept_
        taught = lesson.solution_with(guessed, y)
        handicap = (1 - share) * handicaps(plain.specimens)
        handicap += share * handicaps_with(plain.specimens, y, taught.held_out[-len(y) :])
        solution = lesson.solution.toward(taught, share)
        self._keep(solution, plain, handicap, priors.from_pool(plain.specimens, share))

    def _kernels(self, X: np.ndarray) -> np.ndarray:
        """As (block, row, row)."""
        blocks = np.split(self._standardised(X), np.cumsum(self._widths)[:-1], axis=1)
        return np.array([block @ block.T / block.shape[1] for block in blocks], np.float64)

    def _keep_weights(self, weights: np.ndarray) -> None:
        self.block_weights_ = weights / weights.sum()
        self.blocks_used_ = self.block_weights_ > 0

    def _keep(
        self, solution: Solution, plain: Labels, handicap: np.ndarray, prior: priors.Prior
    ) -> HeldOut:
        """Set the coefficients and their calibration. Returns what that was fitted to."""
        self.coef_ = solution.coefficients[:-1] * self._scale[:, None]
        self.intercept_ = solution.coefficients[-1] + plain.chance
        held_out = HeldOut(solution.held_out, plain, handicap)
        self.gains_, self.offsets_ = held_out.calibration(prior)
        return held_out
