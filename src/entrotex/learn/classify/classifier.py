"""The classifier that users train, save and load."""

import warnings
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted

from entrotex.arrays.value_range import Range
from entrotex.errors import InputError
from entrotex.learn.classify.model import ClassifierModel
from entrotex.learn.classify.novelty import MOST_NOVELTY
from entrotex.learn.classify.pool import Unlabelled
from entrotex.learn.classify.prediction import LEAST_PROBABILITY, CutOffs, Prediction
from entrotex.learn.classify.storage import build_head, describe_head
from entrotex.learn.classify.study import Study
from entrotex.learn.estimator import TaskEstimator, without_errors
from entrotex.learn.extractors.catalogue import build_extractor, describe_extractor
from entrotex.learn.inputs.augmentation import Augmentation
from entrotex.learn.inputs.samples import Sample
from entrotex.learn.recipes import Recipe, find_recipe
from entrotex.networks.settings import NetworkSettings
from entrotex.progress import SILENT, Monitor

__all__ = ["Prediction", "TextureClassifier"]


class TextureClassifier(ClassifierMixin, TaskEstimator):
    """Learn to name textures from a few labelled images.

    Images are paths or arrays, of any sizes, bands and pixel types. Pixels that are transparent,
    NaN, nodata or masked are left out.

    Parameters
    ----------
    recipe : str or Recipe
        The name of a recipe, such as "deep", or "entropy", which needs no weights.
    backbone : str, optional
        The name of a timm model, to use in place of the recipe's own.
    value_range : (low, high), optional
        The values that stand for black and white in images of more than 8 bits. By default, the
        least and the greatest in the training images, for each band unless they are colours.
    band : int or list of int, optional
        The bands to use, counted from 1. By default all.
    pages : str, optional
        What the pages of a TIFF are, if it does not say: "depth", "channel", "time" or "position".
    pixel_size : str, optional
        Such as "0.05mm", for images that do not give their own. New images of another pixel size
        are resampled to that of the training images. It can be changed after fitting.
    min_probability, max_novelty : float
        The cut-offs within which an answer is "ok". They can be changed after fitting.
    network : NetworkSettings, optional
        Where the weights are, and on which device they run.

    Attributes
    ----------
    classes_ : ndarray
        The labels, in the order of `predict_proba`'s columns.
    value_range_ : tuple or None
        None if every training image had 8 bits; a range for each band if they differ.
    to_label_ : ndarray of int
        After `fit`, the indices of the `unlabelled` images most worth labelling, the best first.

    Examples
    --------
    >>> from skimage import data
    >>> brick, grass = data.brick(), data.grass()
    >>> model = TextureClassifier("entropy").fit([brick[:256], grass[:256]], ["brick", "grass"])
    >>> model.predict([grass[256:]]).tolist()
    ['grass']
    """

    task = "classify"
    model_: ClassifierModel
    _needs_masks = False

    # Masks that are routed to one method are meant for all.
    __metadata_request__fit = __metadata_request__score = {"masks": True}
    __metadata_request__predict = __metadata_request__predict_proba = {"masks": True}

    def __init__(
        self,
        recipe: str | Recipe = "deep",
        backbone: str | None = None,
        value_range: Range | None = None,
        *,
        band: int | Sequence[int] | None = None,
        pages: str | None = None,
        pixel_size: str | None = None,
        min_probability: float = LEAST_PROBABILITY,
        max_novelty: float = MOST_NOVELTY,
        network: NetworkSettings | None = None,
    ) -> None:
        self.recipe = recipe
        self.backbone = backbone
        self.value_range = value_range
        self.band = band
        self.pages = pages
        self.pixel_size = pixel_size
        self.min_probability = min_probability
        self.max_novelty = max_novelty
        self.network = network

    def fit(
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        masks: Any = None,
        unlabelled: Any = None,
        *,
        monitor: Monitor = SILENT,
    ) -> Self:
        """Learn the classes.

        Parameters
        ----------
        X : list of paths or arrays
        y : list of labels
        groups : list, optional
            Images with equal groups show one specimen, which makes the tuning honest.
        masks : list of paths or arrays, optional
            For each image, the pixels to look at. If all are the same, the model keeps that one.
        unlabelled : list of paths or arrays, optional
            Further images, of whatever classes, to learn from.
        monitor : Monitor, optional

        Returns
        -------
        self
        """
        samples = self._samples(X, masks)
        self.fit_study(self.study(samples, y, groups, Unlabelled.of(unlabelled), monitor))
        self._needs_masks = _have_masks(samples) and self.model_.profile.acquisition.mask is None
        return self

    def study(
        self,
        samples: Sequence[Sample],
        y: Any,
        groups: Any,
        pool: Unlabelled | None,
        monitor: Monitor,
    ) -> Study:
        """The images under this classifier's settings, ready to be trained on in whole or part."""
        return Study(
            find_recipe(self.recipe, self.backbone),
            self._samples(samples),
            y,
            groups,
            pool,
            value_range=self.value_range,
            band=self.band,
            cut_offs=CutOffs(self.min_probability, self.max_novelty),
            network=self.network,
            monitor=monitor,
        )

    def fit_study(self, study: Study) -> Self:
        self.model_, self.to_label_ = study.fit_all()
        return self

    @property
    def classes_(self) -> np.ndarray:
        return np.array(self.model_.classes)

    @property
    def value_range_(self) -> Range | tuple[Range, ...] | None:
        return self.model_.profile.value_range

    def assess(self, X: Any, *, masks: Any = None, monitor: Monitor = SILENT) -> list[Prediction]:
        """Name each image, and say how far to trust that. A bad file gets the status "error".

        Parameters
        ----------
        X : list of paths or arrays
        masks : list of paths or arrays, optional
        monitor : Monitor, optional

        Returns
        -------
        list of Prediction
        """
        check_is_fitted(self)
        samples = self._samples(X, masks)
        if self._needs_masks and masks is None and not _have_masks(samples):
            _note_missing_masks()
        return super().assess(samples, monitor=monitor)

    def predict_proba(self, X: Any, *, masks: Any = None) -> np.ndarray:
        """Give each image's probability of each class.

        Parameters
        ----------
        X : list of paths or arrays
        masks : list of paths or arrays, optional

        Returns
        -------
        ndarray, (image, class)
            The columns are in the order of `classes_`.
        """
        return np.array([e.probabilities for e in without_errors(self.assess(X, masks=masks))])

    def predict(self, X: Any, *, masks: Any = None) -> np.ndarray:
        """Name each image.

        Parameters
        ----------
        X : list of paths or arrays
        masks : list of paths or arrays, optional

        Returns
        -------
        ndarray
            The most probable label of each image.
        """
        best = self.predict_proba(X, masks=masks).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, masks: Any = None) -> float:
        """Measure the accuracy on labelled images.

        Parameters
        ----------
        X : list of paths or arrays
        y : list of labels
        sample_weight : list of float, optional
        masks : list of paths or arrays, optional

        Returns
        -------
        float
            The share of the images that get their label.
        """
        return accuracy_score(y, self.predict(X, masks=masks), sample_weight=sample_weight)

    def _parameters(self) -> dict[str, Any]:
        parameters = super()._parameters()
        if isinstance(recipe := self.recipe, Recipe):
            parameters["recipe"] = {
                "extractors": [*map(describe_extractor, recipe.extractors)],
                "head": describe_head(recipe.head),
                "augmentations": [*map(asdict, recipe.augmentations)],
                "takes_bands": recipe.takes_bands,
                "first_stage": [*map(describe_extractor, recipe.first_stage)],
                "augmented_rows": recipe.augmented_rows,
            }
        return parameters

    @classmethod
    def _arguments(cls, parameters: dict[str, Any]) -> dict[str, Any]:
        arguments = super()._arguments(parameters)
        if isinstance(recipe := arguments["recipe"], dict):
            arguments["recipe"] = Recipe(
                tuple(build_extractor(*each) for each in recipe["extractors"]),
                build_head(*recipe["head"]),
                tuple(Augmentation(**each) for each in recipe["augmentations"]),
                recipe["takes_bands"],
                tuple(build_extractor(*each) for each in recipe.get("first_stage", ())),
                recipe.get("augmented_rows", Recipe.augmented_rows),
            )
        return arguments


def _have_masks(samples: Sequence[Sample]) -> bool:
    return any(sample.mask is not None for sample in samples)


def _note_missing_masks() -> None:
    """scikit-learn's named scorers route nothing to `predict`, so their scores would be wrong."""
    message = "the model was trained with masks, and is now given none"
    if get_config()["enable_metadata_routing"]:
        raise InputError(
            f"{message}; let them travel with the images: entrotex.as_samples(X, masks)"
        )
    warnings.warn(message, stacklevel=3)
