"""The pixels that a model learns from: a bounded sample of the labelled ones, and of all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from entrotex.arrays.regions import Region, corner_of, relative_to, shape_of
from entrotex.errors import concerning
from entrotex.learn.extractors.dense.grid import rows_at
from entrotex.learn.segment.features import Features
from entrotex.learn.segment.training_set import Patch, TrainingSet
from entrotex.progress import Monitor

UNLABELLED = -1
MOST_LABELLED = 24_000
# Neighbours are much alike: beyond its first pixels, a class gives only one in so many.
FIRST_PIXELS, THINNING = 400, 8
# Pixels drawn whatever their label, which tell how common each class is.
DRAWN_PER_BLOCK, MOST_DRAWN = 3000, 9000


@dataclass(frozen=True)
class Examples:
    """A row for each pixel.

    Attributes
    ----------
    detail : ndarray, (pixel, feature)
    contexts : list of ndarray, (pixel, feature)
    classes : ndarray
        An index, or `UNLABELLED` for the pixels that were drawn at random.
    places : ndarray, (pixel, 3)
        The index of the training set's patch, and the row and column within its block.
    kinds : ndarray
        The `KIND` of each detail feature.
    coverage : float
        The share of the blocks' pixels that have a label.
    """

    detail: np.ndarray
    contexts: list[np.ndarray]
    classes: np.ndarray
    places: np.ndarray
    kinds: np.ndarray
    coverage: float = 0.0

    def __getitem__(self, rows: np.ndarray) -> "Examples":
        arrays = {name: getattr(self, name)[rows] for name in ("detail", "classes", "places")}
        return replace(self, contexts=[each[rows] for each in self.contexts], **arrays)

    @classmethod
    def joined(cls, parts: Sequence["Examples"]) -> "Examples":
        if len(parts) == 1:
            return parts[0]
        return cls(
            np.concatenate([part.detail for part in parts]),
            [np.concatenate(each) for each in zip(*(p.contexts for p in parts), strict=True)],
            np.concatenate([part.classes for part in parts]),
            np.concatenate([part.places for part in parts]),
            parts[0].kinds,
        )


def gather_examples(
    training: TrainingSet, features_of: Callable[[Patch], Features], monitor: Monitor
) -> Examples:
    """Only blocks that hold labels are read. The same labels always give the same sample."""
    patches, counts = training.patches, training.counts()
    totals = counts.sum(axis=0)
    wanted = np.minimum(FIRST_PIXELS + totals // THINNING, MOST_LABELLED // len(totals))
    quotas = np.ceil(counts * np.minimum(wanted / totals, 1)).astype(int)
    areas = np.array([np.prod(shape_of(patch.block)) for patch in patches])
    draws = np.ceil(min(DRAWN_PER_BLOCK * len(patches), MOST_DRAWN) * areas / areas.sum())

    rng, parts = np.random.default_rng(0), []
    for index, patch in monitor.track("Describing pixels", enumerate(patches), len(patches)):
        with concerning(training.names[patch.image]):
            features, (marked, classes) = features_of(patch), training.marks(patch)
            valid = features.scene.valid(patch.block)
            picks = [
                rng.choice(marked[classes == each], quota, replace=False)
                for each, quota in enumerate(quotas[index])
            ]
            anywhere = areas[index] if valid is None else np.flatnonzero(valid)
            picks.append(rng.choice(anywhere, int(draws[index])))
            classes = np.repeat([*range(len(totals)), UNLABELLED], [*map(len, picks)])
            pixels = np.concatenate([*map(np.sort, picks)])
            parts.append(_described(features, patch.block, index, pixels, classes))
    return replace(Examples.joined(parts), coverage=totals.sum() / areas.sum())


def _described(
    features: Features, block: Region, patch: int, pixels: np.ndarray, classes: np.ndarray
) -> Examples:
    places = np.column_stack(np.unravel_index(pixels, shape_of(block)))

    def detail_rows(piece: Region) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        offsets, detail = places - corner_of(relative_to(piece, block)), features.detail(piece)
        inside = np.flatnonzero(((offsets >= 0) & (offsets < shape_of(piece))).all(axis=1))
        return inside, rows_at(detail.grids, *offsets[inside].T), detail.kinds

    order, rows, kinds = zip(*features.each_piece(detail_rows, block), strict=True)
    detail = np.concatenate(rows)[np.argsort(np.concatenate(order))]
    contexts = [grid.at(*places.T) for grid in features.context(block)]
    return Examples(detail, contexts, classes, np.insert(places, 0, patch, axis=1), kinds[0])
