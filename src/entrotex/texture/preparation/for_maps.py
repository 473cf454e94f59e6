"""A whole image as maps see it: on its new grid, re-segmented, and filtered."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from entrotex.arrays.image import Image
from entrotex.arrays.regions import (
    Region,
    bounding_box,
    overlap,
    relative_to,
    shape_of,
    whole,
    widened,
)
from entrotex.arrays.storage import OnDisk
from entrotex.arrays.unwrapping import Wrapping
from entrotex.arrays.validity import excluding
from entrotex.texture.counting.regions import VoxelSize
from entrotex.texture.preparation.cutting import marked_region
from entrotex.texture.preparation.pipeline import Pixels, Preparation, Scale
from entrotex.texture.preparation.resampling import Grid
from entrotex.texture.preparation.resegmentation import kept_range, masked_to
from entrotex.texture.preparation.spacing import stretched

if TYPE_CHECKING:
    from entrotex.texture.filters import Filter


class MapInputs(NamedTuple):
    """An image for each filter. Beyond the `centres`, PyRadiomics gives a map its `initValue`."""

    images: list[Image]
    voxel: VoxelSize
    centres: np.ndarray | None = None


def map_inputs(preparation: Preparation, filters: Sequence["Filter | None"]) -> MapInputs:
    """Only the box around the mask is prepared, and a raster on disk only as it is read."""
    image, settings = preparation.image, preparation.settings
    box, inside = marked_region(image)
    scale, (grid, box, inside) = preparation.scale(box, inside), preparation.locate(box, inside)
    if grid is not None:
        image = _on_grid(image, grid)
        if image.mask is None and not grid.like_itk:
            box, inside = whole(grid.shape), None
    shape, voxel = grid.shape if grid else image.shape, preparation.voxel_on(grid)
    streams = isinstance(preparation.image.values, OnDisk) and not any(
        each.padding == "periodic" or None in each.margin(sizes)
        for each, sizes in preparation.sizes_on(grid, filters).items()
    )

    def images_of(box: Region, filters: Sequence["Filter | None"], mask: Any) -> list[Image]:
        reads: list[Callable[[Region], Pixels]]
        if streams:
            reads = [partial(_read, preparation, grid, scale, each) for each in filters]
        else:
            reads = [
                partial(_cut, box, each) for each in preparation.read(grid, scale, box, filters)
            ]
        return [replace(image, values=_embedded(read, box, shape), mask=mask) for read in reads]

    mask = None if inside is None else _marked(box, inside, shape)
    if settings.resegment or settings.outliers:
        (plain,) = images_of(box, [None], mask)
        region = plain.crop(box).loaded()
        kept = masked_to(region, kept_range(region.fold, settings) or (-np.inf, np.inf)).mask
        mask = _marked(box, kept, shape)
    centres, theirs = mask if settings.params else None, settings.pyradiomics
    if centres is not None and not theirs["maskedKernel"]:
        box = widened(bounding_box(centres) or box, [theirs["kernelRadius"]] * len(shape), shape)
        mask = _marked(box, True, shape)
    return MapInputs(images_of(box, filters, mask), voxel, centres)


def _on_grid(image: Image, grid: Grid) -> Image:
    """With the grid's spacing and place, but still its own pixels."""
    origins, steps = zip(*((float(axis.places[0]), axis.step) for axis in grid.axes), strict=True)
    spacing = image.spacing and tuple(map(stretched, image.spacing, map(abs, steps)))
    plane = image.plane_spacing and tuple(map(stretched, image.plane_spacing, map(abs, steps[1:])))
    place = image.place.regridded(origins, steps)
    return replace(image, spacing=spacing, plane_spacing=plane, place=place, wrapping=Wrapping())


def _marked(box: Region, inside: Any, shape: tuple[int, ...]) -> np.ndarray:
    mask = np.zeros(shape, bool)
    mask[box] = inside
    return mask


def _read(
    preparation: Preparation, grid: Grid | None, scale: Scale | None, filter: Any, part: Region
) -> Pixels:
    return next(preparation.read(grid, scale, part, [filter]))


def _cut(box: Region, pixels: Pixels, part: Region) -> Pixels:
    values, missing = pixels
    inner = relative_to(part, box)
    return values[inner], None if missing is None else missing[inner]


def _embedded(read: Callable[[Region], Pixels], box: Region, shape: tuple[int, ...]) -> OnDisk:
    """Values of this shape, which come from `read` within a box and are 0 elsewhere."""
    dtype = read(tuple(slice(side.start, side.start + 1) for side in box))[0].dtype
    opened: Any = partial(nullcontext, partial(_read_embedded, read, box, dtype))
    return OnDisk(opened, whole(shape), (0,), dtype, (1,) * len(shape))


def _read_embedded(
    read: Callable[[Region], Pixels], box: Region, dtype: np.dtype, region: Region, _: Any
) -> np.ndarray:
    values, missing = np.zeros(shape_of(region), dtype), np.zeros(shape_of(region), bool)
    if part := overlap(region, box):
        found, lacking = read(part)
        values[relative_to(part, region)] = found
        missing[relative_to(part, region)] = lacking is not None and lacking
    return excluding(values, missing)[..., None]
