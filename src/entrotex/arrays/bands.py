"""What bands are called, and how colour becomes grey."""

import numpy as np

from entrotex.arrays.regions import pieces
from entrotex.arrays.validity import excluding

RGB = ("red", "green", "blue")
_LUMA = (19595, 38470, 7471)  # BT.601, in 65536ths
_LUMA_SHARES = np.array(_LUMA, np.float32) / 65536


def numbered(count: int) -> tuple[str, ...]:
    """Names for bands that have none."""
    return tuple(f"band {number}" for number in range(1, count + 1))


def to_grey(colour: np.ndarray) -> np.ndarray:
    """BT.601 luma of red, green and blue along the last axis, in the same pixel type.

    Integers are rounded as Pillow rounds them, and three equal bands give that value exactly.
    A pixel that is masked in any band is masked.
    """
    values = np.asarray(colour)
    grey = np.empty(values.shape[:-1], values.dtype.newbyteorder("="))
    luma = _luma_of_bytes if values.dtype == np.uint8 else _luma
    for region in pieces(grey.shape):
        grey[region] = luma(values[region])
    if np.ma.isMaskedArray(colour):
        return excluding(grey, np.ma.getmaskarray(colour).any(axis=-1))
    return grey


def _luma(colour: np.ndarray) -> np.ndarray:
    is_whole = colour.dtype.kind != "f"
    red, green, blue = (colour[..., band].astype(int if is_whole else float) for band in range(3))
    with np.errstate(invalid="ignore", over="ignore"):  # An infinity is excluded, as NaN is.
        shift = _LUMA[0] * (red - green) + _LUMA[2] * (blue - green)
        return green + ((shift + 32768) >> 16 if is_whole else shift / 65536)


def _luma_of_bytes(colour: np.ndarray) -> np.ndarray:
    """The same once it is cut to whole numbers, as float32 holds these sums exactly."""
    return colour.astype(np.float32) @ _LUMA_SHARES + np.float32(0.5)
