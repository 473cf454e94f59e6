"""Cut the regions out of an image, and read no more of it than their box."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from entrotex.arrays.image import Image
from entrotex.arrays.regions import Region, bounding_box, whole
from entrotex.arrays.storage import in_memory
from entrotex.arrays.validity import included
from entrotex.errors import InputError
from entrotex.kernels.matrices.samples import find_boxes
from entrotex.texture.regions import CORNER, NO_OWNERS, OWNER, SHAPE, as_volume, whole_box

_MOST_PLAIN_LABELS = 1 << 16  # Higher labels are renumbered, so that they can index an array.


@dataclass(eq=False)
class Cutout:
    """A volume with one region or many; `boxes` and `owners` are as in `Regions`.

    `excluded` voxels do not count. Those that are also `dropped` still belong to their region's
    shape. Either is None if there are none.
    """

    values: np.ndarray
    excluded: np.ndarray | None
    labels: np.ndarray
    boxes: np.ndarray
    owners: np.ndarray
    dropped: np.ndarray | None = None

    @classmethod
    def single(cls, values: np.ndarray, excluded: np.ndarray | None, label: int = 1) -> "Cutout":
        values, excluded = as_volume(values), None if excluded is None else as_volume(excluded)
        return cls(values, excluded, np.array([label]), whole_box(values.shape), NO_OWNERS)

    def counted_values(self) -> np.ndarray:
        return self.values.ravel() if self.excluded is None else self.values[~self.excluded]

    def pixels(self) -> np.ndarray:
        """How many count, in each region."""
        if len(self.owners):
            return np.bincount(self.counted_regions(), minlength=len(self.boxes))
        excluded = 0 if self.excluded is None else np.count_nonzero(self.excluded)
        return np.array([self.values.size - excluded])

    def counted_regions(self) -> np.ndarray:
        """For each of `counted_values`, the number of its region."""
        if not len(self.owners):
            return np.zeros(self.counted_values().size, np.intp)
        numbers = np.zeros(self.boxes[-1, OWNER] + 1, np.intp)
        numbers[self.boxes[:, OWNER]] = np.arange(len(self.boxes))
        return numbers[
            self.owners.ravel() if self.excluded is None else self.owners[~self.excluded]
        ]


def box_of_mask(mask: Any, shape: tuple[int, ...]) -> Region:
    """The box around all that a mask includes. If it is empty, one pixel stands for it."""
    if mask is None:
        return whole(shape)
    mask = in_memory(mask)
    if mask.dtype.kind != "b":
        # A maximum is the fastest way through a large mask, and it leaves little to convert.
        return _box_by_maxima(mask)
    return bounding_box(included(mask)) or whole((1,) * len(shape))


def _box_by_maxima(mask: np.ndarray) -> Region:
    return bounding_box(included(mask)) or whole((1,) * mask.ndim)


def cut_masked(image: Image) -> Cutout:
    """The valid pixels, as one region."""
    return Cutout.single(*image.read(box_of_mask(image.mask, image.shape)))


def cut_labelled(image: Image, labels: np.ndarray) -> list[Cutout]:
    """One cutout, with a region for each label other than 0; or none if there is no such label."""
    box = box_of_mask(labels, image.shape)
    labels = as_volume(labels[box])
    owners, names, boxes = _find_regions(labels)
    if not len(names):
        return []
    values, excluded = image.read(box)
    excluded = labels == 0 if excluded is None else (labels == 0) | excluded
    return [Cutout(as_volume(values), excluded, names, boxes, owners)]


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
    labels = np.ma.filled(in_memory(image.wrapping.on_grid(labels, image.shape)), 0)
    if labels.dtype.kind != "f":
        return labels
    labels = np.where(np.isfinite(labels), labels, 0)
    if (labels != np.rint(labels)).any():
        raise InputError("`labels` holds fractions; each region must have a whole number")
    return labels.astype(np.int64)


def _numbered(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Small numbers in the labels' order, and the label of each number."""
    highest = int(labels.max())
    if labels.min() >= 0 and highest < max(_MOST_PLAIN_LABELS, labels.size // 16):
        return np.ascontiguousarray(labels, np.int32), np.arange(highest + 1)
    names, numbers = np.unique(labels, return_inverse=True)
    return numbers.astype(np.int32, order="C"), names
