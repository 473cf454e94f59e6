"""How a model's training images were taken and read: the options, the pixel size and the mask."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from entrotex.arrays.image import Image
from entrotex.arrays.units import describe_size
from entrotex.io.reading import AS_SAVED, Reading
from entrotex.io.sources import Source
from entrotex.learn.inputs.resampling import nearest
from entrotex.learn.inputs.samples import Sample, merged

PixelSize = tuple[float, ...]  # A pixel's height and width, in metres

SAME_SIZE = 0.05  # Resampling blurs a little, which costs more than so small a share of scale.
SAME_PLACE = 1e-3  # Of a pixel. Headers round their coordinates.
MOST_ENLARGEMENT = 4  # Coarser pixels lack the detail that the model was trained on.


@dataclass(frozen=True, eq=False)
class FixedMask:
    """The one mask that all the training images had, such as that of a fixture under a camera.

    Attributes
    ----------
    bits : ndarray of uint8
        The mask on the model's pixel size, packed.
    shape : tuple of int
    affine : ndarray or None
        The images' place on a map or in a scanner. Such a mask outlines that place alone.
    is_required : bool
        Whether an image that it does not fit is unfamiliar. It takes several training images
        without a place to show that the mask is a fixture's.
    """

    bits: np.ndarray
    shape: tuple[int, ...]
    affine: np.ndarray | None
    is_required: bool

    @cached_property
    def pixels(self) -> np.ndarray:
        return np.unpackbits(self.bits, count=np.prod(self.shape)).reshape(self.shape).view(bool)

    def fits(self, image: Image, plane: tuple[int, ...]) -> bool:
        """Whether it applies to an image whose `plane` has this shape at the model's size."""
        if self.affine is not None:
            own = image.place.affine
            if own is None or image.shape != self.shape:
                return False
            return np.allclose(own, self.affine, 0, SAME_PLACE * np.abs(own[:3, :2]).max())
        slack = int(plane != image.shape[-2:])  # Resampling rounds the sides.
        same_depth = self.shape[:-2] in ((), image.shape[:-2])
        return same_depth and np.abs(np.subtract(plane, self.shape[-2:])).max() <= slack


@dataclass(frozen=True)
class Acquisition:
    """What a model repeats on each new image, unless that image comes with its own.

    Attributes
    ----------
    reading : Reading
        The options that the training images were read with.
    pixel_size : (height, width) in metres, or None
        Images that know their own are resampled to it.
    mask : FixedMask or None
    excludes_fills : bool
        Whether a usual nodata value such as -9999 is excluded, even if the file does not name it,
        and a far plateau such as a collar of 65535 is left out of the range. Not in older models.
    """

    reading: Reading = AS_SAVED
    pixel_size: PixelSize | None = None
    mask: FixedMask | None = None
    excludes_fills: bool = True

    def reading_for(self, sample: Sample) -> Reading:
        """The sample's own options, and the model's for whatever those do not say."""
        # Only DICOM can be converted to SUV. Any other file may have been converted already.
        is_dicom = isinstance(sample.image, Source) and sample.image.format == "dicom"
        return merged(sample.reading, replace(self.reading, suv=self.reading.suv and is_dicom))

    def differs(self, pixel_size: PixelSize | None) -> bool:
        return bool(np.abs(self._zoom(pixel_size) - 1).max() > SAME_SIZE)

    def plane_for(self, shape: tuple[int, ...], pixel_size: PixelSize | None) -> tuple[int, ...]:
        """The shape of an image's planes at the model's pixel size, if it can be brought there."""
        if not self.resampling(pixel_size):
            return shape[-2:]
        return tuple(np.round(shape[-2:] * self._zoom(pixel_size)).clip(1).astype(int).tolist())

    def masked(self, image: Image, pixel_size: PixelSize | None) -> tuple[Image, str | None]:
        """The image under the fixed mask, if that fits; and a mismatch if it must but does not."""
        if self.mask is None:
            return image, None
        if self.mask.fits(image, self.plane_for(image.shape, pixel_size)):
            pixels = np.broadcast_to(nearest(self.mask.pixels, image.shape[-2:]), image.shape)
            return replace(image, mask=pixels), None
        sizes = (" x ".join(map(str, shape)) for shape in (image.shape, self.mask.shape))
        misfit = "it has {} pixels, and the mask that the model was trained with has {}"
        return image, misfit.format(*sizes) if self.mask.is_required else None

    def scale_mismatch(self, pixel_size: PixelSize | None) -> str | None:
        if self._zoom(pixel_size).max() <= MOST_ENLARGEMENT + SAME_SIZE:
            return None
        assert pixel_size and self.pixel_size
        return (
            f"its pixel size is {describe_size(pixel_size)}, which is too coarse to show what the "
            f"training images show at {describe_size(self.pixel_size)}"
        )

    def resampling(self, pixel_size: PixelSize | None) -> str | None:
        """In plain words, how an image of this pixel size is resampled, if it is."""
        if not self.differs(pixel_size) or self.scale_mismatch(pixel_size):
            return None
        assert pixel_size and self.pixel_size
        return (
            f"it was resampled from a pixel size of {describe_size(pixel_size)} to the model's "
            f"{describe_size(self.pixel_size)}"
        )

    def _zoom(self, pixel_size: PixelSize | None) -> np.ndarray:
        if not (pixel_size and self.pixel_size):
            return np.ones(2)
        return np.divide(pixel_size[-2:], self.pixel_size)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Acquisition":
        size, mask = state["pixel_size"], state["mask"]
        if size is not None:
            height, width = size = tuple(map(float, size))
            if not 0 < height * width < np.inf or height < 0:
                raise ValueError("the pixel size is impossible")
        if mask is not None:
            mask = FixedMask(**mask | {"shape": tuple(mask["shape"])})
            if np.prod(mask.shape) > 8 * mask.bits.size or mask.pixels.ndim not in (2, 3):
                raise ValueError("the mask does not fit its shape")
        return cls(Reading(**state["reading"]), size, mask, bool(state["excludes_fills"]))
