"""Train a segmenter, save it, and say what it learned from."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from entrotex.arrays.value_range import Range
from entrotex.io.output import check_target
from entrotex.learn.segment.annotations import Spelling
from entrotex.learn.segment.trained import TrainedSegmenter
from entrotex.networks.settings import NetworkSettings
from entrotex.progress import SILENT, Monitor
from entrotex.wording import counted
from entrotex.workflows.segment.sources import prepare


def train(
    sources: Sequence[Path],
    output: Path,
    *,
    labels: Path,
    recipe: str = "deep",
    classes: str | None = None,
    class_column: str | None = None,
    ignore: str | None = None,
    masks: Path | None = None,
    band: Sequence[int] | None = None,
    value_range: Range | None = None,
    network: NetworkSettings | None = None,
    monitor: Monitor = SILENT,
) -> Iterator[str]:
    check_target(output, kind="model")
    spelling = Spelling(class_column, ignore)
    training, profile, contexts, notes = prepare(
        sources, labels, masks, spelling, classes, recipe, band, value_range, network, monitor
    )
    trained = TrainedSegmenter.fit(training, profile, contexts, monitor=monitor)
    trained.save(output, recipe, value_range, band)

    legend, images = training.legend, len(training.labelled_images)
    yield f"Saved {output}: {len(legend)} classes, from {counted(images, 'image')}."
    yield f"Input: {profile.describe()}."
    pixels = training.counts().sum(axis=0)
    for value, name, count in zip(legend.values, legend.names, pixels, strict=True):
        title = value if name == str(value) else f"{value}, {name}"
        yield f"  Class {title}: {count:,} labelled pixels"
    yield from notes
