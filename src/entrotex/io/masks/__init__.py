"""Masks and regions on an image's grid, from images, structure sets and polygons."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from entrotex.arrays.image import Image
from entrotex.arrays.storage import in_memory
from entrotex.arrays.validity import included
from entrotex.errors import InputError
from entrotex.io.formats import POLYGON_SUFFIXES, Values, read_errors
from entrotex.io.formats.axes import PAGE_AXES
from entrotex.io.masks.cutting import LabelledRegion, Labels, around_mask
from entrotex.io.masks.label_images import LabelImage, by_frame, frame_key
from entrotex.io.masks.pixel_values import read_mask
from entrotex.io.sources import Source

__all__ = [
    "Labels",
    "LabelledRegion",
    "around_mask",
    "open_classes",
    "open_labels",
    "open_mask",
    "open_masked",
]


def open_masked(
    source: Source, mask: Source | None, region: str | None = None, values: Values = "measured"
) -> Image:
    """The image of `source`, with the pixels outside `mask`, or its one `region`, excluded."""
    image = source.open(values)
    if mask is None:
        return image
    film = _times_as_frames(image)
    masks = _masks_by_frame(mask, film, source, region)
    if () in masks:
        return replace(image, mask=masks[()])
    # An Image has one mask, so those of single frames go into its values.
    own = (in_memory(masks[frame_key(frame)]) for frame, _ in film.frames())
    outside = ~np.array(list(map(included, own)))
    outside = outside.reshape(*film.values.shape[: len(film.frame_axes)], *film.shape)
    if image.bands:
        outside = outside[..., None] if film is image else np.moveaxis(outside, 0, -1)
    image = source.loaded(image)
    excluded = np.ma.getmaskarray(image.values) | outside
    return replace(image, values=np.ma.MaskedArray(image.values, excluded, fill_value=0))


def _times_as_frames(image: Image) -> Image:
    """The times of a NIfTI file are its bands, but each may have a mask of its own."""
    if image.place.nifti is None or not image.quantities:
        return image
    return replace(image, values=np.moveaxis(image.values, -1, 0), bands=(), frame_axes=("time",))


def open_mask(source: Source, image: Image, image_source: Source) -> Any:
    """Pixels on the image's grid that are not zero inside the mask; of its first frame."""
    return next(iter(_masks_by_frame(source, image, image_source, None).values()))


def open_labels(
    source: Source, image: Image, image_source: Source, region: str | None = None
) -> Labels:
    """The regions that `source` marks on `image`: all, or the one that is called `region`."""
    if drawn := _drawn(source, image, image_source, region):
        return drawn
    return LabelImage.open(_paged(source, image, image_source), image, image_source, region)


def open_classes(
    source: Source,
    image: Image,
    image_source: Source,
    column: str | None = None,
    region: str | None = None,
) -> tuple[Any, dict[int, int | str]]:
    """A class for each pixel, 0 for none, and each class's name if the file lists its classes.

    Names that are text are numbered within this file alone. Polygons, lines and points have their
    class in `column`. `region` chooses among a file's layers.
    """
    drawn = _drawn(source, image, image_source, region, strokes=True)
    return (drawn or open_labels(source, image, image_source, region)).classes(column)


def _masks_by_frame(
    source: Source, image: Image, image_source: Source, region: str | None
) -> dict[tuple[int, ...], Any]:
    if drawn := _drawn(source, image, image_source, region):
        return drawn.masks(image)
    source = _paged(source, image, image_source)
    if region is not None:
        return LabelImage.open(source, image, image_source, region).masks()
    return by_frame(read_mask(source, image, image_source), source, image, image_source)


def _paged(source: Source, image: Image, image_source: Source) -> Source:
    """With the `pages` that were declared for the image, if the marks fit it only so."""
    usual, pages = _paged_like(source, image), image_source.reading.pages
    if pages in (None, usual.reading.pages) or source.format not in ("tiff", "zarr"):
        return usual
    for each in (usual, replace(source, reading=replace(source.reading, pages=pages))):
        with suppress(InputError):
            marks = each.open("stored")
            if (marks.frame_axes, marks.shape) == (image.frame_axes, image.shape):
                return each
    return usual


def _paged_like(source: Source, image: Image) -> Source:
    """Marks have their image's axes, though tifffile names none, or calls short ones colours."""
    axes = (*image.frame_axes, *["depth"] * (len(image.shape) == 3))
    if source.format != "tiff" or not {*axes} <= {*PAGE_AXES}:
        return source
    if axes != ("depth",) and not (axes[1:] and _is_plain_copy(source, image)):
        return source
    return replace(source, reading=replace(source.reading, pages=",".join(axes)))


def _is_plain_copy(source: Source, image: Image) -> bool:
    """Whether a TIFF has the shape of the image's frames and grid, and no names for its axes."""
    import tifffile

    shape = image.values.shape[: len(image.frame_axes)] + image.shape
    with read_errors(source.name), tifffile.TiffFile(source.files[0]) as file:
        first = file.series[0]
        return "Q" in first.axes and tuple(size for size in first.shape if size > 1) == shape


def _drawn(
    source: Source, image: Image, image_source: Source, region: str | None, strokes: bool = False
) -> Any:
    """The polygons or the named structures in `source`; None if it is a plain image."""
    with source.unchanged(), read_errors(source.name), np.errstate(all="ignore"):
        if not source.format and source.name.suffix.lower() in (*POLYGON_SUFFIXES, ".json"):
            from entrotex.io.formats.gis.gdal import offline
            from entrotex.io.masks.polygons import Shapes

            with offline():  # Outside it, GDAL would also print its errors.
                return Shapes.open(source, image, image_source.name, region, strokes)
        if source.format not in ("dicom", "nrrd") or len(source.files) > 1:
            return None
        from entrotex.io.masks.structures import open_structures

        return open_structures(source, image, image_source, region)
