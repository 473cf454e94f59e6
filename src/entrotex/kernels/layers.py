"""Apply a perceptron to a pyramid of features, and turn its logits into classes.

Arrays are float32 planes, (plane, row, column).
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba.extending import intrinsic

from entrotex.kernels.instructions import load_one
from entrotex.kernels.jit import helper, kernel
from entrotex.kernels.vectors import Vector, aligned_zeros, load, shuffled, store, where

LANES, HALF_LANES = 16, 8
SPAN = 4 * LANES  # Columns at a time
ZERO, QUARTER, ONE = np.float32(0), np.float32(0.25), np.float32(1)
LEAST_LOGIT = np.float32(-30)  # Lower ones would lead to subnormal numbers, which are slow.
SQUARINGS = 6
TAYLOR = tuple(np.float32(1 / (order * 2**SQUARINGS)) for order in (4, 3, 2, 1))


def pyramid_logits(
    levels: Sequence[Sequence[np.ndarray]],
    first: Sequence[np.ndarray],
    first_bias: np.ndarray,
    second: np.ndarray,
    second_bias: np.ndarray,
) -> np.ndarray:
    """The logits of each node of the finest level.

    Each of the `levels`, from the finest on, is some stacks of planes. Its nodes reach at least as
    far as those below, and its weights in `first` are (plane, hidden unit). The first layer is
    linear, and so commutes with interpolation: only the hidden units go from level to level.
    """
    features = tuple(map(_by_row, levels))
    rows, _, pitch = features[0].shape
    hidden = _zeros(len(levels) + 1, 2, len(first_bias), pitch)
    hidden[-1] = first_bias[:, None]
    weights = tuple(each.T.copy() for each in first)
    out = _zeros(len(second_bias), rows, pitch)
    _apply(features, weights, second.T.copy(), second_bias.copy(), hidden, out)
    return out[..., : levels[0][0].shape[2]]


def probabilities(logits: np.ndarray) -> np.ndarray:
    """The softmax over the planes, to about five digits."""
    out = np.empty(logits.shape, np.float32)
    _normalise(np.ascontiguousarray(logits), *np.empty((2, logits.shape[2]), np.float32), out)
    return out


def winners(scores: np.ndarray, values: np.ndarray) -> np.ndarray:
    """`values[scores.argmax(axis=0)]`, which NumPy takes ten times as long over."""
    out, width = np.empty(scores.shape[1:], values.dtype), scores.shape[2]
    _pick(scores, values, np.empty(width, np.float32), np.empty(width, np.int32), out)
    return out


def _zeros(*shape: int) -> np.ndarray:
    return aligned_zeros(int(np.prod(shape)), np.float32).reshape(shape)


def _by_row(stacks: Sequence[np.ndarray]) -> np.ndarray:
    """As (row, plane, column), with whole spans of columns and one vector to spare."""
    _, rows, columns = stacks[0].shape
    out = _zeros(rows, sum(map(len, stacks)), -(-columns // SPAN) * SPAN + LANES)
    np.concatenate(stacks, out=out.swapaxes(0, 1)[..., :columns])
    return out


@kernel
def _apply(
    features: tuple[np.ndarray, ...],
    first: tuple[np.ndarray, ...],
    second: np.ndarray,
    second_bias: np.ndarray,
    hidden: np.ndarray,
    out: np.ndarray,
) -> None:
    """`hidden` has each level's latest even and odd row, and above them the first layer's bias."""
    for y in range(out.shape[1]):
        for level in range(len(features) - 1, -1, -1):
            step = 1 << level
            if y == 0 or (y - 1) % step == 0:
                row, above = (y + step - 1) // step, hidden[level + 1]
                upper, lower = above[row // 2 % 2], above[(row + 1) // 2 % 2]
                _refine(upper, lower, features[level][row], first[level], hidden[level, row % 2])
        _score(hidden[0, y % 2], second, second_bias, out, y)


@helper
def _refine(
    upper: np.ndarray, lower: np.ndarray, features: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    """One row of hidden units: those between two rows of the level above, plus its own sums."""
    pitch = features.shape[1]
    for x in range(0, pitch - LANES, SPAN):
        for unit in range(len(out)):
            at, own = unit * out.shape[1] + x // 2, weights[unit]
            a, b = _between(upper, lower, at), _between(upper, lower, at + HALF_LANES)
            at += LANES
            c, d = _between(upper, lower, at), _between(upper, lower, at + HALF_LANES)
            for index in range(len(own)):
                at, weight = index * pitch + x, load_one(own, index)
                a = a + load(features, at, LANES) * weight
                b = b + load(features, at + LANES, LANES) * weight
                c = c + load(features, at + 2 * LANES, LANES) * weight
                d = d + load(features, at + 3 * LANES, LANES) * weight
            _store_span(out, unit * out.shape[1] + x, a, b, c, d)


@helper
def _score(
    hidden: np.ndarray, weights: np.ndarray, bias: np.ndarray, out: np.ndarray, y: int
) -> None:
    pitch = hidden.shape[1]
    for x in range(0, pitch - LANES, SPAN):
        for label in range(len(out)):
            start, own = (label * out.shape[1] + y) * pitch + x, weights[label]
            a = b = c = d = load(out, start, LANES) + bias[label]
            for unit in range(len(own)):
                at, weight = unit * pitch + x, load_one(own, unit)
                a = a + _rectified(load(hidden, at, LANES)) * weight
                b = b + _rectified(load(hidden, at + LANES, LANES)) * weight
                c = c + _rectified(load(hidden, at + 2 * LANES, LANES)) * weight
                d = d + _rectified(load(hidden, at + 3 * LANES, LANES)) * weight
            _store_span(out, start, a, b, c, d)


@helper
def _between(upper: np.ndarray, lower: np.ndarray, at: int) -> Any:
    """Halfway between two rows: half a vector of nodes, each followed by the point after it."""
    here = load(upper, at, HALF_LANES) + load(lower, at, HALF_LANES)
    after = load(upper, at + 1, HALF_LANES) + load(lower, at + 1, HALF_LANES)
    return _interleaved(here + here, here + after) * QUARTER


@helper
def _store_span(out: np.ndarray, at: int, a: Any, b: Any, c: Any, d: Any) -> None:
    store(out, at, a)
    store(out, at + LANES, b)
    store(out, at + 2 * LANES, c)
    store(out, at + 3 * LANES, d)


@intrinsic
def _interleaved(_: Any, even: Any, odd: Any) -> Any:
    order = [at // 2 + at % 2 * even.lanes for at in range(2 * even.lanes)]

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return shuffled(builder, arguments[0], order, arguments[1])

    return Vector(even.dtype, len(order))(even, odd), emit


@helper
def _rectified(values: Any) -> Any:
    return where(values > ZERO, values, ZERO)


@helper
def odds(logit: Any) -> Any:
    """exp(logit), for one that is not positive. Unlike `np.exp`, this is vectorised."""
    logit, value = max(logit, LEAST_LOGIT), ONE
    for factor in TAYLOR:
        value = ONE + value * (logit * factor)
    for _ in range(SQUARINGS):
        value *= value
    return value


@kernel
def _normalise(logits: np.ndarray, top: np.ndarray, total: np.ndarray, out: np.ndarray) -> None:
    for y in range(out.shape[1]):
        for x in range(len(top)):
            top[x], total[x] = logits[0, y, x], ZERO
        for label in range(1, len(out)):
            row = logits[label, y]
            for x in range(len(top)):
                top[x] = max(top[x], row[x])
        for label in range(len(out)):
            row, target = logits[label, y], out[label, y]
            for x in range(len(top)):
                target[x] = odds(row[x] - top[x])
                total[x] += target[x]
        for label in range(len(out)):
            target = out[label, y]
            for x in range(len(top)):
                target[x] /= total[x]


@kernel
def _pick(
    scores: np.ndarray, values: np.ndarray, best: np.ndarray, chosen: np.ndarray, out: np.ndarray
) -> None:
    """`best` and `chosen` hold one row's highest scores so far, and their values."""
    for y in range(len(out)):
        for x in range(len(best)):
            best[x], chosen[x] = scores[0, y, x], values[0]
        for label in range(1, len(scores)):
            row, value = scores[label, y], values[label]
            for x in range(len(best)):
                chosen[x] = value if row[x] > best[x] else chosen[x]
                best[x] = max(best[x], row[x])
        for x in range(len(best)):
            out[y, x] = chosen[x]
