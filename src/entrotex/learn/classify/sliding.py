"""A map from a classifier of whole images, which slides over a scene."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain

import numpy as np

from entrotex.arrays.blocks import PLANE_BLOCK
from entrotex.arrays.regions import Region, overlap, relative_to, shape_of
from entrotex.errors import InputError
from entrotex.learn.class_maps.model import ClassMapModel, Scores
from entrotex.learn.class_maps.stack import Stack
from entrotex.learn.classify.model import ClassifierModel
from entrotex.learn.classify.prediction import Prediction
from entrotex.learn.classify.windows import sliding_windows
from entrotex.learn.inputs.planes import Scene
from entrotex.learn.legend import Legend
from entrotex.parallel import map_threads

# A window that two blocks share is judged in both, so a block is several windows wide.
WINDOWS_PER_BLOCK, MOST_BLOCK_SIDE = 8, 2048


@dataclass(frozen=True, kw_only=True)
class SlidingClassifier(ClassMapModel):
    """A pixel has the mean answer of the windows that cover it, in which a window counts for more
    the nearer its middle is, and the more familiar it looks."""

    classifier: ClassifierModel

    @classmethod
    def of(cls, classifier: ClassifierModel) -> "SlidingClassifier":
        if math.isinf(classifier.profile.oversize):
            raise InputError("this model is too old to know its images' size; train it again")
        legend, limit = Legend.numbered(classifier.classes), classifier.max_novelty
        return cls(classifier.profile, legend=legend, max_novelty=limit, classifier=classifier)

    @property
    def halo(self) -> tuple[int, ...]:
        return self.profile.shape

    @property
    def block(self) -> tuple[int, ...]:
        sides = (min(WINDOWS_PER_BLOCK * side, max(MOST_BLOCK_SIDE, side)) for side in self.halo)
        return tuple(u * math.ceil(side / u) for side, u in zip(sides, PLANE_BLOCK, strict=True))

    def scorer(self, stack: Stack, block: Region, workers: int) -> Callable[[int], Scores]:
        return lambda index: self._scores(stack.scene(index), block, workers)

    def _scores(self, scene: Scene, block: Region, workers: int) -> Scores:
        model, size = self.classifier, self.classifier.batch_size
        windows = [
            window
            for window in sliding_windows(block, self.profile.shape, scene.shape)
            if (valid := scene.valid(window)) is None or valid.any()
        ]

        def judged(start: int) -> list[Prediction]:
            crops = [*map(scene.crop, windows[start : start + size])]
            return model.answer_windows(scene.conversion, crops)

        answers = chain.from_iterable(map_threads(judged, range(0, len(windows), size), workers))
        # Each class's probability, and last the novelty.
        sums = np.zeros((len(model.classes) + 1, *shape_of(block)), np.float32)
        for window, answer in zip(windows, answers, strict=True):
            shared = overlap(window, block) or block
            taper = np.outer(*map(_taper, shape_of(window)))[relative_to(shared, window)]
            values = model.windows.weight(answer) * np.append(answer.probabilities, answer.novelty)
            sums[:, *relative_to(shared, block)] += values.astype(np.float32)[:, None, None] * taper
        sums += np.finfo(np.float32).tiny
        novelty = sums[-1] / sums[:-1].sum(axis=0)
        return Scores(np.log(sums[:-1]), novelty)


def _taper(size: int) -> np.ndarray:
    return np.sqrt(np.sin(np.pi * (np.arange(size, dtype=np.float32) + 0.5) / size))
