"""The demo's picture: a segmentation, and tiles with their labels and entropy maps."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import Patch

from entrotex.io.text import plain
from entrotex.learn.classify.prediction import Prediction
from entrotex.learn.segment.legend import Legend
from entrotex.report.class_maps_page import overlaid
from entrotex.texture.entropy_map import entropy_map

SCENE_HEIGHT, TILE_HEIGHT = 4.2, 1.75  # Inches


class Segmented(NamedTuple):
    """A grey image, the strokes on it, and the classes that they gave."""

    image: np.ndarray
    strokes: np.ndarray
    classes: np.ndarray
    legend: Legend


def gallery(
    segmented: Segmented,
    tiles: Sequence[np.ndarray],
    predictions: Sequence[Prediction],
    columns: int,
) -> Figure:
    """For grey tiles that fill whole rows of `columns`."""
    heights = [SCENE_HEIGHT, TILE_HEIGHT * (len(tiles) // columns)]
    figure = Figure((2.9 * columns + 0.8, sum(heights)), layout="constrained")
    grid = figure.add_gridspec(2, height_ratios=heights)
    _draw_segmentation(figure.add_subfigure(grid[0]), segmented)
    _draw_tiles(figure.add_subfigure(grid[1]), tiles, predictions, columns)
    return figure


def _draw_segmentation(figure: SubFigure, segmented: Segmented) -> None:
    image, strokes, classes, legend = segmented
    pixels = np.dstack([image] * 3)
    pictures = {
        "One stroke on each texture": overlaid(pixels, legend, strokes, opacity=255),
        "A class for every pixel": overlaid(pixels, legend, classes),
        "Local Shannon entropy": _entropy(image),
    }
    panels = figure.subplots(1, len(pictures))
    for panel, (title, picture) in zip(panels, pictures.items(), strict=True):
        panel.imshow(picture, cmap="magma", vmin=0)
        panel.set_title(title, size=11, loc="left")
        panel.set_axis_off()
    swatches = [Patch(color=f"#{bytes(colour).hex()}") for colour in legend.colours]
    panels[1].legend(swatches, legend.names, loc="lower left", framealpha=0.9)


def _draw_tiles(
    figure: SubFigure, tiles: Sequence[np.ndarray], predictions: Sequence[Prediction], columns: int
) -> None:
    panels = figure.subplots(len(tiles) // columns, 2 * columns).reshape(-1, 2)
    maps = [*map(_entropy, tiles)]
    for (left, right), tile, values, each in zip(panels, tiles, maps, predictions, strict=True):
        left.imshow(tile, cmap="gray", vmin=0, vmax=255)
        shown = right.imshow(values, cmap="magma", vmin=0, vmax=max(map(np.max, maps)))
        title = f"{plain(each.label)} {each.probability:.0%}, {each.status}"
        left.set_title(title, size=10, loc="left", parse_math=False)
        left.set_axis_off()
        right.set_axis_off()
    figure.colorbar(shown, ax=panels, label="Local Shannon entropy, bits", aspect=30, pad=0.015)


def _entropy(image: np.ndarray) -> np.ndarray:
    return entropy_map(image, radius=2, bin_width=8)
