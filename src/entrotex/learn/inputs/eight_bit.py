"""Bring any pixel type and any number of bands to the 8-bit RGB that extractors take."""

from typing import Any

import numpy as np

from entrotex.errors import InputError

ValueRange = tuple[float, float]


def to_rgb(
    pixels: np.ndarray, valid: np.ndarray | None, value_range: ValueRange | None
) -> np.ndarray:
    """From (row, column, band) pixels. `value_range` spans the types that are not 8-bit."""
    if pixels.dtype == bool:
        pixels = pixels * np.uint8(255)
    elif pixels.dtype != np.uint8:
        from entrotex.arrays.quantization import quantize

        pixels = np.nan_to_num(pixels) if pixels.dtype.kind == "f" else pixels
        value_range = value_range or _customary_range(pixels, valid)
        if pixels.dtype.kind != "f" and all(end == int(end) for end in value_range):
            value_range = value_range[0], value_range[1] + 1  # The top value is a step wide too.
        pixels = np.asarray(quantize(pixels, levels=256, value_range=value_range), np.uint8)
    return np.ascontiguousarray(_three_channels(pixels))


def checked_range(value_range: Any) -> ValueRange | None:
    if value_range is None:
        return None
    if np.shape(value_range) != (2,) or not -np.inf < value_range[0] <= value_range[1] < np.inf:
        raise InputError(f"value_range is {value_range}; give the low and then the high value")
    return float(value_range[0]), float(value_range[1])


def _customary_range(pixels: np.ndarray, valid: np.ndarray | None) -> ValueRange:
    """For a model that saw only 8-bit images: the scale that 8 bits are usually converted to."""
    if pixels.dtype.kind == "u" and pixels.itemsize == 2:
        return 0, 65535
    largest = (pixels if valid is None else pixels[valid]).max()
    return (0, 1) if pixels.dtype.kind == "f" and largest < 2 else (0, 255)


def _three_channels(pixels: np.ndarray) -> np.ndarray:
    """Repeat grey; average any other number of bands into three groups of neighbours."""
    bands = pixels.shape[2]
    if bands <= 3:
        return pixels if bands == 3 else np.dstack([pixels] + [pixels[..., -1:]] * (3 - bands))
    groups = np.array_split(pixels, 3, axis=2)
    return np.dstack([group.mean(axis=2).round().astype(np.uint8) for group in groups])
