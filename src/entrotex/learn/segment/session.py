"""Paint, train, look and correct: one image, whose features are kept from stroke to stroke."""

from typing import NamedTuple

import numpy as np

from entrotex.arrays.image import Image
from entrotex.learn.class_maps.stack import Stack
from entrotex.learn.inputs.profile import Profile
from entrotex.learn.inputs.samples import Sample
from entrotex.learn.inputs.survey import survey
from entrotex.learn.legend import Names
from entrotex.learn.segment.annotations import LabelEncoding
from entrotex.learn.segment.features import Features
from entrotex.learn.segment.model import SegmenterModel
from entrotex.learn.segment.recipe import Recipe
from entrotex.learn.segment.training_set import TrainingSet, blocks_of
from entrotex.networks.settings import NetworkSettings
from entrotex.parallel import worker_count
from entrotex.progress import SILENT, Monitor

KEPT_PIXELS = 2**24  # Their features take under two gigabytes. Any more are computed each time.


class SliceMap(NamedTuple):
    """The map of one slice.

    Attributes
    ----------
    classes : ndarray
        0 where a pixel is excluded.
    unfamiliar : ndarray of bool
    uncertainty : ndarray of float32
        From 0, where one class has all the probability, to 1, where two are equally probable.
    """

    classes: np.ndarray
    unfamiliar: np.ndarray
    uncertainty: np.ndarray


class Session:
    """Gives the model and the map that `TextureSegmenter` would, only sooner."""

    def __init__(self, image: Image, recipe: str, network: NetworkSettings | None = None) -> None:
        self.image, self.recipe, self._network = image, recipe, network
        features = Recipe.named(recipe, network)
        (opened,) = survey([Sample("the image", image)], is_stack=True)
        self._opened = opened
        self._profile = Profile.learn([opened], by_parts=True)
        stack = Stack.of(opened.image, self._profile.conversion(opened.statistics))
        self._features = Features(features, stack, worker_count(), KEPT_PIXELS)
        self._blocks = blocks_of(stack.shape)

    def train(
        self, strokes: np.ndarray, classes: Names = (), monitor: Monitor = SILENT
    ) -> SegmenterModel:
        """Learn from these strokes alone, which lie on the whole image and in any of its planes."""
        training = TrainingSet.of_surveyed(
            [self._opened], [strokes], LabelEncoding(), classes, monitor
        )
        return SegmenterModel.fit(
            training, self._profile, self.recipe, self._network, lambda _: self._features, monitor
        )

    def map(self, model: SegmenterModel, index: int = 0, monitor: Monitor = SILENT) -> SliceMap:
        """Map one slice with a model that `train` gave."""
        scene = self._features.stack.scene(index)
        dtypes = model.legend.dtype, bool, np.float32
        layers = SliceMap(*(np.zeros(scene.shape, dtype) for dtype in dtypes))
        for block in monitor.track("Mapping", self._blocks, len(self._blocks)):
            scores, valid = model.scorer_of(self._features, block)(index), scene.valid(block)
            parts = *model.layers(scores, valid), _uncertainty(scores.logits)
            for layer, part in zip(layers, parts, strict=True):
                layer[block] = part if valid is None else part * valid
        return layers


def _uncertainty(logits: np.ndarray) -> np.ndarray:
    """The second most probable class's probability, over the first's."""
    best, second = logits[0], np.full_like(logits[0], -np.inf)
    for plane in logits[1:]:
        best, second = np.maximum(best, plane), np.maximum(second, np.minimum(best, plane))
    return np.exp(second - best)
