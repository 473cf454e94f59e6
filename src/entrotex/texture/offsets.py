"""Which pairs of pixels are counted, and which of them share a co-occurrence matrix."""

from itertools import product
from typing import Any, NamedTuple

import numpy as np

from entrotex.arrays.image import Image
from entrotex.errors import InputError

Offset = tuple[int, ...]  # (slice, row, column), also for an image

_IN_PLANE: list[Offset] = [(0, 0, 1), (0, -1, 1), (0, -1, 0), (0, -1, -1)]
_IN_SPACE = _IN_PLANE + [(-1, *step) for step in product((-1, 0, 1), repeat=2)]


class Aggregation(NamedTuple):
    """One of IBSI's ways to turn the matrices of a volume into one number."""

    in_plane: bool  # pairs stay within a slice
    by_slice: bool  # each slice has its own matrices
    merged: bool  # all offsets are counted into one matrix

    @staticmethod
    def named(name: str) -> "Aggregation":
        if not isinstance(name, str) or name not in AGGREGATIONS:
            choices = ", ".join(AGGREGATIONS)
            raise InputError(f"aggregation {name!r} is unknown; choose from {choices}")
        return AGGREGATIONS[name]

    def groups(self, offsets: list[Offset]) -> list[list[Offset]]:
        """The offsets of each matrix."""
        return [offsets] if self.merged and offsets else [[offset] for offset in offsets]


AGGREGATIONS = {
    "averaged": Aggregation(in_plane=False, by_slice=False, merged=False),
    "merged": Aggregation(in_plane=False, by_slice=False, merged=True),
    "2d_averaged": Aggregation(in_plane=True, by_slice=True, merged=False),
    "2d_slice_merged": Aggregation(in_plane=True, by_slice=True, merged=True),
    "2.5d_direction_merged": Aggregation(in_plane=True, by_slice=False, merged=False),
    "2.5d_merged": Aggregation(in_plane=True, by_slice=False, merged=True),
}


def directions(in_plane: bool, distance: int = 1) -> list[Offset]:
    """One of each two opposite directions, with steps of this length."""
    unit_steps = _IN_PLANE if in_plane else _IN_SPACE
    return [(distance * z, distance * y, distance * x) for z, y, x in unit_steps]


def parsed_offsets(offsets: Any) -> tuple[tuple[int, ...], ...]:
    """The offsets that a user gave, checked as far as they can be without the image."""
    try:
        steps = np.atleast_2d(offsets)
    except ValueError:
        steps = np.empty(0)
    if steps.dtype.kind not in "iu" or steps.ndim != 2 or steps.shape[1] not in (2, 3):
        raise InputError(
            "offsets must be a list of (row, column) or (slice, row, column) steps in whole pixels"
        )
    parsed = tuple(map(tuple, steps.tolist()))
    if not parsed or not all(map(any, parsed)):
        raise InputError("offsets must hold at least one step, and no step of zero")
    return parsed


def checked_offsets(offsets: Any, image: Image, in_plane: bool = False) -> list[Offset]:
    """The offsets that a user gave, or else every direction at distance 1."""
    axes = len(image.shape)
    if offsets is None:
        return directions(in_plane or axes == 2)
    checked = [
        image.wrapping.slice_first(step) if len(step) > axes else (0, *step)[-3:]
        for step in parsed_offsets(offsets)
    ]
    if in_plane and any(offset[0] for offset in checked):
        raise InputError("offsets cross slices, which a 2-D or 2.5-D aggregation does not allow")
    return checked


def fits(offset: Offset, shape: tuple[int, ...]) -> bool:
    """Whether a box of this shape holds a pair."""
    (z, y, x), (slices, rows, columns) = offset, (1, *shape)[-3:]
    return abs(z) < slices and abs(y) < rows and abs(x) < columns


def require_fit(offsets: list[Offset], shape: tuple[int, ...], what: str) -> None:
    """Refuse offsets of which none fits in the image or window."""
    if not any(fits(offset, shape) for offset in offsets):
        size = " x ".join(map(str, shape))
        offset = offsets[0] if offsets[0][0] else offsets[0][-len(shape) :]
        raise InputError(
            f"offset {offset} is longer than the {size} {what}, "
            "so there are no pairs; use a shorter offset"
        )
