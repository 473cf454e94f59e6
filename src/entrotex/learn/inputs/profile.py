"""What a model remembers of its training images, and how a new image compares with them."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from entrotex.arrays.binning import checked_range
from entrotex.arrays.regions import regions, whole
from entrotex.arrays.storage import in_memory
from entrotex.arrays.units import describe_size
from entrotex.arrays.validity import included
from entrotex.arrays.value_range import Range
from entrotex.errors import InputError
from entrotex.io.folders import content_digest
from entrotex.io.formats import MAX_PIXELS
from entrotex.io.reading import Reading
from entrotex.io.sources import Source
from entrotex.learn.inputs.acquisition import Acquisition, FixedMask
from entrotex.learn.inputs.appearance import Appearance, Aspects, aspects_of
from entrotex.learn.inputs.bands import COLOUR, GREY, Bands
from entrotex.learn.inputs.depth import Depth
from entrotex.learn.inputs.opening import Input
from entrotex.learn.inputs.picture import Conversion
from entrotex.learn.inputs.planes import plane_of
from entrotex.learn.inputs.resampling import nearest
from entrotex.learn.inputs.samples import Sample, merged
from entrotex.learn.inputs.statistics import WINDOW, ImageStatistics

OVERSIZE = 1.75  # Times the longest side of any training image
PARTS_PER_SIDE, MOST_IMAGES_IN_PARTS = 4, 16


@dataclass(frozen=True)
class Profile:
    """What the training images were like.

    Attributes
    ----------
    acquisition : Acquisition
        The reading options, the pixel size and any fixed mask.
    bands : Bands
    depth : Depth
    appearance : Appearance
        The brightness, contrast, sharpness and clipping.
    shape : (rows, columns)
        The size of a typical image.
    oversize : float
        An image with a side this long is much larger than any.
    """

    acquisition: Acquisition
    bands: Bands
    depth: Depth
    appearance: Appearance
    shape: tuple[int, int]
    oversize: float

    @classmethod
    def learn(
        cls,
        images: Sequence[Input],
        value_range: Range | None = None,
        band: Any = None,
        by_parts: bool = False,
    ) -> "Profile":
        """The profile of the images that `survey` gave.

        With `by_parts`, an image that looks like a common part of these is familiar too, as a
        field of just one class is to a segmenter.
        """
        statistics, names = [each.statistics for each in images], [each.name for each in images]
        bands = Bands.learn(statistics, names, band)
        indices = [bands.find(each)[0] for each in statistics]
        depth = Depth.learn(statistics, indices, names, checked_range(value_range))
        shapes = sorted((each.shape for each in statistics), key=math.prod)
        rows, columns = shapes[len(shapes) // 2]
        oversize, unknown = OVERSIZE * max(map(max, shapes)), Appearance({}, {}, False)
        acquisition = _acquisition_of(images, len(bands.names))
        profile = cls(acquisition, bands, depth, unknown, (rows, columns), oversize)

        in_parts = images[:: len(images) // MOST_IMAGES_IN_PARTS + 1] if by_parts else []
        parts = [aspects for image in in_parts for aspects in profile._aspects_of_parts(image)]
        wholes = [aspects_of(each, profile.conversion(each)) for each in statistics]
        return replace(profile, appearance=Appearance.learn(wholes, parts))

    def _aspects_of_parts(self, image: Input) -> Iterator[Aspects]:
        conversion, stack = self.conversion(image.statistics), image.image
        plane = plane_of(stack, stack.plane_shown() if len(stack.shape) == 3 else 0)
        image.release()
        sides = tuple(math.ceil(size / PARTS_PER_SIDE) for size in plane.shape)
        for rows, columns in regions(whole(plane.shape), sides):
            corner = (slice(s.start, min(s.stop, s.start + WINDOW)) for s in (rows, columns))
            with suppress(InputError):  # It has no valid pixel.
                part = ImageStatistics.of(plane.crop(tuple(corner)))
                if not part.is_blank:
                    yield aspects_of(replace(part, shape=image.statistics.shape), conversion)

    @property
    def band_count(self) -> int:
        """How many bands its pictures have."""
        return len(self.bands.used)

    @property
    def is_multispectral(self) -> bool:
        """Whether its bands are other than one grey, or three colours on one scale."""
        return self.band_count not in (GREY, COLOUR) or len(set(self.depth.ranges)) > 1

    @property
    def value_range(self) -> Range | tuple[Range, ...] | None:
        """Black and white, for each band if they differ. None for a model of 8-bit images."""
        ranges = self.depth.ranges
        return ranges[0] if len(set(ranges)) == 1 else ranges or None

    @property
    def scale(self) -> tuple:
        """Equal for profiles that make the same pictures."""
        depth = self.depth
        return self.bands.names, self.bands.used, depth.ranges, depth.white, depth.dtypes

    def open(self, sample: Sample, is_stack: bool = False) -> Input:
        """The sample, read as the training images were."""
        sample = replace(sample, reading=self.acquisition.reading_for(sample))
        sample = sample.with_axes(len(self.bands.names)) if is_stack else sample
        return Input(sample, self.acquisition, is_stack)

    def conversion(self, image: ImageStatistics) -> Conversion:
        """How to convert an image, or any block of it. An error calls the image "it"."""
        bands, other_bands = self.bands.find(image)
        ranges, other_depth = self.depth.find(image, bands)
        mismatch = "; ".join(filter(None, (other_bands, other_depth, image.mismatch)))
        return Conversion(bands, ranges, mismatch or None)

    def rejection(self, image: ImageStatistics) -> str | None:
        """Why an image is unfamiliar whatever the model makes of it, if there is a reason."""
        conversion = self.conversion(image)
        by_appearance = self.appearance.rejection(aspects_of(image, conversion), image.is_blank)
        # A blank frame has equal bands and no range, which says nothing of its kind.
        if image.is_blank:
            return by_appearance or conversion.mismatch
        return conversion.mismatch or by_appearance

    def frame_rejection(self, image: Input) -> str | None:
        """The same for the first bad frame of a time series, which its overall statistics hide.

        A volume's slices are not judged one by one, since they may lie outside the specimen.
        """
        if not (image.is_stack and self.appearance.limits) or image.is_volume:
            return None
        frames, conversion = image.image, self.conversion(image.statistics)
        for index in range(frames.shape[0] if len(frames.shape) == 3 else 0):
            with suppress(InputError):  # It has no valid pixel.
                frame = ImageStatistics.of(plane_of(frames, index))
                aspects = aspects_of(frame, conversion)
                if reason := self.appearance.rejection(aspects, frame.is_blank):
                    return f"in frame {index + 1}, {reason}"
        return None

    def hint(self, image: ImageStatistics) -> str | None:
        """In plain words, how an image looks unlike most training images."""
        image = replace(image, shape=list(self.shape)) if self.is_oversized(image) else image
        return self.appearance.hint(aspects_of(image, self.conversion(image)))

    def is_oversized(self, image: ImageStatistics) -> bool:
        return max(image.shape) >= self.oversize

    def describe(self) -> str:
        """Such as "all 10 bands, 16-bit pixels from 0 to 4096, about 64 x 64"."""
        values = str(self.depth)
        if self.depth.extent is not None:
            ends = np.array(self.depth.ranges)
            values += f" from {ends.min():g} to {ends.max():g}"
        text = f"{self.bands}, {values}, about {self.shape[0]} x {self.shape[1]}"
        if size := self.acquisition.pixel_size:
            text += f", at {describe_size(size)} a pixel"
        return f"{text}, under one mask that the model keeps" if self.acquisition.mask else text

    def state(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Profile":
        """The inverse of `state`, which raises an error if the parts do not fit together."""
        bands = state["bands"]
        rows, columns = map(int, state["shape"])
        profile = cls(
            Acquisition.from_state(state["acquisition"]),
            Bands(tuple(map(str, bands["names"])), tuple(bands["used"]), bool(bands["knows_grey"])),
            Depth.from_state(state["depth"]),
            Appearance.from_state(state["appearance"]),
            (rows, columns),
            float(state["oversize"]),
        )
        used, known = profile.bands.used, range(len(profile.bands.names))
        fits = used and all(type(band) is int and band in known for band in used)
        if not (fits and len(profile.depth.ranges) in (0, len(used)) and min(rows, columns) > 0):
            raise ValueError("the bands, ranges and size do not fit together")
        return profile


def _acquisition_of(images: Sequence[Input], band_count: int) -> Acquisition:
    """The reading options, the pixel size and the mask that all the images share."""
    readings = [vars(each.sample.reading) for each in images]
    shared = {k: v for k, v in readings[0].items() if all(each[k] == v for each in readings)}
    # A last band that could be transparency is whatever gives the training images' bands.
    reading = merged(Reading(**shared), Reading(alpha=band_count not in (2, 4)))
    acquisition = Acquisition(reading, images[0].acquisition.pixel_size)

    first = images[0].sample
    if first.mask is None or not all(_is_same(first.mask, each.sample.mask) for each in images):
        return acquisition
    image = first.open()
    if image.mask is None or math.prod(image.shape) > MAX_PIXELS:
        return acquisition
    affine, inside = image.place.affine, included(in_memory(image.mask))
    if affine is None:
        inside = nearest(inside, acquisition.plane_for(image.shape, image.plane_pixel_size))
    mask = FixedMask(np.packbits(inside), inside.shape, affine, affine is None and len(images) > 1)
    return acquisition if inside.all() else replace(acquisition, mask=mask)


def _is_same(mask: Any, other: Any) -> bool:
    """Files are also the same if one is a copy of the other."""
    if isinstance(mask, Source) and isinstance(other, Source):
        return mask == other or _contents(mask) == _contents(other)
    if isinstance(mask, Source) or isinstance(other, Source):
        return False
    return mask is other or (other is not None and np.array_equal(mask, other))


def _contents(source: Source) -> list[bytes]:
    return [content_digest(file) for file in source.parts()]
