"""The default head: ridge regression on blocks of features, each weighed by the evidence."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted, validate_data

from entrotex.learn.heads import evidence, ridge, scaling
from entrotex.learn.heads.calibration import calibrate
from entrotex.learn.heads.contract import TrainingSet
from entrotex.learn.heads.fitted_mix import FittedMix, misfit
from entrotex.learn.heads.labels import encode, evenly, has_classmates
from entrotex.learn.heads.ridge import Labels, Solution
from entrotex.learn.heads.self_training import LEFT_OUT, self_train, with_guesses
from entrotex.learn.heads.threads import serial_if_small
from entrotex.learn.heads.trainable import TrainableHead
from entrotex.learn.heads.tuning import Choice, believed_rows, tune

FLOATS = (np.float32, np.float64)
# Choices are made on a kernel of bounded size. Only the last solution takes every labelled row.
TUNING_SAMPLES = 1200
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
        with serial_if_small(len(rows) + len(pool)):
            held_out = self._regress(rows, pool, y, groups, noise)

        judged = has_classmates(y, groups) & ~np.isnan(held_out[:, 0])
        self.gains_, self.offsets_ = calibrate(held_out[judged], y[judged], np.bincount(y))
        self.held_out_misfit_ = np.where(judged, misfit(held_out), np.nan).astype(np.float32)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return super().predict_proba(validate_data(self, X, reset=False, dtype=FLOATS))

    def _fit_to(self, training: TrainingSet) -> None:
        self.set_params(blocks=training.blocks)
        self.fit(training.plain, training.y, training.groups, training.altered, training.unlabelled)

    def _weigh_blocks(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray) -> float:
        """Set the blocks' weights, and return the noise."""
        widths, subsets = self._widths, evidence.independent_subsets(y, groups)
        kernels = []
        for rows in subsets:
            blocks = np.split(self._standardised(X[rows]), np.cumsum(widths)[:-1], axis=1)
            kernels.append(np.array([b @ b.T / b.shape[1] for b in blocks], np.float64))
        self.block_weights_, noise = np.full(len(widths), 1 / len(widths)), evidence.LEAST_NOISE
        if subsets:
            self.block_weights_, noise = evidence.weigh(kernels, [y[rows] for rows in subsets])
        self.blocks_used_ = self.block_weights_ > 0
        return noise

    def _regress(
        self, rows: np.ndarray, pool: np.ndarray, y: np.ndarray, groups: np.ndarray, noise: float
    ) -> np.ndarray:
        """Set the coefficients, and return the samples' held-out scores. `rows` go view by view."""
        samples = evenly(y, max(TUNING_SAMPLES, 2 * len(self.classes_)))
        tuned = self.embedded(rows[np.add.outer(range(0, len(rows), len(y)), samples).ravel()])
        kernel = tuned @ tuned.T
        choice = tune(kernel, _balanced(y[samples], groups[samples], noise))
        self.views_used_ = choice.believed[1:].any(axis=1)
        self.stranger_misfit_ = np.full(len(y), np.nan, np.float32)
        self.stranger_misfit_[samples] = _as_strangers(kernel, choice.labels[: len(samples)])

        tuned, (by_row, held_out) = tuned[choice.rows], choice.solution
        self._keep(Solution(tuned.T @ by_row.astype(np.float32), held_out))
        self.pool_classes_ = self._guess(pool, tuned, choice)
        guessed = np.flatnonzero(self.pool_classes_ != LEFT_OUT)
        if len(samples) == len(y) and not len(guessed):
            return held_out[: len(y)]

        taught, labels = believed_rows(_balanced(y, groups, noise), *choice[:2])
        if len(guessed):
            taught = np.append(taught, len(rows) + np.arange(len(guessed)))
            rows = np.concatenate([rows, pool[guessed]])
            labels = with_guesses(labels, self.pool_classes_[guessed])
        solution = ridge.solve(lambda some: self.embedded(rows[taught[some]]), labels)
        self._keep(solution)
        return solution.held_out[: len(y)]

    def _keep(self, solution: Solution) -> None:
        self.coef_ = solution.coefficients[:-1] * self._scale[:, None]
        self.intercept_ = solution.coefficients[-1] + 1 / len(self.classes_)

    def _guess(self, pool: np.ndarray, tuned: np.ndarray, choice: Choice) -> np.ndarray:
        """Each pool row's class, or `LEFT_OUT`. Of a large pool, all classes offer equal parts."""
        classes = np.full(len(pool), LEFT_OUT, np.int32)
        if len(pool) and len(self.classes_) > 1:
            offered = evenly(self._scores(pool).argmax(axis=1), POOL_ROWS)
            rows = np.concatenate([tuned, self.embedded(pool[offered])])
            admitted, labels = self_train(rows @ rows.T, choice.labels)
            classes[offered[admitted]] = labels.y[len(tuned) :]
        return classes


def _balanced(y: np.ndarray, groups: np.ndarray, noise: float) -> Labels:
    """Labels whose noise grows with their class, so that every class counts equally."""
    sizes = np.bincount(y)
    return Labels(y, groups, noise * sizes[y] / sizes.mean(), len(sizes))


def _as_strangers(kernel: np.ndarray, plain: Labels) -> np.ndarray:
    """The misfit of the kernel's first rows, each for a model that never saw its class."""
    count = len(plain)
    scores = ridge.solve_by_rows(kernel[:count, :count], replace(plain, groups=plain.y)).held_out
    return misfit(scores)
