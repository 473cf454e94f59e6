"""The judges of all of a recipe's cues."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from entrotex.learn.defects.cells import Cells
from entrotex.learn.defects.cues import Judge, Standard
from entrotex.learn.defects.recipes import Features, Recipe


@dataclass(frozen=True)
class Panel:
    """A standard for each kind of the recipe's features, and a judge for each of its cues."""

    recipe: Recipe
    standards: dict[str, Standard]
    judges: list[Judge]

    @classmethod
    def learn(cls, recipe: Recipe, good: Cells, defects: Cells) -> "Panel":
        standards = {
            name: Standard.of(table, name in recipe.tokens) for name, table in good.features.items()
        }
        known, made_up = _standardised(standards, good), _standardised(standards, defects)
        judges = [cue.kind.learn(known[cue.features], made_up[cue.features]) for cue in recipe.cues]
        return cls(recipe, standards, judges)

    def __call__(self, cells: Cells) -> np.ndarray:
        """(cell, cue)."""
        features = _standardised(self.standards, cells)
        pairs = zip(self.recipe.cues, self.judges, strict=True)
        return np.column_stack([judge(features[cue.features]) for cue, judge in pairs])

    def state(self) -> dict[str, Any]:
        return {"standards": self.standards, "judges": self.judges}

    @classmethod
    def from_state(cls, state: dict[str, Any], recipe: Recipe) -> "Panel":
        standards = {name: Standard(*arrays) for name, arrays in state["standards"].items()}
        pairs = zip(recipe.cues, state["judges"], strict=True)
        return cls(recipe, standards, [cue.kind(*arrays) for cue, arrays in pairs])


@dataclass(frozen=True)
class Strangers:
    """Panels that each left out one fold of the owners. A cell goes before the one that left out
    its own, and so is judged as a new image's would be."""

    panels: Sequence[Panel]

    def to(self, owner: int) -> Panel:
        return self.panels[owner % len(self.panels)]

    def __call__(self, cells: Cells) -> np.ndarray:
        values = np.empty((cells.size, len(self.panels[0].judges)), np.float32)
        for fold, panel in enumerate(self.panels):
            rows = cells.owners % len(self.panels) == fold
            values[rows] = panel(cells.pick(rows))
        return values


def _standardised(standards: dict[str, Standard], cells: Cells) -> Features:
    return {name: standard(cells.features[name]) for name, standard in standards.items()}
