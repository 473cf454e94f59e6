"""What every format is read into, and the steps that several formats share."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from entrotex.arrays.pixels import to_grey

Channels = Literal["colour", "bands", None]


@dataclass(frozen=True)
class Raster:
    """An image (row, column) or a volume (slice, row, column), with any channels last.

    `pixels` is an array, or for a GeoTIFF a stand-in that reads the window it is sliced to.
    `affine` takes (column, row, slice, 1) to map coordinates for a GeoTIFF, and to millimetres
    right, anterior and superior for a scan. `geo` (rasterio's keywords) and `nifti` (the header)
    carry the rest of the placement to the outputs.
    """

    pixels: Any
    channels: Channels = None
    affine: np.ndarray | None = None
    geo: dict[str, Any] | None = None
    nifti: Any = None
    lossy: bool = False
    indexed: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        """The size of the grid, without the channels."""
        return tuple(self.pixels.shape[:-1] if self.channels else self.pixels.shape)

    @property
    def channel_count(self) -> int:
        return self.pixels.shape[-1] if self.channels else 1

    @property
    def crs(self) -> Any:
        return self.geo["crs"] if self.geo else None

    def as_picture(self, array: np.ndarray) -> np.ndarray:
        """Of an array on this grid, a scan's middle slice or a stack's first page, as viewed."""
        if len(self.shape) == 3:
            is_scan = self.affine is not None or self.nifti is not None
            array = array[len(array) // 2 if is_scan else 0]
        return self.as_viewed(array)

    def as_viewed(self, plane: np.ndarray) -> np.ndarray:
        """One slice, mirrored as radiologists look at it: NIfTI's axes may point either way."""
        if self.nifti is None or self.affine is None:
            return plane
        column, row = (-1 if max(axis, key=abs) > 0 else 1 for axis in self.affine[:3, :2].T)
        return plane[::row, ::column]


def excluding(pixels: np.ndarray, excluded: np.ndarray) -> np.ndarray:
    """`pixels`, masked in all their channels where `excluded`; a plain array if none is."""
    if not excluded.any():
        return pixels
    if excluded.ndim < pixels.ndim:
        excluded = np.repeat(excluded[..., None], pixels.shape[-1], axis=-1)
    # NumPy's default fill value fits no small integer, and then a cluster cannot pass the array on.
    return np.ma.MaskedArray(pixels, excluded, fill_value=0)


def as_grey(colour: np.ndarray) -> np.ndarray:
    """One channel from three, with the same pixels excluded."""
    return excluding(to_grey(np.asarray(colour)), np.ma.getmaskarray(colour[..., 0]))


def without_alpha(pixels: np.ndarray) -> np.ndarray:
    """Turn the last channel into a mask."""
    kept = pixels[..., 0] if pixels.shape[-1] == 2 else pixels[..., :-1]
    return excluding(np.ascontiguousarray(kept), pixels[..., -1] == 0)


def grey_if_colourless(pixels: np.ndarray) -> np.ndarray:
    """One channel if all three are equal: a palette has no other way to say that it is grey."""
    values = np.asarray(pixels)
    return pixels[..., 0].copy() if (values == values[..., :1]).all() else pixels


def upright(pixels: np.ndarray, orientation: object) -> np.ndarray:
    """Turn and mirror as the EXIF or TIFF orientation, 1 to 8, tells a viewer to."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    return pixels


def rescaled(stored: np.ndarray, slope: float, intercept: float) -> np.ndarray:
    """A scan's real values. Whole numbers, such as Hounsfield units, stay integers."""
    if (slope, intercept) == (1, 0):
        return stored
    if stored.dtype.kind in "iu" and slope.is_integer() and intercept.is_integer():
        reach = max(-int(stored.min()), int(stored.max()), 1) * abs(slope) + abs(intercept)
        if reach < 2**31:
            kind: Any = np.int16 if reach < 2**15 else np.int32
            return stored.astype(kind) * kind(slope) + kind(intercept)
    return stored * np.float64(slope) + intercept
