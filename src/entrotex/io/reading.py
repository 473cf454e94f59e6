"""The user's options for reading files."""

import warnings
from dataclasses import dataclass, replace

import numpy as np

from entrotex.arrays import units
from entrotex.arrays.image import Image
from entrotex.errors import InputError
from entrotex.io.formats import Request, Values
from entrotex.io.formats.axes import declared_pages


@dataclass(frozen=True)
class Reading:
    """How to read files. A model stores them as JSON.

    Attributes
    ----------
    pages : str, optional
        What the pages of a stack are: depth, channel, time or position, or several with commas.
    pixel_size : str, optional
        A length with its unit, such as "0.05mm", for every axis; or one for each axis, such as
        "2,0.5,0.5um". A file that has a physical pixel size keeps it, with a warning if it differs.
    series : str or int, optional
        Which of a file's images to read: its name, or its number from 1.
    alpha : bool, optional
        Whether a last band that could be transparency or a measurement is transparency.
    suv : bool
        Convert a DICOM PET scan to SUV by body weight.
    resample_mask : bool
        Resample a mask or labels on another grid to the image's, by the nearest pixel.
    mask_tolerance : float
        How far a mask's grid may be off the image's and count as the same, in the image's unit of
        length. A twentieth of a pixel always does.
    """

    pages: str | None = None
    pixel_size: str | None = None
    series: str | int | None = None
    alpha: bool | None = None
    suv: bool = False
    resample_mask: bool = False
    mask_tolerance: float = 0.0

    def __post_init__(self) -> None:
        declared_pages(self.pages)
        self._lengths()
        if not 0 <= self.mask_tolerance < np.inf:
            raise InputError(
                f"`mask_tolerance` is {self.mask_tolerance}; give a length of 0 or more"
            )

    def _lengths(self) -> tuple[units.Quantity, ...]:
        if self.pixel_size is None:
            return ()
        lengths = units.parse_lengths(str(self.pixel_size), "`pixel_size`")
        if not lengths[-1].unit or len(lengths) > 3:
            raise InputError(
                f"`pixel_size` is {self.pixel_size!r}; give a length with its unit, such as "
                "0.05mm, or one for each axis, such as 2,0.5,0.5um"
            )
        return lengths

    def request(self, values: Values, sidecars: bool = True) -> Request:
        """What a format's reader needs to know."""
        series = None if self.series is None else str(self.series)
        return Request(values, declared_pages(self.pages), series, self.alpha, self.suv, sidecars)

    def sized(self, image: Image, name: object = "the image") -> Image:
        """`image` with this pixel size, unless it has one of its own."""
        lengths, axes = self._lengths(), len(image.shape)
        if not lengths:
            return image
        lengths = lengths[-axes:] if lengths[1:] else lengths * axes
        if own := image.plane_pixel_size:
            given = [length.to("m") for length in lengths[-2:]]
            if not np.allclose(own, given, rtol=0.01, atol=0):
                warnings.warn(
                    f"{name} says that its pixels are {units.describe_size(own)}, so "
                    f"`pixel_size` {self.pixel_size} is not used for it",
                    stacklevel=1,
                )
            if image.plane_spacing and len(lengths) == axes:  # Only the depth was missing.
                return image.with_steps(
                    [lengths[0].to(image.unit), *image.plane_spacing], image.unit
                )
            return image
        if len(lengths) < axes:
            raise InputError(f"{name} is a volume; give `pixel_size` as SLICE,ROW,COLUMN")
        unit = lengths[-1].unit
        return replace(image, nominal=False).with_steps([each.to(unit) for each in lengths], unit)


AS_SAVED = Reading()
