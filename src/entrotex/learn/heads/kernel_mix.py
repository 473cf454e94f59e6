"""The default head: ridge regression on blocks of features, each weighed by the evidence."""

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted, validate_data

from entrotex.learn.heads import evidence, ridge, scaling
from entrotex.learn.heads.calibration import calibrate
from entrotex.learn.heads.contract import TrainingSet
from entrotex.learn.heads.fitted_mix import FittedMix
from entrotex.learn.heads.labels import encode, has_classmates
from entrotex.learn.heads.threads import serial_if_small
from entrotex.learn.heads.trainable import TrainableHead
from entrotex.learn.heads.view_choice import choose_views

MOST_KERNEL_ROWS = 5000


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
    """

    def fit(self, X: Any, y: Any, groups: Any = None, views: np.ndarray | None = None) -> Self:
        """Learn from rows `X` and labels `y`.

        Rows with equal `groups` come from one specimen. `views`, of shape (n_samples, n_views,
        n_features), holds the features of altered copies of each sample.
        """
        X, y = validate_data(self, X, y, dtype=[np.float32, np.float64])
        self.classes_, y = encode(y)
        groups = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
        rows = X if views is None else np.concatenate([X, *views.swapaxes(0, 1)])
        with serial_if_small(len(rows)):
            return self._fit(X, y, groups, rows)

    def _fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray, rows: np.ndarray) -> Self:
        self.mean_, self.inverse_spread_ = scaling.moments(rows)
        with serial_if_small(evidence.SUBSET_ROWS):
            noise = self._weigh_blocks(X, y, groups)
        self.blocks_used_ = self.block_weights_ > 0
        sizes = np.bincount(y)
        targets = np.eye(len(sizes), dtype=np.float32)[y] - np.float32(1 / len(sizes))
        noises = noise * sizes[y] / sizes.mean()
        scale = np.repeat(np.sqrt(self.block_weights_ / self._widths), self._widths)
        scale = scale.astype(np.float32)

        def features(chosen: Any) -> np.ndarray:
            """With a last column of ones, for the intercept."""
            scaled = self._standardised(rows[chosen]).astype(np.float32, copy=False)
            scaled *= scale
            return np.pad(scaled, ((0, 0), (0, 1)), constant_values=1)

        if len(X) <= MOST_KERNEL_ROWS:
            all_rows = features(np.s_[:])
            kernel = all_rows @ all_rows.T
            kept, by_row, scores = choose_views(kernel, targets, noises, y, groups)
            coefficients = all_rows.T @ by_row.astype(np.float32)
            self.views_used_ = kept.reshape(-1, len(X))[1:].any(axis=1)
        else:
            coefficients, scores = ridge.solve_by_columns(features, targets, noises, groups)
            self.views_used_ = np.zeros(len(rows) // len(X) - 1, bool)

        judged = has_classmates(y, groups) & ~np.isnan(scores[:, 0])
        gains, offsets = calibrate(scores[judged], y[judged], sizes)
        self.coef_ = (coefficients[:-1] * scale[:, None] * gains).astype(np.float32)
        self.intercept_ = coefficients[-1] * gains + offsets
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return super().predict_proba(
            validate_data(self, X, reset=False, dtype=[np.float32, np.float64])
        )

    def _fit_to(self, training: TrainingSet) -> None:
        self.set_params(blocks=training.blocks)
        self.fit(training.plain, training.y, training.groups, training.altered)

    def _weigh_blocks(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray) -> float:
        """Set the blocks' weights, and return the noise."""
        subsets = evidence.independent_subsets(y, groups)
        if not subsets:
            self.block_weights_ = np.full(len(self._widths), 1 / len(self._widths))
            return evidence.LEAST_NOISE
        kernels = []
        for rows in subsets:
            blocks = np.split(self._standardised(X[rows]), np.cumsum(self._widths)[:-1], axis=1)
            kernels.append(np.array([b @ b.T / b.shape[1] for b in blocks], np.float64))
        self.block_weights_, noise = evidence.weigh(kernels, [y[rows] for rows in subsets])
        return noise
