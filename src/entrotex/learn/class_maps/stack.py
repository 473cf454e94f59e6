"""The planes that a model maps, and how far apart they are."""

import math
from dataclasses import dataclass

import numpy as np

from entrotex.arrays.image import Image
from entrotex.arrays.regions import Region, whole
from entrotex.learn.inputs.picture import Conversion
from entrotex.learn.inputs.planes import Scene, plane_of

MOST_STACK_SIDE = 1024  # Of a stack's blocks, of which many slices are in memory at once
LEAST_SLICE_DISTANCE = 0.5  # Pixels. It bounds how many slices lie within a model's reach.


@dataclass(frozen=True)
class Stack:
    """A plane or a stack of planes of this `shape`, of which `image` holds the `extent`.

    Its `slice_distance` is in pixels. It is infinite unless the slices have a spacing in space.
    In `kept`, one block may leave what the next ones need too.
    """

    image: Image
    conversion: Conversion
    shape: tuple[int, ...]
    extent: Region
    slice_distance: float
    kept: dict | None = None

    @classmethod
    def of(cls, image: Image, conversion: Conversion) -> "Stack":
        return cls(image, conversion, image.shape, whole(image.shape), slice_distance(image))

    @property
    def slice_count(self) -> int:
        return math.prod(self.shape[:-2])

    def scene(self, index: int) -> Scene:
        plane = plane_of(self.image, index - self.extent[0].start)
        return Scene(plane, self.conversion, self.shape[-2:], self.extent[-2:])

    def has_data(self, index: int, region: Region) -> bool:
        valid = self.scene(index).valid(region)
        return valid is None or bool(valid.any())


def slice_distance(image: Image) -> float:
    """How many pixels apart an input's slices are. Times and positions have no spacing."""
    is_print_size = image.nominal and image.place.affine is None
    if len(image.shape) < 3 or len(image.spacing or ()) < 3 or is_print_size:
        return math.inf
    depth, height, width = np.abs(image.spacing or ()).tolist()
    return max(depth / math.sqrt(height * width), LEAST_SLICE_DISTANCE)


def plane_block(block: tuple[int, ...], shape: tuple[int, ...]) -> tuple[int, ...]:
    """A model's `block`, for the slices of an image of this shape."""
    return block if len(shape) == 2 else tuple(min(side, MOST_STACK_SIDE) for side in block)
