"""Fit a scale by cross-validation: no cell is measured by judges that learned from its owner."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from entrotex.learn.defects.cells import Cells
from entrotex.learn.defects.examples import Examples
from entrotex.learn.defects.panel import Panel, Strangers
from entrotex.learn.defects.recipes import Recipe
from entrotex.learn.defects.scale import Blend, Scale
from entrotex.learn.defects.screening import suspect_cells

FOLDS = 8
BANK_CELLS = 6144
MOST_MEASURED = 8192  # Good cells, for the blend
LEAST_SEAM = 0.3  # From which a cell shows what a seam does
RARE_PERCENTILE = 99


def fit_scale(
    recipe: Recipe, cell: float, examples: Examples, rng: Generator
) -> tuple[Scale, Strangers]:
    """The scale, and the panels that stand in for its own on the images that it learned from."""
    good, defects, holed = examples
    good = good.pick(~suspect_cells(recipe, good, good.drawn(BANK_CELLS, rng)))
    folds = min(good.owners.max() + 1, FOLDS)

    def panel_without(fold: int | None) -> Panel:
        known = rng.permutation(np.flatnonzero(good.owners % folds != fold))[:BANK_CELLS]
        return Panel.learn(recipe, good.pick(known), defects.pick(defects.owners % folds != fold))

    strangers = Strangers([panel_without(fold) for fold in range(folds)])
    cues = strangers(good.drawn(MOST_MEASURED, rng))
    scale = Scale(cell, strangers, Blend.of(cues, [cue.weight for cue in recipe.cues]))
    seam_heat = _seam_heat(scale, scale.blend(cues), holed.pick(holed.seams > LEAST_SEAM))
    return replace(scale, panel=panel_without(None), seam_heat=seam_heat), strangers


def _seam_heat(scale: Scale, usual: np.ndarray, cells: Cells) -> float:
    """It makes these cells, which lie beside excluded pixels, as seldom hot as `usual` ones."""
    rare = max(np.percentile(usual, RARE_PERCENTILE), 1)
    excess = (scale.heat(cells) / rare - 1) / cells.seams
    return float(np.percentile(np.append(excess, 0).clip(0), RARE_PERCENTILE))
