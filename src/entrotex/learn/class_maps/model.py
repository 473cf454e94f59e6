"""From a model's scores to its classes, probabilities and unfamiliar pixels."""

import tempfile
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from entrotex.arrays.blocks import apply_operator, block_shape, map_blocks
from entrotex.arrays.regions import Region
from entrotex.errors import InputError
from entrotex.kernels.layers import winners
from entrotex.learn.class_maps.operators import ClassMap, Interpolated
from entrotex.learn.class_maps.segmentation import Segmentation, verdict
from entrotex.learn.class_maps.stack import Stack
from entrotex.learn.inputs.opening import Input
from entrotex.learn.legend import UNFAMILIAR, Legend
from entrotex.learn.pipeline import Model
from entrotex.parallel import on_this_machine
from entrotex.progress import Monitor


class Scores(NamedTuple):
    """Of a block of one slice: the `logits` as (class, row, column), and each pixel's novelty."""

    logits: np.ndarray
    novelty: np.ndarray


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
                return run(Interpolated(self, layers, shape), block=block)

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
