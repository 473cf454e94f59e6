"""From good images to a model: learn from some tiles, then score every image as a stranger."""

from collections.abc import Sequence
from functools import partial
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np

from entrotex.errors import InputError, concerning
from entrotex.learn.defects.descriptions import Recipe
from entrotex.learn.defects.examples import MOST_TILES, QUARTERS, Examples, Sampler
from entrotex.learn.defects.fitting import fit_scale
from entrotex.learn.defects.heat import score_of, tail_width
from entrotex.learn.defects.model import Model
from entrotex.learn.defects.scale import Scale
from entrotex.learn.defects.search import Search, for_each_image, open_plane
from entrotex.learn.defects.threshold import Calibration
from entrotex.learn.defects.tiles import cell_sizes
from entrotex.learn.extractors.dense.scene import Scene
from entrotex.learn.heads.threads import serial_if_small
from entrotex.learn.inputs.conversion import Conversion, Range
from entrotex.learn.inputs.copies import find_copies, joined
from entrotex.learn.inputs.profile import Profile
from entrotex.learn.inputs.samples import Sample
from entrotex.learn.inputs.survey import survey
from entrotex.parallel import map_anywhere
from entrotex.progress import Monitor

SEED = 0


class GoodImage(NamedTuple):
    """It has an `owner` if its group is among those that are learned from."""

    sample: Sample
    conversion: Conversion
    owner: int | None


def train_model(
    recipe: Recipe,
    samples: Sequence[Sample],
    groups: Any,
    value_range: Range | None,
    band: Any,
    monitor: Monitor,
) -> Model:
    if groups is not None and len(groups) != len(samples):
        raise InputError(f"there are {len(samples)} images but {len(groups)} groups")
    snapshots = survey(samples, monitor)
    profile = Profile.learn(snapshots, value_range, band)
    for snapshot in snapshots:
        snapshot.release()
    fingerprints: np.ndarray = np.array([each.fingerprint for each in snapshots])
    copies = find_copies(fingerprints, np.zeros(len(samples), int))
    if groups is not None:
        copies = joined(copies, np.unique(np.asarray(groups, str), return_inverse=True)[1])
    groups = np.unique(copies, return_inverse=True)[1]

    rng = np.random.default_rng(SEED)
    learned = _learned_images(groups, fingerprints["hash"], rng)
    owners = _owners(groups[learned])
    images = [
        GoodImage(each.sample, profile.conversion(each.traits), owners.get(group))
        for each, group in zip(snapshots, groups, strict=True)
    ]
    teachers = [images[index] for index in learned]
    scales = [_scale(recipe, cell, teachers, rng, monitor) for cell in cell_sizes(profile.shape)]
    search = Search(recipe, scales)

    held_out = for_each_image(partial(_held_out, search), images, monitor, "Setting the threshold")
    scores, cells, tails = np.array(list(held_out)).T
    return Model(profile, search, Calibration(scores, groups, cells, np.median(tails)))


def _learned_images(groups: np.ndarray, hashes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Distinct images, no more than there is room for, and of as many groups as can be."""
    distinct = rng.permutation(np.unique(hashes, return_index=True)[1])
    firsts = np.unique(groups[distinct], return_index=True)[1]
    return np.concatenate([distinct[np.sort(firsts)], np.delete(distinct, firsts)])[:MOST_TILES]


def _owners(groups: np.ndarray) -> dict[int, int]:
    """A number for each group. A lone group can only be tested against its own other parts."""
    distinct = np.unique(groups).tolist()
    if len(distinct) == 1:
        return {distinct[0]: QUARTERS}
    return {group: owner for owner, group in enumerate(distinct)}


def _scale(
    recipe: Recipe, cell: float, images: list[GoodImage], rng: np.random.Generator, monitor: Monitor
) -> Scale:
    task = partial(_examples, Sampler(recipe, cell, len(images)))
    results = map_anywhere(task, zip(images, count(), rng.spawn(len(images))))
    kinds = zip(*monitor.track("Learning", results, len(images)), strict=True)
    examples = Examples(*(list(chain(*kind)) for kind in kinds))
    with serial_if_small(len(images)):
        return fit_scale(cell, recipe.depths, examples, rng)


def _examples(sampler: Sampler, job: tuple[GoodImage, int, np.random.Generator]) -> Examples:
    (sample, conversion, owner), turn, rng = job
    assert owner is not None
    with concerning(sample.name):
        return sampler(Scene.of(open_plane(sample), conversion), owner, turn, rng)


def _held_out(
    search: Search, image: GoodImage, workers: int | None, monitor: Monitor
) -> tuple[float, int, float]:
    """Its score, its valid cells, and the width of its heat's tail."""
    with concerning(image.sample.name):
        heat = search(open_plane(image.sample), image.conversion, image.owner, workers, monitor)
    return score_of(heat), int(np.isfinite(heat).sum()), tail_width(heat)
