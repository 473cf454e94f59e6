import numpy as np
import pytest
from scipy.special import softmax

from entrotex.kernels.descent import Batches, descended
from entrotex.learn.segment.perceptron import Perceptron


def naive_adam(layers, batches, rates, decay):
    layers = [each.astype(float) for each in layers]
    means, squares = [0] * 4, [0] * 4
    for step, ((at, noise_at), rate) in enumerate(zip(batches.starts, rates, strict=True), 1):
        first, first_bias, second, second_bias = layers
        X = batches.rows[at:][: batches.size] + batches.noise[noise_at:][: batches.size]
        truth = np.eye(len(second_bias))[batches.classes[at:][: batches.size]]
        hidden = np.maximum(X @ first + first_bias, 0)
        errors = (softmax(hidden @ second + second_bias, axis=1) - truth) / len(X)
        inner = errors @ second.T * (hidden > 0)
        gradients = [X.T @ inner + decay * first, inner.sum(axis=0)]
        gradients += [hidden.T @ errors + decay * second, errors.sum(axis=0)]
        for i, gradient in enumerate(gradients):
            means[i] = 0.9 * means[i] + 0.1 * gradient
            squares[i] = 0.99 * squares[i] + 0.01 * gradient**2
            spread = np.sqrt(squares[i] / (1 - 0.99**step)) + 1e-7
            layers[i] = layers[i] - rate * means[i] / (1 - 0.9**step) / spread
    return layers


@pytest.mark.parametrize("sizes", [(1, 1, 2, 5), (7, 12, 3, 10), (33, 32, 17, 16)])
def test_it_takes_the_steps_of_adam(sizes):
    (inputs, hidden, outputs, size), rng = sizes, np.random.default_rng(0)
    rows, noise = rng.standard_normal((2, 50, inputs), np.float32)
    batches = Batches(
        rows, rng.integers(outputs, size=50), noise, rng.integers(30, size=(9, 2)), size
    )
    task = Perceptron.start(inputs, hidden, outputs, rng), batches, np.linspace(0.05, 0.01, 9), 0.1
    for found, expected in zip(descended(*task), naive_adam(*task), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-3)


def test_it_learns_what_no_line_divides():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, 2), np.float32)
    y = (X[:, 0] * X[:, 1] > 0).astype(int)
    batches = Batches(X, y, 0 * X, np.zeros((200, 2), int), 200)
    net = Perceptron(*descended(Perceptron.start(2, 16, 2, rng), batches, np.full(200, 0.03), 0))
    assert (net.logits(X).argmax(axis=1) == y).mean() > 0.97
