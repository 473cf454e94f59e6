"""The recipes: what is measured of each cell, at several depths."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter

from entrotex.errors import InputError
from entrotex.learn.extractors.dense.statistics import LocalStatistics
from entrotex.learn.inputs.conversion import shown_bands
from entrotex.learn.inputs.picture import Picture
from entrotex.networks.loading import load_network
from entrotex.networks.settings import DEFAULT_SETTINGS, NetworkSettings

BACKBONE = "vit_small_patch14_dinov2.lvd142m"
# The mean of each run of blocks is one depth, with its weight: grain, parts, and what a thing is.
BLOCK_RUNS = {(1, 2, 3, 4): 1.0, (8, 9): 1.0, (11,): 2.0}
BLURS = (1, 2.5, 6, 15)  # In pixels of a tile at half its size
DARKEST = 16  # Added to grey levels, so that noise in the dark is no contrast.


class Depth(NamedTuple):
    """How much a depth usually counts, and whether its features need putting on one scale."""

    weight: float
    has_mixed_units: bool


STATISTICS, CONTRASTS = Depth(1.0, True), Depth(0.5, True)


@dataclass(frozen=True)
class Recipe(ABC):
    """Describes a tile that has `patch` pixels to the side of a cell."""

    network: NetworkSettings = DEFAULT_SETTINGS

    patch: ClassVar[int]
    depths: ClassVar[tuple[Depth, ...]]
    backbones: ClassVar[tuple[str, ...]] = ()

    def __call__(self, bands: np.ndarray) -> list[np.ndarray]:
        """For each depth, (row, column, feature)."""
        pixels = (bands[..., shown_bands(bands.shape[2])] + 0.5).clip(0, 255).astype(np.uint8)
        return [*self.textures(Picture(pixels, None, bands)), contrasts(bands, self.patch)]

    @abstractmethod
    def textures(self, tile: Picture) -> list[np.ndarray]:
        """Every depth but the contrasts."""


class Deep(Recipe):
    """The directions of DINOv2's tokens."""

    patch, backbones = 14, (BACKBONE,)
    depths = (*(Depth(weight, False) for weight in BLOCK_RUNS.values()), CONTRASTS)

    def textures(self, tile: Picture) -> list[np.ndarray]:
        blocks = [block for run in BLOCK_RUNS for block in run]
        grids = load_network(BACKBONE, self.network).grids(tile.pixels[None], blocks)
        tokens = dict(zip(blocks, grids, strict=True))
        sums = [np.sum([tokens[block][0] for block in run], axis=0) for run in BLOCK_RUNS]
        return [each / np.linalg.norm(each, axis=-1, keepdims=True) for each in sums]


class Entropy(Recipe):
    """Entropy and co-occurrence maps, local patterns and energies. They need no weights."""

    patch = 16
    depths = (STATISTICS, CONTRASTS)

    def textures(self, tile: Picture) -> list[np.ndarray]:
        return [LocalStatistics(self.patch).describe(tile)]


RECIPES: dict[str, type[Recipe]] = {"deep": Deep, "entropy": Entropy}


def find_recipe(name: str, network: NetworkSettings | None) -> Recipe:
    if name not in RECIPES:
        raise InputError(f"there is no `recipe` {name!r} for defects; use {' or '.join(RECIPES)}")
    return RECIPES[name](network or DEFAULT_SETTINGS)


def contrasts(bands: np.ndarray, patch: int) -> np.ndarray:
    """How much darker, brighter or otherwise coloured a cell's pixels are than those around it.

    A network is trained to overlook just that, and it sees only three bands.
    """
    halved = (bands[::2, ::2] + bands[1::2, ::2] + bands[::2, 1::2] + bands[1::2, 1::2]) / 4
    logs = np.log(np.moveaxis(halved, -1, 0).clip(0) + DARKEST)
    grey = logs.mean(axis=0)
    blurs = np.stack([grey, *(gaussian_filter(grey, sigma) for sigma in BLURS)])
    planes = [*(blurs[:-1] - blurs[1:]), blurs[1] - blurs[-1], blurs[1] - np.median(grey)]
    pixels = by_cell(np.stack(planes), patch // 2)
    features = [pixels.min(axis=0), pixels.max(axis=0), pixels.mean(axis=0), pixels.std(axis=0)]
    if len(logs) > 1:
        features.append(by_cell(logs - grey, patch // 2).mean(axis=0))
    return np.moveaxis(np.concatenate(features), 0, -1)


def by_cell(planes: np.ndarray, side: int) -> np.ndarray:
    """From (plane, row, column) to (pixel of a cell, plane, row of cells, column of cells)."""
    count, height, width = planes.shape
    cells = planes.reshape(count, height // side, side, width // side, side)
    return cells.transpose(2, 4, 0, 1, 3).reshape(side * side, count, height // side, -1)
