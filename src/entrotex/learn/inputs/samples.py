"""The images that users hand over, named and with their masks, but not yet read."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import PIL.Image

from entrotex.arrays.image import Image
from entrotex.arrays.regions import bounding_box, corner_of
from entrotex.arrays.unwrapping import BAND_DIMENSIONS, MOST_COLOURS
from entrotex.errors import InputError, concerning
from entrotex.io.folders import find_images
from entrotex.io.formats import Values
from entrotex.io.masks import open_mask, open_masked
from entrotex.io.names import masks_among
from entrotex.io.pairing import Companions
from entrotex.io.sources import Source


@dataclass(frozen=True)
class Sample:
    """An image and its mask, each a `Source` or whatever `Image.of` takes.

    `problem` is why it cannot be used, if that is known before it is opened.
    """

    name: str
    image: Any
    mask: Any = None
    problem: str | None = None

    values: ClassVar[Values] = "measured"

    @property
    def sources(self) -> list[Source]:
        return [part for part in (self.image, self.mask) if isinstance(part, Source)]

    @property
    def files(self) -> list[Path]:
        """All that its pixels are read from."""
        return [file for source in self.sources for file in source.parts()]

    def arrays(self) -> list[np.ndarray]:
        """All of its content that is in no file."""
        if not isinstance(self.image, Source):
            image = self.open().loaded()
            parts = [*image.arrays(), np.array(image.bands)]
        elif self.mask is None or isinstance(self.mask, Source):
            return []
        else:
            parts = [Image.of(self.mask, channel_axis=None).loaded().values]
        return [np.asarray(each) for part in parts for each in (part, np.ma.getmask(part))]

    def open_whole(self) -> Image:
        """With its mask, and with all its slices and frames. A raster's pixels stay on disk."""
        if self.problem:
            raise InputError(self.problem)
        with concerning(self.name):
            is_file = isinstance(self.image, Source)
            if is_file and isinstance(self.mask, Source):
                return open_masked(self.image, self.mask, values=self.values)
            image = self.image.open(self.values) if is_file else _from_memory(self.image)
            if isinstance(self.mask, Source):
                return image.masked(open_mask(self.mask, image, Source.file(Path(self.name))))
            if self.mask is None:
                return image
            mask = self.mask
            if np.ndim(mask) == 3 and np.shape(mask)[:2] == image.shape:  # It is in colour.
                mask = np.ma.filled(mask, 0).max(axis=2)
            # A mask of one plane was drawn on the slice that is shown.
            return (_plane(image) if np.ndim(mask) == 2 else image).masked(mask)

    def open(self) -> Image:
        """The one plane that a viewer shows."""
        return _plane(self.open_whole())

    def read(self) -> tuple[Image, tuple[int, ...]]:
        """That plane in memory, cropped to the pixels that count, and the corner of the crop."""
        image = self.open()
        image = self.image.loaded(image) if isinstance(self.image, Source) else image.loaded()
        if (excluded := image.read()[1]) is None:
            return image, (0, 0)
        if (box := bounding_box(~excluded)) is None:
            raise InputError(f"{self.name} has no pixel that is not masked, transparent or NaN")
        return image.crop(box), corner_of(box)


def as_samples(
    images: Iterable[Any], masks: Iterable[Any] | None = None, noun: str = "image"
) -> list[Sample]:
    """From a list, a Series or a stack of paths or images, and as many masks."""
    shape: Any = getattr(images, "shape", ())
    is_colour = len(shape) == 3 and shape[2] <= MOST_COLOURS
    if is_colour or isinstance(images, str | os.PathLike | PIL.Image.Image | Image):
        raise InputError("give a list of images; put a single image in a list of one")
    if hasattr(images, "columns"):  # Iterating over a data frame would give its header.
        if shape[1] != 1:
            raise InputError(f"the table of images has {shape[1]} columns; give only the paths")
        images = np.asarray(images).ravel()
    images = list(images)
    masks = [None] * len(images) if masks is None else list(masks)
    if not images:
        raise InputError("the list of images is empty")
    if len(masks) != len(images):
        raise InputError(f"there are {len(images)} images but {len(masks)} masks")
    pairs = enumerate(zip(images, masks, strict=True))
    return [_sample(f"{noun} {index}", *pair) for index, pair in pairs]


def images_in(paths: Sequence[Path], masks: str | Path | None = None) -> list[Path]:
    """The files, and the images in the folders, but no mask that lies among them."""
    found, named = find_images(paths), set(paths)
    unwanted = masks_among(found)
    if masks is not None:
        place = Path(masks).resolve()
        inside = {path for path in found if path.resolve().is_relative_to(place)}
        unwanted |= inside if len(inside) < len(found) else set()
    return [path for path in found if path in named or path not in unwanted]


def paired_samples(paths: Sequence[Path], masks: str | Path | None) -> list[Sample]:
    """Files with their masks: one for all, or a folder in which they are found by name."""
    samples = as_samples(paths)
    if masks is None:
        return samples
    sources = [sample.image for sample in samples]
    partners = Companions(Path(masks), sources).pair(sources)
    return [
        replace(sample, problem=str(mask))
        if isinstance(mask, InputError)
        else replace(sample, mask=mask)
        for sample, mask in zip(samples, partners, strict=True)
    ]


def _sample(title: str, image: Any, mask: Any) -> Sample:
    if isinstance(image, Sample):
        return image
    name = os.fspath(image) if isinstance(image, str | os.PathLike) else title
    return Sample(name, _source_if_path(image), _source_if_path(mask))


def _source_if_path(given: Any) -> Any:
    return Source.file(Path(given)) if isinstance(given, str | os.PathLike) else given


def _plane(image: Image) -> Image:
    is_plain = len(image.shape) == 2 and not image.frame_axes and image.place.nifti is None
    return image if is_plain else image.picture()


def _from_memory(data: Any) -> Image:
    """A model takes pictures, so a third axis that has no name is the bands."""
    named = {str(name).lower() for name in getattr(data, "dims", ())}
    if isinstance(data, Image | PIL.Image.Image) or named & BAND_DIMENSIONS:
        return Image.of(data)
    shape = Image.of(data, channel_axis=None).shape
    if len(shape) == 2:
        return Image.of(data, channel_axis=None)
    if len(shape) != 3:
        raise InputError(
            f"it has shape {np.shape(data)}; an image is a path, "
            "or numbers of shape (rows, columns) or (rows, columns, bands)"
        )
    if shape[2] > MOST_COLOURS and 2 * shape[0] <= min(shape[1:]):
        raise InputError(
            f"it has shape {shape}; move its bands to the last axis, or give one slice"
        )
    return Image.of(data, channel_axis=-1)
