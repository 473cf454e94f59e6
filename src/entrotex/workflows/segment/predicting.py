"""Map images with a saved segmenter."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from entrotex.learn.inputs.samples import Sample
from entrotex.learn.model_file import SavedModel, loading
from entrotex.learn.segment.class_map import MOST_NOVELTY
from entrotex.learn.segment.trained import TrainedSegmenter
from entrotex.networks.settings import NetworkSettings
from entrotex.progress import SILENT, Monitor
from entrotex.workflows.class_maps.run import MapRun
from entrotex.workflows.class_maps.series import with_series_joined


def predict(
    saved: SavedModel,
    batches: Iterable[list[Sample]],
    *,
    maps: Path | None = None,
    map_file: Path | None = None,
    probabilities: bool = False,
    unfamiliar: bool = False,
    max_novelty: float = MOST_NOVELTY,
    report: Path | None = None,
    network: NetworkSettings | None = None,
    monitor: Monitor = SILENT,
) -> Iterator[dict[str, Any]]:
    """A row for each image, with each class's share of its area."""
    with loading(saved.path):
        trained = TrainedSegmenter.from_state(saved.state, saved.parameters["recipe"], network)
    run = MapRun(trained, maps, map_file, probabilities, unfamiliar, max_novelty, report, monitor)
    yield from run.rows(map(with_series_joined, batches))
