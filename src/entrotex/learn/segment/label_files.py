"""Read an image's labels: numbers, painted colours, polygons or structures."""

import re
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import PIL.Image
import PIL.ImageOps

from entrotex.arrays.image import Image
from entrotex.arrays.regions import Region
from entrotex.arrays.storage import OnDisk, Read, in_memory
from entrotex.errors import InputError, concerning
from entrotex.io.formats import read_errors
from entrotex.io.formats.picture import open_picture
from entrotex.io.masks import open_classes
from entrotex.io.masks.grids import on_grid
from entrotex.io.sources import Source
from entrotex.learn.segment.annotations import Annotation, LabelEncoding
from entrotex.learn.segment.paint import (
    BLACK,
    CLEAR,
    FEW_GREYS,
    colour_codes,
    distinct,
    hex_colour,
    usual_background,
    whiteness_of,
    without_blends,
)

BRIGHT_GREY = 128  # A grey image that stays darker holds numbers, and not brush marks.
MISSING = -(2**62)  # No label has this number.


def open_annotation(
    labels: Any, image: Image, image_source: Any, encoding: LabelEncoding
) -> Annotation:
    """The `labels` of `image`, from a `Source` or an array. `image_source` names the image."""
    if not isinstance(labels, Source):
        return _from_array(np.asanyarray(in_memory(labels)), image, encoding)
    annotation = _from_file(labels, image, image_source, encoding)
    if encoding.by_colour and annotation.colours:
        return replace(annotation, names={**annotation.colours})
    return annotation


def _from_file(
    source: Source, image: Image, image_source: Any, encoding: LabelEncoding
) -> Annotation:
    if source.format == "picture" and (drawn := _from_picture(source, image, encoding)):
        return drawn
    values, names = open_classes(
        source, image, image_source, encoding.class_column, encoding.region
    )
    texts = [name for name in names.values() if isinstance(name, str)]
    in_colour = texts and all(re.fullmatch("#[0-9a-f]{6}", name) for name in texts)
    if in_colour and source.format == "tiff" and (drawn := _from_picture(source, image, encoding)):
        return drawn
    with concerning(str(source.name)):
        if in_colour:
            colours = np.array([BLACK, *(int(name[1:], 16) for name in texts)])
            return _from_colours(colours[in_memory(values)], encoding)
        if names:
            return Annotation(values, _blanks_of_shapes(names, encoding), names)
        annotation = _from_numbers(values, encoding)
    if 0 in annotation.blanks or len(image.shape) > 2 or not source.format:
        return annotation
    stored = source.open("stored")
    if stored.bands or stored.frame_axes:
        return annotation
    pixels = stored.values
    known = pixels.through(_read_known) if isinstance(pixels, OnDisk) else _is_known(pixels)
    known = on_grid(replace(stored, values=known), source.name, image, image_source)
    return _without_missing(annotation, known)


def _blanks_of_shapes(names: dict[int, int | str], encoding: LabelEncoding) -> tuple[int, ...]:
    """Polygons and structures have 0 around them. Only "none" makes that a class among numbers."""
    if (ignored := encoding.ignored(0, False)) is None:
        return (0,) if any(isinstance(name, str) for name in names.values()) else ()
    is_set = encoding.ignore is not None
    return 0, *(value for value, name in names.items() if is_set and str(name) == str(ignored))


def _is_known(labels: np.ndarray) -> np.ndarray:
    """Neither NaN nor nodata. But a nodata value of 0 is often the background of full masks."""
    stored = np.asarray(labels)
    return np.isfinite(stored) & ~(np.ma.getmaskarray(labels) & (stored != 0))


def _read_known(read: Read, region: Region, bands: tuple[int, ...]) -> np.ndarray:
    return _is_known(read(region, bands))


def _without_missing(annotation: Annotation, known: Any) -> Annotation:
    """Missing labels, and those beyond a raster's edge, were read as 0, which is a class here."""
    values = annotation.values
    if isinstance(values, OnDisk):
        values = replace(values.through(partial(_read_if, known)), dtype=np.dtype(np.int64))
    elif not (known := in_memory(known)).all():
        values = np.where(known, values.astype(np.int64), MISSING)
    return replace(annotation, values=values, blanks=(*annotation.blanks, MISSING))


def _read_if(known: Any, read: Read, region: Region, bands: tuple[int, ...]) -> np.ndarray:
    is_known = in_memory(known[region])[..., None]
    return np.where(is_known, read(region, bands).astype(np.int64), MISSING)


def _from_array(given: np.ndarray, image: Image, encoding: LabelEncoding) -> Annotation:
    labels = np.ma.filled(given, 0)
    if labels.dtype == np.uint8 and labels.shape in [(*image.shape, 3), (*image.shape, 4)]:
        return _from_colours(colour_codes(labels), encoding)
    if np.squeeze(labels).shape != tuple(size for size in image.shape if size > 1):
        raise InputError(f"it has shape {image.shape}, but its labels have {labels.shape}")
    if labels.dtype.kind not in "biuf":
        raise InputError(f"its labels are {labels.dtype}; they must be whole numbers")
    if labels.dtype.kind == "f":
        labels = np.nan_to_num(labels, posinf=0, neginf=0)
        if (labels != labels.round()).any():
            raise InputError("its labels hold fractions; they must be whole numbers")
    whole = labels.reshape(image.shape).astype(int if labels.dtype.kind in "bf" else labels.dtype)
    annotation = Annotation(whole, (encoding.ignored(0, False),))
    if 0 in annotation.blanks:
        return annotation
    return _without_missing(annotation, _is_known(given).reshape(image.shape))


def _from_picture(source: Source, image: Image, encoding: LabelEncoding) -> Annotation | None:
    """The labels of a picture with a palette or with transparency; None for any other file."""
    with (
        source.unchanged(),
        read_errors(source.name),
        open_picture(source.files[0]) as data,
        PIL.Image.open(data) as file,
    ):
        is_indexed = file.mode == "P"
        if not (is_indexed or file.has_transparency_data) or file.mode.startswith("I"):
            return None
        upright = PIL.ImageOps.exif_transpose(file)
        stored, pixels = np.asarray(upright), np.asarray(upright.convert("RGBA"))
    if pixels.shape[:2] != image.shape:
        return None  # The reader of all other labels says so, or finds where they lie.
    codes, alpha = colour_codes(pixels), pixels[..., 3]
    with concerning(str(source.name)):
        if not is_indexed:
            is_layer = stored.ndim == 3 and (codes == CLEAR).any()
            return _from_colours(codes, encoding) if is_layer else None
        indices, firsts = np.unique(stored, return_index=True)
        shown = dict(zip(indices.tolist(), codes.ravel()[firsts].tolist(), strict=True))
        background = usual_background(codes)
        is_shuffled = background in shown.values() and shown.get(0) != background
        is_soft = len(distinct(alpha)) > 2 or len(shown) > FEW_GREYS
        if is_shuffled or is_soft or str(encoding.ignore).startswith("#"):
            return _from_colours(codes, encoding)
    colours = {index: hex_colour(code) for index, code in shown.items()}
    blanks = (encoding.ignored(0, False),)
    return Annotation(stored, blanks, {}, colours, True, whiteness_of(codes, background))


def _from_numbers(values: Any, encoding: LabelEncoding) -> Annotation:
    blank = encoding.ignored(0, False)
    is_grey = isinstance(values, np.ndarray) and values.dtype == np.uint8
    if not (is_grey and values.max() >= BRIGHT_GREY):
        return Annotation(values, (blank,))
    codes = without_blends(values.astype(np.int32) * 0x010101, encoding.ignored(0, True))
    colours = {code & 255: hex_colour(code) for code in distinct(codes).tolist() if code != CLEAR}
    greys = np.where(codes == CLEAR, CLEAR, codes & 255)
    return Annotation(greys, (CLEAR, blank), {}, colours, whiteness=whiteness_of(codes, BLACK))


def _from_colours(codes: np.ndarray, encoding: LabelEncoding) -> Annotation:
    usual = usual_background(codes)
    background = encoding.ignored(usual, True)
    cleaned = without_blends(codes, background)
    colours = {code: hex_colour(code) for code in distinct(cleaned).tolist() if code != CLEAR}
    blanks = (CLEAR, background)
    return Annotation(cleaned, blanks, {**colours}, colours, whiteness=whiteness_of(codes, usual))
