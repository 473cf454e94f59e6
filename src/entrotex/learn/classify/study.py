"""Labelled images under one recipe, from any subset of which a model can be trained."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, cast

import numpy as np

from entrotex.arrays.binning import checked_range
from entrotex.arrays.value_range import Range
from entrotex.errors import InputError
from entrotex.io.collection import check_are_classes
from entrotex.learn.classify.feature_store import FeatureStore, Wanted, plain_views
from entrotex.learn.classify.model import ClassifierModel
from entrotex.learn.classify.pool import Pool, Unlabelled
from entrotex.learn.classify.prediction import CutOffs, Prediction
from entrotex.learn.classify.protocols import Split
from entrotex.learn.classify.training import Trained, train_model, with_first_stage, worth_labelling
from entrotex.learn.extraction import Extraction
from entrotex.learn.extractors.base import Extractor
from entrotex.learn.groups import has_other_groups, rank_within
from entrotex.learn.heads.contract import TrainingSet
from entrotex.learn.heads.fitted_mix import FittedMix
from entrotex.learn.heads.trainable import as_head, encode
from entrotex.learn.inputs import copies
from entrotex.learn.inputs.augmentation import PLAIN
from entrotex.learn.inputs.profile import Profile
from entrotex.learn.inputs.samples import Sample
from entrotex.learn.inputs.survey import survey
from entrotex.learn.recipes import Recipe
from entrotex.networks.settings import NetworkSettings
from entrotex.parallel import map_threads, worker_count
from entrotex.progress import SILENT, Monitor

SMALL_ROWS = 2000
MOST_TRIALS_AT_ONCE = 4
MOST_TO_LABEL = 10
NONE = np.empty(0, int)


class Plan(NamedTuple):
    """What one model learns from. Indices are those of the feature store."""

    split: Split
    profile: Profile
    labelled: Wanted
    unlabelled: Wanted
    first_stage: tuple[Extractor, ...]


class Study:
    """Whatever is learned, the value range included, is learned from the training subset alone.

    Attributes
    ----------
    images : list of Input
    classes, y : ndarray
        The distinct labels, and each image's index among them.
    group_names, groups : ndarray or None
        The same for the user's groups.
    copies : ndarray
        A number for each image, which copies of one image share.
    specimens : ndarray
        The same for images that are linked by a group or as copies.
    conflicts : list of ndarray
        The sets of copies that have more than one label.
    is_answered : ndarray of bool
        The images whose labels began as an earlier model's answers.
    profile : Profile
        That of all the images.
    pool : Pool or None
    """

    def __init__(
        self,
        recipe: Recipe,
        samples: Sequence[Sample],
        labels: Any,
        groups: Any = None,
        unlabelled: Unlabelled | None = None,
        *,
        value_range: Range | None = None,
        band: Any = None,
        cut_offs: CutOffs | None = None,
        network: NetworkSettings | None = None,
        monitor: Monitor = SILENT,
    ) -> None:
        self.recipe, self.value_range, self.band = recipe, checked_range(value_range), band
        self.cut_offs, self.network, self.monitor = cut_offs or CutOffs(), network, monitor
        self.classes, self.y = encode_labels(labels, len(samples))
        self.group_names, self.groups = encode_groups(groups, len(samples))
        self.is_answered = np.zeros(len(samples), bool)
        if unlabelled and not as_head(recipe.head).learns_unlabelled:
            raise InputError("this recipe cannot learn from `unlabelled` images; 'deep' can")
        self._extraction(recipe.extractors)  # Missing weights are reported before long work.

        self.images = survey(samples, monitor)
        self.profile = Profile.learn(self.images, self.value_range, band)
        self.copies = copies.find_copies(np.array([i.fingerprint for i in self.images]), self.y)
        self.specimens = copies.joined(self.copies, self.copies if groups is None else self.groups)
        self.conflicts = copies.conflicts(self.copies, self.y)
        for members in self.conflicts:
            where = " and ".join(f"{samples[i].name} ({self.classes[self.y[i]]})" for i in members)
            warnings.warn(f"one image has different labels: {where}", stacklevel=1)
        self.pool: Pool | None = None
        if unlabelled is not None:
            self.pool = Pool(unlabelled, self.images, self.y, self.profile, monitor)
        self._store: FeatureStore | None = None

    def altered_count(self, count: int) -> int:
        """How many altered views each of this many training images gets."""
        return self.recipe.altered_count(count, len(self.classes))

    def profile_for(self, train: np.ndarray) -> Profile:
        return Profile.learn([self.images[i] for i in train], self.value_range, self.band)

    def fit_all(self) -> tuple[ClassifierModel, np.ndarray]:
        """A model of all the images, and the unlabelled samples that are most worth labelling."""
        split = Split(np.arange(len(self.y)), NONE)
        plan = self._plan(split, self.profile, self.altered_count(len(self.y)), self.pool)
        model, training = self._train(self._store_for([plan]), plan)
        if self.pool is None or training.unlabelled is None:
            return model, NONE
        rows = worth_labelling(training, cast(FittedMix, model.head), MOST_TO_LABEL)
        return model, self.pool.places[self.pool.usable(*split)[rows]]

    def trials(
        self, splits: Sequence[Split], altered_count: int | None = None, use_pool: bool = True
    ) -> Iterator[tuple[Split, list[Prediction]]]:
        """Train and test on each split. The answers refer to all the classes and images."""
        by_scale = defaultdict(list)
        for split in splits:
            profile = self.profile_for(split.train)
            count = self.altered_count(len(split.train)) if altered_count is None else altered_count
            plan = self._plan(split, profile, count, self.pool if use_pool else None)
            by_scale[profile.scale].append(plan)
        for plans in by_scale.values():
            store = self._store_for(plans)
            # Small fits run side by side. A large one has the memory to itself.
            rows = len(plans[0].labelled) + len(plans[0].unlabelled)
            workers = 1 if rows > SMALL_ROWS else min(worker_count(), MOST_TRIALS_AT_ONCE)
            results = map_threads(partial(self._trial, store), plans, workers)
            yield from self.monitor.track("Training and testing", results, len(plans))

    def _plan(self, split: Split, profile: Profile, altered_count: int, pool: Pool | None) -> Plan:
        """A class's images take the alterations in turn, so that few views show it in all."""
        kinds, firsts = self.recipe.augmentations, rank_within(self.y)[split.train] * altered_count
        labelled: Wanted = {
            index: (PLAIN, *(kinds[(first + step) % len(kinds)] for step in range(altered_count)))
            for index, first in zip(split.train.tolist(), firsts.tolist(), strict=True)
        }
        pooled = NONE if pool is None else len(self.images) + pool.usable(*split)
        # A first stage learns when to be sure from held-out specimens. It sees only three bands,
        # and knows nothing of what a pool teaches.
        can_hold_out = has_other_groups(self.y[split.train], self.specimens[split.train]).all()
        has_stages = can_hold_out and not len(pooled) and not profile.is_multispectral
        first_stage = self.recipe.first_stage if has_stages else ()
        return Plan(split, profile, labelled, plain_views(pooled), first_stage)

    def _store_for(self, plans: Sequence[Plan]) -> FeatureStore:
        """With all that these plans, whose profiles have one scale, will ask for."""
        profile, first_stage = plans[0].profile, max((each.first_stage for each in plans), key=len)
        extraction = self._extraction((*self.recipe.extractors_for(profile), *first_stage))
        store = self._store
        if (
            store is None
            or store.profile.scale != profile.scale
            or len(store.extraction.extractors) < len(extraction.extractors)
        ):
            images = [*self.images, *(self.pool.images if self.pool else ())]
            store = self._store = FeatureStore(extraction, images, profile, self.monitor)
        wanted = ((each.labelled, each.unlabelled, plain_views(each.split.test)) for each in plans)
        store.prepare(chain.from_iterable(wanted))
        return store

    def _trial(self, store: FeatureStore, plan: Plan) -> tuple[Split, list[Prediction]]:
        def measure(stage: ClassifierModel, indices: Sequence[int]) -> np.ndarray:
            return store.features(plain_views(indices), stage.extraction)

        train, test = plan.split
        model, answers = self._train(store, plan).model.with_options(vars(self.cut_offs)), []
        for index, answer in zip(test, model.cascade(test.tolist(), measure), strict=True):
            if model.is_large(image := self.images[index]):
                answer = model.answer(image, 1, SILENT)
            answers.append(model.checked(image, answer))
        return plan.split, [replace(each, nearest=int(train[each.nearest])) for each in answers]

    def _train(self, store: FeatureStore, plan: Plan) -> Trained:
        def stage(extractors: Sequence[Extractor]) -> Trained:
            extraction, train = self._extraction(extractors), plan.split.train
            training = TrainingSet(
                store.features(plan.labelled, extraction),
                self.y[train],
                self.specimens[train],
                tuple(width for each in extraction.blocks for width in each.values()),
                store.features(plan.unlabelled, extraction)[:, 0] if plan.unlabelled else None,
            )
            classes = self.classes.tolist()
            return train_model(self.recipe.head, training, classes, plan.profile, extraction)

        model, training = stage(self.recipe.extractors_for(plan.profile))
        if plan.first_stage:
            model = with_first_stage(model, stage(plan.first_stage).model)
        return Trained(model, training)

    def _extraction(self, extractors: Sequence[Extractor]) -> Extraction:
        return Extraction.of(extractors, self.network)


def encode_labels(labels: Any, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct labels of this many images, and each image's index among them."""
    given = _one_each(labels, "label", count)
    check_are_classes(given.tolist(), "y")
    classes, y = encode(given)
    if len(classes) < 2:
        raise InputError(f"the only class is '{classes[0]}'; a classifier needs two or more")
    return classes, y


def encode_groups(groups: Any, count: int) -> tuple[Any, Any]:
    """The same for groups. Both are None if there are none."""
    if groups is None:
        return None, None
    return np.unique(_one_each(groups, "group", count), return_inverse=True)


def _one_each(values: Any, noun: str, count: int) -> np.ndarray:
    array = np.asarray(list(values) if isinstance(values, Iterator) else values, object)
    if array.shape not in ((count,), (count, 1)):
        raise InputError(f"there are {count} images, but {noun}s has shape {array.shape}")
    for index, value in enumerate(array.flat):
        if not isinstance(value, str | int | float | np.generic) or value != value:
            raise InputError(f"the {noun} of image {index} is missing, or is no text or number")
    return np.array(list(array.flat))
