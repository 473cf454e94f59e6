"""The segmenter that users train, save and load."""

import os
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from entrotex.arrays.binning import checked_range
from entrotex.arrays.value_range import Range
from entrotex.errors import InputError, concerning
from entrotex.io.sources import Source
from entrotex.learn.estimator import TaskEstimator
from entrotex.learn.extractors.dense.stacks import open_stack
from entrotex.learn.inputs.samples import Sample, as_samples
from entrotex.learn.segment.annotations import Spelling
from entrotex.learn.segment.class_map import ClassMap
from entrotex.learn.segment.evaluation import Overlap
from entrotex.learn.segment.legend import Names
from entrotex.learn.segment.recipes import contexts_of
from entrotex.learn.segment.trained import TASK, TrainedSegmenter, profile_of
from entrotex.learn.segment.training_set import TrainingSet
from entrotex.networks.settings import NetworkSettings
from entrotex.progress import SILENT, Monitor


@dataclass(frozen=True)
class Segmentation:
    """The answer for one image. For an error, the arrays are None.

    Attributes
    ----------
    labels : ndarray
        Each pixel's most probable class; 0 where it is excluded.
    unfamiliar : ndarray of bool
        Which pixels are like no class.
    shares : dict
        For each class's name, its share of the pixels that are not excluded.
    status : str
        "ok"; "unfamiliar" if most pixels are, or if the bands or the pixel depth are not the
        model's; or "error" if the image cannot be read or used.
    reason : str or None
        In plain words, why the status is not "ok".
    """

    labels: np.ndarray | None
    unfamiliar: np.ndarray | None
    shares: dict[str, float]
    status: str
    reason: str | None = None


class TextureSegmenter(TaskEstimator):
    """Learn to name every pixel from a few strokes, or from full masks.

    Images are paths or arrays, of any sizes, pixel types and number of bands. A stack is done
    slice by slice. Pixels that are transparent, NaN, nodata or masked are left out.

    Parameters
    ----------
    recipe : str
        "deep", or "entropy", which needs no weights.
    value_range : (low, high), optional
        The values that stand for black and white in images of more than 8 bits. By default, they
        are learned from the training images.
    band : int or list of int, optional
        The bands to use, counted from 1. The default is all.
    network : NetworkSettings, optional
        Where the weights are, and on which device they run.

    Attributes
    ----------
    classes_ : ndarray
        The classes' values in maps, in the order of `predict_proba`'s last axis.
    class_names_ : list of str

    Examples
    --------
    >>> from skimage import data
    >>> image = np.hstack([data.brick()[:200, :200], data.grass()[:200, :200]])
    >>> strokes = np.zeros(image.shape, int)
    >>> strokes[100, 20:180], strokes[100, 220:380] = 1, 2
    >>> (labels,) = TextureSegmenter("entropy").fit([image], [strokes]).predict([image])
    >>> labels[20, [50, 350]].tolist()
    [1, 2]
    """

    task = TASK
    model_: TrainedSegmenter

    def __init__(
        self,
        recipe: str = "deep",
        *,
        value_range: Range | None = None,
        band: Any = None,
        network: NetworkSettings | None = None,
    ) -> None:
        self.recipe, self.value_range, self.band, self.network = recipe, value_range, band, network

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        masks: Any = None,
        classes: Names = (),
        ignore: int | str | None = None,
        class_column: str | None = None,
        monitor: Monitor = SILENT,
    ) -> Self:
        """Train on the images `X`.

        Parameters
        ----------
        y : list of arrays or paths
            For each image, integers in which 0 is unlabelled; a painted layer; or polygons.
        classes : list or dict, optional
            The names of the classes 1, 2, 3 and so on; or a name for each number or "#rrggbb".
        ignore : int or str, optional
            The number or colour that is unlabelled, or "none". If 0 is then a class, the classes
            are numbered from 1 in maps.
        class_column : str, optional
            The attribute of polygons that holds their class.
        """
        contexts = contexts_of(self.recipe, self.network)
        checked_range(self.value_range)
        training = _training_set(X, y, masks, Spelling(class_column, ignore), classes, monitor)
        profile = profile_of(training, self.value_range, self.band)
        self.model_ = TrainedSegmenter.fit(training, profile, contexts, monitor=monitor)
        return self

    @property
    def classes_(self) -> np.ndarray:
        return np.array(self.model_.legend.values)

    @property
    def class_names_(self) -> list[str]:
        return list(self.model_.legend.names)

    def predict(self, X: Any, *, masks: Any = None, monitor: Monitor = SILENT) -> list[np.ndarray]:
        """For each image, each pixel's most probable class; 0 where it is excluded."""
        return [self._warned(each, monitor)[0] for each in as_samples(X, masks)]

    def predict_proba(
        self, X: Any, *, masks: Any = None, monitor: Monitor = SILENT
    ) -> list[np.ndarray]:
        """For each image, float32 with a last axis of classes; NaN where it is excluded."""
        maps = (self._warned(each, monitor, probabilities=True) for each in as_samples(X, masks))
        return [np.stack(layers[2:], axis=-1) for layers in maps]

    def assess(self, X: Any, *, masks: Any = None, monitor: Monitor = SILENT) -> list[Segmentation]:
        """Each image's labels, and how far to trust them. A bad file costs only its own answer."""
        return [self._assessed(each, monitor) for each in as_samples(X, masks)]

    def score(
        self,
        X: Any,
        y: Any,
        *,
        masks: Any = None,
        ignore: int | str | None = None,
        class_column: str | None = None,
    ) -> float:
        """The mean over classes of the intersection over union, pooled over the labelled pixels."""
        check_is_fitted(self)
        truth = _training_set(X, y, masks, Spelling(class_column, ignore), (), SILENT, least=1)
        return Overlap.of(self.model_, truth).mean_iou

    def _assessed(self, sample: Sample, monitor: Monitor) -> Segmentation:
        try:
            operator, (labels, unfamiliar) = self._mapped(sample, monitor)
        except InputError as error:
            return Segmentation(None, None, {}, "error", str(error))
        area, names = int(np.count_nonzero(labels)), self.model_.legend.by_value()[0]
        shares = {name: int((labels == value).sum()) / area for value, name in names.items()}
        return Segmentation(labels, unfamiliar, shares, *operator.verdict(unfamiliar.sum() / area))

    def _warned(self, sample: Sample, monitor: Monitor, **options: bool) -> list[np.ndarray]:
        operator, layers = self._mapped(sample, monitor, **options)
        if operator.conversion.mismatch:
            warnings.warn(f"{sample.name}: {operator.conversion.mismatch}", stacklevel=4)
        return layers

    def _mapped(
        self, sample: Sample, monitor: Monitor, **options: bool
    ) -> tuple[ClassMap, list[np.ndarray]]:
        check_is_fitted(self)
        with concerning(sample.name):
            image = open_stack(sample, len(self.model_.profile.bands.names))
            operator = ClassMap.of(self.model_, image, **options)
            return operator, operator.in_memory(image, monitor)

    def _state(self) -> dict[str, Any]:
        return self.model_.state()

    def _restore(self, state: dict[str, Any]) -> None:
        self.model_ = TrainedSegmenter.from_state(state, self.recipe, self.network)


def _training_set(
    X: Any, y: Any, masks: Any, spelling: Spelling, classes: Names, monitor: Monitor, least: int = 2
) -> TrainingSet:
    is_single = getattr(X, "ndim", None) == 2 and getattr(y, "ndim", None) == 2
    if is_single or isinstance(y, str | os.PathLike):
        raise InputError("give a list of images and a list of labels, even for a single image")
    samples = as_samples(X, masks)
    labels = [Source.file(Path(e)) if isinstance(e, str | os.PathLike) else e for e in y]
    if len(labels) != len(samples):
        raise InputError(f"there are {len(samples)} images but labels for {len(labels)}")
    return TrainingSet.of(samples, labels, spelling, classes, monitor, least)
