"""Fit a scale. Each cell is compared only with other owners' cells, as a new image's will be."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from sklearn.linear_model import LogisticRegression

from entrotex.errors import InputError
from entrotex.learn.defects.descriptions import Depth
from entrotex.learn.defects.examples import Cells, Examples
from entrotex.learn.defects.heat import score_of
from entrotex.learn.defects.memory import Memory, distances
from entrotex.learn.defects.scale import RARE_PERCENTILE, Landmarks, Scale, weighed
from entrotex.learn.defects.threshold import outliers

BANK_CELLS = 6144
MOST_MEASURED = 12_000  # Good cells, for the landmarks
LEARNED_SHARE = 0.5  # Of the weights. Real defects are only partly like the made-up ones.
LEAST_SEAM = 0.3  # From which a cell shows what a seam does
# Up to one owner in so many, and at most so many, may share a defect and still be found out.
OWNERS_PER_ACCOMPLICE, MOST_ACCOMPLICES = 4, 5


def fit_scale(cell: float, depths: Sequence[Depth], examples: Examples, rng: Generator) -> Scale:
    if len({owner for tile in examples.good for owner in np.unique(tile.owners)}) < 2:
        raise InputError("the good images have too few valid pixels to learn from")
    usual = np.array([depth.weight for depth in depths], np.float32)
    usual /= usual.sum()
    good = Cells.joined(examples.good)
    doubted = _doubted_owners(good, depths, usual, rng)
    good, spoiled, holed = (
        cells.pick(~np.isin(cells.owners, doubted))
        for cells in (good, Cells.joined(examples.spoiled), Cells.joined(examples.holed))
    )

    memories = _memories(good, depths, rng)
    measured = good.pick(rng.permutation(len(good.owners))[:MOST_MEASURED])
    good_distances = distances(memories, measured.features, measured.owners)
    landmarks = Landmarks.of(good_distances)
    spoiled_distances = landmarks(distances(memories, spoiled.features, spoiled.owners))
    weights = _weights(spoiled_distances, spoiled.is_defect, usual)
    heat = weighed(landmarks(good_distances), weights)
    scale = Scale(cell, memories, landmarks, weights, Landmarks.of(heat))
    return replace(scale, seam_heat=_seam_heat(scale, holed.pick(holed.seams > LEAST_SEAM)))


def _doubted_owners(
    cells: Cells, depths: Sequence[Depth], weights: np.ndarray, rng: Generator
) -> np.ndarray:
    """A defect in the bank would make its like look good. Nor may two vouch for each other."""
    owners = np.unique(cells.owners)
    accomplices = min(len(owners) // OWNERS_PER_ACCOMPLICE, MOST_ACCOMPLICES)
    if not accomplices:
        return owners[:0]
    far = distances(_memories(cells, depths, rng), cells.features, cells.owners, accomplices - 1)
    heat = weighed(Landmarks.of(far)(far), weights) / (1 + cells.seams)
    return owners[outliers(np.array([score_of(heat[cells.owners == each]) for each in owners]))]


def _memories(cells: Cells, depths: Sequence[Depth], rng: Generator) -> list[Memory]:
    kept = cells.pick(rng.permutation(len(cells.owners))[:BANK_CELLS])
    pairs = zip(kept.features, depths, strict=True)
    return [Memory.of(features, kept.owners, depth.has_mixed_units) for features, depth in pairs]


def _weights(relative: np.ndarray, is_defect: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """Depths count more where they tell this surface's made-up defects from its good cells."""
    if len(np.unique(is_defect)) < 2:
        return usual
    learned = LogisticRegression().fit(np.arcsinh(relative), is_defect).coef_[0].clip(0)
    if not learned.any():
        return usual
    return (usual + LEARNED_SHARE * (learned / learned.sum() - usual)).astype(np.float32)


def _seam_heat(scale: Scale, cells: Cells) -> float:
    excess = (scale.heat(cells.features, cells.seams, cells.owners) - 1) / cells.seams
    return float(np.percentile(np.append(excess, 0).clip(0), RARE_PERCENTILE))
