"""A trained model: from the features of images to labels, probabilities and a status."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from entrotex.learn.classify.familiarity import Familiarity
from entrotex.learn.extraction.pipeline import Extraction
from entrotex.learn.extractors.base import backbones_of
from entrotex.learn.recipes import Recipe

SURE = 0.8  # The least probability of an answer whose status is "ok".


class Verdicts(NamedTuple):
    """For each row: each class's probability, the status, and the nearest training sample."""

    probabilities: np.ndarray
    statuses: np.ndarray
    nearest: np.ndarray


@dataclass(frozen=True)
class Model:
    """`widths` counts each extractor's features, and `used` says whether the head needs them."""

    recipe: Recipe
    trained_with: Extraction
    widths: list[int]
    used: list[bool]
    head: Any
    familiarity: Familiarity

    @classmethod
    def fit(
        cls,
        recipe: Recipe,
        extraction: Extraction,
        X: np.ndarray,
        y: np.ndarray,
        groups: np.ndarray,
    ) -> "Model":
        """Learn from features `X` of shape (sample, view, feature), the plain view first."""
        blocks = extraction.blocks()
        head = clone(recipe.head)
        if "blocks" in head.get_params():
            head.set_params(blocks=[width for each in blocks for width in each.values()])
        extras = {"groups": groups, "views": X[:, 1:] if X.shape[1] > 1 else None}
        head.fit(X[:, 0], y, **{k: v for k, v in extras.items() if has_fit_parameter(head, k)})

        widths = [sum(each.values()) for each in blocks]
        owners = np.repeat(np.arange(len(blocks)), [len(each) for each in blocks])
        used = np.isin(np.arange(len(blocks)), owners[getattr(head, "blocks_used_", np.s_[:])])
        if not np.all(views := np.r_[True, getattr(head, "views_used_", [])].astype(bool)):
            X = X[:, views]
        familiarity = Familiarity().fit(
            X if used.all() else X[..., np.repeat(used, widths)], y, groups
        )
        return cls(recipe, extraction, widths, used.tolist(), head, familiarity)

    @cached_property
    def extraction(self) -> Extraction:
        """What prediction needs: the extractors that are used."""
        pairs = zip(self.recipe.extractors, self.used, strict=True)
        extractors = tuple(each for each, used in pairs if used)
        weights = {name: self.trained_with.weights[name] for name in backbones_of(extractors)}
        return replace(self.trained_with, extractors=extractors, weights=weights)

    @property
    def used_columns(self) -> np.ndarray:
        return np.repeat(self.used, self.widths)

    def probabilities(self, X: np.ndarray) -> np.ndarray:
        """For rows of features from `extraction`."""
        if not all(self.used):
            X, given = np.zeros((len(X), sum(self.widths)), X.dtype), X
            X[:, self.used_columns] = given
        return self.head.predict_proba(X)

    def judge(self, X: np.ndarray) -> Verdicts:
        probabilities = self.probabilities(X)
        nearest, familiar = self.familiarity.nearest(X)
        sure = np.where(probabilities.max(axis=1) >= SURE, "ok", "unsure")
        return Verdicts(probabilities, np.where(familiar, sure, "unfamiliar"), nearest)
