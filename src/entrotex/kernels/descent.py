"""Train a perceptron with one hidden layer by Adam (Kingma and Ba, ICLR 2015).

Its batches are so small that in NumPy the calls would cost more than the arithmetic.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from entrotex.kernels.instructions import load_one
from entrotex.kernels.jit import helper, kernel
from entrotex.kernels.layers import LANES, ONE, ZERO, odds
from entrotex.kernels.vectors import load, store

# Adam's memories of the gradient and of its square
MOMENTUM, SQUARE_MOMENTUM, EPSILON = np.float32(0.9), np.float32(0.99), np.float32(1e-8)


class Batches(NamedTuple):
    """A batch is `size` consecutive `rows` plus as many of `noise`, from its pair of `starts`."""

    rows: np.ndarray
    classes: np.ndarray
    noise: np.ndarray
    starts: np.ndarray
    size: int


def descended(
    layers: Sequence[np.ndarray], batches: Batches, rates: np.ndarray, decay: float
) -> list[np.ndarray]:
    """The `layers` after a step on each batch, at its rate.

    They are the first layer's weights and bias, and then the second's. The loss is the
    cross-entropy plus `decay` / 2 times the squared weights.
    """
    (inputs, hidden), outputs = layers[0].shape, len(layers[3])
    wide_hidden, wide_outputs = (-(-size // LANES) * LANES for size in (hidden, outputs))
    # Each layer's bias is its last row, which meets a column of ones.
    shapes = (inputs + 1, wide_hidden), (wide_hidden + 1, wide_outputs)
    split = shapes[0][0] * shapes[0][1]
    # All weights in one row; then their gradients, their decays, and Adam's two memories.
    state = np.zeros((5, split + shapes[1][0] * shapes[1][1]), np.float32)
    (first, second), gradients, decays = (
        (flat[:split].reshape(shapes[0]), flat[split:].reshape(shapes[1])) for flat in state[:3]
    )
    views = first[:-1, :hidden], first[-1, :hidden], second[:hidden, :outputs], second[-1, :outputs]
    for view, values in zip(views, layers, strict=True):
        view[...] = values
    decays[0][:-1] = decays[1][:-1] = decay

    steps = np.arange(1, len(rates) + 1)
    sizes = (rates * np.sqrt(1 - SQUARE_MOMENTUM**steps) / (1 - MOMENTUM**steps)).astype("f4")
    widths = inputs + 1, wide_hidden, wide_hidden + 1, wide_outputs
    scratch = [np.ones((batches.size, width), np.float32) for width in widths]
    scratch.append(np.empty((outputs, wide_hidden), np.float32))
    _descend(*batches[:-1], sizes, state, (first, second), gradients, tuple(scratch))
    return [view.copy() for view in views]


@kernel
def _descend(
    rows: np.ndarray,
    classes: np.ndarray,
    noise: np.ndarray,
    starts: np.ndarray,
    sizes: np.ndarray,
    state: np.ndarray,
    layers: tuple[np.ndarray, np.ndarray],
    gradients: tuple[np.ndarray, np.ndarray],
    scratch: tuple[np.ndarray, ...],
) -> None:
    """`layers` and `gradients` are views of the first two rows of Adam's `state`."""
    (first, second), (inputs, sums, hidden, errors, turned) = layers, scratch
    for step in range(len(sizes)):
        for at in range(len(inputs)):
            row, added, target = rows[starts[step, 0] + at], noise[starts[step, 1] + at], inputs[at]
            for i in range(len(row)):
                target[i] = row[i] + added[i]
        _multiply(inputs, False, first, sums)
        for at in range(len(inputs)):
            for unit in range(sums.shape[1]):
                hidden[at, unit] = max(sums[at, unit], ZERO)
        _multiply(hidden, False, second, errors)
        for at in range(len(inputs)):
            _to_errors(errors[at], len(turned), classes[starts[step, 0] + at], len(inputs))

        _multiply(hidden, True, errors, gradients[1])
        for label in range(len(turned)):
            for unit in range(turned.shape[1]):
                turned[label, unit] = second[unit, label]
        _multiply(errors, False, turned, sums)
        for at in range(len(inputs)):
            for unit in range(sums.shape[1]):
                sums[at, unit] = sums[at, unit] if hidden[at, unit] > 0 else ZERO
        _multiply(inputs, True, sums, gradients[0])
        _step(state, sizes[step])


@kernel
def _multiply(left: np.ndarray, transposed: bool, right: np.ndarray, out: np.ndarray) -> None:
    """A matrix product, four rows at a time. `right` has a multiple of `LANES` columns."""
    last, width = len(out) - 1, out.shape[1]
    down, along = (1, left.shape[1]) if transposed else (left.shape[1], 1)
    for a in range(0, len(out), 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        for column in range(0, width, LANES):
            sum_a = sum_b = sum_c = sum_d = load(right, column, LANES) * ZERO
            for k in range(len(right)):
                lanes = load(right, k * width + column, LANES)
                sum_a = sum_a + lanes * load_one(left, a * down + k * along)
                sum_b = sum_b + lanes * load_one(left, b * down + k * along)
                sum_c = sum_c + lanes * load_one(left, c * down + k * along)
                sum_d = sum_d + lanes * load_one(left, d * down + k * along)
            store(out, a * width + column, sum_a)
            store(out, b * width + column, sum_b)
            store(out, c * width + column, sum_c)
            store(out, d * width + column, sum_d)


@helper
def _to_errors(logits: np.ndarray, count: int, truth: int, batch: int) -> None:
    """The first `count` logits become the gradient of the batch's mean cross-entropy."""
    top, total, share = logits[0], ZERO, ONE / np.float32(batch)
    for label in range(count):
        top = max(top, logits[label])
    for label in range(count):
        logits[label] = odds(logits[label] - top)
        total += logits[label]
    for label in range(count):
        logits[label] *= share / total
    logits[truth] -= share


@helper
def _step(state: np.ndarray, size: float) -> None:
    weights, gradients, decays, means, squares = state[0], state[1], state[2], state[3], state[4]
    for i in range(len(weights)):
        gradient = gradients[i] + decays[i] * weights[i]
        means[i] += (ONE - MOMENTUM) * (gradient - means[i])
        squares[i] += (ONE - SQUARE_MOMENTUM) * (gradient * gradient - squares[i])
        weights[i] -= size * means[i] / (np.sqrt(squares[i]) + EPSILON)
