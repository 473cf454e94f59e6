"""From pixel values to the grey levels that are counted."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from entrotex.arrays.pixels import Pixels, is_lazy, pieces
from entrotex.arrays.value_range import extremes, percentile_range
from entrotex.errors import InputError

MAX_LEVELS = 65_536
EXCLUDED = -1

Range = tuple[float, float]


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
        levels: int | None = None,
        bin_width: float | None = None,
        value_range: Range | None = None,
        percentiles: Range | None = None,
        channel_axis: int | None = None,
        default_levels: int = 256,
    ) -> "Quantization":
        """The quantisation that `quantize` would use with these arguments."""
        pixels = Pixels.of(image, mask, channel_axis)
        return cls.of(pixels, levels, bin_width, value_range, percentiles, default_levels)

    @classmethod
    def of(
        cls,
        pixels: Pixels,
        levels: int | None,
        bin_width: float | None,
        value_range: Range | None,
        percentiles: Range | None,
        default_levels: int = 256,
        max_levels: int = MAX_LEVELS,
    ) -> "Quantization":
        """Like `find`, for pixels that are already unwrapped."""
        if bin_width is None:
            levels = default_levels if levels is None else levels
            if not (isinstance(levels, Integral) and 1 <= levels <= max_levels):
                raise InputError(
                    f"levels is {levels!r}; it must be a whole number from 1 to {max_levels:,}"
                )
            return cls(int(levels), *_range(pixels, value_range, percentiles))

        if levels is not None:
            raise InputError("levels and bin_width are both given; choose one")
        if not (isinstance(bin_width, Real) and 0 < bin_width < math.inf):
            raise InputError(f"bin_width is {bin_width!r}; it must be a number above 0")
        low, high = _range(pixels, value_range, percentiles)
        steps = (high - low) / float(bin_width)
        if steps >= max_levels:
            raise InputError(
                f"bin_width {bin_width:g} cuts the range {low:g} to {high:g} into more than "
                f"{max_levels:,} levels; widen the bins, or narrow value_range"
            )
        return cls(int(steps) + 1, low, high, _plain(bin_width))

    def keywords(self) -> dict[str, Any]:
        """The arguments that give this quantisation to any function, for any image."""
        bins = {"levels": self.levels} if self.bin_width is None else {"bin_width": self.bin_width}
        return {**bins, "value_range": (self.low, self.high)}

    def attrs(self) -> dict[str, Any]:
        """A record for an output's metadata, in types that JSON and NetCDF take."""
        return {"levels": self.levels, **self.keywords(), "value_range": [self.low, self.high]}

    def apply(self, values: np.ndarray, excluded: np.ndarray | None) -> np.ndarray:
        """The levels of a small block of values, as a new int32 array."""
        numbers = (self.low, self.high, self.bin_width or 1)
        whole = values.dtype.kind != "f" and all(number == int(number) for number in numbers)
        levels = self._bin_integers(values) if whole else self._bin_floats(values)
        if excluded is not None:
            levels |= np.negative(excluded, dtype=np.int8)  # EXCLUDED has every bit set
        return levels

    def apply_whole(self, pixels: Pixels, dtype: DTypeLike = np.int32) -> Any:
        """The levels of pixels of any size; lazily for Dask."""
        if is_lazy(pixels.values):
            import dask.array as da

            def quantize_block(*arrays: np.ndarray) -> np.ndarray:
                return self.apply_whole(Pixels(*arrays), dtype)

            meta = np.empty((0,) * len(pixels.shape), dtype)
            return da.map_blocks(quantize_block, *pixels.arrays(), meta=meta)
        levels = np.empty(pixels.shape, dtype)
        for region in pieces(pixels.shape):
            levels[region] = self.apply(*pixels.read(region))
        return levels

    def _bin_integers(self, values: np.ndarray) -> np.ndarray:
        low, high = int(self.low), int(self.high)
        times, over = (1, int(self.bin_width)) if self.bin_width else (self.levels, high - low + 1)
        high = min(high, low + over * self.levels - 1)  # floats may have counted one bin too few
        common = math.gcd(times, over)
        times, over = times // common, over // common
        limits = np.iinfo(np.uint8 if values.dtype.kind == "b" else values.dtype)
        # The narrowest type in which nothing overflows; Python's own integers as a last resort.
        largest = max((high - low) * times, over, -low, high)
        needed = max(largest, limits.max)
        work = np.int32 if needed < 2**31 else np.int64 if largest < 2**63 else object
        if limits.max >= 2**63 and work is np.int64:
            values = np.minimum(values, 2**63 - 1)
        levels = values.astype(work, order="C")
        if low > limits.min or high < limits.max:
            levels.clip(*np.array([low, high], work), out=levels)
        if low:
            levels -= low
        if times > 1:
            levels *= times
        if over > 1:
            levels //= over
        return levels.astype(np.int32, copy=False)

    def _bin_floats(self, values: np.ndarray) -> np.ndarray:
        low, high = float(self.low), float(self.high)
        # Dividing last keeps a value that lies on an edge in the bin above it.
        times, over = (1, self.bin_width) if self.bin_width else (self.levels, high - low)
        with np.errstate(all="ignore"):
            position = values.astype(np.float64, order="C")
            if math.isinf((high - low) * times):  # a power of two shrinks it without rounding
                position, low, over = position / 2**20, low / 2**20, high / 2**20 - low / 2**20
            position -= low
            position *= times
            position /= over or math.ulp(0)
            return position.clip(0, self.levels - 1, out=position).astype(np.int32)


def quantize(
    image: Any,
    levels: int | None = None,
    *,
    bin_width: float | None = None,
    value_range: Range | None = None,
    percentiles: Range | None = None,
    mask: Any = None,
    channel_axis: int | None = None,
) -> Any:
    """The grey level of each pixel: what every other function counts.

    Integers go to ``(v − low) · levels // (high − low + 1)``. Floats go to equal bins, of which
    the last is closed. With `bin_width`, both go to ``floor((v − low) / bin_width)``, which is
    IBSI's fixed bin size. Values outside the range go to the end bins.

    Parameters
    ----------
    image : array_like, Dask array or DataArray
        Real numbers of any type and shape.
    levels : int, optional
        The number of bins, at most 65,536. The default is 256.
    bin_width : float, optional
        The width of a bin, instead of `levels`.
    value_range : (low, high), optional
        Fix this to compare images. The default is the type's range for uint8 and bool, and
        otherwise the least to the greatest valid value, for which a Dask array is read at once.
    percentiles : (low, high), optional
        Take the range from these percentiles, such as (1, 99), so that outliers do not set it.
    mask : array_like, optional
        True or non-zero where pixels count. NaN, masked elements, a DataArray's nodata value
        and zero alpha are excluded as well.
    channel_axis : int, optional
        The axis of the colour channels, which are then merged into BT.601 grey.

    Returns
    -------
    array of int32
        Levels from 0, and −1 where a pixel is excluded; the same kind of array as `image`.

    Examples
    --------
    >>> quantize([0.0, 0.3, 1.0, float("nan")], levels=4).tolist()
    [0, 1, 3, -1]
    """
    pixels = Pixels.of(image, mask, channel_axis)
    quantization = Quantization.of(pixels, levels, bin_width, value_range, percentiles)
    result = quantization.apply_whole(pixels)
    return pixels.wrap(result, "level", {**quantization.attrs(), "nodata": EXCLUDED})


def _range(pixels: Pixels, value_range: Range | None, percentiles: Range | None) -> Range:
    if value_range is not None:
        if percentiles is not None:
            raise InputError("value_range and percentiles are both given; choose one")
        return _ordered_pair(value_range, "value_range")
    if percentiles is not None:
        low, high = _ordered_pair(percentiles, "percentiles")
        if not 0 <= low < high <= 100:
            raise InputError(f"percentiles is {percentiles!r}; they must rise from 0 to 100")
        return percentile_range(pixels, (low, high))
    if pixels.values.dtype == bool:
        return 0, 1
    return (0, 255) if pixels.values.dtype == np.uint8 else extremes(pixels)


def _ordered_pair(pair: Any, name: str) -> Range:
    try:
        low, high = map(_plain, pair)
        if -math.inf < low <= high < math.inf:
            return low, high
    except (TypeError, ValueError):
        pass
    raise InputError(f"{name} is {pair!r}; it must be two finite numbers, the lower one first")


def _plain(number: Any) -> float:
    """A Python number, which neither overflows nor troubles JSON."""
    return int(number) if isinstance(number, Integral) else float(number)
