"""Images with their predictions, each beside its entropy map."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from entrotex.io.text import plain
from entrotex.learn.classify.classifier import Prediction
from entrotex.texture.entropy_map import entropy_map


def gallery(
    images: Sequence[np.ndarray], predictions: Sequence[Prediction], columns: int
) -> Figure:
    """For grey images that fill whole rows of `columns`."""
    rows = len(images) // columns
    figure = Figure((2.9 * columns + 0.8, 1.75 * rows), layout="compressed")
    panels = figure.subplots(rows, 2 * columns).reshape(-1, 2)
    maps = [entropy_map(image, radius=2, bin_width=8) for image in images]
    for (left, right), image, values, each in zip(panels, images, maps, predictions, strict=True):
        left.imshow(image, cmap="gray", vmin=0, vmax=255)
        shown = right.imshow(values, cmap="magma", vmin=0, vmax=max(map(np.max, maps)))
        title = f"{plain(each.label)} {each.probability:.0%}, {each.status}"
        left.set_title(title, size=10, loc="left", parse_math=False)
        left.set_axis_off()
        right.set_axis_off()
    figure.colorbar(shown, ax=panels, label="Local Shannon entropy, bits", aspect=30, pad=0.015)
    return figure
