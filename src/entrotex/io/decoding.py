"""Steps from stored to real values that several formats share."""

from typing import Any

import numpy as np


def grey_if_colourless(pixels: np.ndarray) -> np.ndarray:
    """One channel if all three are equal: a palette has no other way to say that it is grey."""
    values = np.asarray(pixels)
    return pixels[..., 0].copy() if (values == values[..., :1]).all() else pixels


def upright(pixels: np.ndarray, orientation: object) -> np.ndarray:
    """Turn and mirror as the EXIF or TIFF orientation, 1 to 8, tells a viewer to."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    return pixels


def rescaled(stored: np.ndarray, slope: float, intercept: float) -> np.ndarray:
    """A scan's real values. Whole numbers, such as Hounsfield units, stay integers."""
    if (slope, intercept) == (1, 0):
        return stored
    if stored.dtype.kind in "iu" and slope.is_integer() and intercept.is_integer():
        reach = max(-int(stored.min()), int(stored.max()), 1) * abs(slope) + abs(intercept)
        if reach < 2**31:
            kind: Any = np.int16 if reach < 2**15 else np.int32
            return stored.astype(kind) * kind(slope) + kind(intercept)
    return stored * np.float64(slope) + intercept
