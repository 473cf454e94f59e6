"""A recipe's features as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from entrotex.learn.extraction.pipeline import Extraction
from entrotex.learn.inputs.eight_bit import ValueRange, checked_range
from entrotex.learn.inputs.samples import as_samples
from entrotex.learn.inputs.survey import learn_range, survey
from entrotex.learn.recipes import Recipe, find_recipe


class ImageEstimator(BaseEstimator):
    """The settings and the scikit-learn tags of estimators that take images."""

    def __init__(
        self,
        recipe: str | Recipe = "deep",
        backbone: str | None = None,
        value_range: ValueRange | None = None,
    ) -> None:
        self.recipe = recipe
        self.backbone = backbone
        self.value_range = value_range

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.string = tags.input_tags.three_d_array = tags.input_tags.allow_nan = True
        return tags


class TextureFeatures(TransformerMixin, ImageEstimator):
    """Turn images, given as paths or arrays of any sizes, into rows of numbers.

    Parameters
    ----------
    recipe, backbone, value_range
        As for `TextureClassifier`.

    Attributes
    ----------
    value_range_ : tuple or None
        The range that images of more than 8 bits are scaled from.
    blocks_ : dict
        The name and the width of each block of columns.

    Examples
    --------
    >>> from skimage import data
    >>> TextureFeatures("gaussian-glcm").fit_transform([data.brick(), data.grass()]).shape
    (2, 1)
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the value range from the images `X`."""
        recipe, given = find_recipe(self.recipe, self.backbone), checked_range(self.value_range)
        samples = as_samples(X)
        self.value_range_ = given or learn_range(survey(samples), samples)
        self.extraction_ = Extraction.of(recipe.extractors, self.value_range_)
        self.blocks_ = {k: v for each in self.extraction_.blocks() for k, v in each.items()}
        return self

    def transform(self, X: Any, *, masks: Any = None) -> np.ndarray:
        """One row of features for each of the images `X`."""
        check_is_fitted(self)
        return self.extraction_.matrix(as_samples(X, masks))[:, 0]

    def fit_transform(self, X: Any, y: Any = None, *, masks: Any = None) -> np.ndarray:
        """`fit`, then `transform`."""
        samples = as_samples(X, masks)  # A generator can be read only once.
        return self.fit(samples).transform(samples)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """A readable name for each column."""
        check_is_fitted(self)
        blocks = [
            names for each in self.extraction_.extractors for names in each.columns().values()
        ]
        return np.concatenate(blocks).astype(object)
