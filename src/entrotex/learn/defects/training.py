"""Fit a detector: fill the bank, learn the known defects, and score every image as held out."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from PIL.Image import Resampling
from scipy import ndimage

from entrotex.errors import InputError
from entrotex.learn.defects.anomaly import AnomalyScorer, Cells, combined, score_of
from entrotex.learn.defects.features import Recipe
from entrotex.learn.defects.known_defects import FOLDS, Example, KnownDefects, fit_known_defects
from entrotex.learn.defects.model import DetectorModel, assembled, cell_layers
from entrotex.learn.defects.outlines import TOUCHING, Outliner
from entrotex.learn.defects.threshold import Calibration
from entrotex.learn.defects.training_cells import Describer
from entrotex.learn.defects.training_images import Plane
from entrotex.learn.inputs.profile import Profile
from entrotex.learn.inputs.resampling import resized
from entrotex.progress import Monitor

SEED = 0
SAMPLED_TILES, SAMPLED_CELLS = 48, 8192  # Of the good images, to set the scale
# The bank holds a random sample of those, and the good cells that are furthest from that sample.
RANDOM_CELLS, RARE_CELLS = 4096, 1024
# How many of a defective image's hottest cells are learned: within its mask, outside that, or
# anywhere if it has none
DEFECT_CELLS, CLEAN_CELLS, UNMASKED_CELLS = 12, 64, 4
CLEARANCE = 2  # Cells between those of a defect and the clean ones
SEAM_DAMPING = 0.75
# Known defects add much heat to a few good images and none to the rest, which quartiles do not see.
KNOWN_DEFECTS_TAIL = 1.5


class Trained(NamedTuple):
    """A model, and the held-out score of each defective image. A single one cannot be held out."""

    model: DetectorModel
    defective_scores: np.ndarray


def train_model(
    recipe: Recipe,
    profile: Profile,
    good: Sequence[Plane],
    defective: Sequence[Plane],
    kinds: Sequence[str | None],
    monitor: Monitor,
) -> Trained:
    """`kinds` has one entry for each group of the `defective` planes."""
    if profile.is_multispectral and "contrasts" not in recipe.statistics:
        # A network sees only three of the bands.
        recipe = replace(recipe, statistics=recipe.statistics | {"contrasts": 1}, naming_sets=())
    rng, sizes = np.random.default_rng(SEED), recipe.cell_sizes(profile.shape)
    finest, *coarser = scales = [_Scale(Describer(recipe, e, monitor), good, rng) for e in sizes]
    known, folds = finest.learn_defects(defective, kinds) if defective else (None, [])

    scores, counts = [], []
    by_scale = [finest.held_out_good(folds), *(each.held_out_good([]) for each in coarser)]
    for plane, *heats in zip(good, *by_scale, strict=True):
        scores.append(score_of(combined(heats), recipe.hottest_cells))
        counts.append(heats[0].size)
        if np.isnan(heats[0]).all():
            raise InputError(f"{plane.name} has too few valid pixels; leave it out")
    groups = np.array([plane.group for plane in good])
    width, per_spread, margin = recipe.tail
    width *= KNOWN_DEFECTS_TAIL if known else 1
    calibration = Calibration(np.array(scores), groups, max(counts), width, per_spread, margin)

    caught = np.full(len(kinds), np.nan)
    tested = defective if len(kinds) > 1 else []
    for plane, heat in zip(tested, finest.held_out_defective(tested, folds), strict=True):
        caught[plane.group] = np.fmax(caught[plane.group], score_of(heat, recipe.hottest_cells))

    scorers = [scale.final_scorer() for scale in scales]
    return Trained(DetectorModel(profile, recipe, scorers, known, calibration, Outliner()), caught)


class _Scale:
    """Training at one size of cell. It begins by fitting a scorer to a sample of the good cells."""

    def __init__(self, describer: Describer, good: Sequence[Plane], rng: Generator) -> None:
        self.describer, self.good = describer, good
        self.has_one_group = not any(plane.group for plane in good)
        chosen = _varied(good, rng)[:SAMPLED_TILES]
        described = describer.some_tiles(chosen, math.ceil(SAMPLED_TILES / len(chosen)))
        parts = [
            self._grouped(cells, plane)
            for plane, tiles in zip(chosen, described, strict=True)
            for cells in tiles
        ]
        if len({group for part in parts for group in np.unique(part.groups)}) < 2:
            raise InputError("the good images have too few valid pixels to learn from")
        cells = Cells.joined(parts)
        self.sample = cells.pick(rng.permutation(len(cells.groups))[:SAMPLED_CELLS])

        recipe, bank = describer.recipe, self.sample.pick(slice(RANDOM_CELLS))
        widths = recipe.widths(len(good[0].conversion.bands))
        scorer = AnomalyScorer.fit(recipe, describer.cell, widths, bank, self.sample)
        rare = self.sample.pick(np.argsort(-scorer.heat(self.sample, bank.groups))[:RARE_CELLS])
        # Seams that the good images have, as under a fixed mask, are learned like any pattern.
        has_seams = all(part.seams.any() for part in parts)
        shape = np.max([describer.grid(plane).shape for plane in good], axis=0)
        self.seams = np.zeros(shape, np.float32) if has_seams else None
        self.random_scorer = replace(scorer, seam_damping=0 if has_seams else SEAM_DAMPING)
        self.scorer = self.random_scorer.with_cells(rare)
        self.bank_groups = np.append(bank.groups, rare.groups)
        self.rarest = _Hottest(RARE_CELLS, bank)

    def learn_defects(
        self, defective: Sequence[Plane], kinds: Sequence[str | None]
    ) -> tuple[KnownDefects, list[KnownDefects]]:
        """Without a mask, the hottest cells of an image stand for its defect.

        Its other hot cells are learned as clean, or its light and its grain would count as defects.
        """
        has_mask = {plane.group: plane.defect_mask is not None for plane in defective}
        counts = [DEFECT_CELLS if has_mask[at] else UNMASKED_CELLS for at in range(len(kinds))]
        defects = [_Hottest(count, self.sample) for count in counts]
        clean = [_Hottest(CLEAN_CELLS, self.sample) for _ in kinds]
        for plane, tiles in zip(defective, self.describer.all_tiles(defective), strict=True):
            inside, outside = _inside_and_outside(
                plane.defect_mask, self.describer.grid(plane).shape
            )
            for cells in tiles:
                heat, at = self.scorer.heat(cells), tuple(cells.positions.T)
                defects[plane.group].offer(cells, heat, inside[at])
                clean[plane.group].offer(cells, heat, outside[at])
        for plane in defective:
            if not len(defects[plane.group].heat):
                raise InputError(f"{plane.name}: its defect lies on excluded pixels; leave it out")

        def features(cells: Cells) -> np.ndarray:
            return self.scorer.standardised(cells.features)

        examples = [
            Example(
                features(own.cells), features(_apart(other.cells, own.cells)), kind, has_mask[at]
            )
            for at, (own, other, kind) in enumerate(zip(defects, clean, kinds, strict=True))
        ]
        sets = self.scorer.feature_sets
        naming = np.flatnonzero(np.isin(sets, self.describer.recipe.naming_sets or sets))
        return fit_known_defects(examples, features(self.sample), self.sample.groups, naming)

    def held_out_good(self, folds: Sequence[KnownDefects]) -> Iterator[np.ndarray]:
        """Each good plane's heat, as if its group had never been learned. On the way, the
        hottest cells of all, and any seams, are kept for `final_scorer`."""
        for plane, tiles in zip(self.good, self.describer.all_tiles(self.good), strict=True):
            scored = []
            for tile in tiles:
                if self.seams is not None:
                    np.maximum.at(self.seams, tuple(tile.positions.T), tile.seams)
                grouped = self._grouped(tile, plane)
                for group in np.unique(grouped.groups):
                    cells = grouped.pick(grouped.groups == group)
                    known = folds[group % FOLDS] if folds else None
                    layers = cell_layers(cells, self.scorer, known, self.bank_groups)
                    scored.append((cells.positions, layers[:, :1]))
                    self.rarest.offer(cells, layers[:, 0], layers[:, 0] > 0)
            yield assembled(self.describer.grid(plane).shape, scored)[..., 0]

    def held_out_defective(
        self, planes: Sequence[Plane], folds: Sequence[KnownDefects]
    ) -> Iterator[np.ndarray]:
        """Each plane's heat, as if its defect had never been shown."""
        for plane, tiles in zip(planes, self.describer.all_tiles(planes), strict=True):
            known = folds[plane.group % FOLDS]
            scored = ((e.positions, cell_layers(e, self.scorer, known)[:, :1]) for e in tiles)
            yield assembled(self.describer.grid(plane).shape, scored)[..., 0]

    def final_scorer(self) -> AnomalyScorer:
        """Its rare cells are the hottest of all the good images, and not only of the sample. So
        whatever the user calls good is learned, however seldom it occurs."""
        scorer = self.random_scorer.with_cells(self.rarest.cells)
        if self.seams is None:
            return scorer
        return replace(scorer, seam_damping=SEAM_DAMPING, learned_seams=self.seams)

    def _grouped(self, cells: Cells, plane: Plane) -> Cells:
        """If the good images are of one group, their quarters take the place of groups."""
        if self.has_one_group:
            is_far = 2 * cells.positions >= self.describer.grid(plane).shape
            return cells._replace(groups=is_far @ (2, 1))
        return cells._replace(groups=np.full(len(cells.groups), plane.group))


class _Hottest:
    """Keeps the hottest `count` of all the cells that it is offered."""

    def __init__(self, count: int, like: Cells) -> None:
        self.count, self.cells, self.heat = count, like.pick(slice(0)), np.empty(0)

    def offer(self, cells: Cells, heat: np.ndarray, among: np.ndarray) -> None:
        least = self.heat[-1] if len(self.heat) == self.count else -np.inf
        if len(new := np.flatnonzero(among & (heat > least))):
            heat = np.append(self.heat, heat[new])
            kept = np.argsort(-heat, kind="stable")[: self.count]
            self.cells = Cells.joined([self.cells, cells.pick(new)]).pick(kept)
            self.heat = heat[kept]


def _varied(planes: Sequence[Plane], rng: Generator) -> list[Plane]:
    """The distinct planes in random order, with one of every group first."""
    distinct = rng.permutation(np.unique([each.content for each in planes], return_index=True)[1])
    firsts = np.unique([planes[index].group for index in distinct], return_index=True)[1]
    order = np.concatenate([distinct[np.sort(firsts)], np.delete(distinct, firsts)])
    return [planes[index] for index in order]


def _apart(cells: Cells, others: Cells) -> Cells:
    """Those `cells` that are more than `CLEARANCE` from all the `others`."""
    steps = abs(cells.positions[:, None] - others.positions).max(axis=2)
    return cells.pick((steps > CLEARANCE).all(axis=1))


def _inside_and_outside(
    mask: np.ndarray | None, shape: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """The cells of a grid that may be on a defect, and those that may be clear of it."""
    if mask is None:
        return np.ones(shape, bool), np.ones(shape, bool)
    cover = resized(mask, shape, Resampling.BOX)
    return cover >= cover.max() / 2, ~ndimage.binary_dilation(cover > 0, TOUCHING)
