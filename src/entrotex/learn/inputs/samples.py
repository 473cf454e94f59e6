"""The images that users hand over, named and with their masks, but not yet read."""

import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image

from entrotex.arrays.image import Image
from entrotex.arrays.unwrapping import BAND_DIMENSIONS, MOST_COLOURS
from entrotex.arrays.validity import is_alpha
from entrotex.errors import InputError, concerning
from entrotex.io.folders import find_images
from entrotex.io.formats import Values, check_pixels, pixel_limit
from entrotex.io.formats.axes import band_names
from entrotex.io.masks import open_mask, open_masked
from entrotex.io.names import masks_among
from entrotex.io.pairing import Companions
from entrotex.io.reading import AS_SAVED, Reading
from entrotex.io.sources import Source, find_sources


@dataclass(frozen=True)
class Sample:
    """An image and its mask, each a `Source` or whatever `Image.of` takes.

    Attributes
    ----------
    name : str
        What messages and tables call it.
    problem : str or None
        Why it cannot be used, if that is known before it is opened.
    region : str or None
        The one label, structure or polygon of the mask that is wanted.
    reading : Reading
        What the user has said of its pages and its pixel size.
    most_pixels : float
        A larger image is refused before it is decoded or resampled. See `check_pixels`.
    """

    name: str
    image: Any
    mask: Any = None
    problem: str | None = None
    region: str | None = None
    reading: Reading = AS_SAVED
    most_pixels: float = math.inf

    @property
    def sources(self) -> list[Source]:
        return [part for part in (self.image, self.mask) if isinstance(part, Source)]

    @property
    def source(self) -> Source:
        """The image's file. For an array it is only a name, for messages."""
        return self.image if isinstance(self.image, Source) else Source.file(Path(self.name))

    @property
    def files(self) -> list[Path]:
        """The files that its image and its mask are read from."""
        return [file for source in self.sources for file in source.parts()]

    def open(self, values: Values = "measured", is_stack: bool = False) -> Image:
        """With its mask, and with all its slices and frames. A raster's pixels stay on disk.

        A mask of one plane holds for every slice if `is_stack`, and else for the one that is shown.
        """
        if self.problem:
            raise InputError(self.problem)
        with concerning(self.name):
            with pixel_limit(self.most_pixels):
                image = self._masked(values, is_stack)
            pixels = math.prod(image.values.shape) // image.band_count
            check_pixels(self.name, pixels, image.band_count, self.most_pixels)
            return self.reading.sized(image, self.name)

    def with_axes(self, band_count: int | None = None, grid: Any = None) -> "Sample":
        """Settle whether a bare array's third axis holds bands or slices, by the shape of its
        labels' `grid`, or else by the `band_count` of a model."""
        shape: Any = getattr(self.image, "shape", ())
        if len(shape) < 3 or isinstance(self.image, Image) or hasattr(self.image, "dims"):
            return self
        is_grey_stack = shape == grid if grid else band_count == 1 and shape[-1] > MOST_COLOURS
        if len(shape) > 3 or is_grey_stack or shape[-1] == band_count or shape[:-1] == grid:
            axis = None if is_grey_stack and len(shape) == 3 else -1
            return replace(self, image=Image.of(self.image, None, axis, self.reading.alpha))
        return self

    def _masked(self, values: Values, is_stack: bool) -> Image:
        if isinstance(source := self.image, Source):
            source = replace(source, reading=replace(self.reading, pixel_size=None))
            if isinstance(self.mask, Source):
                return open_masked(source, self.mask, self.region, values)
            image = source.open(values)
        else:
            image = _from_memory(self.image, self.reading.alpha)
        if isinstance(mask := self.mask, Source):
            return image.masked(open_mask(mask, image, self.source))
        if mask is None:
            return image
        mask = without_colours(mask, image.shape)
        if is_stack and len(image.shape) == 3 and np.shape(mask) == image.shape[1:]:
            return image.masked(np.broadcast_to(np.ma.filled(mask, 0), image.shape))
        if is_stack and image.frame_axes:
            return image.masked(mask)
        return (shown_plane(image) if np.ndim(mask) == 2 else image).masked(mask)


def without_colours(mask: Any, grid: tuple[int, ...]) -> Any:
    """Of a mask in colour, the brightest band. Black and clear pixels are outside."""
    if np.shape(mask)[:-1] != grid:
        return mask
    bands = np.ma.filled(mask, 0)
    if bands.shape[-1] in (2, 4) and is_alpha(bands[..., -1], declared=False):
        shown = bands[..., :-1] * (bands[..., -1:] != 0)
        # If that leaves nothing, the last band holds black strokes, or one of several masks.
        bands = shown if shown.any() or bands[..., -1].all() else bands
    return bands.max(axis=-1)


def shown_plane(image: Image) -> Image:
    """The one plane that a viewer shows. A plain raster stays on disk."""
    is_plain = len(image.shape) == 2 and not image.frame_axes and image.place.nifti is None
    return image if is_plain else image.picture()


def as_samples(
    images: Iterable[Any],
    masks: Iterable[Any] | None = None,
    noun: str = "image",
    **reading: Any,
) -> list[Sample]:
    """Bind images to their masks and their reading options, so that they travel together.

    Every estimator takes the result in place of the images, also through scikit-learn's
    cross-validation and pipelines.

    Parameters
    ----------
    images : list, Series or stack of paths or arrays
    masks : list of paths or arrays, optional
        One for each image, or None in its place.
    noun : str
        What messages call an array, which has no name of its own.
    **reading
        `pages` and `pixel_size`, as for `TextureClassifier`; `series`, which of a file's images to
        read; `alpha`, whether a last band that looks like transparency is that; and `suv`,
        `resample_mask` and `mask_tolerance`, as the commands' options of those names.

    Returns
    -------
    list of Sample
    """
    shape: Any = getattr(images, "shape", ())
    is_colour = len(shape) == 3 and shape[2] <= MOST_COLOURS
    if is_colour or isinstance(images, str | os.PathLike | PIL.Image.Image | Image):
        raise InputError("give a list of images; put a single image in a list of one")
    if hasattr(images, "columns"):  # Iterating over a data frame would give its header.
        if shape[1] != 1:
            raise InputError(f"the table of images has {shape[1]} columns; give only the paths")
        images = np.asarray(images).ravel()
    if isinstance(masks, str | os.PathLike | PIL.Image.Image):
        raise InputError("`masks` is a list with one for each image; repeat a mask that they share")
    images = list(images)
    masks = [None] * len(images) if masks is None else listed_with_none(masks)
    if not images:
        raise InputError("the list of images is empty")
    if len(masks) != len(images):
        raise InputError(f"there are {len(images)} images but {len(masks)} masks")
    pairs = enumerate(zip(images, masks, strict=True))
    samples = [_sample(f"{noun} {index}", *pair) for index, pair in pairs]
    if (given := Reading(**reading)) == AS_SAVED:
        return samples
    return [replace(each, reading=merged(each.reading, given)) for each in samples]


def listed_with_none(values: Iterable[Any]) -> list[Any]:
    """With None in place of what pandas puts in an empty cell."""

    def is_empty(value: Any) -> bool:
        return math.isnan(value) if isinstance(value, float) else type(value).__name__ == "NAType"

    return [None if is_empty(value) else value for value in values]


def merged(reading: Reading, defaults: Reading) -> Reading:
    """`reading`, with the `defaults` for the options that it does not set."""
    said = {
        name: value for name, value in vars(reading).items() if value != getattr(AS_SAVED, name)
    }
    return replace(defaults, **said) if said else defaults


def source_if_path(given: Any) -> Any:
    return Source.file(Path(given)) if isinstance(given, str | os.PathLike) else given


@dataclass(frozen=True)
class SampleFinder:
    """Finds the images in folders, and pairs each with its mask.

    `masks` is one file for all images, or a folder in which they are found by name.
    """

    masks: str | Path | None = None
    region: str | None = None
    reading: Reading = AS_SAVED

    def __post_init__(self) -> None:
        if self.region is not None and self.masks is None:
            raise InputError("`region` selects part of a mask; give `masks` too")

    def __call__(self, paths: Sequence[Path], joins_series: bool = False) -> list[Sample]:
        """With `joins_series`, the files of a DICOM series make one sample, if all are there."""
        sources = [*map(Source.file, self.files(paths))]
        return self.paired(_with_series_joined(sources) if joins_series else sources)

    def files(self, paths: Sequence[Path]) -> list[Path]:
        """The files, and the images in the folders, but no mask that lies among them."""
        found, named = find_images(paths), set(paths)
        unwanted = masks_among(found)
        if self.masks is not None:
            place = Path(self.masks).resolve()
            inside = {path for path in found if path.resolve().is_relative_to(place)}
            unwanted |= inside if len(inside) < len(found) else set()
        return [path for path in found if path in named or path not in unwanted]

    def paired(self, files: Sequence[Path | Source]) -> list[Sample]:
        """A sample for each file. One that has no mask has that as its `problem`."""
        if not files:
            raise InputError("the list of images is empty")
        sources = [*map(source_if_path, files)]
        masks: Sequence[Source | InputError | None] = [None] * len(sources)
        if self.masks is not None:
            masks = Companions(Path(self.masks), sources).pair(sources)
        return [
            Sample(str(source.name), source, problem=str(mask))
            if isinstance(mask, InputError)
            else Sample(str(source.name), source, mask, None, self.region, self.reading)
            for source, mask in zip(sources, masks, strict=True)
        ]


def _with_series_joined(sources: list[Source]) -> list[Source]:
    slices = {each.files[0].resolve(): each for each in sources if each.format == "dicom"}
    folders = dict.fromkeys(each.name.parent for each in slices.values())
    series_of: dict[Source | None, Source] = {}
    for series in find_sources(folders) if len(slices) > 1 else ():
        members = [slices.get(file.resolve()) for file in series.files]
        if len(members) > 1 and all(members):
            series_of |= dict.fromkeys(members, series)
    return [*dict.fromkeys(series_of.get(e, e) for e in sources)] if series_of else sources


def _sample(title: str, image: Any, mask: Any) -> Sample:
    if isinstance(image, Sample):
        return image if mask is None else replace(image, mask=source_if_path(mask))
    name = os.fspath(image) if isinstance(image, str | os.PathLike) else title
    return Sample(name, source_if_path(image), source_if_path(mask))


def _from_memory(data: Any, alpha: bool | None) -> Image:
    """An array as an Image. For a model, a third axis that has no name holds the bands."""
    if isinstance(data, Image | PIL.Image.Image):
        return Image.of(data)
    for dimension in getattr(data, "dims", ()):
        if str(dimension).lower() in BAND_DIMENSIONS:
            return _with_band_names(Image.of(data, alpha=alpha), data, dimension)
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
    return Image.of(data, channel_axis=-1, alpha=alpha)


def _with_band_names(image: Image, array: Any, dimension: Any) -> Image:
    """A DataArray names its bands by their coordinates, or, from rioxarray, by `long_name`."""
    for names in (array[dimension].values.tolist(), array.attrs.get("long_name")):
        is_list = isinstance(names, list | tuple) and len(names) == len(image.bands)
        if is_list and all(isinstance(name, str) for name in names):
            return replace(image, bands=band_names(names))
    return image
