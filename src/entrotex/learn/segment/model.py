"""A trained segmenter: from an image's features to each class's score at every pixel.

It needs no scikit-learn, so that it loads fast.
"""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from entrotex.arrays.image import Image
from entrotex.arrays.regions import Region, relative_to, shape_of, whole
from entrotex.errors import InputError
from entrotex.kernels.layers import probabilities
from entrotex.kernels.pyramid import blurred
from entrotex.learn.class_maps.model import ClassMapModel, Scores
from entrotex.learn.class_maps.stack import Stack
from entrotex.learn.extraction import check_weights
from entrotex.learn.extractors.dense.grid import Grid
from entrotex.learn.inputs.picture import Conversion
from entrotex.learn.inputs.profile import Profile
from entrotex.learn.legend import Legend
from entrotex.learn.model_file import check_magnitudes
from entrotex.learn.segment.ensemble import Ensemble
from entrotex.learn.segment.features import BLOCK, Features, cached_by_region, weighted_sum
from entrotex.learn.segment.novelty import UNFIT, Nearest, Novelty
from entrotex.learn.segment.perceptron import Perceptron
from entrotex.learn.segment.recipe import TRUNCATION, Recipe
from entrotex.learn.segment.sampling import sample_pixels
from entrotex.learn.segment.training_set import TrainingSet
from entrotex.learn.tasks import save_model
from entrotex.networks.settings import NetworkSettings
from entrotex.networks.weights import weights_hash
from entrotex.parallel import map_threads, serial_blas, worker_count
from entrotex.progress import SILENT, Monitor

TASK = "segment"
TRIAL_SIDE = 32
STRIP = 128  # Rows that are smoothed at a time


class Smoothing(NamedTuple):
    """How a pixel's neighbours count, once each has its own logits.

    Attributes
    ----------
    strength, rounds
        Of mean-field inference in a Potts model, within a slice. Neighbours decide a doubtful
        pixel, and leave a sure one as it is, so specks go and thin lines stay.
    across_slices : float
        In pixels, the standard deviation with which logits are averaged across slices.
    vote : float
        What the two adjacent slices add to the logit of their class. It removes specks also where
        slices are too thick to be averaged.
    """

    strength: float = 7.0
    rounds: int = 4
    across_slices: float = 1.0
    vote: float = 1.5

    def within_slice(self, logits: np.ndarray, workers: int = 1) -> np.ndarray:
        """In strips, each with the rows around it that the rounds reach."""
        out, reach = np.empty_like(logits), 2 * self.rounds

        def smooth(top: int) -> None:
            above = min(top, reach)
            own = smoothed = logits[:, top - above : top + STRIP + reach].copy()
            for _ in range(self.rounds):
                smoothed = blurred(probabilities(smoothed))
                smoothed *= self.strength
                smoothed += own
            out[:, top : top + STRIP] = smoothed[:, above : above + STRIP]

        list(map_threads(smooth, range(0, logits.shape[1], STRIP), workers))
        return out


@dataclass(frozen=True, kw_only=True)
class SegmenterModel(ClassMapModel):
    """A perceptron on the features of a recipe.

    Attributes
    ----------
    recipe : str
        The name of the recipe.
    features : Recipe
    weights : dict
        The hash of each network's weights.
    projections : list of ndarray
        They reduce each context to the components that the perceptron takes.
    perceptron : Perceptron
    experts : dict
        The share of each expert in the perceptron, by name.
    novelty : Novelty
    smoothing : Smoothing
    """

    recipe: str
    features: Recipe
    weights: dict[str, str]
    projections: list[np.ndarray]
    perceptron: Perceptron
    experts: dict[str, float]
    novelty: Novelty
    smoothing: Smoothing

    kind, block = TASK, BLOCK

    @classmethod
    def fit(
        cls,
        training: TrainingSet,
        profile: Profile,
        recipe: str,
        network: NetworkSettings | None,
        features_of: Callable[[int], Features] | None = None,
        monitor: Monitor = SILENT,
    ) -> "SegmenterModel":
        """`features_of` may give each image's features, if they were kept from an earlier fit."""
        features = Recipe.named(recipe, network)
        weights = {name: weights_hash(name, each) for name, each in features.networks.items()}
        features_of = features_of or fresh_features(training, profile, features)
        sample = sample_pixels(training, features_of, monitor)
        with serial_blas():
            ensemble = Ensemble.fit(sample, len(training.legend))
            novelty = Novelty.fit(sample, ensemble)
        return cls(
            profile,
            legend=training.legend,
            recipe=recipe,
            features=features,
            weights=weights,
            projections=ensemble.projections,
            perceptron=ensemble.perceptron,
            experts=ensemble.weights,
            novelty=novelty,
            smoothing=Smoothing(),
        )

    @property
    def halo(self) -> tuple[int, int]:
        return self.features.halo, self.features.halo

    def slices_seen(self, slice_distance: float) -> int:
        of_context = int(self.features.depth / slice_distance)
        of_logits = max(int(TRUNCATION * self.smoothing.across_slices / slice_distance), 1)
        return of_context + of_logits if of_context else 0

    def scorer(self, stack: Stack, block: Region, workers: int) -> Callable[[int], Scores]:
        return self.scorer_of(Features(self.features, stack, workers), block)

    def scorer_of(self, features: Features, block: Region) -> Callable[[int], Scores]:
        """As `scorer`, for features that may have been kept."""
        at_hand = min(self.slices_seen(features.stack.slice_distance), 4) * 2 + 1
        reduced = lru_cache(at_hand)(
            lambda at: self._reduced(features.contexts(at, block), features.workers)
        )
        own = cached_by_region(
            features.is_volume * at_hand * len(features.pieces(block)),
            lambda at, piece: self._own_scores(features, at, block, piece, *reduced(at)),
        )

        def scores(index: int) -> Scores:
            weights = features.neighbours(index, block, self.smoothing.across_slices)
            adjacent = features.adjacent(index, block)
            slices = sorted({index, *weights, *adjacent})
            logits = np.empty((len(self.legend), *shape_of(block)), np.float32)
            novelty = np.empty(shape_of(block), np.float32)

            def score(piece: Region) -> None:
                near = {at: own(at, piece) for at in slices}
                mixed = weighted_sum([near[at].logits for at in weights], [*weights.values()])
                for at in adjacent:
                    mixed += self.smoothing.vote / len(adjacent) * probabilities(near[at].logits)
                target, core = relative_to(piece, block), relative_to(piece, features.around(piece))
                logits[:, *target] = self.smoothing.within_slice(mixed, features.workers)[:, *core]
                novelty[target] = near[index].novelty[core]

            with serial_blas():
                for at in slices:
                    reduced(at)  # Once, before the pieces ask for it side by side.
                features.each_piece(score, block)
            return Scores(logits, novelty)

        return scores

    def _own_scores(
        self,
        features: Features,
        index: int,
        block: Region,
        piece: Region,
        components: list[Grid],
        distances: Grid,
    ) -> Scores:
        """Around a piece of a block, before any smoothing."""
        around = features.around(piece)
        place, shape = relative_to(around, features.around(block)), shape_of(around)
        grids = [each.grid for each in features.filters(index, piece)]
        grids += [grid.crop(place) for grid in components]
        if sum(len(grid.planes) for grid in grids) != len(self.perceptron.first):
            raise InputError(UNFIT)
        novelty = self.novelty.at_pixels(grids, distances.crop(place), shape)
        if slack := self.features.mask_slack:
            novelty /= 1 + slack * features.excluded_share(index, piece)
        return Scores(self.perceptron.dense_logits(grids, shape, features.workers), novelty)

    def _reduced(self, contexts: list[Grid], workers: int) -> tuple[list[Grid], Grid]:
        """All that is needed of them: their components, and the last one's novelty."""
        if [len(each.planes) for each in contexts] != [*map(len, self.projections)]:
            raise InputError(UNFIT)

        def components(at: int) -> Grid:
            nodes = np.moveaxis(contexts[at].planes, 0, -1)
            rows = np.tensordot(nodes, self.projections[at], 1)
            return Grid(contexts[at].step, np.moveaxis(rows, -1, 0))

        reduced = [*map_threads(components, range(len(contexts)), workers)]
        return reduced, self.novelty.of_context(contexts[-1])

    def save(self, path: str | Path) -> None:
        """As a `TextureSegmenter` with this recipe would."""
        save_model(path, TASK, {"recipe": self.recipe}, self)

    def state(self) -> dict[str, Any]:
        return {
            "legend": vars(self.legend),
            "recipe": self.recipe,
            "features": self.features.state(),
            "weights": self.weights,
            "projections": self.projections,
            "perceptron": self.perceptron._asdict(),
            "experts": self.experts,
            "novelty": asdict(self.novelty),
            "smoothing": list(self.smoothing),
        }

    @classmethod
    def from_state(
        cls, profile: Profile, state: dict[str, Any], network: NetworkSettings | None
    ) -> "SegmenterModel":
        """Raises some error unless the arrays fit together: the kernels check no bounds."""
        legend = Legend.from_state(state["legend"])
        features = Recipe.from_state(state["features"], network)
        perceptron = Perceptron(**_all_checked(state["perceptron"]))
        (_, hidden), classes = perceptron.first.shape, len(legend)
        if [each.shape for each in perceptron[1:]] != [(hidden,), (hidden, classes), (classes,)]:
            raise ValueError("the layers do not fit together")
        projections = [*map(_checked, state["projections"])]
        if any(each.ndim != 2 for each in projections):
            raise ValueError("a projection has the wrong shape")
        weights = {name: str(state["weights"][name]) for name in features.networks}
        check_weights(weights, network)
        smoothing = Smoothing(*state["smoothing"])
        if smoothing.rounds not in range(features.margin // 2 + 1) or not min(smoothing) >= 0:
            raise ValueError("its smoothing does not fit its margin")
        model = cls(
            profile,
            legend=legend,
            recipe=state["recipe"],
            features=features,
            weights=weights,
            projections=projections,
            perceptron=perceptron,
            experts={name: float(share) for name, share in state["experts"].items()},
            novelty=Novelty(**{k: Nearest(**_all_checked(v)) for k, v in state["novelty"].items()}),
            smoothing=smoothing,
        )
        model._try_on_blank()
        return model

    def _try_on_blank(self) -> None:
        """Parts that do not fit together fail here, and not in the middle of a user's run."""
        bands, shape = tuple(range(self.profile.band_count)), (TRIAL_SIDE, TRIAL_SIDE)
        blank = Image.of(np.zeros((*shape, len(bands)), np.uint8), channel_axis=-1)
        self.scorer(Stack.of(blank, Conversion(bands)), whole(shape), 1)(0)


def fresh_features(
    training: TrainingSet, profile: Profile, recipe: Recipe
) -> Callable[[int], Features]:
    """Gives the features of each image of a training set, by its index."""

    @lru_cache(1)
    def features_of(index: int) -> Features:
        image = training.images[index]
        conversion = profile.conversion(image.statistics)
        return Features(recipe, Stack.of(training.open(index)[0], conversion), worker_count())

    return features_of


def _all_checked(arrays: dict[str, Any]) -> dict[str, np.ndarray]:
    return {name: _checked(values) for name, values in arrays.items()}


def _checked(values: Any) -> np.ndarray:
    array = np.asarray(values, np.float32, order="C")
    if not array.size:
        raise ValueError("an array is empty")
    check_magnitudes(array)
    return array
