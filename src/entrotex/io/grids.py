"""Lay a mask on an image's grid, or refuse it."""

from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from entrotex.arrays.image import Image
from entrotex.errors import InputError

# In pixels. Headers round their coordinates, NIfTI's to single precision.
TOLERANCE = 0.05


def on_grid(mask: Image, mask_name: Path, image: Image, image_name: Path) -> Any:
    """The mask's pixels, each at the index of the image's pixel in the same place.

    A mask that says nothing of its place only needs the same size. A scan's mask may have its axes
    swapped or reversed, as converters from DICOM leave them.
    """
    pixels = mask.values
    if mask.place.affine is None or image.place.affine is None:
        matches = mask.shape == image.shape
    elif mask.place.geo or image.place.geo:
        same_crs = not (mask.place.crs and image.place.crs) or mask.place.crs == image.place.crs
        matches = same_crs and _same_grid(
            mask.shape, mask.place.affine, image.shape, image.place.affine
        )
    else:
        pixels, affine = _turned_like(mask.values, mask.place.affine, image.place.affine)
        matches = _same_grid(pixels.shape, affine, image.shape, image.place.affine)
        pixels = pixels.reshape(image.shape) if matches else pixels
    if not matches:
        raise InputError(
            f"{mask_name} ({_describe(mask)}) is on another grid than {image_name} "
            f"({_describe(image)}); resample it to the image's grid"
        )
    return pixels


def _three(shape: tuple[int, ...]) -> tuple[int, ...]:
    return (1, *shape)[-3:]


def _same_grid(
    shape: tuple[int, ...], affine: np.ndarray, other_shape: tuple[int, ...], other: np.ndarray
) -> bool:
    if _three(shape) != _three(other_shape):
        return False
    corners = np.array([*product(*[(0, size - 1) for size in _three(shape)[::-1]], [1])]).T
    misplaced = np.linalg.pinv(other[:3, :3]) @ ((affine - other) @ corners)[:3]
    return bool(np.abs(misplaced).max() < TOLERANCE)


def _turned_like(
    pixels: np.ndarray, affine: np.ndarray, other: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Swap and reverse the axes until they point as nearly as they can along `other`'s."""
    from nibabel import orientations

    pixels = pixels.reshape(_three(pixels.shape)).T
    turn = orientations.io_orientation(np.linalg.pinv(other) @ affine)
    if np.isnan(turn).any():
        return pixels.T, affine
    affine = affine @ orientations.inv_ornt_aff(turn, pixels.shape)
    return orientations.apply_orientation(pixels, turn).T, affine


def _describe(image: Image) -> str:
    text = " x ".join(map(str, image.shape)) + " pixels"
    if image.place.affine is not None:
        axes = 2 if image.place.geo else 3
        steps = ", ".join(_point(step) for step in image.place.affine[:axes, :axes].T)
        text += f" from {_point(image.place.affine[:axes, 3])} in steps of {steps}"
    return f"{text} in {image.place.crs.to_string()[:60]}" if image.place.crs else text


def _point(coordinates: np.ndarray) -> str:
    return "[" + " ".join(f"{value + 0:.9g}" for value in coordinates) + "]"
