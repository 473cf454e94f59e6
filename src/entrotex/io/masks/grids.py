"""Align a mask with an image's grid. One that does not fit is resampled on request, or refused."""

import json
import warnings
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from entrotex.arrays.image import Image
from entrotex.arrays.regions import Region, overlap, relative_to, shape_of, whole
from entrotex.arrays.storage import OnDisk, Read
from entrotex.errors import InputError
from entrotex.io.formats import check_size
from entrotex.io.masks.resampling import resampled, volume_shape
from entrotex.io.sources import Source

# In pixels. Headers round their coordinates, NIfTI's to single precision.
TOLERANCE = 0.05


def on_grid(mask: Image, mask_name: Path, image: Image, image_source: Source) -> Any:
    """The mask's pixels, each at the index of the image's pixel in the same place.

    A mask without coordinates needs the same size. Any other needs the same lattice,
    and may be cut to a box. A scan's mask may have its axes swapped or reversed, as converters
    from DICOM leave them, and a raster's its rows reversed. Otherwise it is refused, unless the
    image's reading resamples masks.
    """
    reading = image_source.reading
    laid = _on_lattice(mask, mask_name, image, reading.mask_tolerance)
    if laid is not None:
        return laid
    grids = (
        f"{mask_name} ({describe(mask)}) is on another grid than "
        f"{image_source.name} ({describe(image)})"
    )
    if not reading.resample_mask:
        raise InputError(f"{grids}; resample it to the image's grid, or set `resample_mask`")
    check_size(mask_name, mask.shape)
    if (laid := resampled(mask, mask_name, image)) is None:
        raise InputError(f"{grids}, and does not lie on it")
    return laid


def _on_lattice(mask: Image, mask_name: Path, image: Image, tolerance: float) -> Any:
    """None if that would take resampling."""
    ours, theirs = image.place, mask.place
    if theirs.affine is None or ours.affine is None:
        return mask.values if mask.shape == image.shape else None
    if theirs.crs and ours.crs and not same_crs(theirs.crs, ours.crs):
        return None
    is_raster = bool(theirs.geo or ours.geo)
    # A NIfTI header may allow several places. One that the mask's own equals leaves no doubt.
    fits = []
    for target, affine in ours.pairings(theirs):
        laid = _laid(mask.values, affine, target, image.shape, tolerance, is_raster)
        if laid is None:
            continue
        if np.allclose(affine, target, atol=1e-4):
            return laid
        fits.append(laid)
    if fits[1:] and not np.array_equal(fits[0], fits[1]):
        warnings.warn(
            f"{mask_name} fits in one place by the sform, which is used, and in another by the "
            "qform, which ITK may have used; save it on the image's whole grid",
            stacklevel=1,
        )
    return fits[0] if fits else None


def _laid(
    pixels: Any,
    affine: np.ndarray,
    target: np.ndarray,
    shape: tuple[int, ...],
    tolerance: float,
    is_raster: bool,
) -> Any:
    """`pixels`, which lie at `affine`, on the grid of `shape` at `target`; or None."""
    if not is_raster:
        pixels, affine = reoriented(pixels, affine, target)
    elif affine[:3, 1] @ target[:3, 1] < 0 and pixels.ndim == 2:
        pixels, affine = _upside_down(pixels, affine)
    box, grid = box_on_lattice(pixels.shape, affine, target, tolerance), volume_shape(shape)
    if box is None or not (shared := overlap(box, whole(grid))):
        return None
    if isinstance(pixels, OnDisk):
        return _moved(pixels, box[1:], shape)
    pixels = pixels.reshape(shape_of(box))
    if box == whole(grid):
        return pixels.reshape(shape)
    inside = pixels[relative_to(shared, box)]
    # A raster's mask may reach beyond the scene. A scan's mask that does so is for another scan.
    if not is_raster and np.count_nonzero(inside) != np.count_nonzero(pixels):
        return None
    laid = np.zeros(grid, pixels.dtype)
    laid[shared] = inside
    return laid.reshape(shape)


def same_crs(one: Any, other: Any) -> bool:
    """Whether two of rasterio's CRSs give a place the same x and y.

    They may differ in their names, as in ESRI's dialect, and in the order of their axes, since a
    raster's transform always has the easting or longitude first. Heights do not count.
    """
    from rasterio import Env

    if one == other:
        return True
    # ESRI's dialect has no order of axes, and its own name for each datum and projection.
    with suppress(ValueError), Env():  # It lacks some CRSs. Outside Env, GDAL would print that.
        flat = map(_horizontal, (one, other))
        first, second = (crs.from_wkt(crs.to_wkt(version="WKT1_ESRI")) for crs in flat)
        return bool(first == second)
    return False


def _horizontal(crs: Any) -> Any:
    """Without the vertical datum or the third axis that an elevation model may have."""
    definition = crs.to_dict(projjson=True)
    definition = definition.get("components", [definition])[0]
    if system := definition.get("coordinate_system"):
        definition["coordinate_system"] = system | {"axis": system["axis"][:2]}
    definition.pop("id", None)
    return crs.from_user_input(json.dumps(definition))


def box_on_lattice(
    shape: tuple[int, ...], affine: np.ndarray, other: np.ndarray, tolerance: float
) -> Region | None:
    """Where a grid lies on the lattice of `other`, in three axes; None if it lies between.

    `tolerance` is a length, in the unit of the affines.
    """
    sizes = volume_shape(shape)
    corners = np.array([*product(*[(0, size - 1) for size in sizes[::-1]], [1])]).T
    shifts = np.linalg.pinv(other[:3, :3]) @ ((affine - other) @ corners)[:3]
    steps = np.linalg.norm(other[:3, :3], axis=0)[:, None]
    allowed = np.maximum(TOLERANCE, tolerance / np.where(steps, steps, 1))
    shift = np.where((np.abs(shifts) < allowed).all(), 0, shifts[:, :1].round())
    if not (np.abs(shifts - shift) < allowed).all():
        return None
    starts = map(int, shift[::-1, 0])
    return tuple(slice(start, start + size) for start, size in zip(starts, sizes, strict=True))


def reoriented(
    pixels: np.ndarray, affine: np.ndarray, other: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Swap and reverse the axes until they point as nearly as they can along `other`'s."""
    pixels = pixels.reshape(volume_shape(pixels.shape))
    if np.allclose(affine[:3, :3], other[:3, :3], atol=1e-4):
        return pixels, affine
    from nibabel import orientations

    turn = orientations.io_orientation(np.linalg.pinv(other) @ affine)
    if np.isnan(turn).any():
        return pixels, affine
    affine = affine @ orientations.inv_ornt_aff(turn, pixels.T.shape)
    return orientations.apply_orientation(pixels.T, turn).T, affine


def _upside_down(pixels: Any, affine: np.ndarray) -> tuple[Any, np.ndarray]:
    """The same raster with its rows reversed. Those of NetCDF often start in the south."""
    flip = np.eye(4)
    flip[1] = 0, -1, 0, pixels.shape[0]
    if isinstance(pixels, OnDisk):
        return pixels.through(partial(_read_upside_down, pixels.region[0])), affine @ flip
    return pixels[::-1], affine @ flip


def _read_upside_down(rows: slice, read: Read, box: Region, bands: tuple[int, ...]) -> np.ndarray:
    end = rows.start + rows.stop
    return read((slice(end - box[0].stop, end - box[0].start), box[1]), bands)[::-1]


def _moved(pixels: OnDisk, box: Region, shape: tuple[int, ...]) -> OnDisk:
    if box == whole(shape):
        return pixels
    return replace(pixels.through(partial(_read_within, box)), region=whole(shape))


def _read_within(box: Region, read: Read, region: Region, bands: tuple[int, ...]) -> np.ndarray:
    """Zeros, but for the part of `region` that a raster at `box` covers."""
    shared = overlap(region, box)
    part = read(relative_to(shared, box) if shared else whole((1, 1)), bands)
    laid = np.zeros((*shape_of(region), len(bands)), part.dtype)
    if shared:
        laid[relative_to(shared, region)] = np.ma.filled(part, 0)
    return laid


def describe(image: Image) -> str:
    text, place = " x ".join(map(str, image.shape)) + " pixels", image.place
    if place.affine is not None:
        axes = 2 if place.geo else 3
        steps = ", ".join(_point(step) for step in place.affine[:axes, :axes].T)
        text += f" from {_point(place.affine[:axes, 3])} in steps of {steps}"
    return f"{text} in {place.crs.to_string()[:60]}" if place.crs else text


def _point(coordinates: np.ndarray) -> str:
    return "[" + " ".join(f"{value + 0:.9g}" for value in coordinates) + "]"
