"""The detector that users train, save and load."""

import os
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from entrotex.arrays.value_range import Range
from entrotex.errors import InputError
from entrotex.learn.defects.features import find_recipe
from entrotex.learn.defects.model import DetectorModel, check_options
from entrotex.learn.defects.threshold import FALSE_ALARMS
from entrotex.learn.defects.training import train_model
from entrotex.learn.defects.training_images import read_defective_images, read_good_images
from entrotex.learn.estimator import TaskEstimator, without_errors
from entrotex.learn.inputs.samples import Sample, as_samples, listed_with_none
from entrotex.networks.settings import NetworkSettings
from entrotex.progress import SILENT, Monitor


class DefectDetector(TaskEstimator):
    """Learn what a good surface looks like, and find where others differ from it.

    Each cell of an image is compared with the most similar cell of the good images, as in
    PatchCore and AnomalyDINO. A few defective images, if there are any, make it keener for defects
    like theirs.

    Images are paths or arrays, of any sizes, bands and pixel types.
    Pixels that are transparent, NaN, nodata or masked are left out. A stack is searched slice by
    slice, and gets one finding.

    Parameters
    ----------
    recipe : str
        "deep", or "entropy", which needs no weights.
    false_alarms : float
        The share of new good images that may be called defective. It can be changed after fitting.
    threshold : float
        A higher score is a defect. Scores are on the scale on which 1 gives `false_alarms`. It can
        be changed after fitting.
    min_size : float or str, optional
        Smaller defects are left out, and raise no alarm: a number of pixels, an area such as
        "0.5mm2", or a length such as "2mm". It can be changed after fitting.
    value_range : (low, high), optional
        The values that stand for black and white in images of more than 8 bits. By default, the
        least and the greatest in the training images.
    band : int or list of int, optional
        The bands to use, counted from 1. By default all.
    pages : str, optional
        What the pages of a TIFF are, if it does not say: "depth", "channel", "time" or "position".
    pixel_size : str, optional
        Such as "0.05mm", for images that do not give their own. New images of another pixel size
        are resampled to that of the training images. It can be changed after fitting.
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
        The indices of the good images that look defective, the worst first. They are learned too.
    defective_scores_ : ndarray
        Each defective image's score, as if it had never been learned. NaN if there is only one.
        They are not saved.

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
    model_: DetectorModel

    def __init__(
        self,
        recipe: str = "deep",
        false_alarms: float = FALSE_ALARMS,
        *,
        threshold: float = 1.0,
        min_size: str | float | None = None,
        value_range: Range | None = None,
        band: int | Sequence[int] | None = None,
        pages: str | None = None,
        pixel_size: str | None = None,
        network: NetworkSettings | None = None,
    ) -> None:
        self.recipe = recipe
        self.false_alarms = false_alarms
        self.threshold = threshold
        self.min_size = min_size
        self.value_range = value_range
        self.band = band
        self.pages = pages
        self.pixel_size = pixel_size
        self.network = network

    def fit(
        self,
        X: Any,
        y: None = None,
        groups: Any = None,
        masks: Any = None,
        *,
        defective: Any = (),
        defect_masks: Any = None,
        kinds: Any = None,
        monitor: Monitor = SILENT,
    ) -> Self:
        """Learn from good images, and from any defective ones.

        Parameters
        ----------
        X : list of paths or arrays
            The good images.
        y : None
            There are no labels.
        groups : list, optional
            Good images with equal values show one part, roll or batch, and count once.
        masks : list of paths or arrays, optional
            For each good image, the pixels to look at.
        defective : list of paths or arrays, optional
        defect_masks : list of paths or arrays, optional
            For each defective image, where its defects are; or None in its place. A folder holds
            several masks of one image.
        kinds : list of str, optional
            For each defective image, the name of its kind of defect; or None in its place.
        monitor : Monitor, optional

        Returns
        -------
        DefectDetector
            Itself.
        """
        if y is not None and len(np.unique(y)) > 1:
            raise InputError("`X` holds good images alone; give the others as `defective`")
        check_options(self.false_alarms, self.threshold, self.min_size)
        recipe, samples = find_recipe(self.recipe, self.network), self._samples(X, masks)
        flawed = self._defective_samples(defective)
        defect_masks = _one_for_each(flawed, defect_masks, "defect_masks")
        kinds = [None if e is None else str(e) for e in _one_for_each(flawed, kinds, "kinds")]

        profile, good = read_good_images(samples, groups, self.value_range, self.band, monitor)
        planes = read_defective_images(profile, flawed, defect_masks, good)
        self.model_, self._defective_scores = train_model(
            recipe, profile, good, planes, kinds, monitor
        )
        self.training_names_ = [plane.name for plane in good]
        return self

    def _defective_samples(self, images: Any) -> list[Sample]:
        if images is None or (hasattr(images, "__len__") and not len(images)):
            return []
        reading = {"pages": self.pages, "pixel_size": self.pixel_size}
        return as_samples(images, None, "defective image", **reading)

    @property
    def defective_scores_(self) -> np.ndarray:
        return self._defective_scores / self.model_.calibration.threshold(self.false_alarms)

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

    def predict(self, X: Any, *, masks: Any = None) -> np.ndarray:
        """Judge each image.

        Parameters
        ----------
        X : list of paths or arrays
        masks : list of paths or arrays, optional

        Returns
        -------
        ndarray of str
            Each image's status: "ok", "defect" or "unfamiliar".
        """
        return np.array([each.status for each in without_errors(self.assess(X, masks=masks))])


def _one_for_each(defective: list[Sample], values: Any, name: str) -> list[Any]:
    if values is None:
        return [None] * len(defective)
    is_single = isinstance(values, str | os.PathLike)
    if is_single or len(values := listed_with_none(values)) != len(defective):
        raise InputError(
            f"`{name}` must be a list as long as `defective`, which has {len(defective)}"
        )
    return values
