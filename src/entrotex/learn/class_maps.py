"""Maps of classes, block by block, for any model that scores each class at each pixel."""

import math
import tempfile
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from entrotex.arrays.blocks import Block, Operator, apply_operator, block_shape, map_blocks
from entrotex.arrays.geometry import Geometry
from entrotex.arrays.image import Image
from entrotex.arrays.regions import Region, corner_of, pieces, shape_of, whole
from entrotex.errors import InputError
from entrotex.kernels.layers import winners
from entrotex.learn.inputs.opening import Input
from entrotex.learn.inputs.picture import Conversion
from entrotex.learn.inputs.planes import Scene, plane_of
from entrotex.learn.inputs.resampling import interpolated
from entrotex.learn.legend import UNFAMILIAR, Legend
from entrotex.learn.pipeline import Model, Result
from entrotex.parallel import on_this_machine
from entrotex.progress import Monitor
from entrotex.texture.objects import Objects

MOST_UNFAMILIAR = 0.5  # Of an image's area, for its status to be "ok"
MOST_STACK_SIDE = 1024  # Of a stack's blocks, of which many slices are in memory at once
BLOCK_BYTES, LEAST_DEPTH = 2**26, 4  # Of the layers of a volume's block; its slices
LEAST_SLICE_DISTANCE = 0.5  # Pixels. It bounds how many slices lie within a model's reach.


class Scores(NamedTuple):
    """Of a block of one slice: the `logits` as (class, row, column), and each pixel's novelty."""

    logits: np.ndarray
    novelty: np.ndarray


@dataclass(frozen=True)
class Stack:
    """A plane or a stack of planes of this `shape`, of which `image` holds the `extent`.

    Its `slice_distance` is in pixels. It is infinite unless the slices have a spacing in space.
    """

    image: Image
    conversion: Conversion
    shape: tuple[int, ...]
    extent: Region
    slice_distance: float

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


@dataclass(frozen=True)
class Segmentation(Result):
    """The answer for one image. For an error, the arrays are None.

    Attributes
    ----------
    labels : ndarray
        Each pixel's most probable class; 0 where it is excluded.
    unfamiliar : ndarray of bool
        Which pixels are like no class.
    shares : dict
        For each class's name, its share of the pixels that are not excluded.
    status : str
        "ok"; "unfamiliar" if most pixels are, or if the image is not of the training images' kind;
        or "error" if it cannot be read or used.
    reason : str or None
        In plain words, why the status is not "ok".
    probabilities : ndarray or None
        With a last axis of classes, if they were asked for.
    legend : Legend or None
        The value, name and colour of each class.
    geometry : Geometry or None
        The size and place of the pixels.
    """

    labels: np.ndarray | None
    unfamiliar: np.ndarray | None
    shares: dict[str, float]
    status: str
    reason: str | None = None
    probabilities: np.ndarray | None = field(default=None, repr=False)
    legend: Legend | None = field(default=None, repr=False)
    geometry: Geometry | None = field(default=None, repr=False)

    @cached_property
    def objects(self) -> Objects | None:
        """The connected regions of each class, with their sizes and outlines."""
        if self.labels is None or self.legend is None or self.geometry is None:
            return None
        blocks = ((corner_of(piece), self.labels[piece]) for piece in pieces(self.labels.shape))
        return Objects.connected(self.geometry, blocks, self.legend.by_value()[0])

    @classmethod
    def failed(cls, error: InputError) -> "Segmentation":
        return cls(None, None, {}, "error", str(error))


def verdict(unfamiliar_share: float) -> tuple[str, str | None]:
    """The status of a map, and the reason if that is not "ok"."""
    if unfamiliar_share > MOST_UNFAMILIAR:
        return UNFAMILIAR, f"{unfamiliar_share:.0%} of it is like no class"
    return "ok", None


@dataclass(frozen=True, kw_only=True)
class ClassMapModel(Model[Segmentation]):
    """Scores the classes of its `legend` at each pixel of a `block`, and looks a `halo` beyond it.

    Attributes
    ----------
    max_novelty : float
        A pixel of higher novelty is unfamiliar.
    unfamiliar : bool
        Whether such pixels get a class of their own.
    probabilities : bool
        Whether its maps include each class's probability.
    """

    legend: Legend
    max_novelty: float = 1.0
    unfamiliar: bool = False
    probabilities: bool = False

    result, takes_stacks = Segmentation, True
    options = ("max_novelty", "unfamiliar", "probabilities")

    def __post_init__(self) -> None:
        if self.unfamiliar and UNFAMILIAR in self.legend.names:
            raise InputError(f"the model has a class called {UNFAMILIAR}; leave out `unfamiliar`")
        if not (isinstance(self.max_novelty, Real) and self.max_novelty > 0):
            raise InputError(f"`max_novelty` is {self.max_novelty}; it must be above 0")

    @property
    @abstractmethod
    def block(self) -> tuple[int, ...]: ...

    @property
    @abstractmethod
    def halo(self) -> tuple[int, ...]: ...

    @abstractmethod
    def scorer(self, stack: Stack, block: Region, workers: int) -> Callable[[int], Scores]:
        """A function that scores a block of a slice. It is called for one slice after another."""

    def slices_seen(self, slice_distance: float) -> int:
        """How many slices it looks at on either side of the one that it scores."""
        return 0

    @property
    def map_legend(self) -> Legend:
        """The classes that its maps have."""
        return self.legend.with_unfamiliar() if self.unfamiliar else self.legend

    def answer(self, image: Input, workers: int, monitor: Monitor) -> Segmentation:
        run = partial(apply_operator, image=image.original, workers=1, monitor=monitor)
        labels, unfamiliar, *planes = self.mapped(image, workers, monitor, run)
        area, names = int(np.count_nonzero(labels)), self.map_legend.by_value()[0]
        shares = {name: int((labels == value).sum()) / area for value, name in names.items()}
        probabilities = np.stack(planes, axis=-1) if planes else None
        status, reason = verdict(unfamiliar.sum() / area)
        return Segmentation(
            labels,
            unfamiliar,
            shares,
            status,
            reason,
            probabilities,
            self.map_legend,
            image.geometry,
        )

    def mapped(self, image: Input, workers: int, monitor: Monitor, run: Callable[..., Any]) -> Any:
        """Call `run(operator, block=...)` with an operator that maps `image.original`.

        Threads share the work of one block, so that memory does not grow with their number.
        """
        conversion, seen = self.profile.conversion(image.statistics), image.image
        if not image.is_resampled:
            operator = ClassMap.of(self, conversion, seen, workers)
            return run(operator, block=operator.block)
        first = ClassMap.of(replace(self, probabilities=True), conversion, seen, workers)
        with tempfile.TemporaryFile() as file:
            layers = np.memmap(file, np.float32, "w+", shape=(len(first.names) - 1, *seen.shape))
            blocks = map_blocks(first, seen, first.block, first.halo, workers=1, monitor=monitor)
            for region, (_, *parts) in blocks:
                layers[:, *region] = np.nan_to_num(parts)
            shape = image.original.shape
            block = (1, *block_shape(shape[-2:], len(layers)))[-len(shape) :]
            with on_this_machine():
                return run(_Interpolated(self, layers, shape), block=block)

    def layer_names(self) -> list[str]:
        return ["class", UNFAMILIAR, *(self.legend.names if self.probabilities else ())]

    def layers(self, scores: Scores, valid: np.ndarray | None) -> list[np.ndarray]:
        """One for each of the `layer_names`."""
        classes = winners(scores.logits, np.array(self.legend.values, self.map_legend.dtype))
        layers = [classes, scores.novelty > self.max_novelty]
        if self.probabilities:
            odds = scores.logits - scores.logits.max(axis=0)
            np.exp(odds, out=odds)
            layers += [*np.divide(odds, odds.sum(axis=0), out=odds)]
        return self.finished(layers, None if valid is None else ~valid)

    def finished(self, layers: list[np.ndarray], excluded: np.ndarray | None) -> list[np.ndarray]:
        """With the unfamiliar pixels marked if that is wanted, and the excluded ones blank."""
        classes, unfamiliar, *probabilities = layers
        if self.unfamiliar:
            classes[unfamiliar] = self.map_legend.values[-1]
        if excluded is not None:
            classes[excluded], unfamiliar[excluded] = 0, False
            for plane in probabilities:
                plane[excluded] = np.nan
        return layers


@dataclass(frozen=True)
class ClassMap(Operator):
    """Its layers are the classes' values; which pixels are unfamiliar; and any probabilities.

    Excluded pixels have the class 0 and the probability NaN.
    """

    model: ClassMapModel
    conversion: Conversion
    shape: tuple[int, ...]
    workers: int
    slice_distance: float = math.inf

    @classmethod
    def of(
        cls, model: ClassMapModel, conversion: Conversion, image: Image, workers: int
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
        stack = Stack(block.image, self.conversion, self.shape, block.extent, self.slice_distance)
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
class _Interpolated(Operator):
    """A `ClassMap`'s layers on a grid of this `shape`, from all but their first on another."""

    model: ClassMapModel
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
