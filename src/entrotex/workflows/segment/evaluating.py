"""Measure a segmenter on held-out images or strokes."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from entrotex.arrays.value_range import Range
from entrotex.io.output import write_page
from entrotex.learn.segment.annotations import Spelling
from entrotex.learn.segment.evaluation import Overlap, cross_validate
from entrotex.learn.segment.folds import Folds
from entrotex.networks.settings import NetworkSettings
from entrotex.progress import SILENT, Monitor
from entrotex.workflows.learning import Summary, groups_in_paths
from entrotex.workflows.segment.sources import prepare

CAVEAT = (
    "Only labelled pixels are scored. Strokes seldom lie on a border, and so flatter a model; "
    "full masks do not."
)


def evaluate(
    sources: Sequence[Path],
    *,
    labels: Path,
    recipe: str = "deep",
    classes: str | None = None,
    class_column: str | None = None,
    ignore: str | None = None,
    masks: Path | None = None,
    band: Sequence[int] | None = None,
    value_range: Range | None = None,
    groups: str | None = None,
    report: Path | None = None,
    network: NetworkSettings | None = None,
    monitor: Monitor = SILENT,
) -> Summary:
    spelling = Spelling(class_column, ignore)
    training, profile, contexts, notes = prepare(
        sources, labels, masks, spelling, classes, recipe, band, value_range, network, monitor
    )
    named = None if groups is None else groups_in_paths(groups, training.names, sources)
    folds = Folds.plan(training, named)
    overlap = cross_validate(training, folds, profile, contexts, monitor)

    names = training.legend.names
    method = f"Whole {folds.unit} were held out: {folds.units} of them, in {folds.count} folds."
    if folds.unit != "strokes":
        method += " Copies count as one."
    if report:
        from entrotex.report.class_maps_page import overlap_page

        write_page(overlap_page(training.legend, overlap, [method, CAVEAT, *notes]), report)
    scores: dict[str, Any] = {
        "mean_iou": overlap.mean_iou,
        "iou": {n: None if math.isnan(v) else v for n, v in zip(names, overlap.iou, strict=True)},
        "accuracy": overlap.accuracy,
        "classes": list(names),
        "confusion": overlap.confusion.tolist(),
        "held_out": folds.unit,
        "folds": folds.count,
        "recipe": recipe,
    }
    return Summary([*_lines(names, overlap), method, CAVEAT, *notes], scores)


def _lines(names: Sequence[str], overlap: Overlap) -> Iterator[str]:
    yield f"Mean IoU: {overlap.mean_iou:.1%}; {overlap.accuracy:.1%} of the pixels are right."
    width = max(map(len, names))
    for name, iou, pixels in zip(names, overlap.iou, overlap.tested, strict=True):
        score = (
            f"IoU {iou:6.1%}, on {pixels:,} pixels" if pixels else "not tested: it has one stroke"
        )
        yield f"  {name:<{width}}  {score}"
