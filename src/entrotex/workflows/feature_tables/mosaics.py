"""Many small crops laid side by side, so that one call measures them all."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from entrotex.arrays.image import Image
from entrotex.arrays.regions import whole
from entrotex.workflows.feature_tables.crops import Crop

MOST_PIXELS = 1 << 19
# A crop this large costs more to copy than to measure in a call of its own.
LONE_PIXELS = 1 << 16


@dataclass
class Mosaic:
    """Crops of one kind, each below the last. `shape` holds them all."""

    crops: list[Crop] = field(default_factory=list)
    shape: tuple[int, ...] = ()

    def shape_with(self, crop: Crop) -> tuple[int, ...]:
        if not self.crops:
            return crop.image.shape
        *slices, rows, columns = zip(self.shape, crop.image.shape, strict=True)
        return (*map(max, slices), sum(rows), max(columns))

    def add(self, crop: Crop) -> None:
        self.shape = self.shape_with(crop)
        self.crops.append(crop)

    def assembled(self, least_side: int = 1) -> tuple[Image, np.ndarray | None]:
        """The image, and labels that number the crops from 1. A lone crop needs none."""
        first, shape = self.crops[0].image, tuple(max(size, least_side) for size in self.shape)
        if len(self.crops) == 1 and shape == self.shape:
            return first, None
        values, labels, top = np.zeros(shape, first.dtype), np.zeros(shape, np.int32), 0
        for label, crop in enumerate(self.crops, 1):
            *slices, rows, columns = whole(crop.image.shape)
            place = (*slices, slice(top, top + rows.stop), columns)
            values[place], excluded = crop.image.read()
            labels[place] = label if excluded is None else label * ~excluded
            top += rows.stop
        return replace(first, values=values, mask=None), labels


def mosaics(crops: Iterable[Crop]) -> Iterator[Mosaic]:
    """Each crop in one of them. Only a few are in memory at once."""
    begun: dict[tuple, Mosaic] = {}
    for crop in crops:
        image = crop.image
        if image.values.size >= LONE_PIXELS:
            yield Mosaic([crop], image.shape)
            continue
        alike = crop.kind, image.dtype, len(image.shape), image.spacing
        if alike in begun and math.prod(begun[alike].shape_with(crop)) > MOST_PIXELS:
            yield begun.pop(alike)
        begun.setdefault(alike, Mosaic()).add(crop)
    yield from begun.values()
