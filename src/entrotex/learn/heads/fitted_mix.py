"""The half of the kernel mix that predicts. A saved one is loaded as this, with NumPy alone."""

from collections.abc import Sequence
from copy import copy
from typing import Self

import numpy as np

from entrotex.learn.heads import scaling
from entrotex.learn.heads.contract import Head, kept_blocks


class FittedMix(Head):
    """A linear function of standardised features, and a softmax. `KernelMix` sets its arrays."""

    n_features_in_: int
    block_weights_: np.ndarray
    mean_: np.ndarray
    inverse_spread_: np.ndarray
    coef_: np.ndarray
    intercept_: np.ndarray

    def __init__(self, blocks: Sequence[int] | None = None) -> None:
        self.blocks = blocks

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        logits = self._project(X, self.coef_) + self.intercept_
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def narrowed(self, kept: np.ndarray) -> Self:
        narrow = copy(self)
        narrow.blocks, columns = kept_blocks(self._widths, kept)
        narrow.n_features_in_ = sum(narrow.blocks)
        narrow.blocks_used_ = self.blocks_used_[kept]
        narrow.block_weights_ = self.block_weights_[kept]
        narrow.mean_, narrow.inverse_spread_ = self.mean_[columns], self.inverse_spread_[columns]
        narrow.coef_ = self.coef_[columns]
        return narrow

    @property
    def _widths(self) -> np.ndarray:
        widths = np.array([self.n_features_in_] if self.blocks is None else self.blocks)
        if widths.sum() != self.n_features_in_:
            raise ValueError(f"blocks add up to {widths.sum()} features, not {self.n_features_in_}")
        return widths

    def _standardised(self, X: np.ndarray) -> np.ndarray:
        return scaling.standardised(X, self.mean_, self.inverse_spread_)

    def _project(self, X: np.ndarray, axes: np.ndarray) -> np.ndarray:
        """In float64, so that a row's result hardly depends on the rows beside it."""
        axes = axes.astype(np.float64)
        return np.vstack([self._standardised(chunk) @ axes for chunk in scaling.chunks(X)])
