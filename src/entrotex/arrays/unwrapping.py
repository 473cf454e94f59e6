"""What the axes of a user's array mean, and how a result takes that array's form again."""

import sys
from dataclasses import dataclass
from functools import reduce
from numbers import Integral
from typing import Any, Literal

import numpy as np

from entrotex.arrays.bands import RGB, numbered
from entrotex.arrays.coordinates import spacing_of_labelled
from entrotex.arrays.spaced import Spacing, spacing_of
from entrotex.arrays.storage import OnDisk, across_bands, in_memory, is_lazy
from entrotex.arrays.validity import (
    excluding,
    hidden_texture,
    is_alpha,
    is_likelier_alpha,
    without_alpha,
)
from entrotex.errors import InputError

# The axis of the bands; None if there is none; or "auto", which asks where there is doubt.
ChannelAxis = int | None | Literal["auto"]
AUTO: Literal["auto"] = "auto"

BAND_DIMENSIONS = {"band", "bands", "c", "channel", "channels", "rgb", "wavelength", "variable"}
FRAME_DIMENSIONS = {"t", "time", "date", "position", "echo"}
DEPTH_DIMENSIONS = {"z", "slice", "depth"}

# A last axis could be bands if it is this short, and the other two are this long.
MOST_COLOURS, LEAST_PICTURE_SIDE = 4, 8
MOST_BANDS, LEAST_SIDES_PER_BAND = 15, 4
# A short first axis could be bands, as rasterio and PyTorch order them, from this side on.
LEAST_SIDE_AFTER_COLOURS = 32
MOST_SAMPLED_VALUES = 1 << 24


@dataclass(frozen=True, eq=False)
class Wrapping:
    """The form in which an image came, without its bands.

    `flat_axes` had length 1 and were dropped. `labelled` is the DataArray, if it was one.
    """

    flat_axes: tuple[int, ...] = ()
    labelled: Any = None

    def wrap(self, result: Any, name: str, attrs: dict[str, Any]) -> Any:
        """A result on the grid, as the kind of array that came in."""
        if self.flat_axes:
            axes = range(result.ndim + len(self.flat_axes))
            result = result[tuple(None if axis in self.flat_axes else slice(None) for axis in axes)]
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

    def on_grid(self, mask: Any, shape: tuple[int, ...]) -> Any:
        """A user's mask as an array of the grid's shape."""
        if self.labelled is not None and _is_labelled(mask):
            mask = _aligned(mask, self.labelled)
        mask = mask if isinstance(mask, OnDisk) else _array(mask, "mask")
        if mask.shape == shape:
            return mask
        if [size for size in mask.shape if size > 1] != [size for size in shape if size > 1]:
            raise InputError(f"mask has shape {mask.shape}, but the image has {shape}")
        return mask.reshape(shape)

    def slice_first(self, triple: Any) -> tuple[Any, ...]:
        """Three numbers, one for each axis that came in, as (slice, row, column) of a plane."""
        flat = self.flat_axes[0] if len(self.flat_axes) == 1 else 0
        return (triple[flat], *triple[:flat], *triple[flat + 1 :])


def unwrap(data: Any, channel_axis: ChannelAxis, alpha: bool | None = None) -> dict[str, Any]:
    """The fields of the `Image` that `data` is: its values, with any bands last, and the rest."""
    if isinstance(data, getattr(sys.modules.get("PIL.Image"), "Image", ())):
        values = _from_pillow(data)
        return {"values": values, "bands": RGB if values.ndim == 3 else ()}
    values = _array(data, "image")
    if values.size == 0 or values.ndim == 0:
        raise InputError(f"image has shape {values.shape}; it holds no pixels")
    labelled = data if _is_labelled(data) else None
    dimensions = [""] * values.ndim
    if labelled is not None:
        values = _decoded(values, labelled.attrs)
        dimensions = [str(name).lower() for name in labelled.dims]
    spacing = spacing_of(data) if labelled is None else spacing_of_labelled(labelled)
    spacing = spacing or Spacing((None,) * values.ndim, None, False)
    steps = list(spacing.steps)

    bands: tuple[str, ...] = ()
    declared = channel_axis != AUTO
    axis = channel_axis if declared or all(steps) else _band_axis(values.shape, dimensions)
    axis = None if axis == AUTO else axis
    if axis is not None:
        if not (isinstance(axis, Integral) and -values.ndim <= axis < values.ndim):
            raise InputError(f"`channel_axis` is {axis!r}, but the image has {values.ndim} axes")
        values, bands = _with_bands(np.moveaxis(values, axis, -1), declared, alpha)
        del dimensions[axis], steps[axis]
        if labelled is not None:
            labelled = labelled.isel({labelled.dims[axis]: 0}, drop=True)

    flat = [axis for axis in range(len(dimensions)) if values.shape[axis] == 1]
    flat = flat[: max(len(dimensions) - 2, 0)]
    values = values.squeeze(tuple(flat)) if flat else values
    kept = [name for axis, name in enumerate(dimensions) if axis not in flat]
    # With `channel_axis=None` the caller asks for a volume, and a plane may well run along time.
    timed = [name for name in kept if name in FRAME_DIMENSIONS]
    frame_axes = () if channel_axis is None or len(kept) < 3 else tuple(timed)
    if list(frame_axes) != kept[: len(frame_axes)]:
        raise InputError(f"the image's {timed[-1]} axis is not a depth; select one frame")
    wrapping = Wrapping(tuple(flat), labelled)
    fields = {"values": values, "bands": bands, "frame_axes": frame_axes, "wrapping": wrapping}
    steps = [step for axis, step in enumerate(steps) if axis not in flat][len(frame_axes) :]
    if all(steps[-2:]):
        fields |= {"spacing": tuple(steps)} if all(steps) else {"plane_spacing": tuple(steps[-2:])}
        fields |= {"unit": spacing.unit, "nominal": spacing.nominal}
    return fields


def in_equal_chunks(values: Any, mask: Any, frame_axes: int) -> tuple[Any, Any]:
    """Both as Dask arrays, cut alike along the grid."""
    import dask.array as da

    if not is_lazy(values):
        chunks = dict(enumerate(mask.chunks, frame_axes))
        return da.from_array(values, -1).rechunk(chunks), mask
    chunks = values.chunks[frame_axes : frame_axes + mask.ndim]
    return values, mask.rechunk(chunks) if is_lazy(mask) else da.from_array(mask, chunks)


def _band_axis(shape: tuple[int, ...], dimensions: list[str]) -> int | None:
    """The axis that is named as the bands. If a bare axis could be bands or space, ask."""
    if len(shape) > 2:
        for axis, name in enumerate(dimensions):
            if name in BAND_DIMENSIONS and shape[axis] > 1:
                return axis
    sizes = [size for size in shape if size > 1]
    if len(sizes) == 3 and not {*dimensions} & (DEPTH_DIMENSIONS | FRAME_DIMENSIONS):
        side, last = min(sizes[:2]), sizes[2]
        could_be_colour = last <= MOST_COLOURS and side >= LEAST_PICTURE_SIDE
        if could_be_colour or (last <= MOST_BANDS and side >= LEAST_SIDES_PER_BAND * last):
            raise _bands_or_volume(shape, -1)
        if sizes[0] <= MOST_COLOURS and min(sizes[1:]) >= LEAST_SIDE_AFTER_COLOURS:
            raise _bands_or_volume(shape, shape.index(sizes[0]))
    return None


def _bands_or_volume(shape: tuple[int, ...], axis: int) -> InputError:
    count = shape[axis] if axis >= 0 else [size for size in shape if size > 1][-1]
    return InputError(
        f"an image of shape {shape} could have {count} colours or bands, or be a volume; "
        f"give channel_axis={axis} for the first, or channel_axis=None for the second"
    )


def _with_bands(
    values: Any, could_be_colour: bool, alpha: bool | None
) -> tuple[Any, tuple[str, ...]]:
    count = values.shape[-1]
    if count == 1:
        return values[..., 0], ()
    if count in (2, 4) and _ends_in_alpha(values, alpha):
        count -= 1
        values, could_be_colour = across_bands(without_alpha, values, count), True
    if count == 1:
        return values, ()
    return values, RGB if count == 3 and could_be_colour else numbered(count)


def _ends_in_alpha(values: Any, alpha: bool | None) -> bool:
    """An array does not say. Four bands are often a picture's, whereas two seldom are."""
    if alpha is False or not is_alpha(values[..., -1], declared=False):
        return False
    if alpha:
        return True
    if is_lazy(values):  # A sample of the rows stands for the whole.
        values = in_memory(values[:: values.size // MOST_SAMPLED_VALUES + 1])
    if values.shape[-1] == 2:
        return not hidden_texture(values)
    remedy = "to decide, pass the bands that you mean, and any transparency as the mask"
    return is_likelier_alpha(values, "the image", remedy)


def _from_pillow(picture: Any) -> np.ndarray:
    if picture.mode not in ("1", "L", "LA", "RGB", "RGBA", "F") and picture.mode[0] != "I":
        picture = picture.convert("RGBA")
    values = np.asarray(picture)
    return without_alpha(values) if picture.mode in ("LA", "RGBA") else values


def _is_labelled(array: Any) -> bool:
    return isinstance(array, getattr(sys.modules.get("xarray"), "DataArray", ()))


def _array(data: Any, name: str) -> Any:
    data = data.data if _is_labelled(data) else data
    if np.ma.isMaskedArray(data) and type(data) is not np.ma.MaskedArray:
        data = np.ma.MaskedArray(np.asarray(data), np.ma.getmask(data), fill_value=0)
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


def _decoded(values: Any, attrs: dict[str, Any]) -> Any:
    """With the nodata and the physical scale that a DataArray declares, but has not applied."""
    declared = (attrs.get(key) for key in ("_FillValue", "nodata", "missing_value"))
    nodata = [number for each in declared if each is not None for number in np.ravel(each).tolist()]
    scale, offset = attrs.get("scale_factor", 1), attrs.get("add_offset", 0)
    is_packed = (scale, offset) != (1, 0)

    def decode(block: np.ndarray) -> np.ndarray:
        missing = reduce(np.logical_or, (block == each for each in nodata)) if nodata else None
        return excluding(block * np.float64(scale) + offset if is_packed else block, missing)

    if not (nodata or is_packed):
        return values
    dtype = np.float64 if is_packed else values.dtype
    return values.map_blocks(decode, dtype=dtype) if is_lazy(values) else decode(values)


def _aligned(mask: Any, image: Any) -> Any:
    import xarray

    try:
        xarray.align(mask, image, join="exact", copy=False)
    except ValueError:
        raise InputError("mask and image have different coordinates; reindex the mask") from None
    return mask.transpose(..., *(name for name in image.dims if name in mask.dims))
