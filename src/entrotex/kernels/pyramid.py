"""Burt and Adelson's pyramid (IEEE Trans. Commun. 31:532, 1983), and filters on its levels.

Arrays are float32 planes, (plane, row, column). Node i of a level lies on node 2i of the level
below, so expanding level by level is exactly bilinear interpolation.
"""

from typing import Any

import numpy as np

from entrotex.kernels.jit import helper, kernel

ONE, HALF, QUARTER = np.float32(1), np.float32(0.5), np.float32(0.25)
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


def at_pixels(planes: np.ndarray, step: int, pixels: np.ndarray) -> np.ndarray:
    """Interpolated at each (row, column), as (pixel, plane). Nodes are `step` pixels apart."""
    out = np.empty((len(pixels), len(planes)), np.float32)
    _interpolate(np.moveaxis(planes, 0, -1), step, pixels, out)
    return out


def compressed(values: np.ndarray, knee: float) -> np.ndarray:
    """knee · arcsinh(values / knee). NumPy's own is several times slower on most processors."""
    out = np.empty(values.shape, np.float32)
    _exp_arcsinh(values.ravel(), np.float32(1 / knee), out.ravel())
    return np.multiply(np.log(out, out=out), knee, out=out)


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


@kernel
def _exp_arcsinh(values: np.ndarray, scale: float, out: np.ndarray) -> None:
    for at in range(len(out)):
        size = abs(values[at]) * scale
        size += np.sqrt(size * size + ONE)
        out[at] = size if values[at] > 0 else ONE / size


@kernel
def _interpolate(nodes: np.ndarray, step: int, pixels: np.ndarray, out: np.ndarray) -> None:
    last_row, last_column = nodes.shape[0] - 1, nodes.shape[1] - 1
    for at in range(len(out)):
        y, x, target = pixels[at, 0], pixels[at, 1], out[at]
        down, across = np.float32(y % step / step), np.float32(x % step / step)
        top, bottom = min(y // step, last_row), min((y + step - 1) // step, last_row)
        left, right = min(x // step, last_column), min((x + step - 1) // step, last_column)
        a, b, c, d = nodes[top, left], nodes[top, right], nodes[bottom, left], nodes[bottom, right]
        for i in range(len(target)):
            upper, lower = a[i] + across * (b[i] - a[i]), c[i] + across * (d[i] - c[i])
            target[i] = upper + down * (lower - upper)
