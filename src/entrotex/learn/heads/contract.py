"""What a head is given, and what every head provides.

Prediction needs only NumPy, which starts a second sooner than scikit-learn.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Self

import numpy as np


@dataclass(frozen=True)
class TrainingSet:
    """Everything that a head may learn from.

    Attributes
    ----------
    X : ndarray of shape (sample, view, feature)
        The plain view comes first, and then the altered ones.
    y, groups : ndarray of int
        Each sample's class, and its specimen.
    blocks : tuple of int
        The widths of the blocks that the features fall into.
    unlabelled : ndarray of shape (row, feature), optional
        The plain view of images whose classes are not known.
    optional : tuple of slice
        Runs of blocks that are slow to compute. A head may do without one that adds little.
    """

    X: np.ndarray
    y: np.ndarray
    groups: np.ndarray
    blocks: tuple[int, ...]
    unlabelled: np.ndarray | None = None
    optional: tuple[slice, ...] = ()

    @property
    def plain(self) -> np.ndarray:
        return self.X[:, 0]

    @property
    def altered(self) -> np.ndarray | None:
        return self.X[:, 1:] if self.X.shape[1] > 1 else None

    def narrowed(self, kept: np.ndarray) -> Self:
        """With only the blocks that are `kept`."""
        if np.all(kept):
            return self
        blocks, columns = kept_blocks(self.blocks, kept)
        unlabelled = None if self.unlabelled is None else self.unlabelled[:, columns]
        return type(self)(self.X[..., columns], self.y, self.groups, blocks, unlabelled)


def kept_blocks(blocks: Any, kept: np.ndarray) -> tuple[tuple[int, ...], np.ndarray]:
    """The widths of the blocks that are `kept`, and a mask of their columns."""
    return tuple(np.compress(kept, blocks).tolist()), np.repeat(kept, blocks)


class Head(ABC):
    """A fitted classifier of feature rows, whose learned state is arrays and JSON values.

    The defaults suit one that reads every feature and has no measure of misfit.

    Attributes
    ----------
    classes_ : ndarray
        The labels, in the order of `predict_proba`'s columns.
    blocks_used_ : ndarray of bool
        The other blocks affect no answer, so their features need not be computed.
    views_used_ : ndarray of bool
        Which altered views show each class as it may really appear.
    held_out_misfit_, new_class_misfit_ : ndarray or None
        Each training sample's `misfit` when its group is left out, and when its whole class is.
        NaN where it was not measured; the first also where the held-out answer was wrong.
    """

    classes_: np.ndarray
    blocks_used_: np.ndarray
    views_used_: np.ndarray
    held_out_misfit_: np.ndarray | None = None
    new_class_misfit_: np.ndarray | None = None

    @abstractmethod
    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        """Each row's probability of each class."""

    def predict(self, X: Any) -> np.ndarray:
        """Give each row's most probable class.

        Parameters
        ----------
        X : array of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def narrowed(self, kept: np.ndarray) -> Self:
        """The same head, for rows of only the `kept` blocks. They include all that are used."""
        return self

    def misfit(self, X: np.ndarray) -> np.ndarray:
        """How far each row's scores lie from those of a perfect member of its best class."""
        return np.zeros(len(X))

    @property
    def stored(self) -> Any:
        """The estimator whose settings and learned attributes a model file holds."""
        return self
