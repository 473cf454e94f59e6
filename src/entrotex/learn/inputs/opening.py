"""Open one image as a model sees it."""

import hashlib
import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from entrotex.arrays.geometry import Geometry
from entrotex.arrays.image import Image
from entrotex.arrays.regions import bounding_box, corner_of
from entrotex.arrays.storage import in_memory
from entrotex.errors import InputError
from entrotex.io.folders import content_digest
from entrotex.io.formats import Values, check_pixels, check_size, check_streamed
from entrotex.io.reading import Reading
from entrotex.io.sources import Source
from entrotex.learn import cache
from entrotex.learn.inputs.acquisition import Acquisition, PixelSize
from entrotex.learn.inputs.copies import fingerprint
from entrotex.learn.inputs.planes import slice_count
from entrotex.learn.inputs.resampling import resampled
from entrotex.learn.inputs.samples import Sample, shown_plane
from entrotex.learn.inputs.statistics import NO_VALID_PIXEL, ImageStatistics

AS_GIVEN = Acquisition()
PIXELS_PER_WORK = 512**2  # Mapping this many costs a network at least what naming an image does.


class _Opened(NamedTuple):
    original: Image
    pixel_size: PixelSize | None
    is_volume: bool
    mismatch: str | None


class Input:
    """A sample as a model sees it: read with its options, under its mask, at its pixel size.

    Pixels are decoded when they are first needed, which may be never if the cache knows the image.

    Parameters
    ----------
    sample : Sample
    acquisition : Acquisition
    is_stack : bool
        Whether the task maps all the slices, of which any number may stay on disk. Otherwise it
        sees the one plane that a viewer shows, in memory and cropped to its valid pixels.
    """

    values: ClassVar[Values] = "measured"

    def __init__(
        self, sample: Sample, acquisition: Acquisition = AS_GIVEN, is_stack: bool = False
    ) -> None:
        if sample.problem:
            raise InputError(sample.problem)
        self.sample, self.name = sample, sample.name
        self.acquisition, self.is_stack = acquisition, is_stack

    @property
    def original(self) -> Image:
        """The image on its own grid, which is the answer's. Times or positions become slices."""
        return self._opened.original

    @property
    def is_volume(self) -> bool:
        """Whether the slices are neighbours in space, and not times or positions."""
        return self._opened.is_volume

    @property
    def geometry(self) -> Geometry:
        """That of `original`, by which areas and objects are measured."""
        return Geometry.of(self.original, self.is_volume)

    @property
    def image(self) -> Image:
        """The image at the model's pixel size."""
        return self._prepared[0]

    @property
    def corner(self) -> tuple[int, ...]:
        """Where `image` starts in the uncropped plane."""
        return self._prepared[1]

    @property
    def zoom(self) -> np.ndarray:
        """How many of the model's pixels span one of the original's, down and across."""
        return np.divide(self._plane, self.original.shape[-2:])

    @property
    def is_resampled(self) -> bool:
        return self._plane != self.original.shape[-2:]

    @cached_property
    def work(self) -> float:
        """How many small images a network could name in the time that it needs for this one."""
        return max(math.prod(self.original.shape) / PIXELS_PER_WORK, 1) if self.is_stack else 1

    @cached_property
    def statistics(self) -> ImageStatistics:
        if self.is_stack:  # Hashing a whole raster would take longer than sampling it.
            return self._measured()
        text = cache.cached(
            f"statistics {self._digest} {self._reading} {self.acquisition.pixel_size}",
            lambda: np.array(json.dumps(vars(self._measured())).encode()),
        )
        return ImageStatistics(**json.loads(text.item()))

    @cached_property
    def fingerprint(self) -> np.ndarray:
        """The summary of the plane that `copies.find_copies` compares."""
        is_grey = self.statistics.is_grey
        return cache.cached(
            f"fingerprint {self.key}",
            lambda: fingerprint(self.image.band(1) if is_grey else self.image),
        )

    @property
    def key(self) -> str:
        """The cache's key for `image`. Options that make no difference to it are left out."""
        return f"{self._digest} {self.statistics.names} {self.statistics.shape}"

    @cached_property
    def _digest(self) -> str:
        """A hash of the content, whatever the file's name or place."""
        sample, fixed = self.sample, self.acquisition.mask if self.sample.mask is None else None
        choices = replace(self._reading, pixel_size=None, alpha=None), sample.region, self.values
        # Whether a fixed mask fits the image depends on its place, and on the model's pixel size.
        place = fixed and (np.asarray(fixed.affine).tolist(), self.acquisition.pixel_size)
        masking = fixed and (fixed.shape, fixed.is_required, place)
        settings = *choices, self.acquisition.excludes_fills, masking
        content = hashlib.sha256(repr(settings).encode())
        for source in sample.sources:
            if source.format is None and source is sample.image:
                source.open()  # It raises an error that names the cause.
            # Reading the pixels is checked against the same version of the files.
            with source.unchanged():
                for file in source.parts():
                    content.update(content_digest(file))
        for array in [*self._arrays(), *([fixed.bits] if fixed else [])]:
            content.update(f"{array.dtype.str} {array.shape}".encode())
            content.update(np.ascontiguousarray(array).data)
        return content.hexdigest()

    @property
    def bytes_held(self) -> int:
        opened = vars(self).get("_opened")
        images = [opened.original, *vars(self).get("_prepared", ())[:1]] if opened else []
        return max((getattr(each.values, "nbytes", 0) for each in images), default=0)

    def release(self) -> None:
        """Free the pixels. They are decoded again if they are needed."""
        for name in ("_opened", "_prepared"):
            vars(self).pop(name, None)

    @property
    def _reading(self) -> Reading:
        return self.acquisition.reading_for(self.sample)

    @property
    def _plane(self) -> tuple[int, ...]:
        return self.acquisition.plane_for(self.original.shape, self._opened.pixel_size)

    @cached_property
    def _opened(self) -> _Opened:
        given = self._reading
        # The model's own pixel size is only a default, so a file that differs gets no warning.
        is_default = given.pixel_size == self.acquisition.reading.pixel_size
        sample = replace(
            self.sample, reading=replace(given, pixel_size=None) if is_default else given
        )
        with self._naming_remembered_options():
            image = sample.open(self.values, self.is_stack)
        image = image if image.plane_pixel_size else given.sized(image, self.name)
        if image.unit == "mm" and image.plane_steps == (1, 1):
            # That may be only a scan's default, but nothing says otherwise.
            image = replace(image, nominal=False)
        image = _without_fills(image, self.name) if self.acquisition.excludes_fills else image
        size = image.plane_pixel_size
        mismatch = self.acquisition.scale_mismatch(size)
        if sample.mask is None:
            image, misfit = self.acquisition.masked(image, size)
            mismatch = mismatch or misfit
        if self.is_stack:
            return _Opened(_as_stack(image), size, len(image.shape) == 3, mismatch)
        return _Opened(self._shown(image), size, False, mismatch)

    @contextmanager
    def _naming_remembered_options(self) -> Iterator[None]:
        """An error about an option that the user did not give must say where that came from."""
        try:
            yield
        except InputError as error:
            for name in ("pages", "series"):
                value = getattr(self.acquisition.reading, name)
                if value and value == getattr(self._reading, name) and f"`{name}`" in str(error):
                    remark = f"the model was trained with `{name}` {value}"
                    raise InputError(f"{error} ({remark})") from error
            raise

    def _shown(self, image: Image) -> Image:
        plane = shown_plane(image)
        if isinstance(self.sample.image, Source):
            check_size(self.name, plane.shape, plane.band_count)
        return plane.loaded()

    @cached_property
    def _prepared(self) -> tuple[Image, tuple[int, ...]]:
        image = self.original
        if self.is_resampled:
            name = f"{self.name}, at the model's pixel size,"
            pixels = slice_count(image) * math.prod(self._plane)
            check_pixels(name, pixels, image.band_count, self.sample.most_pixels)
            image = resampled(image, self._plane)
        if self.is_stack:
            return image, (0, 0)
        if self.is_resampled:
            check_size(self.name, image.shape, image.band_count)
        image = image.loaded()
        if (excluded := image.read()[1]) is None:
            return image, (0, 0)
        if (box := bounding_box(~excluded)) is None:
            raise InputError(NO_VALID_PIXEL.replace("it", self.name, 1))
        return image.crop(box), corner_of(box)

    def _measured(self) -> ImageStatistics:
        opened = self._opened
        statistics = ImageStatistics.of(self.image, self.acquisition.excludes_fills)
        if self.is_resampled and statistics.is_deep:  # Interpolation hides the steps of 8 bits.
            statistics = replace(statistics, white=ImageStatistics.of(self.original).white)
        return replace(statistics, pixel_size=opened.pixel_size, mismatch=opened.mismatch)

    def _arrays(self) -> list[np.ndarray]:
        """The parts of the sample that are in memory and not in files, for its hash."""
        mask = self.sample.mask
        if not isinstance(self.sample.image, Source):
            image, size = self.original, self._opened.pixel_size
            parts = [*image.arrays(), np.array(image.bands), np.array(size or ())]
        elif mask is None or isinstance(mask, Source):
            return []
        else:
            parts = [Image.of(mask, channel_axis=None).loaded().values]
        return [np.asarray(each) for part in parts for each in (part, np.ma.getmask(part))]


def _without_fills(image: Image, name: str) -> Image:
    """Exclude undeclared nodata, unless no pixel would be left: such an image is blank."""
    cleaned = image.without_fills(name)
    if cleaned is image or not np.ma.isMaskedArray(cleaned.values):
        return cleaned
    excluded = np.ma.getmaskarray(cleaned.values).reshape(-1, image.band_count).any(axis=1)
    return image if excluded.all() else cleaned


def _as_stack(image: Image) -> Image:
    check_streamed(image.shape)
    if len(image.frame_axes) + len(image.shape) > 3:
        raise InputError(
            f"it has more axes than a stack, among them {image.frame_axes[0]}; "
            "save each of those frames on its own"
            if image.frame_axes
            else f"it has shape {image.shape}; give a plane or a stack of planes"
        )
    if not image.frame_axes:
        return image
    values = in_memory(image.values)
    shape = (len(values), *image.shape)
    mask = None if image.mask is None else np.broadcast_to(in_memory(image.mask), shape)
    place = replace(image.place, is_film=image.frame_axes == ("time",))
    stack = replace(image, values=values, mask=mask, frame_axes=(), place=place)
    return stack.with_steps(image.spacing or (), image.unit)  # Time is no depth.
