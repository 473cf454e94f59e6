"""The detector that users train, save and load."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from entrotex.errors import InputError
from entrotex.learn.defects.finding import Finding
from entrotex.learn.defects.good_images import read_good_images
from entrotex.learn.defects.model import Model
from entrotex.learn.defects.recipes import find_recipe
from entrotex.learn.defects.threshold import FALSE_ALARMS, check_rate
from entrotex.learn.defects.training import train_model
from entrotex.learn.estimator import TaskEstimator
from entrotex.learn.inputs.conversion import Range
from entrotex.learn.inputs.samples import as_samples
from entrotex.networks.settings import NetworkSettings
from entrotex.progress import SILENT, Monitor


class DefectDetector(TaskEstimator):
    """Learn what a good surface looks like, and find where others differ from it.

    Images are paths or arrays, of any sizes, bands and pixel types, but at one magnification.
    Pixels that are transparent, NaN, nodata or masked are left out. A stack is searched slice by
    slice, and gets one finding.

    Parameters
    ----------
    recipe : str
        "deep", or "entropy", which needs no weights.
    false_alarms : float
        The share of new good images that may be called defective. It can be changed after fitting.
    value_range : (low, high), optional
        The values that stand for black and white in images of more than 8 bits. By default, the
        least and the greatest in the training images.
    band : int or list of int, optional
        The bands to use, counted from 1. By default all.
    network : NetworkSettings, optional
        Where the weights are, and on which device they run.

    Attributes
    ----------
    promised_false_alarms_ : float
        The rate that the good images can vouch for. It is above `false_alarms` if they are few.
    training_names_ : list of str
        The good images, among which each slice of a stack is one. They are not saved.
    training_scores_ : ndarray
        Each good image's score, as if it and its group had never been learned.
    suspects_ : ndarray of int
        The indices of the good images that look defective, the worst first.

    Examples
    --------
    >>> from skimage import data
    >>> *good, new = data.gravel().reshape(4, 128, 512)
    >>> stained = new.copy()
    >>> stained[40:80, 300:340] //= 8
    >>> model = DefectDetector("entropy").fit(good)
    >>> [finding.status for finding in model.assess([new, stained])]
    ['ok', 'defect']
    """

    task = "defects"
    model_: Model

    def __init__(
        self,
        recipe: str = "deep",
        false_alarms: float = FALSE_ALARMS,
        *,
        value_range: Range | None = None,
        band: int | Sequence[int] | None = None,
        network: NetworkSettings | None = None,
    ) -> None:
        self.recipe = recipe
        self.false_alarms = false_alarms
        self.value_range = value_range
        self.band = band
        self.network = network

    def fit(
        self,
        X: Any,
        y: None = None,
        groups: Any = None,
        masks: Any = None,
        *,
        monitor: Monitor = SILENT,
    ) -> Self:
        """Train on the good images `X`. Those with equal `groups` show one part, roll or batch."""
        if y is not None and len(np.unique(y)) > 1:
            raise InputError("a detector learns from good images alone; give no labels")
        check_rate(self.false_alarms)
        recipe, samples = find_recipe(self.recipe, self.network), as_samples(X, masks)
        profile, images = read_good_images(samples, groups, self.value_range, self.band, monitor)
        self.model_ = train_model(recipe, profile, images, monitor)
        self.training_names_ = [image.sample.name for image in images]
        return self

    @property
    def promised_false_alarms_(self) -> float:
        return self.model_.calibration.promise(self.false_alarms)

    @property
    def training_scores_(self) -> np.ndarray:
        return self.model_.calibration.relative_scores(self.false_alarms)

    @property
    def suspects_(self) -> np.ndarray:
        worst_first = np.argsort(-self.training_scores_)
        return worst_first[self.model_.calibration.suspects[worst_first]]

    def assess(self, X: Any, *, masks: Any = None, monitor: Monitor = SILENT) -> list[Finding]:
        """Each image's score, status, heat map and boxes. A bad file costs only its own."""
        check_is_fitted(self)
        return list(self.model_.assess(as_samples(X, masks), self.false_alarms, monitor))

    def predict(self, X: Any, *, masks: Any = None) -> np.ndarray:
        """Each image's status, "ok" or "defect"."""
        findings = self.assess(X, masks=masks)
        for failure in (each for each in findings if each.status == "error"):
            raise InputError(failure.reason)
        return np.array([each.status for each in findings])

    def _state(self) -> dict[str, Any]:
        return self.model_.state()

    def _restore(self, state: dict[str, Any]) -> None:
        check_rate(self.false_alarms)
        self.model_ = Model.from_state(state, find_recipe(self.recipe, self.network))
