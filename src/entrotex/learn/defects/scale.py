"""The search at one size of cell: from described cells to their heat."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from entrotex.learn.defects.cells import Cells
from entrotex.learn.defects.panel import Panel, Strangers
from entrotex.learn.defects.recipes import Recipe
from entrotex.learn.defects.tiles import NARROWEST_CELL, WIDEST_OVERVIEW_CELL

# No one image among several can move this percentile far, and so cool its own worst cells.
WARM_PERCENTILE = 95
LEAST_SPAN = 0.02  # Copies of one drawn pattern have none.


class Blend(NamedTuple):
    """Heat, as a weighted sum of cues. It is 0 for a typical good cell, and 1 for a warm one."""

    weights: np.ndarray
    offset: float

    @classmethod
    def of(cls, good_cues: np.ndarray, importances: list[float]) -> "Blend":
        """`good_cues` is (cell, cue). Their spans put the cues on one scale."""
        weights = np.divide(importances, sum(importances)) / _span(good_cues)
        weights = (weights / _span(good_cues @ weights)).astype(np.float32)
        return cls(weights, float(np.median(good_cues @ weights)))

    def __call__(self, cues: np.ndarray) -> np.ndarray:
        return cues @ self.weights - self.offset


def _span(values: np.ndarray) -> np.ndarray:
    typical, warm = np.percentile(values, (50, WARM_PERCENTILE), axis=0)
    return np.maximum(warm - typical, LEAST_SPAN)


@dataclass(frozen=True)
class Scale:
    """Cells of `cell` pixels, the `panel` that judges them, and the `blend` of its cues.

    Beside excluded pixels, good cells are hotter by the factor 1 + `seam_heat`.
    """

    cell: float
    panel: Panel | Strangers
    blend: Blend
    seam_heat: float = 0.0

    def heat(self, cells: Cells) -> np.ndarray:
        return self.blend(self.panel(cells)) / (1 + self.seam_heat * cells.seams)

    def state(self) -> dict[str, Any]:
        assert isinstance(self.panel, Panel)
        return vars(self) | {"panel": self.panel.state()}

    @classmethod
    def from_state(cls, state: dict[str, Any], recipe: Recipe) -> "Scale":
        panel = Panel.from_state(state["panel"], recipe)
        scale = cls(state["cell"], panel, Blend(*state["blend"]), state["seam_heat"])
        typical = {name: each.mean[None] for name, each in panel.standards.items()}
        with np.errstate(divide="raise", invalid="raise"):
            heat = scale.heat(Cells(typical, seams=np.ones(1), owners=np.zeros(1, int)))
        if heat.shape != (1,) or not NARROWEST_CELL <= scale.cell <= WIDEST_OVERVIEW_CELL:
            raise ValueError("the scale cannot judge a typical cell")
        return scale
