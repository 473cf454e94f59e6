"""The classifier that users train, save and load."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from entrotex.errors import InputError
from entrotex.learn.classify.model import Model
from entrotex.learn.evaluation.study import Study
from entrotex.learn.features import ImageEstimator
from entrotex.learn.inputs.eight_bit import ValueRange
from entrotex.learn.inputs.samples import as_samples
from entrotex.learn.model_file import read_model, write_model
from entrotex.learn.recipes import find_recipe

CHUNK_IMAGES = 512


@dataclass(frozen=True)
class Prediction:
    """The answer for one image.

    `status` is "ok"; "unsure" if the probability is below 0.8; "unfamiliar" if the image is like
    none that the model was trained on; or "error", with the `reason` and without a label.
    """

    label: Any
    probability: float
    status: str
    reason: str | None = None


class TextureClassifier(ClassifierMixin, ImageEstimator):
    """Learn to name textures from a few labelled images.

    Images are paths or arrays, of any sizes and pixel types. Pixels that are transparent, NaN,
    nodata or masked are left out.

    Parameters
    ----------
    recipe : str or Recipe
        "deep", "entropy" (which needs no weights), "tsallis-cnn", "tsallis-cnn-power-sum",
        "gaussian-glcm" or "mr4".
    backbone : str, optional
        The name of a timm model, to use in place of the recipe's own.
    value_range : (low, high), optional
        The values that stand for black and white in images of more than 8 bits. By default, the
        least and the greatest in the training images.

    Attributes
    ----------
    classes_ : ndarray
        The labels, in the order of `predict_proba`'s columns.
    value_range_ : tuple or None
        None if every training image had 8 bits.

    Examples
    --------
    >>> from skimage import data
    >>> brick, grass = data.brick(), data.grass()
    >>> model = TextureClassifier("entropy").fit([brick[:256], grass[:256]], ["brick", "grass"])
    >>> model.predict([grass[256:]]).tolist()
    ['grass']
    """

    classes_: np.ndarray
    model_: Model

    def fit(self, images: Any, labels: Any, groups: Any = None, *, masks: Any = None) -> Self:
        """Train. Images with equal `groups` show one specimen, which makes the tuning honest."""
        recipe, samples = find_recipe(self.recipe, self.backbone), as_samples(images, masks)
        return self.fit_study(Study(recipe, samples, labels, groups, self.value_range))

    def fit_study(self, study: Study) -> Self:
        self.model_, self.classes_ = study.fit(np.arange(len(study.y))), study.classes
        return self

    @property
    def value_range_(self) -> ValueRange | None:
        return self.model_.extraction.value_range

    def predict(self, images: Any, *, masks: Any = None) -> np.ndarray:
        """The most probable label of each image."""
        best = self.predict_proba(images, masks=masks).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, images: Any, *, masks: Any = None) -> np.ndarray:
        """Each image's probability of each class."""
        probabilities = []
        for chunk in self._features(images, masks):
            for failure in (each for each in chunk if isinstance(each, InputError)):
                raise failure
            probabilities.append(self.model_.probabilities(np.concatenate(chunk)))
        return np.vstack(probabilities)

    def assess(self, images: Any, *, masks: Any = None) -> list[Prediction]:
        """Each image's label, probability and status. A bad file costs only its own answer."""
        predictions = []
        for chunk in self._features(images, masks):
            readable = [each for each in chunk if not isinstance(each, InputError)]
            answers = iter(self._answers(np.concatenate(readable)) if readable else [])
            predictions += [
                Prediction(None, np.nan, "error", str(each))
                if isinstance(each, InputError)
                else next(answers)
                for each in chunk
            ]
        return predictions

    def save(self, path: str | Path) -> None:
        """Write the model as arrays and JSON, whole or not at all."""
        check_is_fitted(self)
        write_model(path, self.model_, self.classes_, self.get_params())

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a saved model. Doing so runs no code from the file."""
        model, classes, parameters = read_model(path)
        classifier = cls(**parameters)
        classifier.model_, classifier.classes_ = model, classes
        return classifier

    def _features(self, images: Any, masks: Any) -> Iterator[list[Any]]:
        """A chunk at a time, so that memory does not grow with the number of images."""
        check_is_fitted(self)
        features = self.model_.extraction.each(as_samples(images, masks))
        return iter(lambda: list(islice(features, CHUNK_IMAGES)), [])

    def _answers(self, X: np.ndarray) -> list[Prediction]:
        probabilities, statuses, _ = self.model_.judge(X)
        columns = self.classes_[probabilities.argmax(axis=1)], probabilities.max(axis=1), statuses
        return list(map(Prediction, *(column.tolist() for column in columns)))
