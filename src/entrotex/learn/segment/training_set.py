"""Images with their labels: which classes there are, and in which blocks."""

import math
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from entrotex.arrays.image import Image
from entrotex.arrays.regions import Region, regions, shape_of, whole
from entrotex.arrays.storage import in_memory
from entrotex.arrays.value_range import Range
from entrotex.errors import InputError, concerning
from entrotex.io.sources import Source
from entrotex.learn.class_maps.stack import plane_block
from entrotex.learn.inputs.acquisition import Acquisition
from entrotex.learn.inputs.opening import Input
from entrotex.learn.inputs.planes import plane_of, slice_count
from entrotex.learn.inputs.profile import Profile
from entrotex.learn.inputs.resampling import nearest
from entrotex.learn.inputs.samples import Sample
from entrotex.learn.inputs.survey import survey
from entrotex.learn.legend import MOST_CLASSES, Label, Legend, Names, names_by_label
from entrotex.learn.segment.annotations import Annotation, LabelEncoding
from entrotex.learn.segment.features import BLOCK
from entrotex.learn.segment.label_files import open_annotation
from entrotex.progress import SILENT, Monitor
from entrotex.wording import listed

IMAGES_HELD = 8  # Any further ones are decoded again when their turn comes.
MOST_NAMED = 10
_TOO_MANY = f"the labels have more than {MOST_CLASSES} classes; number the classes, not the objects"


class Patch(NamedTuple):
    """A block of one slice of one image, with the number of its pixels that have each label."""

    image: int
    slice: int
    block: Region
    counts: Counter


@dataclass(frozen=True)
class TrainingSet:
    """`open` gives an image and its labels by index, at the model's pixel size.

    Only the `patches` hold any labels.
    """

    images: list[Input]
    open: Callable[[int], tuple[Image, Annotation]]
    patches: list[Patch]
    legend: Legend

    @classmethod
    def of(
        cls,
        samples: Sequence[Sample],
        labels: Sequence[Any],
        encoding: LabelEncoding,
        classes: Names = (),
        monitor: Monitor = SILENT,
        least: int = 2,
        acquisition: Acquisition | None = None,
    ) -> "TrainingSet":
        """Each of `labels` is a `Source` or an array. They need at `least` this many classes.

        Labels for testing are read with the `acquisition` of the model.
        """
        grids = (None if isinstance(each, Source) else np.shape(each) for each in labels)
        samples = [sample.with_axes(grid=grid) for sample, grid in zip(samples, grids, strict=True)]
        images = survey(samples, monitor, True, acquisition)
        return cls.of_surveyed(images, labels, encoding, classes, monitor, least)

    @classmethod
    def of_surveyed(
        cls,
        images: list[Input],
        labels: Sequence[Any],
        encoding: LabelEncoding,
        classes: Names = (),
        monitor: Monitor = SILENT,
        least: int = 2,
    ) -> "TrainingSet":
        """As `of`, for images that have been opened."""

        def scanned(encoding: LabelEncoding) -> tuple[Callable, list[Patch], list[Annotation], set]:
            opener = lru_cache(IMAGES_HELD)(partial(_open, images, labels, encoding))
            patches, annotations = [], []
            drawn: set[Label] = set()
            for index in monitor.track("Reading labels", range(len(images)), len(images)):
                with concerning(images[index].name):
                    image, annotation = opener(index)
                    patches += _patches(index, image, annotation, drawn)
                annotations.append(replace(annotation, values=None))
            return opener, patches, annotations, drawn

        opener, patches, annotations, drawn = scanned(encoding)
        if (common := encoding.for_set(annotations)) != encoding:
            opener, patches, annotations, drawn = scanned(common)
        found = {label for patch in patches for label in patch.counts}
        _check_classes(found, drawn - found, encoding, least)
        given = names_by_label(classes, found, drawn - found)
        _warn_of_unused(given, found, drawn, annotations)
        palette = {v: c for each in annotations if each.indexed for v, c in each.colours.items()}
        return cls(images, opener, patches, Legend.of(found, given, palette))

    @cached_property
    def names(self) -> list[str]:
        return [image.name for image in self.images]

    @property
    def labelled_images(self) -> list[int]:
        return sorted({patch.image for patch in self.patches})

    def profile(self, value_range: Range | None, band: Any) -> Profile:
        """Of the images that have labels."""
        images = [self.images[index] for index in self.labelled_images]
        return Profile.learn(images, value_range, band, by_parts=True)

    def counts(self) -> np.ndarray:
        """The labelled pixels, (patch, class)."""
        return np.array([[p.counts[label] for label in self.legend.labels] for p in self.patches])

    def coverage(self) -> float:
        """The share of the patches' pixels that have labels."""
        return float(self.counts().sum() / sum(math.prod(shape_of(p.block)) for p in self.patches))

    def marks(self, patch: Patch) -> tuple[np.ndarray, np.ndarray]:
        """The flat index of each labelled pixel in the patch's block, and its class's index."""
        image, annotation = self.open(patch.image)
        pixels, values, _ = marked_pixels(image, annotation, patch.slice, patch.block)
        present, inverse = np.unique(values, return_inverse=True)
        labels = [annotation.names.get(value, value) for value in present.tolist()]
        return pixels, np.array([*map(self.legend.labels.index, labels)])[inverse]


def blocks_of(shape: tuple[int, ...]) -> list[Region]:
    """Of each slice of an image of this shape."""
    return list(regions(whole(shape[-2:]), plane_block(BLOCK, shape)))


def marked_pixels(
    image: Image, annotation: Annotation, index: int, block: Region
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """In a block of one slice: the flat index and the value of each label on a valid pixel, and
    the values of the labels on excluded pixels."""
    region = (slice(index, index + 1), *block)[-len(image.shape) :]
    values = np.ma.filled(in_memory(annotation.values[region]), 0).ravel()
    is_marked = np.ones(values.shape, bool)
    for blank in set(annotation.blanks) - {None}:
        is_marked &= values != blank
    lost = values[:0]
    if is_marked.any() and (excluded := plane_of(image, index).crop(block).read()[1]) is not None:
        lost = values[is_marked & excluded.ravel()]
        is_marked &= ~excluded.ravel()
    pixels = np.flatnonzero(is_marked)
    return pixels, values[pixels] * 1, lost * 1


def _open(
    images: Sequence[Input], labels: Sequence[Any], encoding: LabelEncoding, index: int
) -> tuple[Image, Annotation]:
    image = images[index]
    source = replace(image.sample.source, reading=image.acquisition.reading_for(image.sample))
    annotation = open_annotation(labels[index], image.original, source, encoding)
    seen = image.image
    image.release()
    return seen, replace(
        annotation, values=nearest(annotation.values, seen.shape[-2:], annotation.blanks)
    )


def _patches(number: int, image: Image, annotation: Annotation, drawn: set[Label]) -> list[Patch]:
    """The blocks that have labels. Every label, on a valid pixel or not, is added to `drawn`."""
    drawn |= {name for value, name in annotation.names.items() if value not in annotation.blanks}
    patches = []
    for index in range(slice_count(image)):
        for block in blocks_of(image.shape):
            _, marks, lost = marked_pixels(image, annotation, index, block)
            drawn |= {annotation.names.get(value, value) for value in np.unique(lost).tolist()}
            values, counts = (each.tolist() for each in np.unique(marks, return_counts=True))
            if len(values) > MOST_CLASSES:
                raise InputError(_TOO_MANY)
            if values:
                labels = (annotation.names.get(value, value) for value in values)
                tally = Counter(dict(zip(labels, counts, strict=True)))
                patches.append(Patch(number, index, block, tally))
    return patches


def _warn_of_unused(
    names: dict[Label, str], found: set[Label], drawn: set[Label], annotations: list[Annotation]
) -> None:
    """Name the classes that were drawn or named, but will not be learned."""
    blanks = {str(b) for each in annotations for b in (*each.blanks, *each.background_colours)}
    unused = [
        f"{names[label]} ({label})" if label in names else str(label)
        for label in sorted({*names, *drawn} - found, key=str)
        if str(label).lower() not in blanks
    ]
    if unused:
        message = f"not used, since no valid pixel has that label: {listed(unused, MOST_NAMED)}"
        warnings.warn(message, stacklevel=1)


def _check_classes(
    labels: set[Label], unused: set[Label], encoding: LabelEncoding, least: int
) -> None:
    if len(labels) > MOST_CLASSES:
        raise InputError(_TOO_MANY)
    if not labels:
        raise InputError("no valid pixel has a label; paint a stroke for each of two classes")
    if len(labels) < least and unused:
        raise InputError(
            f"only the class {labels.pop()} lies on valid pixels, and not "
            f"{listed(sorted(unused, key=str), MOST_NAMED)}; paint a second one where there is data"
        )
    if len(labels) < least:
        raise InputError(
            f"the labels have only the class {labels.pop()}; paint a second one, or if they are "
            "full masks whose background is a class, set `ignore` to none"
        )
    negative = [label for label in labels if isinstance(label, int) and label < 0]
    if negative and encoding.ignore is None:
        raise InputError(
            f"the labels hold {negative[0]}, but classes count from 1, and 0 is unlabelled; "
            "name another value for that with `ignore`"
        )
