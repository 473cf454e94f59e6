"""Labelled images under one recipe, from any subset of which a model can be trained."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from entrotex.errors import InputError
from entrotex.learn.classify.model import Model, Verdicts
from entrotex.learn.evaluation.protocols import Split
from entrotex.learn.extraction.pipeline import Extraction
from entrotex.learn.heads.labels import encode
from entrotex.learn.heads.threads import SMALL_ROWS, serial_if_small
from entrotex.learn.inputs import copies
from entrotex.learn.inputs.augmentation import PLAIN, View
from entrotex.learn.inputs.eight_bit import ValueRange, checked_range
from entrotex.learn.inputs.samples import Sample
from entrotex.learn.inputs.survey import learn_range, survey
from entrotex.learn.recipes import Recipe
from entrotex.parallel import map_threads, worker_count
from entrotex.progress import progress

# Views are added while all the training images together make no more rows than this.
ROWS_WITH_VIEWS = 1200
MOST_TRIALS_AT_ONCE = 4


class Study:
    """Whatever is learned, the value range included, is learned from the training subset alone.

    Attributes
    ----------
    classes, y : ndarray
        The distinct labels, and each sample's index among them.
    groups : ndarray or None
        The user's groups, numbered.
    copies : ndarray
        A number for each sample, which copies of one image share.
    specimens : ndarray
        The same for samples that are linked by a group or as copies.
    conflicts : list of ndarray
        The sets of copies that have more than one label.
    """

    def __init__(
        self,
        recipe: Recipe,
        samples: Sequence[Sample],
        labels: Any,
        groups: Any = None,
        value_range: ValueRange | None = None,
    ) -> None:
        self.recipe, self.samples, self.value_range = recipe, samples, checked_range(value_range)
        self.classes, self.y = encode(_one_each(labels, "labels", len(samples)))
        if len(self.classes) < 2:
            raise InputError(
                f"the only class is '{self.classes[0]}'; a classifier needs two or more"
            )
        self.groups = None
        if groups is not None:
            names = _one_each(groups, "groups", len(samples))
            self.groups = np.unique(names, return_inverse=True)[1]

        Extraction.of(recipe.extractors, None)  # Missing weights are reported before any long work.
        self.records = survey(samples)
        self.copies = copies.find_copies(self.records, self.y)
        self.specimens = copies.joined(
            self.copies, self.copies if self.groups is None else self.groups
        )
        self.conflicts = copies.conflicts(self.copies, self.y)
        for members in self.conflicts:
            where = " and ".join(f"{samples[i].name} ({self.classes[self.y[i]]})" for i in members)
            warnings.warn(f"one image has different labels: {where}", stacklevel=1)
        self._rows: dict[tuple[ValueRange | None, View, int], np.ndarray] = {}

    def range_for(self, train: np.ndarray) -> ValueRange | None:
        return self.value_range or learn_range(
            self.records[train], [self.samples[i] for i in train]
        )

    def views_for(self, count: int) -> tuple[View, ...]:
        return (PLAIN, *self.recipe.views)[: max(1, ROWS_WITH_VIEWS // count)]

    def fit(self, train: np.ndarray, views: Sequence[View] | None = None) -> Model:
        extraction = self._extraction(train)
        X = self._features(extraction, train, views or self.views_for(len(train)))
        return Model.fit(self.recipe, extraction, X, self.y[train], self.specimens[train])

    def trials(
        self, splits: Sequence[Split], views: Sequence[View] | None = None
    ) -> Iterator[tuple[Split, Verdicts]]:
        """Train and test on each split. The verdicts refer to all the classes and samples."""
        by_range = defaultdict(list)
        for split in splits:
            by_range[self.range_for(split.train)].append(split)
        for value_range, alike in by_range.items():
            self._rows = {key: row for key, row in self._rows.items() if key[0] == value_range}
            extraction = self._extraction(alike[0].train)
            wanted = [(train, views or self.views_for(len(train))) for train, _ in alike]
            self._fetch(extraction, wanted + [(test, (PLAIN,)) for _, test in alike])
            # Small fits run side by side. A large one has all the cores, and the memory, itself.
            rows = len(alike[0].train)
            workers = 1 if rows > SMALL_ROWS else min(worker_count(), MOST_TRIALS_AT_ONCE)
            verdicts = map_threads(partial(self._trial, views=views), alike, workers)
            with serial_if_small(rows), progress("Training and testing", len(alike)) as advance:
                for trial in zip(alike, verdicts, strict=True):
                    yield trial
                    advance(1)

    def _trial(self, split: Split, views: Sequence[View] | None) -> Verdicts:
        model = self.fit(split.train, views)
        X = self._features(model.trained_with, split.test, (PLAIN,))[:, 0]
        verdicts = model.judge(X if all(model.used) else X[:, model.used_columns])
        probabilities = np.zeros((len(X), len(self.classes)))
        probabilities[:, model.head.classes_] = verdicts.probabilities
        return Verdicts(probabilities, verdicts.statuses, split.train[verdicts.nearest])

    def _extraction(self, train: np.ndarray) -> Extraction:
        return Extraction.of(self.recipe.extractors, self.range_for(train))

    def _features(
        self, extraction: Extraction, rows: np.ndarray, views: Sequence[View]
    ) -> np.ndarray:
        self._fetch(extraction, [(rows, views)])
        return np.array([[self._rows[extraction.value_range, v, i] for v in views] for i in rows])

    def _fetch(
        self, extraction: Extraction, wanted: list[tuple[np.ndarray, Sequence[View]]]
    ) -> None:
        """Compute what is missing, so that each image is decoded once for all its views."""
        missing: dict[int, dict[View, None]] = defaultdict(dict)
        for rows, views in wanted:
            for row in rows.tolist():
                for view in views:
                    if (extraction.value_range, view, row) not in self._rows:
                        missing[row][view] = None
        by_views = defaultdict(list)
        for row in sorted(missing):
            by_views[tuple(missing[row])].append(row)
        for views, indices in by_views.items():
            matrix = extraction.matrix([self.samples[i] for i in indices], views)
            for index, features in zip(indices, matrix, strict=True):
                keys = [(extraction.value_range, view, index) for view in views]
                self._rows.update(zip(keys, features, strict=True))


def _one_each(values: Any, name: str, count: int) -> np.ndarray:
    array = np.asarray(list(values) if isinstance(values, Iterator) else values, object)
    if array.shape not in ((count,), (count, 1)):
        raise InputError(f"there are {count} images, but {name} has shape {array.shape}")
    for index, value in enumerate(array.flat):
        if not isinstance(value, str | int | float | np.generic) or value != value:
            raise InputError(
                f"the {name[:-1]} of image {index} is missing, or is no text or number"
            )
    return np.array(list(array.flat))
