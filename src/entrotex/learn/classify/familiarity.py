"""Tell how unlike the training images a new one is."""

from typing import Self

import numpy as np

from entrotex.learn.heads import novelty, scaling
from entrotex.learn.heads.contract import Head, TrainingSet
from entrotex.learn.heads.labels import has_classmates

MOST_NOVELTY = 1.0  # By default, an image of higher novelty is unfamiliar.
SKETCH_WIDTH = 512
MOST_EXAMPLES = 10_000
REACH_QUANTILE = 0.98
REACH_MARGIN = 1.1
LEAST_DISTANCE = 1e-6  # Training rows may all be equal.
ODD_GAP = 1.6  # Times the upper quartile. A training image that lies further out is no example.


class Familiarity:
    """Novelty: the greater of two ratios, each of which is 1 at its limit.

    One is the distance to the nearest training row, over the `reach_` of held-out training rows.
    It stops blanks and foreign images. The other is that distance times the head's misfit, over
    the nearest row's entry in `limits_`. It stops new classes that resemble known ones.

    Rows are standardised and hashed down to 512 numbers, which keeps distances to within a few
    percent and the model file small.
    """

    limits_: np.ndarray | None = None

    def learn(self, training: TrainingSet, head: Head) -> Self:
        """Remember the training rows, in the views that the fitted `head` believes."""
        views = np.append(True, head.views_used_)
        X = training.X if views.all() else training.X[:, views]
        self._set_reach(X, training.y, training.groups)
        if head.held_out_misfit_ is not None and head.stranger_misfit_ is not None:
            self._set_limits(training, head.held_out_misfit_, head.stranger_misfit_)
        return self

    def measure(self, X: np.ndarray, head: Head) -> tuple[np.ndarray, np.ndarray]:
        """For each row, the nearest training sample and the novelty."""
        examples, distances = self._closest(self._sketch(X))
        ratios = distances / max(self.reach_, LEAST_DISTANCE)
        if self.limits_ is not None:
            strangeness = novelty.strangeness(distances, head.misfit(X))
            ratios = np.maximum(ratios, strangeness / self.limits_[examples])
        return self.origins_[examples], ratios

    def _set_reach(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray) -> None:
        """Choose the examples among `X`, which is (sample, view, feature), and find their reach."""
        rng = np.random.default_rng(0)
        self.buckets_ = (rng.permutation(X.shape[2]) % SKETCH_WIDTH).astype(np.int16)
        self.signs_ = rng.choice(np.array([-1, 1], np.int8), X.shape[2])
        kept = np.sort(rng.permutation(len(X))[: MOST_EXAMPLES // X.shape[1]])
        groups = groups if np.ptp(groups[kept]) else np.arange(len(X))
        # The gap to another class is too generous a measure, unless there is no other.
        typical = has_classmates(y, groups)
        typical |= not typical[kept].any()

        gaps = self._remember(X, kept, groups)
        odd = typical[kept] & (gaps > ODD_GAP * np.quantile(gaps[typical[kept]], 0.75))
        if odd.any() and np.ptp(groups[kept[~odd]]):
            kept = kept[~odd]
            gaps = self._remember(X, kept, groups)
        # Few samples say little about how far the next one may lie.
        margin = REACH_MARGIN + 1 / len(kept)
        self.reach_ = float(np.quantile(gaps[typical[kept]], REACH_QUANTILE) * margin)

    def _remember(self, X: np.ndarray, kept: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """Keep these samples as examples. Returns each one's distance to another group's."""
        rows = X[kept].reshape(-1, X.shape[2])
        self.mean_, self.inverse_spread_ = scaling.moments(rows)
        self.examples_ = self._sketch(rows).astype(np.float16)
        self.origins_ = np.repeat(kept, X.shape[1])
        return self._held_out(kept, groups)[1]

    def _set_limits(self, training: TrainingSet, known: np.ndarray, strange: np.ndarray) -> None:
        """From each sample's misfit as a member of a known class, and as a stranger."""
        y, classes = training.y, training.y[self.origins_]
        samples = np.intersect1d(self.origins_, np.flatnonzero(np.isfinite(known)))
        if not len(samples):
            return
        examples, distances = self._held_out(samples, training.groups)
        scales = novelty.class_scales(distances, known[samples], y[samples], y.max() + 1)[classes]
        members = novelty.strangeness(distances, known[samples]) / scales[examples]

        samples = np.intersect1d(self.origins_, np.flatnonzero(np.isfinite(strange)))
        examples, distances = self._held_out(samples, y)
        strangers = novelty.strangeness(distances, strange[samples]) / scales[examples]
        self.limits_ = (scales * novelty.limit(members, strangers)).astype(np.float32)

    def _held_out(self, samples: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For remembered samples, the nearest example of another group, and its distance."""
        plain = self.examples_[np.searchsorted(self.origins_, samples)].astype(np.float32)
        examples, distances = self._closest(plain, groups[samples], groups[self.origins_])
        return examples, distances.clip(LEAST_DISTANCE)

    def _closest(
        self,
        sketches: np.ndarray,
        groups: np.ndarray | None = None,
        example_groups: np.ndarray | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The nearest example and its distance; given the groups, that of another group."""
        examples = self.examples_.astype(np.float32)
        lengths = np.square(examples).sum(axis=1)
        nearest = []
        for rows in scaling.chunks(np.arange(len(sketches))):
            ranking = lengths - 2 * sketches[rows] @ examples.T
            if groups is not None:
                ranking[groups[rows, None] == example_groups] = np.inf
            nearest.append(ranking.argmin(axis=1))
        closest = np.concatenate(nearest)
        return closest, np.linalg.norm(sketches - examples[closest], axis=1)

    def _sketch(self, X: np.ndarray) -> np.ndarray:
        """Each bucket's signed sum of standardised features."""
        order = np.argsort(self.buckets_, kind="stable")
        starts = np.unique(self.buckets_[order], return_index=True)[1]
        sketches = []
        for chunk in scaling.chunks(X):
            signed = scaling.standardised(chunk, self.mean_, self.inverse_spread_) * self.signs_
            sketches.append(np.add.reduceat(signed.take(order, axis=1), starts, axis=1))
        return np.vstack(sketches).astype(np.float32)
