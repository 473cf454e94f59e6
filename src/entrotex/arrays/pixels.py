"""Any kind of array, with any way to exclude pixels, as grey values and one mask."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any, TypeVar

import numpy as np

from entrotex.errors import InputError

Result = TypeVar("Result")
Region = tuple[slice, ...]

_PIECE = 1 << 17  # pixels worked on at once, so that temporaries stay in the cache
_LUMA = (19595, 38470, 7471)  # BT.601, in 65536ths


def is_lazy(array: Any) -> bool:
    """Whether this is a Dask array, without importing Dask to ask."""
    return isinstance(array, getattr(sys.modules.get("dask.array"), "Array", ()))


def _is_labelled(array: Any) -> bool:
    return isinstance(array, getattr(sys.modules.get("xarray"), "DataArray", ()))


@dataclass(frozen=True)
class Pixels:
    """Grey values and their mask: both NumPy arrays, or both Dask arrays with the same chunks."""

    values: Any
    mask: Any = None
    labelled: Any = None  # the DataArray whose coordinates the results take

    @classmethod
    def of(cls, image: Any, mask: Any = None, channel_axis: int | None = None) -> "Pixels":
        """Check and unwrap what a user passed."""
        values = _array(image, "image")
        if values.size == 0 or values.ndim == 0:
            raise InputError(f"image has shape {values.shape}; it holds no pixels")
        labelled = image if _is_labelled(image) else None
        if labelled is not None:
            values = _without_nodata(values, labelled.attrs)
        if channel_axis is not None:
            values = _merge_channels(values, channel_axis)
            if labelled is not None:
                labelled = labelled.isel({labelled.dims[channel_axis]: 0}, drop=True)
        if mask is None:
            return cls(values, None, labelled)

        if labelled is not None and _is_labelled(mask):
            mask = _on_same_grid(mask, labelled)
        mask = _array(mask, "mask")
        if mask.shape != values.shape:
            raise InputError(f"mask has shape {mask.shape}, but the image has {values.shape}")
        if is_lazy(values) or is_lazy(mask):
            import dask.array as da

            chunks = values.chunks if is_lazy(values) else mask.chunks
            values, mask = (
                each.rechunk(chunks) if is_lazy(each) else da.from_array(each, chunks)
                for each in (values, mask)
            )
        return cls(values, mask, labelled)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def spatial(self) -> "Pixels":
        """These pixels, if they are an image or a volume."""
        if len(self.shape) not in (2, 3):
            raise InputError(
                f"image has shape {self.shape}; it must have 2 axes, or 3 for a volume "
                "(declare colour with channel_axis)"
            )
        return self

    def loaded(self) -> "Pixels":
        """These pixels as NumPy arrays."""
        if not is_lazy(self.values):
            return self
        import dask

        return Pixels(*dask.compute(*self.arrays()))

    def read(self, region: Any = ...) -> tuple[np.ndarray, np.ndarray | None]:
        """The values in a region of NumPy pixels, and which are excluded (None if none is)."""
        block = self.values[region]
        values = np.asarray(block)
        reasons = [np.ma.getmaskarray(block)] if np.ma.isMaskedArray(block) else []
        if values.dtype.kind == "f":
            reasons.append(np.isnan(values))
        if self.mask is not None:
            mask = np.ma.filled(self.mask[region], 0)
            reasons.append(~(abs(mask) > 0) if mask.dtype.kind == "f" else np.logical_not(mask))
        reasons = [reason for reason in reasons if reason.any()]
        return values, reduce(np.logical_or, reasons) if reasons else None

    def fold(
        self,
        summarize: Callable[[np.ndarray, np.ndarray | None], Result],
        combine: Callable[[Result, Result], Result],
    ) -> Result:
        """Summarize what `read` gives, piece by piece, and combine the summaries."""
        if not is_lazy(self.values):
            return reduce(combine, (summarize(*self.read(each)) for each in pieces(self.shape)))
        from dask import delayed

        def fold_block(*arrays: np.ndarray) -> Result:
            return Pixels(*arrays).fold(summarize, combine)

        blocks = (array.to_delayed().ravel() for array in self.arrays())
        parts = [delayed(fold_block)(*block) for block in zip(*blocks, strict=True)]
        while len(parts) > 1:
            parts = [delayed(reduce)(combine, parts[i : i + 8]) for i in range(0, len(parts), 8)]
        return parts[0].compute()

    def arrays(self) -> list[Any]:
        """The values, and the mask if there is one."""
        return [self.values] if self.mask is None else [self.values, self.mask]

    def wrap(self, result: Any, name: str, attrs: dict[str, Any]) -> Any:
        """A result as the kind of array that came in."""
        if self.labelled is None:
            return result
        import xarray

        # Where the pixels lie still holds; their units, scaling and nodata value do not.
        source = self.labelled
        placement = ("crs", "transform", "res", "grid_mapping")
        kept = {key: source.attrs[key] for key in placement if key in source.attrs}
        wrapped = xarray.DataArray(result, source.coords, source.dims, attrs=kept | attrs)
        if "grid_mapping" in source.encoding:
            wrapped.encoding["grid_mapping"] = source.encoding["grid_mapping"]
        return wrapped.rename(name)


def pieces(shape: tuple[int, ...]) -> Iterator[Region]:
    """Small regions that cover an array."""
    tile, room = [], _PIECE
    for size in reversed(shape):
        tile.append(max(min(size, room), 1))
        room //= tile[-1]
    return regions(tuple(slice(0, size) for size in shape), tuple(reversed(tile)))


def regions(whole: Region, tile: tuple[int, ...]) -> Iterator[Region]:
    """Cut a region into tiles of at most this shape."""
    if not whole:
        yield ()
        return
    for start in range(whole[0].start, whole[0].stop, tile[0]):
        for rest in regions(whole[1:], tile[1:]):
            yield (slice(start, min(start + tile[0], whole[0].stop)), *rest)


def to_grey(colour: np.ndarray) -> np.ndarray:
    """BT.601 luma of the first three channels of the last axis, in the same pixel type.

    Integers are rounded as Pillow rounds them, and three equal channels give that value exactly.
    """
    grey = np.empty(colour.shape[:-1], colour.dtype.newbyteorder("="))
    whole = colour.dtype.kind != "f"
    work = np.dtype("i8" if whole else "f8")
    for region in pieces(grey.shape):
        red, green, blue = (colour[region][..., channel].astype(work) for channel in range(3))
        shift = _LUMA[0] * (red - green) + _LUMA[2] * (blue - green)
        grey[region] = green + ((shift + 32768) >> 16 if whole else shift / 65536)
    return grey


def _array(data: Any, name: str) -> Any:
    data = data.data if _is_labelled(data) else data
    if is_lazy(data):
        if np.isnan(data.shape).any():
            raise InputError(f"{name} has chunks of unknown size; call compute_chunk_sizes() first")
    elif not np.ma.isMaskedArray(data):
        try:
            data = np.asarray(data)
        except ValueError as error:
            raise InputError(f"{name} is not an array: {error}") from None
    if data.dtype.kind not in "biuf":
        raise InputError(f"{name} holds {data.dtype} values; it must be an array of real numbers")
    return data


def _without_nodata(values: Any, attrs: dict[str, Any]) -> Any:
    declared = (attrs.get(key) for key in ("_FillValue", "nodata", "missing_value"))
    nodata = [number for each in declared if each is not None for number in np.ravel(each).tolist()]

    def masked(block: np.ndarray) -> np.ndarray:
        return _masked(block, reduce(np.logical_or, (block == each for each in nodata)))

    if not nodata:
        return values
    return values.map_blocks(masked, dtype=values.dtype) if is_lazy(values) else masked(values)


def _merge_channels(values: Any, axis: int) -> Any:
    if not (isinstance(axis, int | np.integer) and -values.ndim <= axis < values.ndim):
        raise InputError(f"channel_axis is {axis!r}, but the image has {values.ndim} axes")
    if values.shape[axis] > 4:
        raise InputError(
            f"channel_axis {axis} has {values.shape[axis]} channels, which is neither grey nor RGB "
            "with or without alpha; select one band"
        )
    values = np.moveaxis(values, axis, -1)
    if is_lazy(values):
        last = values.ndim - 1
        return values.rechunk({last: -1}).map_blocks(_grey, drop_axis=last, dtype=values.dtype)
    return _grey(values)


def _grey(colour: np.ndarray) -> np.ndarray:
    values, channels = np.asarray(colour), colour.shape[-1]
    grey = to_grey(values) if channels >= 3 else values[..., 0]
    if channels in (2, 4):
        grey = _masked(grey, values[..., -1] == 0)
    if np.ma.isMaskedArray(colour):
        grey = _masked(grey, np.ma.getmaskarray(colour).any(axis=-1))
    return grey


def _masked(values: np.ndarray, excluded: Any) -> np.ndarray:
    # NumPy's own fill value overflows small integers, and Dask then cannot send the block.
    return np.ma.masked_array(values, excluded, fill_value=0)


def _on_same_grid(mask: Any, image: Any) -> Any:
    import xarray

    try:
        xarray.align(mask, image, join="exact", copy=False)
    except ValueError:
        raise InputError("mask and image have different coordinates; reindex the mask") from None
    return mask.transpose(*image.dims) if set(mask.dims) == set(image.dims) else mask
