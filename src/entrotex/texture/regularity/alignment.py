"""Sharpen lattice vectors by laying the image on its own shifted copy."""

import numpy as np
from scipy import ndimage

POINTS = 10_000  # at which the two copies are compared
LEAST_POINTS = 500  # of those, with valid pixels all round
SHORTEST_PERIOD = 16  # pixels; below it, the autocorrelation's peaks are the more exact
FILTER_RADIUS = 1 / 16  # in periods, of the finer box of the band-pass filter
LARGEST_MOVE = 0.05  # in periods; beyond it, the least squares have gone astray
ITERATIONS = 2


def aligned(image: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """The basis after Lucas and Kanade's least squares, on a float image with NaN for no data.

    The edges of the image bend the autocorrelation's peaks by up to 1% of the period. Here they
    play no part, because every pixel whose filters would reach one is left out.
    """
    period = np.hypot(*basis[0])
    if not SHORTEST_PERIOD <= period <= min(image.shape):
        return basis
    width = round(period * FILTER_RADIUS) * 2 + 1
    band = _box(image, width) - _box(image, 2 * width + 1)
    layers = np.array([band, *np.gradient(band)])
    points = np.random.default_rng(0).integers(0, image.shape, (POINTS, 2))
    # Stripes can only be aligned across themselves.
    freedom = np.eye(2) if len(basis) == 2 else basis / period
    moved = basis
    for _ in range(ITERATIONS):
        moved = np.array([vector + _step(layers, points, vector, freedom) for vector in moved])
    if np.abs(moved - basis).max() > LARGEST_MOVE * period:
        return basis
    return moved[np.hypot(*moved.T).argsort()]


def _step(
    layers: np.ndarray, points: np.ndarray, vector: np.ndarray, freedom: np.ndarray
) -> np.ndarray:
    behind, ahead = (
        np.array([ndimage.map_coordinates(each, end.T, order=1, cval=np.nan) for each in layers])
        for end in (points - vector / 2, points + vector / 2)
    )
    usable = np.isfinite(behind + ahead).all(axis=0)
    if usable.sum() < LEAST_POINTS:
        return np.zeros(2)
    slopes = freedom @ (behind + ahead)[1:, usable] / 2
    return np.linalg.lstsq(slopes.T, (behind - ahead)[0, usable])[0] @ freedom


def _box(image: np.ndarray, width: int) -> np.ndarray:
    """The mean over a square, and NaN where that is not all valid."""
    valid = np.isfinite(image)
    mean = ndimage.uniform_filter(np.where(valid, image, 0), width)
    return np.where(ndimage.minimum_filter(valid, width, mode="constant"), mean, np.nan)
