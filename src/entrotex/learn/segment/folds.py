"""Which labels are held out together. Pixels of one image or stroke are too alike to be split."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from entrotex.arrays.regions import shape_of
from entrotex.errors import InputError
from entrotex.learn.segment.training_set import TrainingSet

MOST_FOLDS = 5
TRAINING_ONLY = -1  # The fold of what is never held out
# What covers more of its block than this is a full mask's region, and is cut into squares.
REGION_SHARE, SQUARE = 0.05, 128


@dataclass(frozen=True)
class Folds:
    """`owners` has, for each patch, its fold; or its labelled pixels and the fold of each."""

    unit: str  # What is held out, in the plural
    units: int
    count: int
    owners: list[int | tuple[np.ndarray, np.ndarray]]

    @classmethod
    def plan(cls, training: TrainingSet) -> "Folds":
        """Whole images; of a single stack, whole slices; of a single plane, whole strokes."""
        for unit, depth in (("images", 1), ("slices", 2)):
            keys = [patch[:depth] for patch in training.patches]
            if len(units := {key: at for at, key in enumerate(dict.fromkeys(keys))}) > 1:
                count = min(len(units), MOST_FOLDS)
                # Neighbours in a folder or a stack are the most alike, and so go together.
                return cls(unit, len(units), count, [units[k] * count // len(units) for k in keys])
        return _by_stroke(training)

    def of(self, patch: int, pixels: np.ndarray, is_labelled: np.ndarray) -> np.ndarray:
        """The fold of each of these flat indices into a patch."""
        owner = self.owners[patch]
        if isinstance(owner, int):
            return np.full(len(pixels), owner)
        marked, folds = owner
        found = np.searchsorted(marked, pixels).clip(max=len(marked) - 1)
        return np.where(is_labelled, folds[found], TRAINING_ONLY)


def _by_stroke(training: TrainingSet) -> Folds:
    """Each class's strokes are dealt out in turn. A class's only stroke is never tested."""
    numbered, totals = [], defaultdict[int, int](int)
    for patch in training.patches:
        pixels, classes = training.marks(patch)
        strokes = np.empty(len(pixels), np.int32)
        for each in np.unique(classes).tolist():
            found = _strokes(pixels[classes == each], shape_of(patch.block))
            strokes[classes == each] = totals[each] + found
            totals[each] += int(found.max()) + 1
        numbered.append((pixels.astype(np.int32), classes.astype(np.uint8), strokes))
    count = min(max(totals.values()), MOST_FOLDS)
    if count < 2:
        raise InputError(
            "nothing can be held out of one stroke for each class; paint more, or add an image"
        )
    is_alone = np.array([totals[each] == 1 for each in range(len(training.legend))])
    owners: list[int | tuple[np.ndarray, np.ndarray]] = [
        (pixels, np.where(is_alone[classes], TRAINING_ONLY, strokes % count).astype(np.int8))
        for pixels, classes, strokes in numbered
    ]
    return Folds("strokes", sum(totals.values()), count, owners)


def _strokes(pixels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The number of each pixel's stroke, from 0."""
    painted = np.zeros(shape, bool)
    painted.flat[pixels] = True
    strokes = ndimage.label(painted, np.ones((3, 3)))[0].ravel()[pixels].astype(np.int64)
    rows, columns = np.array(np.unravel_index(pixels, shape)) // SQUARE
    is_region = np.bincount(strokes)[strokes] > REGION_SHARE * painted.size
    squares = -1 - (rows * shape[1] + columns)
    return np.unique(np.where(is_region, squares, strokes), return_inverse=True)[1]
