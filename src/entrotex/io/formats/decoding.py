"""Steps from stored to real values that several formats share."""

from pathlib import Path
from typing import Any

import numpy as np

from entrotex.arrays.validity import is_alpha, is_likelier_alpha
from entrotex.io.formats import Request

# A display table has at least this many colours, and no longer step from one to the next.
TABLE_COLOURS, TABLE_LONGEST_STEP = 32, 32
# It runs straight, but for rounding, at this share of its entries or more.
TABLE_STRAIGHT_SHARE = 0.8


def is_display_table(palette: np.ndarray, request: Request) -> bool:
    """Whether 8-bit colours are a smooth ramp, which only tints or inverts a measurement.

    A photograph's palette jumps from colour to colour, and its indices mean nothing. A grey
    photograph's may be a ramp too, so a grey one counts only in a mask.
    """
    if request.values != "stored" and (palette == palette[:, :1]).all():
        return False
    if len(palette) != 256 or len(np.unique(palette, axis=0)) < TABLE_COLOURS:
        return False
    # The end colours may be set apart, to show where the values are clipped.
    steps = np.diff(palette[1:-1].astype(int), axis=0)
    straight = (np.abs(np.diff(steps, axis=0)) <= 1).all(axis=1)
    return np.abs(steps).max() <= TABLE_LONGEST_STEP and straight.mean() >= TABLE_STRAIGHT_SHARE


def counts_as_alpha(band: np.ndarray, request: Request) -> bool:
    """Of a band that the file calls alpha: programs call any fourth band so, infrared too."""
    if request.values != "measured":
        return True
    return request.alpha is not False and is_alpha(band, declared=True)


def confirms_alpha(pixels: np.ndarray, path: Path, request: Request) -> bool:
    """Of a last band that counts as alpha, but that a library may have tagged so by default."""
    if request.values != "measured" or request.alpha is not None:
        return request.values != "measured" or bool(request.alpha)
    return is_likelier_alpha(pixels, path, "turn `alpha` on or off to decide")


def grey_if_colourless(pixels: np.ndarray) -> np.ndarray:
    """One channel if all three are equal: a palette has no other way to say that it is grey."""
    values = np.asarray(pixels)
    return pixels[..., 0].copy() if (values == values[..., :1]).all() else pixels


def from_cmyk(pixels: np.ndarray, white: int) -> np.ndarray:
    """RGB of the same type, as Pillow converts it without a profile."""
    light = white - pixels.astype(np.float32)
    return (light[..., :3] * light[..., 3:4] / white).round().astype(pixels.dtype)


def upright(pixels: np.ndarray, orientation: object, row: int = 0) -> np.ndarray:
    """Turn and mirror as the EXIF or TIFF orientation, 1 to 8, says. `row` is the rows' axis."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(row, row + 1)
    if orientation in (3, 4, 7, 8):
        pixels = np.flip(pixels, row)
    if orientation in (2, 3, 6, 7):
        pixels = np.flip(pixels, row + 1)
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
