"""Class maps over their images, with each class's share; and a segmenter's scores."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from entrotex.arrays.image import Image
from entrotex.io.stores.classes import palette
from entrotex.learn.inputs.picture import Conversion
from entrotex.learn.legend import Legend
from entrotex.report.overlay import blended, preview
from entrotex.report.page import render_page, thumbnail

if TYPE_CHECKING:
    from entrotex.learn.segment.evaluation import Overlap

SIDE = 640
OPACITY = 115
HATCH, HATCH_PERIOD = (255, 255, 255, 200), 8


class Shown(NamedTuple):
    """An image, plain and under its classes, as data addresses."""

    plain: str
    overlaid: str


def overlaid(
    pixels: np.ndarray, legend: Legend, classes: np.ndarray, unfamiliar: np.ndarray | None = None
) -> np.ndarray:
    """RGB pixels tinted by their classes, of any size, and hatched where they are unfamiliar."""
    colours = palette(legend.by_value()[1], max(legend.values) + 1)[classes]
    layer = np.dstack([colours, np.uint8(OPACITY) * (classes > 0)])
    if unfamiliar is not None:
        diagonals = np.indices(classes.shape).sum(axis=0)
        layer[(unfamiliar > 0) & (diagonals % HATCH_PERIOD == 0)] = HATCH
    return blended(pixels, layer)


def shown(plane: Image, conversion: Conversion, legend: Legend, small: np.ndarray) -> Shown:
    """`small` holds the classes, and which pixels are unfamiliar."""
    pixels = preview(plane, conversion, SIDE)
    # The image's own colours would pass for classes, and black would hide a class's colour.
    grey = (64 + pixels.mean(axis=2, keepdims=True) / 2).astype(np.uint8).repeat(3, axis=2)
    return Shown(thumbnail(pixels, SIDE), thumbnail(overlaid(grey, legend, *small), SIDE))


def class_maps_page(legend: Legend, outcomes: Sequence[tuple[dict[str, Any], Shown | None]]) -> str:
    """From each image's row of the table, and its pictures if it has any."""
    classes = list(zip(legend.names, legend.colours, strict=True))
    return render_page("class_maps.html", "Class maps", classes=classes, outcomes=outcomes)


def overlap_page(legend: Legend, overlap: "Overlap", notes: Sequence[str]) -> str:
    from matplotlib.figure import Figure

    from entrotex.report.confusion import draw_confusion

    figure = Figure((4.8, 4.8), layout="constrained")
    draw_confusion(figure.subplots(), overlap.confusion, legend.names)
    rows = zip(legend.names, overlap.iou, overlap.recall, overlap.tested.tolist(), strict=True)
    return render_page(
        "overlap.html",
        "How well the classes are mapped",
        overlap=overlap,
        rows=list(rows),
        confusion=figure,
        notes=notes,
    )
