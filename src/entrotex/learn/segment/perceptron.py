"""A network with one hidden layer, small enough to train between two brush strokes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from entrotex.arrays.regions import Region, regions, whole
from entrotex.kernels.layers import pyramid_logits
from entrotex.learn.extractors.dense.grid import Grid
from entrotex.parallel import map_threads

LEAST_LOGIT = -50
CACHED_PATCH = (128, 576)  # A row of its hidden units stays in the processor's cache.


def softmax(logits: np.ndarray, axis: int = -1) -> np.ndarray:
    odds = logits - logits.max(axis, keepdims=True)
    # Below this, the odds would be subnormal numbers, which processors are slow with.
    np.exp(np.maximum(odds, LEAST_LOGIT, out=odds), out=odds)
    return np.divide(odds, odds.sum(axis, keepdims=True), out=odds)


class Perceptron(NamedTuple):
    """softmax(relu(X @ first + first_bias) @ second + second_bias), in float32."""

    first: np.ndarray
    first_bias: np.ndarray
    second: np.ndarray
    second_bias: np.ndarray

    @classmethod
    def start(
        cls, inputs: int, hidden: int, outputs: int, rng: np.random.Generator
    ) -> "Perceptron":
        """With small random weights, for inputs of about unit variance."""

        def layer(rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
            weights = rng.standard_normal((rows, columns), np.float32) * (0.5 / rows**0.5)
            return weights, np.zeros(columns, np.float32)

        return cls(*layer(inputs, hidden), *layer(hidden, outputs))

    @classmethod
    def weighted_sum(cls, terms: Sequence[tuple["Perceptron", float]]) -> "Perceptron":
        """The perceptron whose logits are the sum of these ones', each times its weight."""
        return cls(
            np.hstack([each.first for each, _ in terms]),
            np.hstack([each.first_bias for each, _ in terms]),
            np.vstack([weight * each.second for each, weight in terms]),
            np.sum([weight * each.second_bias for each, weight in terms], axis=0),
        )

    def logits(self, X: np.ndarray) -> np.ndarray:
        return np.maximum(X @ self.first + self.first_bias, 0) @ self.second + self.second_bias

    def dense_logits(
        self, grids: Sequence[Grid], shape: tuple[int, ...], workers: int
    ) -> np.ndarray:
        """As (class, row, column), from grids that have every step up to their coarsest."""
        out = np.empty((len(self.second_bias), *shape), np.float32)
        step_of = np.repeat([grid.step for grid in grids], [len(grid.planes) for grid in grids])
        steps = np.unique(step_of).tolist()
        first = [self.first[step_of == step] for step in steps]

        def score(patch: Region) -> None:
            levels = [[e.crop(patch).planes for e in grids if e.step == step] for step in steps]
            out[:, *patch] = pyramid_logits(levels, first, *self[1:])

        list(map_threads(score, regions(whole(shape), CACHED_PATCH), workers))
        return out
