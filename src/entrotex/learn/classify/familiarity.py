"""Tell whether features are like any that were seen in training."""

from typing import Self

import numpy as np

from entrotex.learn.heads import scaling
from entrotex.learn.heads.contract import Head, TrainingSet
from entrotex.learn.heads.labels import has_classmates

MOST_NOVELTY = 1.0  # By default, an image of higher novelty is unfamiliar.
SKETCH_WIDTH = 512
MOST_EXAMPLES = 10_000
QUANTILE = 0.98
MARGIN = 1.1
LEAST_REACH = 1e-6  # Training rows may all be equal.
ODD = 1.6  # Times the upper quartile. A training image that lies further out is no example.


class Familiarity:
    """The distance to the nearest training row, against that between training rows.

    Rows are standardised and hashed down to 512 numbers, which keeps distances to within a few
    percent and the model file small.
    """

    def learn(self, training: TrainingSet, head: Head) -> Self:
        """Remember the training rows, in the views that the fitted `head` believes."""
        views = np.append(True, head.views_used_)
        X = training.X if views.all() else training.X[:, views]
        return self.fit(X, training.y, training.groups)

    def measure(self, X: np.ndarray, head: Head) -> tuple[np.ndarray, np.ndarray]:
        """For each row, the nearest training sample and the novelty."""
        samples, distances = self._closest(self._sketch(X))
        remoteness = distances / max(self.reach_, LEAST_REACH)
        return samples, np.maximum(remoteness, head.novelty(X))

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

        plain = self.examples_[:: X.shape[1]].astype(np.float32)
        return self._closest(plain, groups[kept], groups[self.origins_])[1]

    def nearest(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each row, the nearest training sample, and whether it is near enough."""
        samples, distances = self._closest(self._sketch(X))
        return samples, distances <= self.reach_

    def _closest(
        self,
        sketches: np.ndarray,
        groups: np.ndarray | None = None,
        example_groups: np.ndarray | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The nearest sample and its distance; given the groups, that of another group."""
        examples = self.examples_.astype(np.float32)
        lengths = np.square(examples).sum(axis=1)
        nearest = []
        for rows in scaling.chunks(np.arange(len(sketches))):
            ranking = lengths - 2 * sketches[rows] @ examples.T
            if groups is not None:
                ranking[groups[rows, None] == example_groups] = np.inf
            nearest.append(ranking.argmin(axis=1))
        closest = np.concatenate(nearest)
        return self.origins_[closest], np.linalg.norm(sketches - examples[closest], axis=1)

    def _sketch(self, X: np.ndarray) -> np.ndarray:
        """Each bucket's signed sum of standardised features."""
        order = np.argsort(self.buckets_, kind="stable")
        starts = np.unique(self.buckets_[order], return_index=True)[1]
        sketches = []
        for chunk in scaling.chunks(X):
            signed = scaling.standardised(chunk, self.mean_, self.inverse_spread_) * self.signs_
            sketches.append(np.add.reduceat(signed.take(order, axis=1), starts, axis=1))
        return np.vstack(sketches).astype(np.float32)
