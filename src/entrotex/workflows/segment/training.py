"""Train a segmenter, save it, and say what it learned from."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from entrotex.learn.class_maps.stack import slice_distance
from entrotex.learn.inputs.samples import SampleFinder
from entrotex.learn.segment.annotations import LabelEncoding
from entrotex.learn.segment.segmenter import TextureSegmenter
from entrotex.progress import SILENT, Monitor
from entrotex.wording import counted
from entrotex.workflows.segment.sources import read_training_set

MASK_LIKE, ALMOST_ALL = 0.15, 0.99  # Shares of the pixels that have labels. Strokes cover less.


def train(
    segmenter: TextureSegmenter,
    sources: Sequence[Path],
    finder: SampleFinder,
    *,
    output: Path,
    labels: Path,
    classes: str | None = None,
    class_column: str | None = None,
    ignore: str | None = None,
    region: str | None = None,
    monitor: Monitor = SILENT,
) -> Iterator[str]:
    segmenter.check_parameters()
    encoding = LabelEncoding(class_column, ignore, region)
    training, notes = read_training_set(sources, finder, labels, encoding, classes, monitor)
    segmenter.fit_training_set(training, monitor).save(output)

    legend, images = training.legend, len(training.labelled_images)
    yield f"Saved {output}: {len(legend)} classes, from {counted(images, 'image')}."
    yield f"Input: {segmenter.model_.profile.describe()}."
    pixels = training.counts().sum(axis=0)
    for value, name, count in zip(legend.values, legend.names, pixels, strict=True):
        title = value if name == str(value) else f"{value}, {name}"
        yield f"  Class {title}: {count:,} labelled pixels"
    if MASK_LIKE < (covered := training.coverage()) < ALMOST_ALL:
        yield (
            f"{1 - covered:.0%} of the pixels are unlabelled. If these are full masks whose "
            "background is a class, set `ignore` to none."
        )
    experts = sorted(segmenter.model_.experts.items(), key=lambda each: -each[1])
    shares = ", ".join(f"{name} ({share:.0%})" for name, share in experts)
    yield f"The classes are told apart by {shares}."
    for image in (training.images[index] for index in training.labelled_images):
        if image.is_volume and math.isinf(slice_distance(image.original)):
            yield (
                f"{image.name} has no spacing, so its slices were taken one by one; "
                "give `pixel_size` for them to inform each other."
            )
            break
    yield from notes
