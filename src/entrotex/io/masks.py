"""Read masks and label images, however they are spelled."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from entrotex.arrays.image import Image
from entrotex.arrays.validity import included
from entrotex.errors import InputError
from entrotex.io.grids import on_grid
from entrotex.io.sources import Source

MAX_REGIONS = 1_000_000


@dataclass(frozen=True)
class Region:
    """The pixels of one label: `inside` marks them within the image's `box`."""

    label: int | str
    box: tuple[slice, ...]
    inside: np.ndarray


def open_masked(source: Source, mask: Source | None) -> Image:
    """The image of `source`, with the pixels outside `mask` excluded."""
    image = source.open()
    return image if mask is None else replace(image, mask=open_mask(mask, image, source))


def open_mask(source: Source, image: Image, image_source: Source) -> Any:
    """Pixels on the image's grid, which `included` turns into a mask. A GeoTIFF's stay on disk."""
    mask = source.open(indices=True)
    if mask.bands or mask.lossy or isinstance(mask.values, np.ndarray):
        mask = replace(mask, values=_as_mask(source, source.loaded(mask)), bands=())
    return on_grid(mask, source.name, image, image_source.name)


def _as_mask(source: Source, mask: Image) -> np.ndarray:
    if mask.lossy:
        # Compression leaves faint ripples around every edge.
        brightness = np.ma.filled(mask.values, 0)
        brightness = brightness.max(axis=-1) if mask.bands else brightness
        return brightness > brightness.max() / 2
    if mask.indexed:
        # A palette is in any order. If it shows black, that is the background; else index 0 is.
        shown = _marked(source.load())
        if shown.any() and not shown.all():
            return shown
    return _marked(mask)


def _marked(mask: Image) -> np.ndarray:
    marks = included(mask.values)
    return np.asarray(marks.any(axis=-1)) if mask.bands else marks


def read_regions(source: Source, image: Image, image_source: Source) -> Iterator[Region]:
    """Each non-zero value of a label image, in order; for a colour image, each colour but black."""
    from scipy.ndimage import find_objects

    stored = source.load(indices=True)
    values, in_colour = _label_values(source, stored)
    labels = on_grid(
        replace(stored, values=values, bands=()), source.name, image, image_source.name
    )

    # Number the labels 1, 2, 3, ..., so that nothing depends on how large they are.
    marked = labels != 0
    present = np.unique(labels[marked])
    if not 0 < len(present) <= MAX_REGIONS:
        raise InputError(
            f"{source.name} has {len(present):,} labels besides 0; it needs 1 to {MAX_REGIONS:,}"
        )
    numbers = np.zeros(labels.shape, np.min_scalar_type(len(present)))
    numbers[marked] = np.searchsorted(present, labels[marked]) + 1
    for number, (label, box) in enumerate(zip(present, find_objects(numbers), strict=True), 1):
        yield Region(f"#{label:06x}" if in_colour else int(label), box, numbers[box] == number)


def _label_values(source: Source, stored: Image) -> tuple[np.ndarray, bool]:
    """One whole number per pixel, and whether it stands for a colour."""
    if stored.lossy:
        raise InputError(
            f"{source.name} is compressed with loss, which blurs labels; "
            "save it as PNG, or give it as --mask"
        )
    values = np.ma.filled(stored.values, 0)
    if stored.bands:
        if (values == values[..., :1]).all():
            values = values[..., 0]
        elif values.dtype == np.uint8 and values.shape[-1] == 3:
            return values @ np.array([1 << 16, 1 << 8, 1], np.int32), True
        else:
            raise InputError(f"{source.name} has several bands; labels need one, or 8-bit colour")
    if values.dtype.kind == "f":
        values = np.where(np.isfinite(values), values, 0)
        # Scaling in a NIfTI header leaves whole numbers a little off.
        if np.abs(values - values.round()).max() > 1e-3:
            raise InputError(f"{source.name} holds fractions; labels are whole numbers")
        values = values.round()
    return values, False
