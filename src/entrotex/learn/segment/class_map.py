"""The operator that makes class maps, block by block, for a segmenter or a sliding classifier."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from entrotex.arrays.blocks import Block, apply_operator
from entrotex.arrays.image import Image
from entrotex.arrays.regions import Region, shape_of
from entrotex.kernels.pyramid import winners
from entrotex.learn.extractors.dense.scene import Scene
from entrotex.learn.extractors.dense.stacks import plane_of, traits_of
from entrotex.learn.inputs.conversion import Conversion
from entrotex.learn.inputs.profile import Profile
from entrotex.learn.segment.legend import UNFAMILIAR, Legend
from entrotex.learn.segment.model import Painter
from entrotex.parallel import active_client, worker_count
from entrotex.progress import SILENT, Monitor

MOST_NOVELTY = 1.0
MOST_UNFAMILIAR = 0.5  # Of an image's area, for its status to be "ok"


class Scorer(Protocol):
    """Scores each class at each pixel of a `block`, and looks a `halo` beyond it."""

    @property
    def legend(self) -> Legend: ...
    @property
    def profile(self) -> Profile: ...
    @property
    def block(self) -> tuple[int, ...]: ...
    @property
    def halo(self) -> tuple[int, ...]: ...
    def paint(self, scene: Scene, block: Region, painter: Painter, workers: int) -> None: ...


@dataclass(frozen=True)
class ClassMap:
    """Its layers are the classes' values; which pixels are unfamiliar; and any probabilities.

    Excluded pixels have the class 0 and the probability NaN. With `marks_unfamiliar`, pixels whose
    novelty is above `max_novelty` get a class of their own.
    """

    scorer: Scorer
    conversion: Conversion
    shape: tuple[int, ...]
    workers: int
    probabilities: bool = False
    marks_unfamiliar: bool = False
    max_novelty: float = MOST_NOVELTY

    @classmethod
    def of(cls, scorer: Scorer, image: Image, **options: bool | float) -> "ClassMap":
        # Threads share the work of one block, so that memory does not grow with their number.
        workers = 1 if active_client() else worker_count()
        conversion = scorer.profile.conversion(traits_of(image))
        return cls(scorer, conversion, image.shape, workers, **options)  # type: ignore[arg-type]

    @property
    def legend(self) -> Legend:
        return self.scorer.legend.with_unfamiliar() if self.marks_unfamiliar else self.scorer.legend

    @property
    def names(self) -> Sequence[str]:
        return ["class", UNFAMILIAR, *(self.scorer.legend.names if self.probabilities else ())]

    @property
    def block(self) -> tuple[int, ...]:
        return tuple(map(min, (1, *self.scorer.block)[-len(self.shape) :], self.shape))

    @property
    def halo(self) -> tuple[int, ...]:
        return (0, *self.scorer.halo)[-len(self.shape) :]

    def __call__(self, block: Block) -> list[np.ndarray]:
        plane, region = plane_of(block.image, 0), block.region[-2:]
        scene = Scene(plane, self.conversion, self.shape[-2:], block.extent[-2:])
        return [layer.reshape(shape_of(block.region)) for layer in self.layers(scene, region)]

    def layers(self, scene: Scene, region: Region) -> list[np.ndarray]:
        shape, valid = shape_of(region), scene.valid(region)
        values = np.array(self.legend.values, self.legend.dtype)
        classes, unfamiliar = np.zeros(shape, values.dtype), np.zeros(shape, bool)
        probabilities = np.empty((len(self.names) - 2, *shape), np.float32)

        def painter(piece: Region, scores: np.ndarray, novelty: np.ndarray) -> None:
            classes[piece], unfamiliar[piece] = winners(scores, values), novelty > self.max_novelty
            if self.probabilities:
                scores -= scores.max(axis=0)
                np.exp(scores, out=scores)
                np.divide(scores, scores.sum(axis=0), out=probabilities[:, *piece])

        if valid is None or valid.any():
            self.scorer.paint(scene, region, painter, self.workers)
        if self.marks_unfamiliar:
            classes[unfamiliar] = values[-1]
        if valid is not None:
            classes[~valid], unfamiliar[~valid], probabilities[:, ~valid] = 0, False, np.nan
        return [classes, unfamiliar, *probabilities]

    def in_memory(self, image: Image, monitor: Monitor = SILENT) -> list[np.ndarray]:
        return apply_operator(self, image, self.block, workers=1, monitor=monitor)

    def verdict(self, unfamiliar_share: float) -> tuple[str, str | None]:
        """The status of a map, and the reason if that is not "ok"."""
        if self.conversion.mismatch:
            return UNFAMILIAR, self.conversion.mismatch
        if unfamiliar_share > MOST_UNFAMILIAR:
            return UNFAMILIAR, f"{unfamiliar_share:.0%} of it is like no class"
        return "ok", None
