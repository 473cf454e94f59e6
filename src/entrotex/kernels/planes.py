"""Shrink and smooth the three colour planes of a picture. NaN marks where there is no pixel."""

from typing import Any

import numpy as np
from numba import float32, uint64

from entrotex.kernels.jit import helper, kernel

# Grey (BT.601), red minus green and blue minus yellow. The last two are exactly 0 for grey.
OPPONENTS = np.array([[0.299, 0.587, 0.114], [0.5, -0.5, 0], [-0.25, -0.25, 0.5]], np.float32)
# Of the filter's 256, a region's corner has 121, and a pixel just outside its edge has 80.
_LEAST_WEIGHT = 100


def shrink(
    pixels: np.ndarray,
    valid: np.ndarray | None,
    factor: int,
    corners: np.ndarray,
    shape: tuple[int, int],
    margin: int,
) -> np.ndarray:
    """The opponent colours of tiles, as (colour, row, column): stacked, each with a NaN margin.

    A tile has `shape` cells, from one of the `corners` on. A cell is the mean of the valid RGB
    `pixels` in a square of side `factor`.
    """
    height, width = shape
    out = np.full((3, len(corners), height + 2 * margin, width + 2 * margin), np.nan, np.float32)
    colours, counts = np.empty(3 * width * factor, np.int32), np.empty(width * factor, np.int32)
    rows = pixels.reshape(len(pixels), -1)
    _shrink(_read_only(rows), _read_only(valid), factor, corners, margin, colours, counts, out)
    return out.reshape(3, -1, out.shape[-1])


def _read_only(array: np.ndarray | None) -> np.ndarray | None:
    """Numba compiles anew for every layout, and for arrays that cannot be written."""
    if array is not None:
        array = np.ascontiguousarray(array).view()
        array.flags.writeable = False
    return array


@kernel
def _shrink(
    rows: np.ndarray,
    valid: np.ndarray | None,
    factor: int,
    corners: np.ndarray,
    margin: int,
    colours: np.ndarray,
    counts: np.ndarray,
    out: np.ndarray,
) -> None:
    """`rows` has each pixel's three bands side by side; the next four are as in `shrink`.

    `colours` and `counts` are scratch, for the sums down the columns of one row of cells.
    """
    for tile in range(len(corners)):
        left = corners[tile, 1] * factor
        span = uint64(min(len(counts), rows.shape[1] // 3 - left))
        for y in range(out.shape[2] - 2 * margin):
            top = (corners[tile, 0] + y) * factor
            colours[:], counts[:] = 0, 0
            for row in range(top, min(top + factor, len(rows))):
                line = rows[row, 3 * left :]
                if valid is None:
                    for x in range(uint64(3) * span):
                        colours[x] += line[x]
                    for x in range(span):
                        counts[x] += 1
                else:
                    for x in range(np.int64(span)):
                        if valid[row, left + x]:
                            counts[x] += 1
                            for at in range(3 * x, 3 * x + 3):
                                colours[at] += line[at]
            for x in range(uint64(out.shape[3] - 2 * margin)):
                red = green = blue = count = 0
                for at in range(x * uint64(factor), (x + uint64(1)) * uint64(factor)):
                    red += colours[uint64(3) * at]
                    green += colours[uint64(3) * at + uint64(1)]
                    blue += colours[uint64(3) * at + uint64(2)]
                    count += counts[at]
                share = float32(1) / float32(count)  # no pixels make 0 · inf, which is NaN
                for colour in range(3):
                    r, g, b = OPPONENTS[colour, 0], OPPONENTS[colour, 1], OPPONENTS[colour, 2]
                    total = r * float32(red) + g * float32(green) + b * float32(blue)
                    out[colour, tile, uint64(y + margin), x + uint64(margin)] = total * share


def smooth(planes: np.ndarray) -> np.ndarray:
    """The 5 x 5 binomial mean of the pixels that there are. The planes need a margin of 2.

    Small holes are filled, but a region does not grow.
    """
    out = np.full_like(planes, np.nan)
    _smooth(planes, *np.empty((2, planes.shape[2]), np.float32), out)
    return out


@helper
def _binomial(a: float, b: float, c: float, d: float, e: float) -> Any:
    return a + e + float32(4) * (b + d) + float32(6) * c


@helper
def _known(value: float) -> Any:
    return value if value == value else float32(0)


@helper
def _weight(value: float) -> Any:
    return float32(1) if value == value else float32(0)


@helper
def _across(row: np.ndarray, x: int) -> Any:
    one, two, three, four = uint64(1), uint64(2), uint64(3), uint64(4)
    return _binomial(row[x], row[x + one], row[x + two], row[x + three], row[x + four])


@kernel
def _smooth(planes: np.ndarray, sums: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """`sums` and `weights` are scratch, for one row after the filter's pass down the columns."""
    for y in range(2, planes.shape[1] - 2):
        for colour in range(3):
            plane, row = planes[colour], out[colour, y, 2:]
            a, b, c, d, e = plane[y - 2], plane[y - 1], plane[y], plane[y + 1], plane[y + 2]
            if colour == 0:
                for x in range(uint64(len(c))):
                    weights[x] = _binomial(
                        _weight(a[x]), _weight(b[x]), _weight(c[x]), _weight(d[x]), _weight(e[x])
                    )
            for x in range(uint64(len(c))):
                sums[x] = _binomial(
                    _known(a[x]), _known(b[x]), _known(c[x]), _known(d[x]), _known(e[x])
                )
            for x in range(uint64(len(c) - 4)):
                weight = _across(weights, x)
                mean = _across(sums, x) / weight
                row[x] = mean if weight > float32(_LEAST_WEIGHT) else float32(np.nan)


@kernel
def moments(values: np.ndarray, valid: np.ndarray) -> tuple[float, float, float]:
    """The mean and the second and third central moments of the `valid` values of a plane."""
    count = origin = first = second = third = 0.0
    for y in range(len(values)):
        for x in range(values.shape[1]):
            if valid[y, x]:
                if not count:
                    origin = values[y, x]  # Sums about one of the values lose few digits.
                step = values[y, x] - origin
                count, first = count + 1, first + step
                second, third = second + step * step, third + step * step * step
    mean, second, third = first / count, second / count, third / count
    return origin + mean, max(second - mean * mean, 0), third - mean * (3 * second - 2 * mean**2)


@kernel
def bin_values(values: np.ndarray, low: float, width: float, count: int, out: np.ndarray) -> None:
    """Write each value's bin, or the nearest of `count` bins of this `width` from `low`.

    NaN gets −1.
    """
    for x in range(uint64(len(values))):
        place = (values[x] - low) / width
        out[x] = np.int32(min(max(place, 0), count - 1) if place == place else -1)
