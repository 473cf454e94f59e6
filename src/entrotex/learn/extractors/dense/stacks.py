"""Images as dense models take them: one plane, or a stack that is done slice by slice."""

from dataclasses import replace
from typing import Any

import numpy as np

from entrotex.arrays.image import Image
from entrotex.arrays.storage import in_memory
from entrotex.arrays.unwrapping import MOST_COLOURS
from entrotex.errors import InputError
from entrotex.io.formats import check_streamed
from entrotex.io.sources import Source
from entrotex.learn.inputs.samples import Sample
from entrotex.learn.inputs.traits import Traits

SURVEYED_SLICES = 8


def open_stack(sample: Sample, band_count: int | None = None, grid: Any = None) -> Image:
    """A bare array with three axes has bands or slices. The shape of its labels' `grid` decides,
    or else the `band_count` of the model."""
    data = sample.image
    shape: Any = getattr(data, "shape", ())
    if len(shape) > 2 and not isinstance(data, Source | Image) and not hasattr(data, "dims"):
        is_grey_stack = shape == grid if grid else band_count == 1 and shape[-1] > MOST_COLOURS
        if len(shape) > 3 or is_grey_stack or shape[-1] == band_count or shape[:-1] == grid:
            axis = None if is_grey_stack and len(shape) == 3 else -1
            sample = replace(sample, image=Image.of(data, channel_axis=axis))
    image = sample.open_whole()
    check_streamed(image.shape)
    if len(image.frame_axes) + len(image.shape) > 3:
        raise InputError(
            f"it has more axes than a stack, among them {image.frame_axes[0]}; "
            "save each of those frames on its own"
            if image.frame_axes
            else f"it has shape {image.shape}; give a plane or a stack of planes"
        )
    return _frames_as_slices(image) if image.frame_axes else image


def plane_of(image: Image, index: int) -> Image:
    """A slice of a stack, or the image itself if it is one plane."""
    if len(image.shape) == 2:
        return image
    # Pixels on disk can be cut only by slices.
    thin = image.crop((slice(index, index + 1), slice(None), slice(None))).loaded()
    return thin.crop((0,))  # type: ignore[arg-type]


def slice_count(image: Image) -> int:
    return image.shape[0] if len(image.shape) == 3 else 1


def traits_of(image: Image) -> Traits:
    """Of a stack, from slices all through it, so that one conversion serves for them all."""
    if len(image.shape) == 2:
        return Traits.of(image)
    indices = np.unique(np.linspace(0, image.shape[0] - 1, SURVEYED_SLICES).round().astype(int))
    indices = np.union1d(indices, [image.plane_shown()])
    slices = np.ma.concatenate([plane_of(image, index).as_array() for index in indices])
    return replace(Traits.of(Image(slices, bands=image.bands)), shape=[*image.shape[1:]])


def _frames_as_slices(image: Image) -> Image:
    """Time is no depth, so the stack has no spacing along it."""
    values = in_memory(image.values)
    shape = (len(values), *image.shape)
    mask = None if image.mask is None else np.broadcast_to(in_memory(image.mask), shape)
    return replace(image, values=values, mask=mask, frame_axes=(), spacing=None)
