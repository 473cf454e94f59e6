"""What the pixels of a mask or a label image mean, however they are stored."""

import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from entrotex.arrays.image import Image
from entrotex.arrays.regions import Region, pieces
from entrotex.arrays.storage import OnDisk, Read, in_memory
from entrotex.arrays.validity import ROUNDING, counts_from_half, from_half, included
from entrotex.errors import InputError
from entrotex.io.formats import check_streamed
from entrotex.io.masks.label_boxes import PIECE_PIXELS
from entrotex.io.sources import Source

# In an image, more than this share of the pixels differ from the next; in a mask, far fewer.
TEXTURED, TEXTURED_RATIO = 0.5, 10
SAMPLED_ROWS = 16


def read_mask(source: Source, image: Image, image_source: Source) -> Image:
    """A mask, with one band that is not zero inside. A raster's stays on disk.

    An image that is given as its own mask only loses its zeros.
    """
    mask = _open_marks(source, image)
    is_separate = source.files != image_source.files
    may_be_soft = is_separate and mask.dtype.kind == "f"
    if isinstance(mask.values, OnDisk) and not (mask.bands or mask.lossy):
        if may_be_soft and _counts_from_half(source.name, mask.values):
            return replace(mask, values=mask.values.through(_read_from_half))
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
    if may_be_soft and _counts_from_half(source.name, mask.values):
        mask = replace(mask, values=from_half(mask.values))
    if image.frame_axes and mask.quantities and not mask.frame_axes:
        raise InputError(
            f"{source.name} has {mask.band_count} volumes, which are not one for each frame of "
            f"{image_source.name}; save one mask, or one for each frame"
        )
    marked = _marked(mask)
    is_paired = mask.bands and mask.band_count == image.band_count and not mask.is_colour
    if is_separate and is_paired and (included(mask.values) != marked[..., None]).any():
        warnings.warn(
            f"{source.name} has a different mask in each of its {mask.band_count} bands, "
            "but a pixel counts in all if any includes it; save one mask, and choose its `band`",
            stacklevel=1,
        )
    return replace(mask, values=marked, bands=())


def _open_marks(source: Source, image: Image) -> Image:
    """The stored values of a mask or labels, with a warning for each of two usual slips."""
    marks = source.open("stored")
    if image.frame_axes and marks.bands and not marks.frame_axes:
        marks = _bands_as_frames(source, marks, image)
    marks = marks.without_fills(source.name)
    if not isinstance(marks.values, np.ndarray):
        return marks
    if source.format == "picture" and not marks.indexed and np.ma.is_masked(marks.values):
        clear = marks.read()[1]
        assert clear is not None
        if 0 < np.count_nonzero(~(clear | _marked(marks))) < np.count_nonzero(clear):
            warnings.warn(
                f"{source.name} has black strokes on a transparent layer, and black counts as "
                "background; paint them in another colour",
                stacklevel=1,
            )
    if isinstance(image.values, np.ndarray) and _share_varying(marks) > TEXTURED > (
        TEXTURED_RATIO * _share_varying(image)
    ):
        warnings.warn(
            f"{source.name} looks like an image, and its image looks like a mask; "
            "check that they are not swapped",
            stacklevel=1,
        )
    return marks


def _bands_as_frames(source: Source, marks: Image, image: Image) -> Image:
    """If there is one for each frame. tifffile saves pages as colours or channels, unasked."""
    frames = image.values.shape[: len(image.frame_axes)]
    if marks.band_count == image.band_count and not marks.is_colour:
        return marks  # They could as well be one for each channel.
    if source.format == "tiff" and len(marks.shape) == 2:
        pages = replace(source, reading=replace(source.reading, pages="time")).open("stored")
        if pages.frame_axes and pages.values.shape[:1] == frames:
            return replace(pages, frame_axes=image.frame_axes)
    if marks.is_colour or (marks.band_count,) != frames:
        return marks
    values = np.moveaxis(source.loaded(marks).values, -1, 0)
    return replace(marks, values=values, bands=(), frame_axes=image.frame_axes)


def _share_varying(image: Image) -> float:
    """The share of the pixels, in a sample of the rows, that differ from their neighbour."""
    planes = np.asarray(image.values[..., 0] if image.bands else image.values)
    steps = (slice(None, None, size // SAMPLED_ROWS + 1) for size in planes.shape[:-1])
    rows = np.nan_to_num(planes[tuple(steps)])
    return np.count_nonzero(rows[..., 1:] != rows[..., :-1]) / rows.size


def _marked(mask: Image) -> np.ndarray:
    marks = included(mask.values)
    return np.asarray(marks.any(axis=-1)) if mask.bands else marks


def _counts_from_half(name: Path, values: Any) -> bool:
    check_streamed(values.shape)
    parts = (in_memory(values[piece]) for piece in pieces(values.shape, PIECE_PIXELS))
    return counts_from_half(parts, name)


def _read_from_half(read: Read, box: Region, bands: tuple[int, ...]) -> np.ndarray:
    return from_half(read(box, bands))


def read_labels(source: Source, image: Image) -> tuple[Image, bool]:
    """Labels, as one whole number for each pixel, and whether those stand for colours."""
    stored = _open_marks(source, image)
    if stored.lossy:
        raise InputError(
            f"{source.name} is compressed with loss, which blurs labels; save it as PNG"
        )
    if isinstance(stored.values, OnDisk) and not stored.bands:
        values = stored.values.through(partial(_read_whole_numbers, source.name))
        dtype = np.dtype(np.int64) if stored.dtype.kind == "f" else stored.dtype
        return replace(stored, values=replace(values, dtype=dtype)), False
    stored = source.loaded(stored)
    pixels = np.ma.filled(stored.values, 0)
    if stored.bands:
        if (pixels == pixels[..., :1]).all():
            pixels = pixels[..., 0]
        elif pixels.dtype == np.uint8 and pixels.shape[-1] == 3 and not stored.quantities:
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
    """None if any is more than `ROUNDING` off a whole number. NaN and float's own nodata are 0."""
    values = np.where(np.abs(values) < 2.0**62, values, 0)
    whole = values.round()
    return whole if np.abs(values - whole).max(initial=0) <= ROUNDING else None
