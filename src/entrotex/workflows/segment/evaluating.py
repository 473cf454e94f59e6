"""Measure a segmenter on held-out images or strokes."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from entrotex.io.output import write_page
from entrotex.learn.inputs.samples import SampleFinder
from entrotex.learn.segment.annotations import LabelEncoding
from entrotex.learn.segment.evaluation import Overlap, cross_validate
from entrotex.learn.segment.model import fresh_features
from entrotex.learn.segment.recipe import Recipe
from entrotex.learn.segment.segmenter import TextureSegmenter
from entrotex.progress import SILENT, Monitor
from entrotex.workflows.learning import Summary, groups_in_paths
from entrotex.workflows.segment.sources import read_training_set

WEIGHTING = "Each class's tested pixels are weighted by its share of the images."


def evaluate(
    segmenter: TextureSegmenter,
    sources: Sequence[Path],
    finder: SampleFinder,
    *,
    labels: Path,
    classes: str | None = None,
    class_column: str | None = None,
    ignore: str | None = None,
    region: str | None = None,
    groups: str | None = None,
    report: Path | None = None,
    monitor: Monitor = SILENT,
) -> Summary:
    segmenter.check_parameters()
    encoding = LabelEncoding(class_column, ignore, region)
    training, notes = read_training_set(sources, finder, labels, encoding, classes, monitor)
    profile = training.profile(segmenter.value_range, segmenter.band)
    recipe = Recipe.named(segmenter.recipe, segmenter.network)
    features_of = fresh_features(training, profile, recipe)
    named = None if groups is None else groups_in_paths(groups, training.names, sources)
    overlap, folds = cross_validate(training, named, features_of, monitor)

    names = training.legend.names
    method = f"Whole {folds.unit} were held out: {folds.units} of them, in {folds.count} folds."
    if folds.unit != "strokes":
        method += " Copies of an image were held out together."
    each = [fold.mean_iou for fold in overlap.folds]
    method += f" The folds' own mean IoUs run from {min(each):.0%} to {max(each):.0%}."
    if report:
        from entrotex.report.class_maps_page import overlap_page

        write_page(overlap_page(training.legend, overlap, [method, WEIGHTING, *notes]), report)
    scores: dict[str, Any] = {
        "mean_iou": overlap.mean_iou,
        "iou": {n: None if math.isnan(v) else v for n, v in zip(names, overlap.iou, strict=True)},
        "accuracy": overlap.accuracy,
        "classes": list(names),
        "confusion": overlap.confusion.tolist(),
        "shares": overlap.weighted.sum(axis=1).tolist(),
        "held_out": folds.unit,
        "folds": folds.count,
        "mean_iou_of_folds": each,
        "recipe": segmenter.recipe,
    }
    return Summary([*_lines(names, overlap, folds.unit), method, WEIGHTING, *notes], scores)


def _lines(names: Sequence[str], overlap: Overlap, unit: str) -> Iterator[str]:
    yield f"Mean IoU: {overlap.mean_iou:.1%}; {overlap.accuracy:.1%} of the pixels are right."
    cause = "it has one stroke" if unit == "strokes" else f"label it in more {unit}"
    width = max(map(len, names))
    for name, iou, pixels in zip(names, overlap.iou, overlap.tested, strict=True):
        score = f"IoU {iou:6.1%}, on {pixels:,} pixels" if pixels else f"not tested: {cause}"
        yield f"  {name:<{width}}  {score}"
