"""A confusion matrix as a picture."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font

from entrotex.io.text import plain

MOST_NAMED = 60
MOST_NUMBERED = 25


def draw_confusion(axes: Axes, counts: np.ndarray, class_names: Sequence[object]) -> None:
    """True classes down and predicted ones across, in % of each true class."""
    shares = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=100)
    axes.set(xlabel="Predicted class", ylabel="True class")
    size = np.clip(130 / len(counts), 6, 10)
    if len(counts) <= MOST_NAMED:
        names = [plain(name)[:24] for name in class_names]
        fonts = [*map(_font_for, names)]
        names = [name if fonts[at] else f"class {at + 1}" for at, name in enumerate(names)]
        axes.set_xticks(range(len(names)), names, size=size, parse_math=False, rotation=90)
        axes.set_yticks(range(len(names)), names, size=size, parse_math=False)
        for labels in (axes.get_xticklabels(), axes.get_yticklabels()):
            for label, font in zip(labels, fonts, strict=True):
                if font:
                    label.set_fontproperties(FontProperties(fname=font, size=size))
    if len(counts) <= MOST_NUMBERED:
        for row, column in np.argwhere(shares > 0.5):
            share = shares[row, column]
            colour = "white" if share > 55 else "black"
            axes.text(
                column, row, f"{share:.0f}", size=size, color=colour, ha="center", va="center"
            )


def _font_for(name: str) -> str | None:
    """The file of a font that has all these letters. Matplotlib's own lack Chinese, for example."""
    upright = (each for each in fontManager.ttflist if each.style == "normal")
    # The Last Resort fonts have a box for every letter.
    others = (each.fname for each in upright if not each.name.lstrip(".").startswith("Last"))
    for file in (findfont(FontProperties()), *others):
        with suppress(OSError, RuntimeError):  # It may have been uninstalled since it was listed.
            if all(map(get_font(file).get_char_index, map(ord, name))):
                return file
    return None
