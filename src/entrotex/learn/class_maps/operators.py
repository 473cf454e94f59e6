"""A model as an `Operator`, which maps one block of an image."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from entrotex.arrays.blocks import Block, Operator
from entrotex.arrays.image import Image
from entrotex.arrays.regions import shape_of
from entrotex.learn.class_maps.stack import Stack, plane_block, slice_distance
from entrotex.learn.inputs.picture import Conversion
from entrotex.learn.inputs.resampling import interpolated

if TYPE_CHECKING:
    from entrotex.learn.class_maps.model import ClassMapModel

BLOCK_BYTES, LEAST_DEPTH = 2**26, 4  # Of the layers of a volume's block; its slices


@dataclass(frozen=True)
class ClassMap(Operator):
    """Its layers are the classes' values; which pixels are unfamiliar; and any probabilities.

    Excluded pixels have the class 0 and the probability NaN.
    """

    model: "ClassMapModel"
    conversion: Conversion
    shape: tuple[int, ...]
    workers: int
    slice_distance: float = math.inf
    kept: dict = field(default_factory=dict, compare=False, repr=False)

    @classmethod
    def of(
        cls, model: "ClassMapModel", conversion: Conversion, image: Image, workers: int
    ) -> "ClassMap":
        return cls(model, conversion, image.shape, workers, slice_distance(image))

    @property
    def names(self) -> Sequence[str]:
        return self.model.layer_names()

    @property
    def block(self) -> tuple[int, ...]:
        """Slices that need their neighbours come many at a time, so that few are done twice."""
        if not self.model.slices_seen(self.slice_distance):
            return tuple(map(min, (1, *self.model.block)[-len(self.shape) :], self.shape))
        plane = tuple(map(min, plane_block(self.model.block, self.shape), self.shape[1:]))
        slice_bytes = math.prod(plane) * (2 + 4 * (len(self.names) - 2))
        return min(max(BLOCK_BYTES // slice_bytes, LEAST_DEPTH), self.shape[0]), *plane

    @property
    def halo(self) -> tuple[int, ...]:
        return (self.model.slices_seen(self.slice_distance), *self.model.halo)[-len(self.shape) :]

    def __call__(self, block: Block) -> list[np.ndarray]:
        # A stack's slices would crowd each other out of it.
        kept = self.kept if len(self.shape) == 2 and self.block != self.shape else None
        stack = Stack(
            block.image, self.conversion, self.shape, block.extent, self.slice_distance, kept
        )
        slices, *plane = (slice(0, 1), *block.region)[-3:]
        region, shape = tuple(plane), shape_of((slices, *plane))
        scores = self.model.scorer(stack, region, self.workers)
        dtypes = self.model.map_legend.dtype, bool, *[np.float32] * (len(self.names) - 2)
        layers = [np.zeros(shape, dtype) for dtype in dtypes]
        for at, index in enumerate(range(slices.start, slices.stop)):
            valid, parts = stack.scene(index).valid(region), [layer[at] for layer in layers]
            if valid is not None and not valid.any():
                self.model.finished(parts, ~valid)
                continue
            for part, values in zip(parts, self.model.layers(scores(index), valid), strict=True):
                part[...] = values
        return [layer.reshape(shape_of(block.region)) for layer in layers]


@dataclass(frozen=True)
class Interpolated(Operator):
    """A `ClassMap`'s layers on a grid of this `shape`, from all but their first on another."""

    model: "ClassMapModel"
    layers: np.ndarray
    shape: tuple[int, ...]

    @property
    def names(self) -> Sequence[str]:
        return self.model.layer_names()

    @property
    def halo(self) -> tuple[int, ...]:
        return (0,) * len(self.shape)

    def __call__(self, block: Block) -> list[np.ndarray]:
        unfamiliar, *planes = (interpolated(each, self.shape, block.region) for each in self.layers)
        weights = np.stack(planes) + np.finfo(np.float32).tiny
        values = np.array(self.model.legend.values, self.model.map_legend.dtype)
        probabilities = weights / weights.sum(axis=0) if self.model.probabilities else ()
        layers = [values[weights.argmax(axis=0)], unfamiliar > 0.5, *probabilities]
        return self.model.finished(layers, block.image.read()[1])
