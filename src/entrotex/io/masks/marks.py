"""What the pixels of a mask or a label image mean, however they are spelled."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from entrotex.arrays.image import Image
from entrotex.arrays.regions import Region, pieces
from entrotex.arrays.storage import OnDisk, Read
from entrotex.arrays.validity import included
from entrotex.errors import InputError
from entrotex.io.sources import Source
from entrotex.io.windows import read_through

# Scaling in a header, or resampling onto the same grid, leaves whole numbers this far off at most.
HAIR = 0.05


def as_marks(source: Source) -> Image:
    """A mask, with one band that is not zero inside. A raster's stays on disk."""
    mask = source.open("stored")
    if isinstance(mask.values, OnDisk) and not (mask.bands or mask.lossy):
        return mask
    mask = source.loaded(mask)
    if mask.lossy:
        # Compression leaves faint ripples around every edge.
        brightness = np.ma.filled(mask.values, 0)
        brightness = brightness.max(axis=-1) if mask.bands else brightness
        return replace(mask, values=brightness > brightness.max() / 2, bands=())
    if mask.indexed:
        # A palette is in any order. If it shows black, that is the background; else index 0 is.
        shown = _marked(source.load("shown"))
        if shown.any() and not shown.all():
            return replace(mask, values=shown)
    return replace(mask, values=_marked(mask), bands=())


def _marked(mask: Image) -> np.ndarray:
    marks = included(mask.values)
    if mask.dtype.kind == "f":
        # A background that is a hair off zero is still the background.
        whole = _rounded(np.ma.filled(mask.values, 0)[marks])
        if whole is not None and whole.any():
            marks[marks] = whole != 0
    return np.asarray(marks.any(axis=-1)) if mask.bands else marks


def as_numbers(source: Source) -> tuple[Image, bool]:
    """Labels, as one whole number for each pixel, and whether those stand for colours."""
    stored = source.open("stored")
    if stored.lossy:
        raise InputError(
            f"{source.name} is compressed with loss, which blurs labels; save it as PNG"
        )
    if isinstance(stored.values, OnDisk) and not stored.bands:
        values = read_through(stored.values, partial(_read_whole_numbers, source.name))
        dtype = np.dtype(np.int64) if stored.dtype.kind == "f" else stored.dtype
        return replace(stored, values=replace(values, dtype=dtype)), False
    stored = source.loaded(stored)
    pixels = np.ma.filled(stored.values, 0)
    if stored.bands:
        if (pixels == pixels[..., :1]).all():
            pixels = pixels[..., 0]
        elif pixels.dtype == np.uint8 and pixels.shape[-1] == 3:
            colours = pixels @ np.array([1 << 16, 1 << 8, 1], np.int32)
            return replace(stored, values=colours, bands=()), True
        else:
            raise InputError(f"{source.name} has several bands; labels need one, or 8-bit colour")
    return replace(stored, values=_whole_numbers(source.name, pixels), bands=()), False


def _read_whole_numbers(name: Path, read: Read, box: Region, bands: tuple[int, ...]) -> np.ndarray:
    return _whole_numbers(name, np.ma.filled(read(box, bands), 0))


def _whole_numbers(name: Path, values: np.ndarray) -> np.ndarray:
    if values.dtype.kind != "f":
        return values
    numbers = np.zeros(values.shape, np.int64)
    for piece in pieces(values.shape):
        if values[piece].any():
            if (whole := _rounded(values[piece])) is None:
                raise InputError(f"{name} holds fractions; labels are whole numbers")
            numbers[piece] = whole
    return numbers


def _rounded(values: np.ndarray) -> np.ndarray | None:
    """None if any is more than a hair off a whole number. NaN and float's own nodata are 0."""
    values = np.where(np.abs(values) < 2.0**62, values, 0)
    whole = values.round()
    return whole if np.abs(values - whole).max(initial=0) <= HAIR else None
