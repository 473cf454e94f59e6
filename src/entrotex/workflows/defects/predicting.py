"""Search images with a saved detector: a row for each, and heat maps or a page."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from entrotex.errors import attempt
from entrotex.io.output import check_target, make_folder, write_page
from entrotex.io.stores import store_format
from entrotex.learn.defects.finding import Finding
from entrotex.learn.defects.model import Model
from entrotex.learn.defects.recipes import find_recipe
from entrotex.learn.inputs.samples import Sample
from entrotex.learn.model_file import SavedModel, loading
from entrotex.networks.settings import NetworkSettings
from entrotex.progress import SILENT, Monitor
from entrotex.report.defects_page import DefectsPage
from entrotex.workflows.defects.heat_maps import MapFolder, write_heat_map


def predict(
    saved: SavedModel,
    batches: Iterable[list[Sample]],
    *,
    maps: Path | None = None,
    map_file: Path | None = None,
    report: Path | None = None,
    false_alarms: float | None = None,
    network: NetworkSettings | None = None,
    monitor: Monitor = SILENT,
) -> Iterator[dict[str, Any]]:
    """The rate of `false_alarms` is the model's own, unless it is given.

    With `maps`, a column names each image's map.
    """
    with loading(saved.path):
        model = Model.from_state(saved.state, find_recipe(saved.parameters["recipe"], network))
        rate = saved.parameters["false_alarms"] if false_alarms is None else false_alarms
    if map_file:
        store_format(map_file)
        check_target(map_file, kind="map")
    if maps:
        make_folder(maps)
    folder, page = maps and MapFolder(maps), DefectsPage(model.profile)

    for batch in batches:
        targets = folder.targets(batch) if folder else [None] * len(batch)
        findings = model.assess(batch, rate, monitor, streaming=True)
        for sample, finding, target in zip(batch, findings, targets, strict=True):
            for file in filter(None, (target, map_file)):
                finding = _mapped(model, sample, finding, file)
            if report:
                page.add(sample, finding)
            row = {"path": sample.name} | finding.as_row()
            yield row | {"map": finding.heat and str(target)} if target else row
    if report:
        write_page(page.html(f"Defects, by {saved.path.name}"), report)


def _mapped(model: Model, sample: Sample, finding: Finding, target: Path) -> Finding:
    """An image whose map cannot be written is an error."""
    if finding.status == "error":
        return finding
    error = attempt(sample.name, partial(write_heat_map, model.profile, sample, finding, target))
    return Finding.failed(error) if error else finding
