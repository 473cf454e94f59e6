"""What the estimators share: scikit-learn's contract for images, and saving and loading."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, ClassVar, Self

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from entrotex.errors import InputError
from entrotex.learn.extractors.catalogue import with_tuples
from entrotex.learn.model_file import SavedModel, loading, read_model, write_model
from entrotex.networks.settings import NetworkSettings


class ImageEstimator(BaseEstimator):
    """An estimator whose `X` is a list of images."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.string = tags.input_tags.three_d_array = tags.input_tags.allow_nan = True
        return tags


class TaskEstimator(ImageEstimator, ABC):
    """The estimator of one `task`. Its `network` belongs to a machine, and is not saved."""

    task: ClassVar[str]

    def save(self, path: str | Path) -> None:
        """Write the model as arrays and JSON, whole or not at all."""
        check_is_fitted(self)
        write_model(path, self.task, self._parameters(), self._state())

    @classmethod
    def load(cls, path: str | Path, network: NetworkSettings | None = None) -> Self:
        """Read a saved model. Doing so runs no code from the file."""
        return cls.from_saved(read_model(path), network)

    @classmethod
    def from_saved(cls, saved: SavedModel, network: NetworkSettings | None = None) -> Self:
        with loading(saved.path):
            if saved.task != cls.task:
                raise InputError(
                    f"its task is {saved.task!r}, not {cls.task!r}; entrotex.load opens any model"
                )
            estimator = cls(**with_tuples(saved.parameters), network=network)
            estimator._restore(saved.state)
        return estimator

    def _parameters(self) -> dict[str, Any]:
        """The parameters, as JSON values."""
        return {k: v for k, v in self.get_params(deep=False).items() if k != "network"}

    @abstractmethod
    def _state(self) -> dict[str, Any]:
        """What was learned, as any nesting of dicts, lists, JSON values and arrays."""

    @abstractmethod
    def _restore(self, state: dict[str, Any]) -> None:
        """Set the fitted attributes from `_state`. Any error counts as damage to the file."""
