"""Tell whether features are like any that were seen in training."""

from typing import Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator
from sklearn.metrics import pairwise_distances_argmin_min, pairwise_distances_chunked
from sklearn.utils import gen_batches

from entrotex.learn.heads import scaling
from entrotex.learn.heads.calibration import has_classmates

SKETCH_WIDTH = 512
MOST_EXAMPLES = 10_000
QUANTILE = 0.98
MARGIN = 1.1
ODD = 1.6  # Times the upper quartile. A training image that lies further out is no example.


class Familiarity(BaseEstimator):
    """The distance to the nearest training row, against that between training rows.

    Rows are standardised and hashed down to 512 numbers, which keeps distances to within a few
    percent and the model file small.
    """

    def fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray) -> Self:
        """`X` is (sample, view, feature), with the plain view first."""
        rng = np.random.default_rng(0)
        self.buckets_ = (rng.permutation(X.shape[2]) % SKETCH_WIDTH).astype(np.int16)
        self.signs_ = rng.choice(np.array([-1, 1], np.int8), X.shape[2])
        kept = np.sort(rng.permutation(len(X))[: MOST_EXAMPLES // X.shape[1]])
        groups = groups if np.ptp(groups[kept]) else np.arange(len(X))
        # The gap to another class is too generous a measure, unless there is no other.
        typical = has_classmates(y, groups)
        typical |= not typical[kept].any()

        gaps = self._remember(X, kept, groups)
        odd = typical[kept] & (gaps > ODD * np.quantile(gaps[typical[kept]], 0.75))
        if odd.any() and np.ptp(groups[kept[~odd]]):
            kept = kept[~odd]
            gaps = self._remember(X, kept, groups)
        # Few samples say little about how far the next one may lie.
        self.reach_ = float(np.quantile(gaps[typical[kept]], QUANTILE) * (MARGIN + 1 / len(kept)))
        return self

    def _remember(self, X: np.ndarray, kept: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """Keep these samples as examples. Returns each one's distance to another group's."""
        rows = X[kept].reshape(-1, X.shape[2])
        self.mean_, self.inverse_spread_ = scaling.moments(rows)
        self.examples_ = self._sketch(rows).astype(np.float16)
        self.origins_ = np.repeat(kept, X.shape[1])

        def nearest_stranger(distances: np.ndarray, start: int) -> np.ndarray:
            same = groups[kept[start : start + len(distances)], None] == groups[self.origins_]
            return np.where(same, np.inf, distances).min(axis=1)

        examples = self.examples_.astype(np.float32)
        chunks = pairwise_distances_chunked(
            examples[:: X.shape[1]], examples, reduce_func=nearest_stranger, working_memory=64
        )
        return np.concatenate(list(chunks))

    def nearest(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each row, the nearest training sample, and whether it is near enough."""
        examples = self.examples_.astype(np.float32)
        rows, distances = pairwise_distances_argmin_min(self._sketch(X), examples)
        return self.origins_[rows], distances <= self.reach_

    def _sketch(self, X: np.ndarray) -> np.ndarray:
        width = len(self.buckets_)
        hashing = csr_array((self.signs_, (self.buckets_, np.arange(width))), dtype=np.float32)
        chunks = (X[rows] for rows in gen_batches(len(X), scaling.CHUNK_ROWS))
        scores = (scaling.standardised(chunk, self.mean_, self.inverse_spread_) for chunk in chunks)
        return np.vstack([chunk @ hashing.T for chunk in scores]).astype(np.float32)
