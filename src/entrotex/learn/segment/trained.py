"""Everything that a segmenter has learned. It needs no scikit-learn, so that it loads fast."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from entrotex.arrays.regions import Region
from entrotex.arrays.value_range import Range
from entrotex.errors import concerning
from entrotex.learn.extraction.pipeline import Extraction
from entrotex.learn.extractors.dense.context import Context
from entrotex.learn.extractors.dense.scene import Scene
from entrotex.learn.extractors.dense.stacks import plane_of, traits_of
from entrotex.learn.inputs.profile import Profile
from entrotex.learn.model_file import write_model
from entrotex.learn.segment.examples import gather_examples
from entrotex.learn.segment.features import BLOCK, Features
from entrotex.learn.segment.legend import Legend
from entrotex.learn.segment.model import Painter, PixelModel
from entrotex.learn.segment.recipes import backbones_in, contexts_of
from entrotex.learn.segment.training import fit_model
from entrotex.learn.segment.training_set import Patch, TrainingSet
from entrotex.networks.settings import DEFAULT_SETTINGS, NetworkSettings
from entrotex.networks.weights import weights_hash
from entrotex.parallel import worker_count
from entrotex.progress import SILENT, Monitor

TASK = "segment"

FeaturesOf = Callable[[Patch], Features]


@dataclass(frozen=True)
class TrainedSegmenter:
    """`weights` has the hash of each network that the `contexts` run."""

    legend: Legend
    profile: Profile
    contexts: tuple[Context, ...]
    weights: dict[str, str]
    model: PixelModel
    block = BLOCK

    @classmethod
    def fit(
        cls,
        training: TrainingSet,
        profile: Profile,
        contexts: tuple[Context, ...],
        features_of: FeaturesOf | None = None,
        monitor: Monitor = SILENT,
    ) -> "TrainedSegmenter":
        """`features_of` may give features that were kept from an earlier fit."""
        weights = {name: weights_hash(name, each) for name, each in backbones_in(contexts).items()}
        features_of = features_of or fresh_features(training, profile, contexts)
        model = fit_model(gather_examples(training, features_of, monitor), len(training.legend))
        return cls(training.legend, profile, contexts, weights, model)

    @property
    def halo(self) -> tuple[int, int]:
        reach = max(context.halo for context in self.contexts)
        return reach, reach

    def paint(self, scene: Scene, block: Region, painter: Painter, workers: int) -> None:
        self.model.paint(Features(scene, self.contexts, workers), block, painter)

    def save(
        self, path: str | Path, recipe: str, value_range: Any = None, band: Any = None
    ) -> None:
        """As a `TextureSegmenter` with these parameters would."""
        parameters = {"recipe": recipe, "value_range": value_range, "band": band}
        write_model(path, TASK, parameters, self.state())

    def state(self) -> dict[str, Any]:
        return {
            "legend": vars(self.legend),
            "profile": self.profile.state(),
            "weights": self.weights,
            "model": self.model.state(),
        }

    @classmethod
    def from_state(
        cls, state: dict[str, Any], recipe: str, network: NetworkSettings | None
    ) -> "TrainedSegmenter":
        legend, model = Legend.from_state(state["legend"]), PixelModel.from_state(state["model"])
        contexts = contexts_of(recipe, network)
        class_count = len(model.perceptron.second_bias)
        if len(model.projections) != len(contexts) or class_count != len(legend):
            raise ValueError("the model does not fit its recipe and classes")
        weights = {name: str(state["weights"][name]) for name in backbones_in(contexts)}
        Extraction((), weights, network or DEFAULT_SETTINGS).check_weights(weights)
        return cls(legend, Profile.from_state(state["profile"]), contexts, weights, model)


def profile_of(training: TrainingSet, value_range: Range | None, band: Any) -> Profile:
    """Of the images that have labels."""
    traits, names = [], [training.names[index] for index in training.labelled_images]
    for index, name in zip(training.labelled_images, names, strict=True):
        with concerning(name):
            traits.append(traits_of(training.open(index)[0]))
    return Profile.from_traits(traits, names, value_range, band)


def fresh_features(
    training: TrainingSet, profile: Profile, contexts: tuple[Context, ...]
) -> FeaturesOf:
    conversions = {}

    def features_of(patch: Patch) -> Features:
        image = training.open(patch.image)[0]
        if patch.image not in conversions:
            conversions[patch.image] = profile.conversion(traits_of(image))
        scene = Scene.of(plane_of(image, patch.slice), conversions[patch.image])
        return Features(scene, contexts, worker_count())

    return features_of
