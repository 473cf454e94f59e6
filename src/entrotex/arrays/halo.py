"""Read a tile with the pixels around it, which beyond the image's edge depend on the border."""

from collections.abc import Callable
from typing import Any

import numpy as np

from entrotex.arrays.quantization import EXCLUDED
from entrotex.arrays.regions import Region


def with_halo(
    read: Callable[[Any], np.ndarray],
    shape: tuple[int, ...],
    region: Region,
    radii: tuple[int, ...],
    border: str,
) -> np.ndarray:
    """A region of an image of this shape, and the `radii` around it: int32 levels, or float64."""
    spans = [
        (part.start - radius, part.stop + radius, size)
        for part, radius, size in zip(region, radii, shape, strict=True)
    ]
    if border == "wrap":
        wrapped = (np.arange(start, stop) % size for start, stop, size in spans)
        return _as_tile(read(np.ix_(*wrapped)))
    tile = read(tuple(slice(max(start, 0), stop) for start, stop, _ in spans))
    missing = [(max(-start, 0), max(stop - size, 0)) for start, stop, size in spans]
    if not any(map(any, missing)):
        return _as_tile(tile)
    if border != "shrink":
        return _as_tile(np.pad(tile, missing, border))  # type: ignore[call-overload]
    excluded = np.nan if tile.dtype.kind == "f" else EXCLUDED
    padded = inside = np.empty([stop - start for start, stop, _ in spans], _type_of_tile(tile))
    for axis, (before, after) in enumerate(missing):
        along = inside.swapaxes(0, axis)
        end = len(along) - after
        along[:before] = along[end:] = excluded
        inside = along[before:end].swapaxes(0, axis)
    inside[...] = tile
    return padded


def _as_tile(pixels: np.ndarray) -> np.ndarray:
    return np.require(pixels, _type_of_tile(pixels), ["C_CONTIGUOUS", "WRITEABLE"])


def _type_of_tile(pixels: np.ndarray) -> Any:
    return np.float64 if pixels.dtype.kind == "f" else np.int32
