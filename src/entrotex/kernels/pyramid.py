"""Burt and Adelson's pyramid (IEEE Trans. Commun. 31:532, 1983), and a perceptron on top of it.

Arrays are float32 planes, (plane, row, column). Node i of a level lies on node 2i of the level
below, so expanding level by level is exactly bilinear interpolation.
"""

from typing import Any

import numpy as np

from entrotex.kernels.jit import helper, kernel

HALF, QUARTER = np.float32(0.5), np.float32(0.25)
FAR, NEAR, MIDDLE = np.float32(1 / 16), np.float32(4 / 16), np.float32(6 / 16)


def blurred(planes: np.ndarray) -> np.ndarray:
    """Under the binomial filter of five taps, whose standard deviation is one node.

    Edges are mirrors. Repeating them would give one row a great say in the coarse levels.
    """
    return _filtered(planes, 1)


def reduced(planes: np.ndarray) -> np.ndarray:
    """The next level: every second node of `blurred`."""
    return _filtered(planes, 2)


def expanded(planes: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Interpolated onto the level below, which has this `shape`."""
    out = np.empty((len(planes), *shape), np.float32)
    _expand(np.ascontiguousarray(planes), np.empty(shape[1] // 2 + 1, np.float32), out)
    return out


def derivatives(plane: np.ndarray) -> np.ndarray:
    """The gradient's length, and the Hessian's greater and lesser eigenvalue."""
    out = np.empty((3, *plane.shape), np.float32)
    _differentiate(np.pad(plane, 1, "edge"), out)
    return out


def refined(coarse: np.ndarray, planes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`coarse` expanded, plus the sums of `planes` under `weights`, (plane, plane of `coarse`)."""
    out = np.empty((len(coarse), *planes.shape[1:]), np.float32)
    _refine(coarse, planes, weights, np.empty(out.shape[2] // 2 + 1, np.float32), out)
    return out


def class_scores(
    coarse: np.ndarray, planes: np.ndarray, weights: np.ndarray, second: np.ndarray
) -> np.ndarray:
    """The positive part of `refined` under the weights `second`, without storing it."""
    out = np.zeros((second.shape[1], *planes.shape[1:]), np.float32)
    between, unit = np.empty(out.shape[2] // 2 + 1, np.float32), np.empty(out.shape[2], np.float32)
    _score(coarse, planes, weights, second, between, unit, out)
    return out


def winners(scores: np.ndarray, values: np.ndarray) -> np.ndarray:
    """`values[scores.argmax(axis=0)]`, which NumPy takes ten times as long over."""
    out, width = np.empty(scores.shape[1:], values.dtype), scores.shape[2]
    _pick(scores, values, np.empty(width, np.float32), np.empty(width, np.int32), out)
    return out


def _filtered(planes: np.ndarray, stride: int) -> np.ndarray:
    count, rows, columns = planes.shape
    out = np.empty((count, -(-rows // stride), -(-columns // stride)), np.float32)
    _filter(np.ascontiguousarray(planes, np.float32), stride, np.empty(columns + 4, "f4"), out)
    return out


@helper
def _binomial(a: Any, b: Any, c: Any, d: Any, e: Any) -> Any:
    return FAR * (a + e) + NEAR * (b + d) + MIDDLE * c


@kernel
def _filter(planes: np.ndarray, stride: int, line: np.ndarray, out: np.ndarray) -> None:
    """Down the columns into `line`, which has two spare places at each end, and then along it."""
    rows, columns = planes.shape[1], planes.shape[2]
    for index in range(len(planes)):
        plane = planes[index]
        for row in range(out.shape[1]):
            y, target = row * stride, out[index, row]
            a, b, c = plane[_mirrored(y - 2, rows)], plane[_mirrored(y - 1, rows)], plane[y]
            d, e = plane[_mirrored(y + 1, rows)], plane[_mirrored(y + 2, rows)]
            for x in range(columns):
                line[x + 2] = _binomial(a[x], b[x], c[x], d[x], e[x])
            for x in (-2, -1, columns, columns + 1):
                line[x + 2] = line[_mirrored(x, columns) + 2]
            # Two loops, because only a constant stride is vectorised.
            if stride == 1:
                for x in range(len(target)):
                    target[x] = _along(line, x)
            else:
                for x in range(len(target)):
                    target[x] = _along(line, 2 * x)


@helper
def _mirrored(index: int, size: int) -> int:
    period = max(2 * size - 2, 1)
    return min(index % period, -index % period)


@helper
def _along(line: np.ndarray, x: int) -> float:
    return _binomial(line[x], line[x + 1], line[x + 2], line[x + 3], line[x + 4])


@kernel
def _differentiate(padded: np.ndarray, out: np.ndarray) -> None:
    for y in range(out.shape[1]):
        above, here, below = padded[y], padded[y + 1], padded[y + 2]
        slope, greater, lesser = out[0, y], out[1, y], out[2, y]
        for x in range(out.shape[2]):
            across, down = here[x + 2] - here[x], below[x + 1] - above[x + 1]
            slope[x] = HALF * np.sqrt(across * across + down * down)
        for x in range(out.shape[2]):
            xx = here[x] + here[x + 2] - (here[x + 1] + here[x + 1])
            yy = above[x + 1] + below[x + 1] - (here[x + 1] + here[x + 1])
            xy = QUARTER * ((above[x] + below[x + 2]) - (above[x + 2] + below[x]))
            mean, stretch = HALF * (xx + yy), HALF * (xx - yy)
            radius = np.sqrt(stretch * stretch + xy * xy)
            greater[x], lesser[x] = mean + radius, mean - radius


@helper
def _expand_row(plane: np.ndarray, y: int, between: np.ndarray, target: np.ndarray) -> None:
    """Row `y` of the level below `plane`. `between` holds it before it is widened."""
    upper, lower = plane[y // 2], plane[min((y + 1) // 2, len(plane) - 1)]
    for x in range(min(len(between), len(upper))):
        between[x] = HALF * (upper[x] + lower[x])
    if len(between) > len(upper):
        between[len(upper)] = between[len(upper) - 1]
    for x in range(len(target) // 2):
        target[2 * x] = between[x]
        target[2 * x + 1] = HALF * (between[x] + between[x + 1])
    if len(target) % 2:
        target[len(target) - 1] = between[len(target) // 2]


@kernel
def _expand(planes: np.ndarray, between: np.ndarray, out: np.ndarray) -> None:
    for index in range(len(out)):
        for y in range(out.shape[1]):
            _expand_row(planes[index], y, between, out[index, y])


@helper
def _add_weighted(planes: np.ndarray, y: int, weights: np.ndarray, target: np.ndarray) -> None:
    """Four planes at a time, because storing the sum costs more than adding to it."""
    whole = len(planes) - len(planes) % 4
    for i in range(0, whole, 4):
        a, b, c, d = planes[i, y], planes[i + 1, y], planes[i + 2, y], planes[i + 3, y]
        wa, wb, wc, wd = weights[i], weights[i + 1], weights[i + 2], weights[i + 3]
        for x in range(len(target)):
            target[x] += (wa * a[x] + wb * b[x]) + (wc * c[x] + wd * d[x])
    for i in range(whole, len(planes)):
        a, wa = planes[i, y], weights[i]
        for x in range(len(target)):
            target[x] += wa * a[x]


@kernel
def _refine(
    coarse: np.ndarray,
    planes: np.ndarray,
    weights: np.ndarray,
    between: np.ndarray,
    out: np.ndarray,
) -> None:
    for y in range(out.shape[1]):
        for index in range(len(out)):
            _expand_row(coarse[index], y, between, out[index, y])
            _add_weighted(planes, y, weights[:, index], out[index, y])


@kernel
def _score(
    coarse: np.ndarray,
    planes: np.ndarray,
    weights: np.ndarray,
    second: np.ndarray,
    between: np.ndarray,
    unit: np.ndarray,
    out: np.ndarray,
) -> None:
    """`unit` holds one row of one hidden unit at a time."""
    for y in range(out.shape[1]):
        for index in range(len(coarse)):
            _expand_row(coarse[index], y, between, unit)
            _add_weighted(planes, y, weights[:, index], unit)
            for label in range(len(out)):
                target, weight = out[label, y], second[index, label]
                for x in range(len(unit)):
                    target[x] += weight * max(unit[x], np.float32(0))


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
