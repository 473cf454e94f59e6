"""The segmenter that users train, save and load."""

import os
import warnings
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from entrotex.arrays.binning import checked_range
from entrotex.arrays.value_range import Range
from entrotex.errors import InputError
from entrotex.learn.class_maps.segmentation import Segmentation
from entrotex.learn.estimator import TaskEstimator, without_errors
from entrotex.learn.inputs.samples import source_if_path
from entrotex.learn.legend import Names
from entrotex.learn.segment.annotations import LabelEncoding
from entrotex.learn.segment.evaluation import Overlap
from entrotex.learn.segment.model import TASK, SegmenterModel
from entrotex.learn.segment.recipe import Recipe
from entrotex.learn.segment.training_set import TrainingSet
from entrotex.networks.settings import NetworkSettings
from entrotex.progress import SILENT, Monitor


class TextureSegmenter(TaskEstimator):
    """Learn to name every pixel from a few strokes, or from full masks.

    Images are paths or arrays, of any sizes, pixel types and number of bands. In a volume with a
    spacing, neighbouring slices inform each other; any other stack is done slice by slice. Pixels
    that are transparent, NaN, nodata or masked are left out.

    Parameters
    ----------
    recipe : str
        "deep", or "entropy", which needs no weights.
    value_range : (low, high), optional
        The values that stand for black and white in images of more than 8 bits. By default, they
        are learned from the training images.
    band : int or list of int, optional
        The bands to use, counted from 1. The default is all.
    pages : str, optional
        What the pages of a TIFF are, if it does not say: "depth", "channel", "time" or "position".
    pixel_size : str, optional
        Such as "0.05mm", for images that do not give their own. New images of another pixel size
        are resampled to that of the training images. It can be changed after fitting.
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
    model_: SegmenterModel

    def __init__(
        self,
        recipe: str = "deep",
        *,
        value_range: Range | None = None,
        band: Any = None,
        pages: str | None = None,
        pixel_size: str | None = None,
        network: NetworkSettings | None = None,
    ) -> None:
        self.recipe, self.value_range, self.band, self.network = recipe, value_range, band, network
        self.pages, self.pixel_size = pages, pixel_size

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
        """Learn the classes.

        Parameters
        ----------
        X : list of paths or arrays
        y : list of arrays or paths
            For each image, integers in which 0 is unlabelled; a painted layer; or polygons.
        masks : list of paths or arrays, optional
            For each image, the pixels to look at. If all are the same, the model keeps that one.
        classes : list or dict, optional
            The names of the classes 1, 2, 3 and so on; or a name for each number or "#rrggbb".
        ignore : int or str, optional
            The number or colour that is unlabelled, or "none". If 0 is then a class, the classes
            are numbered from 1 in maps.
        class_column : str, optional
            The attribute of polygons that holds their class.
        monitor : Monitor, optional

        Returns
        -------
        self
        """
        self.check_parameters()
        encoding = LabelEncoding(class_column, ignore)
        training = TrainingSet.of(*self._labelled(X, y, masks), encoding, classes, monitor)
        return self.fit_training_set(training, monitor)

    def check_parameters(self) -> None:
        """Refuse wrong ones before any long work."""
        Recipe.named(self.recipe, self.network)
        checked_range(self.value_range)

    def fit_training_set(self, training: TrainingSet, monitor: Monitor = SILENT) -> Self:
        """As `fit`, for labels that have been read."""
        profile = training.profile(self.value_range, self.band)
        self.model_ = SegmenterModel.fit(
            training, profile, self.recipe, self.network, None, monitor
        )
        return self

    @property
    def classes_(self) -> np.ndarray:
        return np.array(self.model_.legend.values)

    @property
    def class_names_(self) -> list[str]:
        return list(self.model_.legend.names)

    def predict(self, X: Any, *, masks: Any = None, monitor: Monitor = SILENT) -> list[np.ndarray]:
        """Map the images. A warning names any whose map is not "ok".

        Parameters
        ----------
        X : list of paths or arrays
        masks : list of paths or arrays, optional
        monitor : Monitor, optional

        Returns
        -------
        list of ndarray
            For each image, each pixel's most probable class; 0 where it is excluded.
        """
        return [each.labels for each in self._maps(X, masks, monitor)]

    def predict_proba(
        self, X: Any, *, masks: Any = None, monitor: Monitor = SILENT
    ) -> list[np.ndarray]:
        """Give each pixel's probability of each class.

        Parameters
        ----------
        X : list of paths or arrays
        masks : list of paths or arrays, optional
        monitor : Monitor, optional

        Returns
        -------
        list of ndarray
            For each image, float32 with a last axis of classes; NaN where it is excluded.
        """
        return [each.probabilities for each in self._maps(X, masks, monitor, probabilities=True)]

    def score(
        self,
        X: Any,
        y: Any,
        *,
        masks: Any = None,
        ignore: int | str | None = None,
        class_column: str | None = None,
    ) -> float:
        """Measure the maps against labels.

        Parameters
        ----------
        X, y, masks, ignore, class_column
            As for `fit`.

        Returns
        -------
        float
            The mean over classes of the intersection over union, pooled over the labelled pixels.
        """
        check_is_fitted(self)
        encoding, acquisition = LabelEncoding(class_column, ignore), self.model_.profile.acquisition
        truth = TrainingSet.of(*self._labelled(X, y, masks), encoding, (), SILENT, 1, acquisition)
        return Overlap.of(self.model_, truth).mean_iou

    def _maps(self, X: Any, masks: Any, monitor: Monitor, **options: bool) -> list[Any]:
        samples = self._samples(X, masks)
        maps: list[Segmentation] = without_errors(
            [*self._model(**options).assess(samples, monitor)]
        )
        for sample, each in zip(samples, maps, strict=True):
            if each.status != "ok":
                warnings.warn(f"{sample.name}: {each.reason}", stacklevel=3)
        return maps

    def _labelled(self, X: Any, y: Any, masks: Any) -> tuple[list[Any], list[Any]]:
        is_single = getattr(X, "ndim", None) == 2 and getattr(y, "ndim", None) == 2
        if is_single or isinstance(y, str | os.PathLike):
            raise InputError("give a list of images and a list of labels, even for a single image")
        samples, labels = self._samples(X, masks), [*map(source_if_path, y)]
        if len(labels) != len(samples):
            raise InputError(f"there are {len(samples)} images but labels for {len(labels)}")
        return samples, labels
