"""Sharpen lattice vectors by laying the image on its own shifted copy."""

import numpy as np
from scipy import ndimage

POINTS = 10_000


def aligned(image: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """The basis after Lucas and Kanade's least squares, on a float image with NaN for no data.

    The edges of the image bend the autocorrelation's peaks by up to 1% of the period. Here they
    play no part, because every pixel whose filters would reach one is left out.
    """
    period = np.hypot(*basis[0])
    if period < 16 or min(image.shape) < period:  # Then the peaks are the more exact.
        return basis
    width = round(period / 16) * 2 + 1
    band = _box(image, width) - _box(image, 2 * width + 1)
    layers = np.array([band, *np.gradient(band)])
    points = np.random.default_rng(0).integers(0, image.shape, (POINTS, 2))
    # Stripes can only be aligned across themselves.
    freedom = np.eye(2) if len(basis) == 2 else basis / period
    moved = basis
    for _ in range(2):
        moved = np.array([vector + _step(layers, points, vector, freedom) for vector in moved])
    if np.abs(moved - basis).max() > 0.05 * period:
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
    if usable.sum() < POINTS / 20:
        return np.zeros(2)
    slopes = freedom @ (behind + ahead)[1:, usable] / 2
    return np.linalg.lstsq(slopes.T, (behind - ahead)[0, usable])[0] @ freedom


def _box(image: np.ndarray, width: int) -> np.ndarray:
    """The mean over a square, and NaN where that is not all valid."""
    valid = np.isfinite(image)
    mean = ndimage.uniform_filter(np.where(valid, image, 0), width)
    return np.where(ndimage.minimum_filter(valid, width, mode="constant"), mean, np.nan)
