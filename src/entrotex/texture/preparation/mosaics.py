"""Many small cutouts laid side by side, so that one call measures them all."""

import math
from collections.abc import Hashable, Iterable, Iterator
from typing import Any, TypeVar

import numpy as np

from entrotex.texture.counting.regions import OWNER
from entrotex.texture.preparation.cutting import Cutout

MOST_PIXELS = 1 << 19
# A cutout this large costs more to copy than to measure in a call of its own.
LONE_PIXELS = 1 << 16

Kind = TypeVar("Kind", bound=Hashable)
Tag = TypeVar("Tag")


def mosaics(
    cutouts: Iterable[tuple[Kind, Tag, Cutout]], alone: bool = False
) -> Iterator[tuple[Kind, list[Tag], Cutout]]:
    """Cutouts of one kind joined into one, with the tag of each. Few are in memory at once.

    A family that looks beyond its region needs each cutout `alone`.
    """
    begun: dict[Any, tuple[list[Tag], list[Cutout], tuple[int, ...]]] = {}
    for kind, tag, cutout in cutouts:
        shape = cutout.values.shape
        if alone or math.prod(shape) >= LONE_PIXELS or len(cutout.owners):
            yield kind, [tag], cutout
            continue
        alike = kind, cutout.values.dtype, cutout.voxel
        tags, some, before = begun.pop(alike, ([], [], (0, 0, 0)))
        both = max(before[0], shape[0]), before[1] + shape[1], max(before[2], shape[2])
        if math.prod(both) > MOST_PIXELS:
            yield kind, tags, _joined(some, before)
            tags, some, both = [], [], shape
        tags.append(tag)
        some.append(cutout)
        begun[alike] = tags, some, both
    for (kind, *_), (tags, some, shape) in begun.items():
        yield kind, tags, _joined(some, shape)


def _joined(cutouts: list[Cutout], shape: tuple[int, ...]) -> Cutout:
    """Each lies below the last."""
    if len(cutouts) == 1:
        return cutouts[0]
    values, owners = np.zeros(shape, cutouts[0].values.dtype), np.zeros(shape, np.int32)
    excluded, boxes, top = np.ones(shape, bool), np.zeros((len(cutouts), OWNER + 1), np.int64), 0
    dropped = np.zeros(shape, bool) if any(each.dropped is not None for each in cutouts) else None
    for row, cutout in enumerate(cutouts):
        depth, height, width = cutout.values.shape
        place = np.s_[:depth, top : top + height, :width]
        values[place], owners[place] = cutout.values, row + 1
        excluded[place] = cutout.excluded is not None and cutout.excluded
        if dropped is not None and cutout.dropped is not None:
            dropped[place] = cutout.dropped
        boxes[row] = 0, top, 0, depth, height, width, row + 1
        top += height
    labels = np.concatenate([each.labels for each in cutouts])
    notes = {row: each.notes[0] for row, each in enumerate(cutouts) if each.notes}
    voxel = cutouts[0].voxel
    return Cutout(values, excluded, labels, boxes, owners, dropped, None, voxel, notes)
