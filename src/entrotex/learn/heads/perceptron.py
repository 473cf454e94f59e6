"""A network with one hidden layer, small enough to train in NumPy between two brush strokes."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

# Adam's memories of the gradient and of its square (Kingma and Ba, ICLR 2015).
MOMENTUM, SQUARE_MOMENTUM = 0.9, 0.99
EPSILON = 1e-8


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

    def log_probabilities(self, X: np.ndarray) -> np.ndarray:
        scores = self._shifted_scores(self._hidden(X)).T
        return scores - np.log(np.exp(scores).sum(axis=1, keepdims=True))

    def train(
        self,
        batches: Iterable[tuple[np.ndarray, np.ndarray]],
        steps: int,
        rate: float,
        decay: float,
    ) -> None:
        """Take `steps` of Adam in place, each on one batch of rows and their class indices.

        The loss is the cross-entropy plus `decay` / 2 times the squared weights. The `rate` falls
        to zero over the second half.
        """
        means = [np.zeros_like(each) for each in self]
        squares = [np.zeros_like(each) for each in self]
        for step, (X, y) in zip(range(1, steps + 1), batches, strict=False):
            unbiasing = (1 - SQUARE_MOMENTUM**step) ** 0.5 / (1 - MOMENTUM**step)
            size = rate * min(1, 2 * (steps - step + 1) / steps) * unbiasing
            moments = zip(self, self.gradients(X, y, decay), means, squares, strict=True)
            for weights, gradient, mean, square in moments:
                mean += (1 - MOMENTUM) * (gradient - mean)
                square += (1 - SQUARE_MOMENTUM) * (gradient * gradient - square)
                weights -= size * mean / (np.sqrt(square) + EPSILON)

    def gradients(self, X: np.ndarray, y: np.ndarray, decay: float) -> "Perceptron":
        """Of the loss on one batch, with respect to each array."""
        hidden = self._hidden(X)
        errors = np.exp(self._shifted_scores(hidden))
        errors /= errors.sum(axis=0)
        errors[y, np.arange(len(y))] -= 1
        errors /= len(y)
        hidden_errors = (errors.T @ self.second.T) * (hidden > 0)
        return Perceptron(
            X.T @ hidden_errors + decay * self.first,
            hidden_errors.sum(axis=0),
            hidden.T @ errors.T + decay * self.second,
            errors.sum(axis=1),
        )

    def _hidden(self, X: np.ndarray) -> np.ndarray:
        return np.maximum(X @ self.first + self.first_bias, 0)

    def _shifted_scores(self, hidden: np.ndarray) -> np.ndarray:
        """(class, row), with each row's greatest at zero. NumPy is slow along a short last axis."""
        scores = self.second.T @ hidden.T + self.second_bias[:, None]
        return scores - scores.max(axis=0)
