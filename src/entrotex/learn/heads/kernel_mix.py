"""The default head: ridge regression on blocks of features, each weighed by the evidence."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted, validate_data

from entrotex.learn.heads import scaling
from entrotex.learn.heads.contract import TrainingSet
from entrotex.learn.heads.fitted_mix import FittedMix, misfit
from entrotex.learn.heads.labels import can_be_judged, encode, evenly
from entrotex.learn.heads.mix import evidence, ridge
from entrotex.learn.heads.mix.calibration import calibrate, tempered
from entrotex.learn.heads.mix.ridge import Labels, Solution
from entrotex.learn.heads.mix.self_training import LEFT_OUT, Guesses, self_train, with_guesses
from entrotex.learn.heads.mix.tuning import Choice, believed_rows, tune
from entrotex.learn.heads.threads import serial_if_small
from entrotex.learn.heads.trainable import TrainableHead

FLOATS = (np.float32, np.float64)
# Choices are made on a kernel of bounded size. Only the last solution takes every labelled row.
# The best noise depends on the number of samples until they outnumber the features, so as many are
# taken as there are features, within these bounds.
TUNING_SAMPLES = (1200, 5000)
STRANGER_SAMPLES = 1200
POOL_ROWS = 2400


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
            noise = self._weigh_blocks(X, y, groups)
        plain = Labels(y, groups, np.full(len(y), noise), len(self.classes_))
        with serial_if_small(len(rows) + len(pool)):
            held_out, guesses = self._regress(rows, pool, plain)

        judged = can_be_judged(y, groups) & ~np.isnan(held_out[:, 0])
        calibration = calibrate(held_out[judged], y[judged], np.bincount(y))
        if guesses is not None:
            calibration = tempered(calibration, guesses.scores, guesses.first_claims)
        self.gains_, self.offsets_ = calibration
        right = judged & (held_out.argmax(axis=1) == y)
        self.held_out_misfit_ = np.where(right, misfit(held_out), np.nan).astype(np.float32)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return super().predict_proba(validate_data(self, X, reset=False, dtype=FLOATS))

    def _fit_to(self, training: TrainingSet) -> None:
        self.set_params(blocks=training.blocks)
        self.fit(training.plain, training.y, training.groups, training.altered, training.unlabelled)

    def _weigh_blocks(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray) -> float:
        """Set the blocks' weights, and return the noise."""

        def kernels(rows: np.ndarray) -> np.ndarray:
            blocks = np.split(self._standardised(X[rows]), np.cumsum(self._widths)[:-1], axis=1)
            return np.array([block @ block.T / block.shape[1] for block in blocks], np.float64)

        weights, noise = np.ones(len(self._widths)), evidence.LEAST_NOISE
        if subsets := evidence.independent_subsets(y, groups):
            weights, noise = evidence.weigh([*map(kernels, subsets)], [y[rows] for rows in subsets])
        if not subsets or not can_be_judged(y, groups).any():
            one_each = evenly(y, min(len(self.classes_), evidence.SUBSET_ROWS))
            weights = weights * evidence.weigh_without_classmates(kernels(one_each))
            noise = evidence.LEAST_NOISE
        self.block_weights_ = weights / weights.sum()
        self.blocks_used_ = self.block_weights_ > 0
        return noise

    def _regress(
        self, rows: np.ndarray, pool: np.ndarray, plain: Labels
    ) -> tuple[np.ndarray, Guesses | None]:
        """Set the coefficients, and return the samples' held-out scores. `rows` go view by view."""
        enough = int(np.clip(self.n_features_in_, *TUNING_SAMPLES))
        samples = evenly(plain.y, max(enough, 2 * plain.class_count))
        tuned, choice = self._tune(rows, plain, samples)
        taught, labels = believed_rows(plain.balanced(), choice.noise_factor, choice.believed)
        if len(samples) == len(plain):
            by_row, held_out = choice.solution
            solution = Solution(tuned.T @ by_row.astype(np.float32), held_out)
        else:
            solution = self._solve(rows, taught, labels)
        self._keep(solution)

        if guesses := self._guess(pool, tuned, choice.labels):
            taught = np.append(taught, len(rows) + np.arange(len(guesses.rows)))
            rows = np.concatenate([rows, pool[guesses.rows]])
            self_trained = self._solve(rows, taught, with_guesses(labels, guesses.y))
            solution = solution.toward(self_trained, guesses.trust)
            self._keep(solution)
        return solution.held_out[: len(plain)], guesses

    def _tune(
        self, rows: np.ndarray, plain: Labels, samples: np.ndarray
    ) -> tuple[np.ndarray, Choice]:
        """Choose on some `samples`. Returns those of their rows that are believed, embedded."""
        view_starts = np.arange(0, len(rows), len(plain))
        embedded = self.embedded(rows[np.add.outer(view_starts, samples).ravel()])
        kernel = embedded @ embedded.T
        choice = tune(kernel, plain[samples].balanced())
        self.views_used_ = choice.believed[1:].sum(axis=1) > 0
        self.stranger_misfit_ = np.full(len(plain), np.nan, np.float32)
        some = evenly(plain.y[samples], STRANGER_SAMPLES)
        strangers = _as_strangers(kernel[np.ix_(some, some)], choice.labels[some])
        self.stranger_misfit_[samples[some]] = strangers
        return embedded[choice.rows], choice

    def _solve(self, rows: np.ndarray, taught: np.ndarray, labels: Labels) -> Solution:
        return ridge.solve(lambda some: self.embedded(rows[taught[some]]), labels)

    def _keep(self, solution: Solution) -> None:
        self.coef_ = solution.coefficients[:-1] * self._scale[:, None]
        self.intercept_ = solution.coefficients[-1] + 1 / len(self.classes_)

    def _guess(self, pool: np.ndarray, embedded: np.ndarray, labels: Labels) -> Guesses | None:
        """None if no row is admitted. Of a large pool, all classes offer equal parts."""
        self.pool_classes_ = np.full(len(pool), LEFT_OUT, np.int32)
        if not len(pool) or labels.class_count == 1:
            return None
        claims = self._scores(pool).argmax(axis=1)
        offered = evenly(claims, POOL_ROWS)
        taken = claims[offered]
        stand_for = np.bincount(claims)[taken] / np.bincount(taken)[taken]
        embedded = np.concatenate([embedded, self.embedded(pool[offered])])
        guesses = self_train(embedded @ embedded.T, labels, stand_for)
        admitted = offered[guesses.rows]
        self.pool_classes_[admitted] = guesses.y
        return guesses._replace(rows=admitted) if len(admitted) else None


def _as_strangers(kernel: np.ndarray, labels: Labels) -> np.ndarray:
    """Each row's misfit, for a model that never saw its class."""
    return misfit(ridge.solve_by_rows(kernel, replace(labels, groups=labels.y)).held_out)
