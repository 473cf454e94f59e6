"""The planes of a stack, and windows of a plane that may be larger than memory."""

from dataclasses import dataclass

import numpy as np

from entrotex.arrays.image import Image
from entrotex.arrays.regions import Region, relative_to, whole
from entrotex.learn.inputs.picture import Conversion, Picture


def slice_count(image: Image) -> int:
    return image.shape[0] if len(image.shape) == 3 else 1


def slices_of(image: Image) -> list[Image]:
    """A stack's slices, each as a stack of one that is not yet read; or else the plane."""
    if len(image.shape) == 2:
        return [image]
    _, *plane = whole(image.shape)
    return [image.crop((slice(at, at + 1), *plane)) for at in range(slice_count(image))]


def plane_of(image: Image, index: int) -> Image:
    """A slice of a stack, or the image itself if it is one plane."""
    if len(image.shape) == 2:
        return image
    # Pixels on disk can be cut only by slices.
    thin = image.crop((slice(index, index + 1), slice(None), slice(None))).loaded()
    return thin.crop((0,))  # type: ignore[arg-type]


@dataclass(frozen=True)
class Scene:
    """A plane of this `shape`, of which `image` holds the `extent`."""

    image: Image
    conversion: Conversion
    shape: tuple[int, ...]
    extent: Region

    @classmethod
    def of(cls, image: Image, conversion: Conversion) -> "Scene":
        return cls(image, conversion, image.shape, whole(image.shape))

    def valid(self, region: Region) -> np.ndarray | None:
        """Which pixels count. None if all do."""
        excluded = self.crop(region).read()[1]
        return None if excluded is None else ~excluded

    def window(self, region: Region) -> Picture:
        """A region that may reach past the edges. What is missing or excluded is mirrored in.

        A flat colour in its place would be a texture of its own, with a strong edge around it.
        """
        inside, beyond = [], []
        for side, size in zip(region, self.shape, strict=True):
            inside.append(slice(max(side.start, 0), min(side.stop, size)))
            beyond.append((max(-side.start, 0), max(side.stop - size, 0)))
        picture = self.conversion.picture(self.crop(tuple(inside)))
        arrays = [picture.pixels, picture.pixels if picture.values is None else picture.values]
        if picture.valid is not None and picture.valid.any():
            holes, sources = ~picture.valid, _mirror_images(picture.valid)
            arrays = [array.copy() for array in arrays]
            for array in arrays:
                array[holes] = array[sources]
        valid = picture.valid
        if np.any(beyond):
            arrays = [np.pad(array, [*beyond, (0, 0)], "symmetric") for array in arrays]
            valid = None if valid is None else np.pad(valid, beyond, "symmetric")
        return Picture(arrays[0], valid, arrays[1])

    def crop(self, region: Region) -> Image:
        return self.image.crop(relative_to(region, self.extent))


def _mirror_images(valid: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each excluded pixel, the one across the nearest valid pixel, or else that one."""
    from scipy.ndimage import distance_transform_edt

    holes = ~valid
    nearest = distance_transform_edt(holes, return_distances=False, return_indices=True)[:, holes]
    across = (2 * nearest - np.nonzero(holes)).clip(0, np.subtract(valid.shape, 1)[:, None])
    return tuple(np.where(valid[tuple(across)], across, nearest))
