"""Many small regions laid side by side, so that one call measures them all."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from entrotex.arrays.image import Image
from entrotex.arrays.regions import whole

Key = TypeVar("Key")

MOSAIC_PIXELS = 1 << 19


def in_batches(crops: Iterable[tuple[Key, Image]]) -> Iterator[list[tuple[Key, Image]]]:
    """Runs of crops whose mosaic is small. A large crop is alone."""
    batch: list[tuple[Key, Image]] = []
    shape: tuple[int, ...] = ()
    for key, crop in crops:
        shape = _stacked_shape([shape, crop.shape]) if batch else crop.shape
        if batch and math.prod(shape) > MOSAIC_PIXELS:
            yield batch
            batch, shape = [], crop.shape
        batch.append((key, crop))
    if batch:
        yield batch


def mosaic(crops: Sequence[Image], least_side: int = 1) -> tuple[Image, np.ndarray | None]:
    """One band of the crops, each below the last; and labels that number them from 1.

    A lone crop stays as it is, and needs no labels.
    """
    shape = tuple(max(size, least_side) for size in _stacked_shape([c.shape for c in crops]))
    if len(crops) == 1 and shape == crops[0].shape:
        return crops[0], None
    values = np.zeros(shape, np.result_type(*{crop.dtype for crop in crops}))
    labels, top = np.zeros(shape, np.int32), 0
    for label, crop in enumerate(crops, 1):
        *slices, rows, columns = whole(crop.shape)
        place = (*slices, slice(top, top + rows.stop), columns)
        values[place], excluded = crop.read()
        labels[place] = label if excluded is None else label * ~excluded
        top += rows.stop
    return replace(crops[0], values=values, mask=None), labels


def _stacked_shape(shapes: Sequence[tuple[int, ...]]) -> tuple[int, ...]:
    *slices, rows, columns = zip(*shapes, strict=True)
    return (*map(max, slices), sum(rows), max(columns))
