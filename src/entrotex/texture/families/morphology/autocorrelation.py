"""Moran's I and Geary's C, with each pair of voxels weighted by 1 / distance."""

import math
from collections.abc import Sequence

import numpy as np

from entrotex.arrays.regions import pieces
from entrotex.kernels.shapes.intensities import sum_by_distance

_PAIRS_PER_VOXEL = 60  # This many pairs take as long as the transforms of one voxel of the box.


def autocorrelation(values: np.ndarray, spacing: Sequence[float]) -> tuple[float, float]:
    """Of the values that are not NaN in a volume. Both are NaN unless two of them differ."""
    inside = ~np.isnan(values)
    scores = values[inside]
    count = len(scores)
    if count < 2 or scores.min() == scores.max():
        return math.nan, math.nan
    scores = (scores - scores.mean()) / scores.std()
    if count**2 / 2 < _PAIRS_PER_VOXEL * max(values.size, 10_000):
        sums = np.zeros((3, count))
        sum_by_distance(
            np.array(inside.nonzero()) * np.array(spacing, float)[:, None], scores, sums
        )
        weights, products, squares = sums.sum(axis=1)
    else:
        weights, products, squares = _sum_by_fourier(inside, scores, spacing)
    return products / weights, squares / weights * (count - 1) / (2 * count)


def _sum_by_fourier(
    inside: np.ndarray, scores: np.ndarray, spacing: Sequence[float]
) -> tuple[float, float, float]:
    """The sums are convolutions with 1 / distance, which Parseval's theorem takes from spectra."""
    from scipy import fft

    axes = [axis for axis in range(3) if inside.shape[axis] > 1]
    halves = [fft.next_fast_len(inside.shape[axis], real=True) for axis in axes]
    steps = [np.float32(spacing[axis] / max(spacing)) for axis in axes]
    places = np.ix_(
        *(np.arange(n + 1, dtype=np.float32) * s for n, s in zip(halves, steps, strict=True))
    )
    distances = np.sqrt(sum(place**2 for place in places))
    distances.flat[0] = np.inf
    gains = fft.dctn(1 / distances, type=1)  # The spectrum is even, and this is its first half.
    gains[1:-1] *= 2  # The real transform leaves out the other half of the first axis.

    fields = np.zeros((3, *inside.shape), np.float32)
    for field, content in zip(fields, (1, scores, scores**2), strict=True):
        field[inside] = content
    fields = fft.rfft(fields.reshape(3, *(inside.shape[axis] for axis in axes)), 2 * halves[0], 1)
    sums = np.zeros(3)
    for (part,) in pieces(gains.shape[:1], max((1 << 14) // gains[0].size, 1)):
        spectra, gain = fields[:, part], gains[part]
        for axis, half in enumerate(halves[1:], 1):
            spectra = fft.fft(spectra, 2 * half, axis + 1)
            gain = gain.take(half - np.abs(np.arange(-half, half)), axis)
        ones, firsts, seconds = spectra
        near = ones * gain
        pairs = (ones, near), (firsts, firsts * gain), (seconds, near)
        sums += [np.vdot(one, other).real for one, other in pairs]
    return sums[0], sums[1], 2 * (sums[2] - sums[1])
