"""From pixel values to the grey levels that are counted."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Unpack

import numpy as np
from numpy.typing import DTypeLike

from entrotex.arrays.binning import EIGHT_BITS, MAX_LEVELS, Binning, PixelOptions
from entrotex.arrays.image import Image
from entrotex.arrays.regions import pieces
from entrotex.arrays.storage import is_lazy
from entrotex.arrays.unwrapping import AUTO, ChannelAxis
from entrotex.arrays.value_range import Range, plain_number
from entrotex.arrays.whole_bins import WholeBins, whole_bins
from entrotex.errors import InputError

DEFAULT_LEVELS = 256
EXCLUDED = -1


@dataclass(frozen=True)
class Quantization:
    """`levels` bins from `low` to `high`; they are `bin_width` wide if that is given."""

    levels: int
    low: float
    high: float
    bin_width: float | None = None

    @classmethod
    def find(
        cls,
        image: Any,
        mask: Any = None,
        *,
        channel_axis: ChannelAxis = None,
        default_levels: int = DEFAULT_LEVELS,
        **binning: Any,
    ) -> "Quantization":
        """The quantisation that `quantize` would use with these arguments."""
        grey = Image.measured(image, mask, channel_axis).grey()
        return cls.of(grey, Binning(**binning), default_levels)

    @classmethod
    def of(
        cls,
        image: Image,
        binning: Binning,
        default_levels: int = DEFAULT_LEVELS,
        max_levels: int = MAX_LEVELS,
    ) -> "Quantization":
        """The bins for one band."""
        return cls.spanning(binning.span(image), binning, default_levels, max_levels)

    @classmethod
    def spanning(
        cls,
        span: Range | None,
        binning: Binning,
        default_levels: int = DEFAULT_LEVELS,
        max_levels: int = MAX_LEVELS,
    ) -> "Quantization":
        """The bins for values that have this span, which is None if there are none."""
        low, high = span or (0, 0)
        if binning.bin_width is None:
            levels = int(binning.levels or default_levels)
            if levels > max_levels:
                raise InputError(f"`levels` is {levels}; here the most is {max_levels:,}")
            return cls(levels, low, high)

        width = plain_number(binning.bin_width)
        if binning.value_range is None:
            low -= low % width  # As in PyRadiomics, so that all images have the same edges.
        steps = (high - low) / width
        if steps >= max_levels:
            raise InputError(
                f"`bin_width` {width:g} cuts the range {low:g} to {high:g} into more than "
                f"{max_levels:,} levels; widen the bins, or narrow `value_range`"
            )
        return cls(int(steps) + 1, low, high, width)

    @property
    def binning(self) -> Binning:
        """The settings that give these bins to any image."""
        return Binning(**self.keywords())

    def keywords(self) -> dict[str, Any]:
        """The arguments that give this quantisation to any function, for any image."""
        bins = {"levels": self.levels} if self.bin_width is None else {"bin_width": self.bin_width}
        return {**bins, "value_range": (self.low, self.high)}

    def attrs(self) -> dict[str, Any]:
        """A record for an output's metadata, in types that JSON and NetCDF take."""
        return {"levels": self.levels, **self.keywords(), "value_range": [self.low, self.high]}

    def ratio(self, dtype: np.dtype) -> tuple[int, float]:
        """(times, over), for which a value's level is floor((value − low) · times / over)."""
        if self.bin_width:
            return 1, self.bin_width
        if dtype == np.uint8 and (self.low, self.high) == EIGHT_BITS:
            return self.levels, 256  # Each value is a step wide, so that all bins hold as many.
        return self.levels, self.high - self.low

    def beyond(self, values: np.ndarray) -> np.ndarray:
        """Which values lie outside all the bins, and so count as the first or the last."""
        if self.bin_width is None:
            return (values < self.low) | (values > self.high)
        return (values < self.low) | (values >= self.low + self.levels * self.bin_width)

    def apply(self, values: np.ndarray, excluded: np.ndarray | None) -> np.ndarray:
        """The levels of a small block of values, as a new int32 array."""
        return self.apply_narrowly(values, excluded).astype(np.int32, copy=False)

    def apply_narrowly(self, values: np.ndarray, excluded: np.ndarray | None) -> np.ndarray:
        """Likewise in whichever integer type is quickest, for those who will copy them anyway."""
        levels = self._bin(values)
        if excluded is not None:
            levels = levels.astype(np.int32, copy=False)
            levels |= np.negative(excluded, dtype=np.int8)  # EXCLUDED has every bit set
        return levels

    def apply_whole(self, image: Image, dtype: DTypeLike = np.int32) -> Any:
        """The levels of one band of any size; lazily for Dask."""
        if is_lazy(image.values):
            import dask.array as da

            def quantize_block(*arrays: np.ndarray) -> np.ndarray:
                return self.apply_whole(Image(*arrays), dtype)  # type: ignore[arg-type]

            meta = np.empty((0,) * len(image.shape), dtype)
            return da.map_blocks(quantize_block, *image.arrays(), meta=meta)
        levels = np.empty(image.shape, dtype)
        for region in pieces(image.shape):
            levels[region] = self.apply_narrowly(*image.read(region))
        return levels

    def _bin(self, values: np.ndarray) -> np.ndarray:
        whole = _in_whole_numbers(self, values.dtype)
        return self._bin_floats(values) if whole is None else whole.apply(values)

    def _bin_floats(self, values: np.ndarray) -> np.ndarray:
        low, high = float(self.low), float(self.high)
        # Dividing last keeps a value that lies on an edge in the bin above it.
        times, over = self.ratio(values.dtype)
        with np.errstate(all="ignore"):
            position = values.astype(np.float64, order="C")
            if math.isinf((high - low) * times):  # a power of two shrinks it without rounding
                position, low, over = position / 2**20, low / 2**20, high / 2**20 - low / 2**20
            position -= low
            position *= times
            position /= over or math.ulp(0)
            return position.clip(0, self.levels - 1, out=position).astype(np.int32)


@lru_cache(maxsize=64)
def _in_whole_numbers(bins: Quantization, dtype: np.dtype) -> WholeBins | None:
    """None unless the values and the settings are all whole."""
    numbers = (bins.low, bins.high, bins.bin_width or 1)
    if dtype.kind == "f" or bins.low >= bins.high or any(each != int(each) for each in numbers):
        return None
    return whole_bins(dtype, bins.levels, *map(int, (bins.low, bins.high, *bins.ratio(dtype))))


def quantize(image: Any, levels: int | None = None, **options: Unpack[PixelOptions]) -> Any:
    """The grey level of each pixel: what every other function counts.

    A value v goes to ``floor((v − low) · levels / (high − low))``, which is IBSI's fixed bin
    number; or with `bin_width` to ``floor((v − low) / bin_width)``, its fixed bin size. Values
    outside the range go to the end bins. 8-bit pixels go to ``v · levels // 256``.

    Parameters
    ----------
    image : array_like, Dask array or DataArray
        Real numbers of any type and shape.
    levels : int, optional
        The number of bins, at most 65,536. The default is 256.
    bin_width : float, optional
        The width of a bin, instead of `levels`. Without `value_range` the edges are multiples of
        it, and level 0 is the lowest that occurs.
    value_range : (low, high), optional
        Fix this to compare images. The default is the type's range for uint8 and bool. For other
        types it is the least to the greatest valid value, less a few that lie far from all the
        others; to find that, a Dask array is read at once.
    percentiles : (low, high), optional
        Take the range from these percentiles. (0, 100) gives the minimum and the maximum.
    mask : array_like, optional
        True or non-zero where pixels count. NaN, infinities, masked elements, a DataArray's
        nodata value and transparent pixels are excluded as well.
    channel_axis : int or None, optional
        The axis of the colours, which are then merged into BT.601 grey; None if there is none.
        The other functions ask for it if an array could be colour or a volume.

    Returns
    -------
    array of int32
        Levels from 0, and −1 where a pixel is excluded; the same kind of array as `image`.

    Examples
    --------
    >>> quantize([0.0, 0.3, 1.0, float("nan")], levels=4).tolist()
    [0, 1, 3, -1]
    """
    # Each element is binned alone, so it does not matter what the axes mean.
    options.setdefault("channel_axis", None)
    grey, binning = grey_and_binning(image, levels, **options)
    quantization = Quantization.of(grey, binning)
    attrs = {**quantization.attrs(), "nodata": EXCLUDED}
    return grey.wrapping.wrap(quantization.apply_whole(grey), "level", attrs)


def grey_and_binning(
    image: Any,
    levels: int | None,
    *,
    mask: Any = None,
    channel_axis: ChannelAxis = AUTO,
    **binning: Any,
) -> tuple[Image, Binning]:
    """Check and convert the arguments that every measurement shares with `quantize`."""
    return Image.measured(image, mask, channel_axis).grey(), Binning(levels, **binning)
