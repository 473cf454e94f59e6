"""Compare each pixel with a ring of eight points around it.

The harmonics of the ring tell its shape, and their sizes do not change as it turns: the mean is a
spot, the first an edge, the second a line and the third a fork.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import float32, uint64

from entrotex.kernels.jit import helper, kernel

# What a ring yields in each colour. The STRENGTHS are square roots, so a product gives their mean.
SIGNED = ("whole", "level", "curvature", "edge x", "edge y", "line x", "line y")
STRENGTHS = ("dips", "peaks", "edges", "lines", "forks", "pits", "spots", "contrast")
RESPONSES = (*SIGNED, *STRENGTHS)
SLOPES = 3
# The RESPONSES' rows in the scratch space.
_WHOLE, _LEVEL, _CURVATURE, _EDGE_X, _EDGE_Y, _LINE_X, _LINE_Y = range(len(SIGNED))
_DIPS, _PEAKS, _EDGES, _LINES, _FORKS, _PITS, _SPOTS, _CONTRAST = range(len(SIGNED), len(RESPONSES))

_RUN = 256  # Pixels at a time: all that is known of them then stays in the fastest cache.
_COLOUR = len(RESPONSES) * _RUN
_RING = 3 * _COLOUR
_POINTS = _RING // _RUN
_ROUNDING = 1e-3  # Smaller differences, in grey levels, are no texture.
# The edges of the classes: of curvature over line strength, of edge strength over the other two,
# and of contrast over the typical one.
_SHAPE_EDGES = (-2.0, -0.7, 0.0, 0.7, 2.0)
_MEDIUM_SLOPE, _STEEP_SLOPE = 0.6, 1.3
_MEDIUM_CONTRAST, _STRONG_CONTRAST = 0.7, 1.4


class _Ring(NamedTuple):
    """The `ring_points` in a flat plane."""

    offsets: np.ndarray
    weights: np.ndarray
    reach: int  # the longest offset


def ring_statistics(
    planes: np.ndarray, radius: int, origin: np.ndarray, pairs: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sums of products, each pixel's pattern (−1 if its ring is not whole), and its contrast.

    `planes` is (3, row, column), with a NaN margin of at least `radius`. `pairs` names the two
    factors of each product as colour · len(RESPONSES) + response. A level is measured from its
    colour's `origin`. A pattern is shape · SLOPES + slope, in the first colour.
    """
    steps, weights = ring_points(radius)
    offsets, weights = steps @ (planes.shape[2], 1), weights.astype(np.float32)
    patterns, contrasts = np.full(planes.shape[1:], -1, np.int8), np.zeros_like(planes[0])
    work, sums = np.zeros(_RING + 9 * _RUN, np.float32), np.zeros((len(pairs), _RUN), np.float32)
    ring = _Ring(offsets, weights, int(offsets.max()))
    flat = planes.reshape(3, -1)
    _rings(flat, ring, origin, pairs, work, sums, patterns.ravel(), contrasts.ravel())
    return sums.sum(axis=1, dtype=np.float64), patterns, contrasts


@cache
def ring_points(radius: int) -> tuple[np.ndarray, np.ndarray]:
    """The four pixels and weights that interpolate each point: clockwise from east, then centre."""
    angles = np.arange(8) * np.pi / 4
    points = np.vstack([radius * np.c_[np.sin(angles), np.cos(angles)], (0, 0)]).round(9)[:, None]
    upper = np.array([[0, 0], [0, 1], [1, 0], [1, 1]], bool)
    steps = np.where(upper, np.ceil(points), np.floor(points)).astype(np.int64)
    return steps, np.where(upper, points % 1, 1 - points % 1).prod(axis=2)


@helper
def _at(row: int, x: Any) -> Any:
    return uint64(row * _RUN) + x


@helper
def _difference(work: np.ndarray, point: int, x: Any, whole: bool) -> Any:
    difference = work[_at(_POINTS + point, x)] - work[_at(_POINTS + 8, x)]
    return difference if whole & (abs(difference) > float32(_ROUNDING)) else float32(0)


@helper
def _respond(work: np.ndarray, origin: float) -> None:
    """From the ring and its centre at the end of `work`, write the RESPONSES at its start."""
    zero, quarter, diagonal = float32(0), float32(0.25), float32(math.sqrt(0.5))
    for x in range(uint64(_RUN)):
        total = zero
        for point in range(9):
            total += work[_at(_POINTS + point, x)]
        whole = total == total
        e, se = _difference(work, 0, x, whole), _difference(work, 1, x, whole)
        s, sw = _difference(work, 2, x, whole), _difference(work, 3, x, whole)
        w, nw = _difference(work, 4, x, whole), _difference(work, 5, x, whole)
        n, ne = _difference(work, 6, x, whole), _difference(work, 7, x, whole)
        curvature = ((e + w) + (s + n) + (se + nw) + (sw + ne)) * float32(0.125)
        across, down = diagonal * ((se - nw) - (sw - ne)), diagonal * ((se - nw) + (sw - ne))
        edge_x, edge_y = quarter * (e - w + across), quarter * (s - n + down)
        fork_x, fork_y = quarter * (e - w - across), quarter * (s - n - down)
        line_x, line_y = quarter * ((e + w) - (s + n)), quarter * ((se + nw) - (sw + ne))
        edge = math.sqrt(edge_x * edge_x + edge_y * edge_y)
        line = math.sqrt(line_x * line_x + line_y * line_y)
        bend, blob = math.sqrt(abs(curvature)), math.sqrt(max(abs(curvature) - line, zero))
        work[_at(_WHOLE, x)] = float32(whole)
        work[_at(_LEVEL, x)] = work[_at(_POINTS + 8, x)] - origin if whole else zero
        work[_at(_CURVATURE, x)] = curvature
        work[_at(_EDGE_X, x)], work[_at(_EDGE_Y, x)] = edge_x, edge_y
        work[_at(_LINE_X, x)], work[_at(_LINE_Y, x)] = line_x, line_y
        work[_at(_DIPS, x)] = bend if curvature > zero else zero
        work[_at(_PEAKS, x)] = zero if curvature > zero else bend
        work[_at(_EDGES, x)], work[_at(_LINES, x)] = math.sqrt(edge), math.sqrt(line)
        work[_at(_FORKS, x)] = math.sqrt(math.sqrt(fork_x * fork_x + fork_y * fork_y))
        work[_at(_PITS, x)] = blob if curvature > zero else zero
        work[_at(_SPOTS, x)] = zero if curvature > zero else blob
        work[_at(_CONTRAST, x)] = math.sqrt(abs(curvature) + edge + line)


@helper
def _classify(work: np.ndarray, patterns: np.ndarray, contrasts: np.ndarray) -> None:
    for x in range(uint64(len(patterns))):
        curvature = work[_at(_CURVATURE, x)]
        edge, line = work[_at(_EDGES, x)] ** 2, work[_at(_LINES, x)] ** 2
        shape = 0
        for limit in _SHAPE_EDGES:
            shape += curvature > float32(limit) * line
        bend = abs(curvature) + line
        slope = (edge > float32(_MEDIUM_SLOPE) * bend) + (edge > float32(_STEEP_SLOPE) * bend)
        patterns[x] = shape * SLOPES + slope if work[x] else -1
        contrasts[x] = bend + edge


@kernel
def _rings(
    planes: np.ndarray,
    ring: _Ring,
    origin: np.ndarray,
    pairs: np.ndarray,
    work: np.ndarray,
    sums: np.ndarray,
    patterns: np.ndarray,
    contrasts: np.ndarray,
) -> None:
    """The arguments are those and the results of `ring_statistics`, with flat planes.

    `work` is scratch, in rows of `_RUN` pixels: each colour's RESPONSES, then the ring's points.
    `sums` has a row for each of the `pairs`, still to be added up.
    """
    offsets, weights, reach = ring
    for start in range(reach, planes.shape[1] - reach, _RUN):
        length = min(_RUN, planes.shape[1] - reach - start)
        for colour in range(2, -1, -1):
            plane = planes[colour]
            for point in range(9):
                out = work[_RING + point * _RUN : _RING + (point + 1) * _RUN]
                a, b = plane[start + offsets[point, 0] :], plane[start + offsets[point, 1] :]
                c, d = plane[start + offsets[point, 2] :], plane[start + offsets[point, 3] :]
                p, q, r, s = (
                    weights[point, 0],
                    weights[point, 1],
                    weights[point, 2],
                    weights[point, 3],
                )
                for x in range(uint64(length)):
                    out[x] = p * a[x] + q * b[x] + r * c[x] + s * d[x]
                out[length:] = np.nan
            _respond(work, origin[colour])  # Always to one place, so that it is vectorised.
            if colour:
                moved = work[colour * _COLOUR :]
                for x in range(uint64(_COLOUR)):
                    moved[x] = work[x]
        _classify(work, patterns[start : start + length], contrasts[start:])
        for pair in range(len(pairs)):
            first, second = work[pairs[pair, 0] * _RUN :], work[pairs[pair, 1] * _RUN :]
            total = sums[pair]
            for x in range(uint64(_RUN)):
                total[x] += first[x] * second[x]


@kernel
def count_patterns(
    patterns: np.ndarray, contrasts: np.ndarray, typical: float, counts: np.ndarray
) -> None:
    """Add to `counts` by pattern, and by weak, medium or strong contrast for the `typical` one."""
    medium, strong = _MEDIUM_CONTRAST * typical, _STRONG_CONTRAST * typical
    for x in range(uint64(len(patterns))):
        if patterns[x] >= 0:
            grade = (contrasts[x] > medium) + (contrasts[x] > strong)
            counts[uint64(patterns[x]), uint64(grade)] += 1
