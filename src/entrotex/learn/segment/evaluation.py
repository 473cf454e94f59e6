"""How well maps agree with labels that their model was not trained on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

import numpy as np

from entrotex.arrays.storage import OnDisk
from entrotex.errors import InputError, concerning
from entrotex.learn.groups import has_other_groups
from entrotex.learn.inputs.copies import ANY_CLASS, fingerprint, joined_by_copies
from entrotex.learn.inputs.planes import plane_of
from entrotex.learn.segment.ensemble import Ensemble
from entrotex.learn.segment.features import Features
from entrotex.learn.segment.model import SegmenterModel, fresh_features
from entrotex.learn.segment.sampling import PixelSample, deal_folds, sample_pixels
from entrotex.learn.segment.training_set import TrainingSet
from entrotex.parallel import serial_blas
from entrotex.progress import Monitor

MOST_FOLDS = 5
TRAINING_ONLY = -1  # The fold of what is never held out


@dataclass(frozen=True)
class Overlap:
    """`confusion` counts the tested pixels, (true class, given class).

    If the classes' `shares` in the images are given, each class's pixels are weighted to those.
    `folds` has the same for each fold of a cross-validation.
    """

    confusion: np.ndarray
    shares: np.ndarray | None = None
    folds: tuple["Overlap", ...] = ()

    @classmethod
    def of(cls, model: SegmenterModel, truth: TrainingSet) -> "Overlap":
        """On all of `truth`. The classes are the model's, and then any that it lacks."""
        labels = list(dict.fromkeys(model.legend.labels + truth.legend.labels))
        indices = np.array([*map(labels.index, truth.legend.labels)])
        features_of = fresh_features(truth, model.profile, model.features)
        confusion = np.zeros((len(labels),) * 2, int)
        by_block = sorted(truth.patches, key=lambda e: (e.image, str(e.block), e.slice))
        for (image, block), patches in groupby(by_block, attrgetter("image", "block")):
            with concerning(truth.names[image]):
                scores = model.scorer_of(features_of(image), block)
                for patch in patches:
                    pixels, classes = truth.marks(patch)
                    logits = scores(patch.slice).logits.reshape(len(model.legend), -1)
                    given = logits[:, pixels].argmax(axis=0)
                    confusion += _confusion(indices[classes], given, len(labels))
        return cls(confusion)

    @property
    def tested(self) -> np.ndarray:
        return self.confusion.sum(axis=1)

    @property
    def weighted(self) -> np.ndarray:
        if self.shares is None:
            return self.confusion
        return self.confusion * (self.shares / self.tested.clip(1))[:, None]

    @property
    def iou(self) -> np.ndarray:
        """Each class's intersection over union; NaN if none of its pixels was tested."""
        right = np.diag(weighted := self.weighted)
        union = weighted.sum(axis=1) + weighted.sum(axis=0) - right
        return right / np.where(self.tested > 0, union, np.nan)

    @property
    def recall(self) -> np.ndarray:
        return np.diag(self.confusion) / np.where(self.tested > 0, self.tested, np.nan)

    @property
    def mean_iou(self) -> float:
        return float(np.nanmean(self.iou))

    @property
    def accuracy(self) -> float:
        return float(np.trace(self.weighted) / self.weighted.sum())


@dataclass(frozen=True)
class Folds:
    """`of_rows` has each pixel's fold. This many `units` are held out, such as 8 "images"."""

    unit: str
    units: int
    of_rows: np.ndarray

    @property
    def count(self) -> int:
        return int(self.of_rows.max()) + 1

    @classmethod
    def plan(
        cls, training: TrainingSet, sample: PixelSample, groups: Sequence[str] | None = None
    ) -> "Folds":
        """Whole images; of a single stack, whole slices; of a single plane, whole strokes.

        Copies stay together, and so do the images that have one of the `groups`. Strokes also
        take the place of images or slices if each of those has its own classes.
        """
        images = np.array([patch.image for patch in training.patches])
        slices = np.array([patch.slice for patch in training.patches])
        if groups is not None:
            unit, numbers = "groups", np.unique(groups, return_inverse=True)[1][images]
        elif np.ptp(images):
            unit, numbers = "images", images
        elif np.ptp(slices) and not _strokes_cross_slices(sample):
            unit, numbers = "slices", slices
        else:
            return cls._by_stroke(sample)
        keys = _with_copies_joined(training, numbers).tolist()
        order = {key: at for at, key in enumerate(dict.fromkeys(keys))}
        if len(order) < 2:
            raise InputError(
                "nothing can be held out, for all the labels are on one group, or on copies of one "
                "image; label another"
            )
        count = min(len(order), MOST_FOLDS)
        # Neighbours in a folder or a stack are the most alike, and so go together.
        folds = np.zeros((images.max() + 1, slices.max() + 1), int)
        folds[images, slices] = [order[key] * count // len(order) for key in keys]
        planned = cls(unit, len(order), folds[*sample.places[:, :2].T])
        if len(np.unique(sample.classes[planned.testable(sample)])) > 1:
            return planned
        if groups is None and len(order) == len(np.unique(numbers)):
            return cls._by_stroke(sample)
        raise InputError(
            f"nothing can be held out, for fewer than two classes have labels in several {unit}; "
            "label the classes in another"
        )

    def testable(self, sample: PixelSample) -> np.ndarray:
        """The labelled rows whose class is also in another fold, from which it can be learned."""
        rows = sample.is_labelled
        rows[rows] = has_other_groups(sample.classes[rows], self.of_rows[rows])
        return rows

    @classmethod
    def _by_stroke(cls, sample: PixelSample) -> "Folds":
        """A class's only stroke is never tested."""
        folds = deal_folds(sample.classes, sample.strokes, MOST_FOLDS)
        folds[~np.isin(sample.classes, sample.classes[folds > 0])] = TRAINING_ONLY
        if folds.max() < 1:
            raise InputError(
                "nothing can be held out of one stroke for each class; paint more, or add an image"
            )
        return cls("strokes", int(sample.strokes.max()) + 1, folds)


def cross_validate(
    training: TrainingSet,
    groups: Sequence[str] | None,
    features_of: Callable[[int], Features],
    monitor: Monitor,
) -> tuple[Overlap, Folds]:
    """Test each sampled pixel once, with a model that saw nothing of its fold.

    Strokes make all classes about equally common, which would hide that a rare class spills into
    a common one. So the tested pixels are weighted to the classes' shares in the held-out maps.
    """
    sample = sample_pixels(training, features_of, monitor)
    folds, count = Folds.plan(training, sample, groups), len(training.legend)
    confusions, mapped, is_testable = [], np.ones(count), folds.testable(sample)
    for fold in monitor.track("Testing", range(folds.count), folds.count):
        is_held = folds.of_rows == fold
        with serial_blas():
            ensemble = Ensemble.fit(sample[~is_held], count)
            given = ensemble.perceptron.logits(ensemble.inputs(sample)).argmax(axis=1)
        tested = is_held & is_testable
        confusions.append(_confusion(sample.classes[tested], given[tested], count))
        mapped += np.bincount(given[~sample.is_labelled], minlength=count)

    shares = training.counts().sum(axis=0) if sample.has_full_masks else mapped
    shares = shares / shares.sum()
    of_folds = tuple(Overlap(each, shares) for each in confusions if each.any())
    return Overlap(np.sum(confusions, axis=0), shares, of_folds), folds


def _strokes_cross_slices(sample: PixelSample) -> bool:
    pairs = np.column_stack([sample.strokes, sample.places[:, 1]])[sample.is_labelled]
    return len(np.unique(pairs, axis=0)) > sample.strokes.max() + 1


def _with_copies_joined(training: TrainingSet, numbers: np.ndarray) -> np.ndarray:
    """From a number for each patch, others that the patches of copies share too."""
    fingerprints = []
    for (image, index), patches in groupby(training.patches, attrgetter("image", "slice")):
        with concerning(training.names[image]):
            plane = plane_of(training.open(image)[0], index)
            blocks = [patch.block for patch in patches]
            if isinstance(plane.values, OnDisk):  # A raster may not fit in memory.
                fingerprints += [fingerprint(plane.crop(block)) for block in blocks]
            else:
                fingerprints += [fingerprint(plane)] * len(blocks)
    return joined_by_copies(np.array(fingerprints), np.full(len(numbers), ANY_CLASS), numbers)


def _confusion(true: np.ndarray, given: np.ndarray, count: int) -> np.ndarray:
    return np.bincount(true * count + given, minlength=count**2).reshape(count, count)
