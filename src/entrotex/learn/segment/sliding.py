"""A classifier of whole images, slid over a scene at the scale of its training images."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np

from entrotex.arrays.blocks import PLANE_BLOCK
from entrotex.arrays.regions import Region, overlap, relative_to, shape_of, whole
from entrotex.errors import InputError
from entrotex.learn.classify.model import Model, part_features
from entrotex.learn.classify.prediction import CutOffs, Prediction
from entrotex.learn.extraction.pipeline import BATCH_PICTURES
from entrotex.learn.extractors.dense.scene import Scene
from entrotex.learn.inputs.profile import ANY_SIZE, Profile
from entrotex.learn.segment.legend import Legend
from entrotex.learn.segment.model import Painter
from entrotex.parallel import map_threads

# A window that two blocks share is judged in both, so a block is several windows wide.
WINDOWS_PER_BLOCK, MOST_BLOCK_SIDE = 8, 2048
# A window that straddles two classes is like neither, and yields to those that lie in one.
NOVELTY_POWER, LEAST_NOVELTY = 3, 0.1


@dataclass(frozen=True)
class SlidingClassifier:
    """Windows overlap by half. A pixel has the mean answer of those that cover it, in which a
    window counts for more the nearer its middle is, and the more familiar it looks."""

    model: Model

    def __post_init__(self) -> None:
        if self.profile.longest == ANY_SIZE:
            raise InputError("this model is too old to know its images' size; train it again")

    @property
    def legend(self) -> Legend:
        return Legend.numbered(list(self.model.classes))

    @property
    def profile(self) -> Profile:
        return self.model.profile

    @property
    def halo(self) -> tuple[int, ...]:
        return self.profile.shape

    @property
    def block(self) -> tuple[int, ...]:
        sides = (min(WINDOWS_PER_BLOCK * side, max(MOST_BLOCK_SIDE, side)) for side in self.halo)
        return tuple(u * math.ceil(side / u) for side, u in zip(sides, PLANE_BLOCK, strict=True))

    def paint(self, scene: Scene, block: Region, painter: Painter, workers: int) -> None:
        windows = [
            window
            for window in product(*map(_spans, block, self.halo, scene.shape))
            if (valid := scene.valid(window)) is None or valid.any()
        ]

        def judged(start: int) -> list[Prediction]:
            parts = [*map(scene.crop, windows[start : start + BATCH_PICTURES])]
            X = part_features(self.model.extraction, scene.conversion, parts)
            return self.model.judge(X, CutOffs())

        batches = map_threads(judged, range(0, len(windows), BATCH_PICTURES), workers)
        # Each class's probability, and last the novelty.
        sums = np.zeros((len(self.model.classes) + 1, *shape_of(block)), np.float32)
        for window, answer in zip(windows, (e for batch in batches for e in batch), strict=True):
            shared = overlap(window, block) or block
            taper = np.outer(*map(_taper, shape_of(window)))[relative_to(shared, window)]
            weight = (answer.novelty + LEAST_NOVELTY) ** -NOVELTY_POWER
            values = weight * np.append(answer.probabilities, answer.novelty)
            sums[:, *relative_to(shared, block)] += values.astype(np.float32)[:, None, None] * taper
        sums += np.finfo(np.float32).tiny
        novelty = sums[-1] / sums[:-1].sum(axis=0)
        painter(whole(shape_of(block)), np.log(sums[:-1]), novelty)


def _spans(wanted: slice, side: int, size: int) -> list[slice]:
    """Along one axis, the windows that touch a block. The last is moved inside the scene."""
    last = max(size - side, 0)
    starts = [*(half * side // 2 for half in range(math.ceil(2 * last / side))), last]
    touching = (start for start in starts if wanted.start - side < start < wanted.stop)
    return [slice(start, min(start + side, size)) for start in touching]


def _taper(size: int) -> np.ndarray:
    return np.sqrt(np.sin(np.pi * (np.arange(size, dtype=np.float32) + 0.5) / size))
