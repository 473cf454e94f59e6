"""What the estimators share: scikit-learn's contract for images, assessing, saving and loading."""

import inspect
import sys
from pathlib import Path
from typing import Any, ClassVar, Self

from sklearn.base import BaseEstimator
from sklearn.utils import estimator_html_repr
from sklearn.utils.validation import check_is_fitted

from entrotex.errors import InputError
from entrotex.io.reading import Reading
from entrotex.learn.inputs.samples import Sample, as_samples
from entrotex.learn.model_file import SavedModel, loading, read_model, with_tuples
from entrotex.learn.pipeline import Displayed, Origin
from entrotex.learn.tasks import restore_model, save_model
from entrotex.networks.settings import NetworkSettings
from entrotex.parallel import serial_blas
from entrotex.progress import SILENT, Monitor


class ImageEstimator(BaseEstimator):
    """An estimator whose `X` is a list of images."""

    pages: str | None = None
    pixel_size: str | None = None

    def __init_subclass__(cls, **options: Any) -> None:
        """Every public method of every estimator runs with BLAS on one thread."""
        for name, member in list(vars(cls).items()):
            if inspect.isfunction(member) and not name.startswith("_"):
                setattr(cls, name, serial_blas()(member))
        super().__init_subclass__(**options)

    def _samples(self, X: Any, masks: Any = None) -> list[Sample]:
        return as_samples(X, masks, pages=self.pages, pixel_size=self.pixel_size)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.string = tags.input_tags.three_d_array = tags.input_tags.allow_nan = True
        return tags


class TaskEstimator(ImageEstimator, Displayed):
    """The estimator of one `task`, whose `fit` sets `model_` to a `pipeline.Model`.

    Its `network` holds settings of the machine, and is not saved.
    """

    task: ClassVar[str]
    model_: Any

    def assess(self, X: Any, *, masks: Any = None, monitor: Monitor = SILENT) -> list[Any]:
        """Answer for each image, with a status. A bad file gets the status "error".

        Parameters
        ----------
        X : list of paths or arrays
        masks : list of paths or arrays, optional
            For each image, the pixels to look at. By default all, or those of the one mask that
            every training image had.
        monitor : Monitor, optional

        Returns
        -------
        list of Prediction, Segmentation or Finding
            A classifier's, a segmenter's or a detector's answers. Each has a `status`, and a
            `reason` if that is doubtful.
        """
        model, samples = self._model(), self._samples(X, masks)
        answers = list(model.assess(samples, monitor))
        terms = {
            name: getattr(model, name) for name in Origin._field_defaults if hasattr(model, name)
        }
        for answer, sample in zip(answers, samples, strict=True):
            # Only in a notebook may an answer keep an array alive: a program may collect thousands.
            is_file = len(sample.sources) == 1 + (sample.mask is not None)
            is_kept = is_file or "IPython" in sys.modules
            origin = Origin(model.profile, sample if is_kept else None, **terms)
            object.__setattr__(answer, "origin", origin)
        return answers

    def save(self, path: str | Path) -> None:
        """Write the model as arrays and JSON, whole or not at all.

        Parameters
        ----------
        path : str or Path
            A new file, or an earlier model to replace.

        Returns
        -------
        None
        """
        check_is_fitted(self)
        save_model(path, self.task, self._parameters(), self.model_)

    @classmethod
    def load(cls, path: str | Path, network: NetworkSettings | None = None) -> Self:
        """Read a saved model of this task. Doing so runs no code from the file.

        Parameters
        ----------
        path : str or Path
        network : NetworkSettings, optional
            Where the weights are, and on which device they run.

        Returns
        -------
        The fitted estimator.
        """
        return cls.from_saved(read_model(path), network)

    @classmethod
    def from_saved(cls, saved: SavedModel, network: NetworkSettings | None = None) -> Self:
        """As `load`, for a file that has been read."""
        with loading(saved.path):
            if saved.task != cls.task:
                raise InputError(
                    f"its task is {saved.task!r}, not {cls.task!r}; entrotex.load opens any model"
                )
            estimator = cls(**cls._arguments(saved.parameters), network=network)
            Reading(estimator.pages, estimator.pixel_size)  # It refuses impossible values.
        estimator.model_ = restore_model(saved, network)
        return estimator

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if not hasattr(self, "model_"):
            return super()._repr_mimebundle_(**options)
        return {"text/plain": repr(self), "text/html": self._repr_html_()}

    def _repr_html_(self) -> str:
        is_fitted = hasattr(self, "model_")
        return Displayed._repr_html_(self) if is_fitted else estimator_html_repr(self)

    def _model(self, **options: Any) -> Any:
        """The model, with the parameters as they are now: some may change after fitting."""
        check_is_fitted(self)
        return self.model_.with_options(self.get_params(deep=False) | options)

    def _parameters(self) -> dict[str, Any]:
        """The parameters, as JSON values."""
        return {k: v for k, v in self.get_params(deep=False).items() if k != "network"}

    @classmethod
    def _arguments(cls, parameters: dict[str, Any]) -> dict[str, Any]:
        """The inverse of `_parameters`."""
        return with_tuples(parameters)


def without_errors(answers: list[Any]) -> list[Any]:
    """The answers, or the first error among them, which `predict` has no way to return."""
    for answer in answers:
        if answer.status == "error":
            raise InputError(answer.reason)
    return answers
