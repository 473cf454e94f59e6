"""One image's labels, from a file or an array, however they are spelled."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import PIL.Image
import PIL.ImageOps

from entrotex.arrays.image import Image
from entrotex.arrays.storage import in_memory
from entrotex.errors import InputError, concerning
from entrotex.io.formats import reading
from entrotex.io.masks import open_classes
from entrotex.io.sources import Source
from entrotex.learn.segment import paint

BRIGHT_GREY = 128  # A grey image that stays darker holds numbers, and not brush marks.


@dataclass(frozen=True)
class Spelling:
    """How labels are to be read.

    Attributes
    ----------
    class_column : str, optional
        The attribute of polygons that holds their class.
    ignore : int or str, optional
        The number or "#rrggbb" that marks no class, or "none" if every pixel has one.
    """

    class_column: str | None = None
    ignore: int | str | None = None

    def __post_init__(self) -> None:
        if self.ignore is not None and not re.fullmatch(
            r"none|-?\d+|#[0-9a-fA-F]{6}", str(self.ignore)
        ):
            raise InputError(f"`ignore` is {self.ignore}; give a number, a #rrggbb colour or none")

    def ignored(self, default: int, in_colour: bool) -> int | None:
        if self.ignore is None:
            return default
        if (text := str(self.ignore)) == "none":
            return None
        if text.startswith("#"):
            colour = int(text[1:], 16)
            return colour if in_colour or colour % 0x010101 else colour & 255
        return int(text) * (0x010101 if in_colour else 1)


@dataclass(frozen=True)
class Annotation:
    """Whole `values` on an image's grid, in memory or on disk, of which `blanks` mark no class.

    Across files, a class is known by its entry in `names`, or else by its value. `palette` has
    the colour in which each value is shown.
    """

    values: Any
    blanks: tuple[int | None, ...]
    names: dict[int, str] = field(default_factory=dict)
    palette: dict[int, str] = field(default_factory=dict)


def open_annotation(labels: Any, image: Image, image_source: Any, spelling: Spelling) -> Annotation:
    """`labels` is a `Source` or an array. Without a file, `image_source` is the image's name."""
    if not isinstance(labels, Source):
        return _from_array(np.ma.filled(in_memory(labels), 0), image, spelling)
    if labels.format == "picture" and (drawn := _from_picture(labels, image, spelling)):
        return drawn
    values, names = open_classes(labels, image, image_source, spelling.class_column)
    in_colour = names and all(re.fullmatch("#[0-9a-f]{6}", name) for name in names.values())
    if in_colour and labels.format == "tiff" and (drawn := _from_picture(labels, image, spelling)):
        return drawn
    with concerning(str(labels.name)):
        if in_colour:
            colours = np.array([paint.BLACK, *(int(name[1:], 16) for name in names.values())])
            return _from_colours(colours[in_memory(values)], spelling)
        return Annotation(values, (0,), names) if names else _from_numbers(values, spelling)


def _from_array(labels: np.ndarray, image: Image, spelling: Spelling) -> Annotation:
    if labels.dtype == np.uint8 and labels.shape in [(*image.shape, 3), (*image.shape, 4)]:
        return _from_colours(paint.colour_codes(labels), spelling)
    if np.squeeze(labels).shape != tuple(size for size in image.shape if size > 1):
        raise InputError(f"it has shape {image.shape}, but its labels have {labels.shape}")
    if labels.dtype.kind not in "biuf":
        raise InputError(f"its labels are {labels.dtype}; they must be whole numbers")
    if labels.dtype.kind == "f":
        labels = np.nan_to_num(labels, posinf=0, neginf=0)
        if (labels != labels.round()).any():
            raise InputError("its labels hold fractions; they must be whole numbers")
    whole = labels.reshape(image.shape).astype(int if labels.dtype.kind in "bf" else labels.dtype)
    return Annotation(whole, (spelling.ignored(0, False),))


def _from_picture(source: Source, image: Image, spelling: Spelling) -> Annotation | None:
    """A palette, or a layer with transparency: what a paint program knows and an image does not."""
    with source.unchanged(), reading(source.name), PIL.Image.open(source.files[0]) as file:
        is_indexed = file.mode == "P"
        if not (is_indexed or file.has_transparency_data) or file.mode.startswith("I"):
            return None
        upright = PIL.ImageOps.exif_transpose(file)
        stored, pixels = np.asarray(upright), np.asarray(upright.convert("RGBA"))
    if pixels.shape[:2] != image.shape:
        return None  # The reader of all other labels says so, or finds where they lie.
    codes, alpha = paint.colour_codes(pixels), pixels[..., 3]
    with concerning(str(source.name)):
        if not is_indexed:
            is_layer = stored.ndim == 3 and (codes == paint.CLEAR).any()
            return _from_colours(codes, spelling) if is_layer else None
        indices, firsts = np.unique(stored, return_index=True)
        shown = dict(zip(indices.tolist(), codes.ravel()[firsts].tolist(), strict=True))
        background = paint.background_of(codes)
        is_shuffled = background in shown.values() and shown.get(0) != background
        is_soft = len(paint.shades(alpha)) > 2 or len(shown) > paint.FEW_GREYS
        if is_shuffled or is_soft or str(spelling.ignore).startswith("#"):
            return _from_colours(codes, spelling)
        palette = {index: f"#{code:06x}" for index, code in shown.items() if code != paint.CLEAR}
        return replace(_from_numbers(stored, spelling), palette=palette)


def _from_numbers(values: Any, spelling: Spelling) -> Annotation:
    blank = spelling.ignored(0, False)
    is_grey = isinstance(values, np.ndarray) and values.dtype == np.uint8
    if is_grey and values.max() >= BRIGHT_GREY:
        background = spelling.ignored(0, True)
        meant = paint.without_blends(values.astype(np.int32) * 0x010101, background)
        return Annotation(np.where(meant < 0, meant, meant & 255), (paint.CLEAR, blank))
    return Annotation(values, (blank,))


def _from_colours(codes: np.ndarray, spelling: Spelling) -> Annotation:
    background = spelling.ignored(paint.background_of(codes), True)
    codes = paint.without_blends(codes, background)
    names = {colour: f"#{colour:06x}" for colour in paint.shades(codes).tolist()}
    return Annotation(codes, (paint.CLEAR, background), names)
