"""What bands are called, and how colour becomes grey."""

import numpy as np

from entrotex.arrays.regions import pieces
from entrotex.arrays.validity import excluding

RGB = ("red", "green", "blue")
_LUMA = (19595, 38470, 7471)  # BT.601, in 65536ths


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
    is_whole = values.dtype.kind != "f"
    work = np.dtype("i4" if values.itemsize == 1 else "i8" if is_whole else "f8")
    with np.errstate(invalid="ignore", over="ignore"):  # An infinity is excluded, as NaN is.
        for region in pieces(grey.shape):
            red, green, blue = (values[region][..., band].astype(work) for band in range(3))
            shift = _LUMA[0] * (red - green) + _LUMA[2] * (blue - green)
            grey[region] = green + ((shift + 32768) >> 16 if is_whole else shift / 65536)
    if np.ma.isMaskedArray(colour):
        return excluding(grey, np.ma.getmaskarray(colour).any(axis=-1))
    return grey
