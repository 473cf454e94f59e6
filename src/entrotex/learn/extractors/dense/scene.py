"""One plane of any size, from which dense extractors cut the windows that they need."""

from dataclasses import dataclass

import numpy as np

from entrotex.arrays.image import Image
from entrotex.arrays.regions import Region, relative_to, whole
from entrotex.learn.inputs.conversion import Conversion
from entrotex.learn.inputs.picture import Picture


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
        if np.any(beyond):
            arrays = [np.pad(array, [*beyond, (0, 0)], "symmetric") for array in arrays]
        return Picture(arrays[0], None, arrays[1])

    def crop(self, region: Region) -> Image:
        return self.image.crop(relative_to(region, self.extent))


def _mirror_images(valid: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each excluded pixel, the one across the nearest valid pixel, or else that one."""
    from scipy.ndimage import distance_transform_edt

    holes = ~valid
    nearest = distance_transform_edt(holes, return_distances=False, return_indices=True)[:, holes]
    across = (2 * nearest - np.nonzero(holes)).clip(0, np.subtract(valid.shape, 1)[:, None])
    return tuple(np.where(valid[tuple(across)], across, nearest))
