"""Write a classifier's maps of scenes."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from entrotex import __version__
from entrotex.arrays.blocks import PLANE_BLOCK
from entrotex.errors import InputError, concerning
from entrotex.io.output import check_target
from entrotex.io.stores import Layout
from entrotex.learn.classify.class_map import ClassMap
from entrotex.learn.classify.model import Model
from entrotex.learn.classify.prediction import DIGITS, CutOffs, Prediction
from entrotex.learn.inputs.samples import Sample
from entrotex.progress import Monitor
from entrotex.workflows.streaming import write_layers
from entrotex.workflows.targets import targets_in

# A tile that two blocks share is judged in both, so a block is at least so many tiles wide.
TILES_PER_BLOCK = 8


def write_class_map(
    model: Model, cut_offs: CutOffs, sample: Sample, target: Path, monitor: Monitor
) -> dict[str, Any]:
    """Returns a row with each class's share of the area."""
    check_target(target, sample.files, "map")
    if target.suffix.lower() == ".png":
        raise InputError(f"cannot write {target}: a classifier's map is a .tif, .zarr or .nii file")
    with concerning(sample.name):
        image = sample.open()
        operator = ClassMap.of(model, cut_offs, image)
    block = tuple(
        min(size, unit * math.ceil(TILES_PER_BLOCK * side / unit))
        for size, side, unit in zip(image.shape, operator.halo, PLANE_BLOCK, strict=True)
    )
    legend = {str(number): str(label) for number, label in enumerate(model.classes, 1)}
    settings = {"entrotex": __version__, "classes": legend}
    layout = Layout(image, list(operator.names), settings, operator.dtype, block)
    count = partial(_class_counts, len(legend))
    counts = write_layers(operator, layout, target, summarize=count, monitor=monitor)
    shares = (np.sum(counts, axis=0) / math.prod(image.shape)).round(DIGITS).tolist()
    columns = [f"share of {label}" for label in model.classes]
    return {"path": sample.name} | dict(zip(columns, shares, strict=True))


def with_class_maps(
    model: Model,
    cut_offs: CutOffs,
    samples: Sequence[Sample],
    answers: Iterable[Prediction],
    folder: Path,
    monitor: Monitor,
) -> Iterator[Prediction]:
    """Pass the answers on as their maps are written. An image without a map is an error."""
    paths = [Path(sample.name) for sample in samples]
    targets = targets_in(folder, paths, ".tif")
    for sample, answer, target in zip(samples, answers, targets, strict=True):
        try:
            if answer.status != "error":
                write_class_map(model, cut_offs, sample, target, monitor)
            yield answer
        except InputError as error:
            yield Prediction.failed(error)


def _class_counts(classes: int, layers: Sequence[np.ndarray]) -> np.ndarray:
    return np.bincount(layers[0].ravel(), minlength=classes + 1)[1:]
