"""Cut the regions out of an image, and read no more of it than their box."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from entrotex.arrays.image import Image
from entrotex.arrays.packing import packed
from entrotex.arrays.regions import Region, as_volume, bounding_box, whole
from entrotex.arrays.storage import in_memory
from entrotex.arrays.validity import included
from entrotex.errors import InputError
from entrotex.kernels.matrices.owners import count_by_owner, find_boxes, sort_by_owner
from entrotex.texture.counting.regions import CORNER, NO_OWNERS, OWNER, SHAPE, VoxelSize, whole_box

_NOT_WORTH_CROPPING = 1 << 15  # pixels
_EMPTIEST_BOX = 16  # A region with more of its box than this for each pixel is scattered.
# Labels above both of these bounds are renumbered, so that they can index an array.
_MOST_PLAIN_LABELS, _PIXELS_PER_LABEL = 1 << 16, 16


class Voxels(NamedTuple):
    """The voxels that count, region after region, at flat `places`. `bounds` part the regions."""

    values: np.ndarray
    places: Any
    bounds: np.ndarray


@dataclass(frozen=True, eq=False)
class Cutout:
    """A volume with one region or many; `boxes` and `owners` are as in `Regions`.

    `excluded` voxels do not count. Those that are also `dropped` still belong to their region's
    shape. Either may be None if there are none; with `owners`, `excluded` never is. Where a
    family looks beyond the regions, `missing` marks what the image itself lacks. `notes` say why a
    region, by its row of `boxes`, is not measured.
    """

    values: np.ndarray
    excluded: np.ndarray | None
    labels: np.ndarray
    boxes: np.ndarray
    owners: np.ndarray
    dropped: np.ndarray | None = None
    missing: np.ndarray | None = None
    voxel: VoxelSize = VoxelSize()
    notes: Mapping[int, str] = field(default_factory=dict)

    @classmethod
    def single(
        cls,
        values: np.ndarray,
        excluded: np.ndarray | None,
        voxel: VoxelSize,
        label: int = 1,
    ) -> "Cutout":
        values = np.ascontiguousarray(as_volume(values))
        excluded = None if excluded is None else np.ascontiguousarray(as_volume(excluded))
        return cls(
            values,
            excluded,
            np.array([label]),
            whole_box(values.shape),
            NO_OWNERS,
            voxel=voxel,
        )

    @cached_property
    def voxels(self) -> Voxels:
        places: Any
        if len(self.owners) and self.excluded is not None:
            places = sort_by_owner(self.owners, self.excluded, self._counts)
            bounds = np.append(0, np.cumsum(self.pixels()))
            return Voxels(self.values.ravel()[places], places, bounds)
        places = slice(None) if self.excluded is None else ~self.excluded.ravel()
        values = self.values.ravel()[places]
        return Voxels(values, places, np.array([0, len(values)]))

    def outline(self) -> np.ndarray:
        """The voxels that give the regions their shape: IBSI's morphological mask."""
        if self.excluded is None:
            return np.ones(self.values.shape, bool)
        return ~self.excluded if self.dropped is None else ~self.excluded | self.dropped

    def pixels(self) -> np.ndarray:
        """How many count, in each region."""
        if len(self.owners):
            return self._counts[self.boxes[:, OWNER]]
        excluded = 0 if self.excluded is None else np.count_nonzero(self.excluded)
        return np.array([self.values.size - excluded])

    def shares(self, marked: np.ndarray) -> np.ndarray:
        """For each region, the share of the voxels that count which are `marked`."""
        if not marked.any():
            return np.zeros(len(self.boxes))
        excluded = marked if self.excluded is None else marked | self.excluded
        pixels = self.pixels()
        return (pixels - replace(self, excluded=excluded).pixels()) / np.maximum(pixels, 1)

    @cached_property
    def _counts(self) -> np.ndarray:
        assert self.excluded is not None
        return count_by_owner(self.owners, self.excluded, self.boxes[-1, OWNER])


def box_of_mask(mask: Any, shape: tuple[int, ...]) -> Region:
    """A box around all that a mask includes. If it is empty, one pixel stands for it."""
    if mask is None:
        return whole(shape)
    return bounding_box(in_memory(mask)) or (slice(0, 1),) * len(shape)


def enclosing(boxes: Sequence[Region]) -> Region:
    """The smallest box that holds all of these."""
    return tuple(
        slice(min(side.start for side in sides), max(side.stop for side in sides))
        for sides in zip(*boxes, strict=True)
    )


def _masked_box(image: Image) -> Region:
    """Likewise for an image's own mask, which is searched only once."""
    return image.mask_box or (slice(0, 1),) * len(image.shape)


def marked_region(image: Image) -> tuple[Region, np.ndarray | None]:
    """The box around an image's mask, and the mask within it."""
    box = _masked_box(image)
    return box, None if image.mask is None else included(in_memory(image.mask[box]))


def cut_masked(image: Image, voxel: VoxelSize) -> Cutout:
    """The valid pixels, as one region."""
    is_small = math.prod(image.shape) <= _NOT_WORTH_CROPPING
    box = None if is_small else _masked_box(image)
    return Cutout.single(*image.read(box), voxel)


def cut_labelled(
    image: Image, labels: np.ndarray, voxel: VoxelSize, reach: int | None
) -> list[Cutout]:
    """A region for each label other than 0.

    Pieces that lie further apart than `reach` may be moved closer.
    """
    box = box_of_mask(labels, image.shape)
    labels = as_volume(labels[box])
    owners, names, boxes = _find_regions(labels)
    if not len(names):
        return []
    values, excluded = image.read(box)
    excluded = np.ascontiguousarray(labels == 0 if excluded is None else (labels == 0) | excluded)
    cutout = Cutout(
        np.ascontiguousarray(as_volume(values)), excluded, names, boxes, owners, voxel=voxel
    )

    volumes = boxes[:, SHAPE].prod(axis=1)
    if reach is None or volumes.sum() <= _EMPTIEST_BOX * labels.size:
        return [cutout]
    scattered = volumes > _EMPTIEST_BOX * cutout.pixels() + _NOT_WORTH_CROPPING
    gathered = [_gathered(cutout, region, reach) for region in np.flatnonzero(scattered).tolist()]
    if scattered.all():
        return gathered
    excluded = excluded | np.isin(owners, boxes[scattered, OWNER])
    return [
        replace(cutout, excluded=excluded, labels=names[~scattered], boxes=boxes[~scattered]),
        *gathered,
    ]


def _gathered(cutout: Cutout, region: int, reach: int) -> Cutout:
    """A region whose parts lie far apart, in a small box of its own."""
    own = slice(*cutout.voxels.bounds[region : region + 2])
    places = np.array(np.unravel_index(cutout.voxels.places[own], cutout.values.shape))
    places = packed(places, reach) if places.size else places
    values = np.zeros(places.max(axis=1, initial=0) + 1, cutout.values.dtype)
    excluded = np.ones(values.shape, bool)
    values[*places], excluded[*places] = cutout.voxels.values[own], False
    return Cutout.single(values, excluded, cutout.voxel, cutout.labels[region])


def labelled_boxes(labels: np.ndarray) -> dict[int, Region]:
    """The box of each label other than 0."""
    _, names, boxes = _find_regions(as_volume(labels))
    starts, ends = boxes[:, CORNER].tolist(), (boxes[:, CORNER] + boxes[:, SHAPE]).tolist()
    return {
        name: tuple(map(slice, start, end))[-labels.ndim :]
        for name, start, end in zip(names.tolist(), starts, ends, strict=True)
    }


def _find_regions(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The `owners`, the labels that occur, and their `boxes`."""
    owners, names = _numbered(labels)
    lows, ends = np.full((len(names), 3), max(owners.shape)), np.zeros((len(names), 3), np.int64)
    find_boxes(owners, lows, ends)
    found = np.flatnonzero(ends[:, 0] * (names != 0))
    return owners, names[found], np.column_stack([lows[found], ends[found] - lows[found], found])


def checked_labels(labels: Any, image: Image) -> np.ndarray:
    """A user's label image as whole numbers on the image's grid."""
    labels = labels.values if isinstance(labels, Image) else labels
    try:
        labels = np.ma.filled(in_memory(image.wrapping.on_grid(labels, image.shape)), 0)
    except InputError as error:
        raise InputError(str(error).replace("mask", "`labels`")) from None
    if labels.dtype.kind != "f":
        return labels
    labels = np.where(np.isfinite(labels), labels, 0)
    if (labels != np.rint(labels)).any():
        raise InputError("`labels` holds fractions; each region must have a whole number")
    return labels.astype(np.int64)


def _numbered(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Small numbers in the labels' order, and the label of each number."""
    highest = int(labels.max())
    if labels.min() >= 0 and highest < max(_MOST_PLAIN_LABELS, labels.size // _PIXELS_PER_LABEL):
        return np.ascontiguousarray(labels, np.int32), np.arange(highest + 1)
    names, numbers = np.unique(labels, return_inverse=True)
    return numbers.astype(np.int32, order="C"), names
