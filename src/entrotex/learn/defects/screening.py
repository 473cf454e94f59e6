"""Keep defects among the good images out of the bank, where they would excuse their like."""

import numpy as np

from entrotex.learn.defects.cells import Cells
from entrotex.learn.defects.cues import Novelty, Standard, squared_distances
from entrotex.learn.defects.heat import WARM, score_of
from entrotex.learn.defects.recipes import Recipe
from entrotex.learn.defects.scale import Blend
from entrotex.learn.defects.threshold import fence

# Up to one owner in so many, and at most so many, may share a defect and still be found out.
OWNERS_PER_ACCOMPLICE, MOST_ACCOMPLICES = 4, 5
DEVIATIONS = 2  # Fewer than make a suspect: it costs little to forget a few good cells.


def suspect_cells(recipe: Recipe, cells: Cells, bank: Cells) -> np.ndarray:
    """The warm cells of those owners whose worst cells are far worse than the others'."""
    rank = min(len(np.unique(bank.owners)) // OWNERS_PER_ACCOMPLICE, MOST_ACCOMPLICES)
    if not rank:
        return np.zeros(cells.size, bool)
    cues = [cue for cue in recipe.cues if cue.kind is Novelty]
    distances = np.column_stack([_reach(recipe, cue.features, cells, bank, rank) for cue in cues])
    heat = Blend.of(distances, [cue.weight for cue in cues])(distances) / (1 + cells.seams)
    owners = np.unique(cells.owners)
    scores = np.array([score_of(heat[cells.owners == owner]) for owner in owners])
    return np.isin(cells.owners, owners[scores > fence(scores, DEVIATIONS)]) & (heat > WARM)


def _reach(recipe: Recipe, name: str, cells: Cells, bank: Cells, rank: int) -> np.ndarray:
    """How far each cell must look, in these features, to find its like in `rank` other owners."""
    standard = Standard.of(bank.features[name], name in recipe.tokens)
    known = standard(bank.features[name])
    axes, rows = Novelty.learn(known, known[:0])
    points, owners = standard(cells.features[name]) @ axes, np.unique(bank.owners)
    squares = np.array([squared_distances(points, rows[bank.owners == each]) for each in owners])
    squares[owners[:, None] == cells.owners] = np.inf
    return np.sqrt(np.partition(squares, rank - 1, axis=0)[rank - 1])
