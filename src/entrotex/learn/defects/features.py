"""The recipes, and the sets of features with which they describe each cell of a tile."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.ndimage import gaussian_filter

from entrotex.errors import InputError
from entrotex.learn.defects.tiles import CellGrid
from entrotex.learn.extractors.dense.filters import texture_maps
from entrotex.learn.inputs.picture import shown_bands
from entrotex.networks.loading import load_network
from entrotex.networks.settings import DEFAULT_SETTINGS, NetworkSettings

# Saved models depend on the numbers of `STATISTICS`: give a changed one a new name.
DARKEST = 16  # Added to grey levels, so that noise in the dark is no contrast.
# Gaussians' widths, in pixels of a tile at half its size
CONTRAST_BLURS, GRAIN_BLURS, LIGHT_BLUR, NOISE_BLUR = (1, 2.5, 6, 15), (0.7, 1.4, 2.8), 12, 0.5
LEAST_ENERGY = 0.002
MID_GREY, LEVELS_PER_LOG = 128, 200
SURROUND = 2  # Cells


@dataclass(frozen=True)
class Recipe:
    """How an image becomes cells, and each cell some sets of features. A model stores it whole.

    Attributes
    ----------
    statistics : dict
        Names in `STATISTICS`, and how much each counts. A run of blocks counts 1.
    tail : tuple of float
        The `tail_width`, `width_per_spread` and `few_groups_margin` of its `Calibration`.
    relative_power : float
        Distances are divided by this power of 1 plus the cell's squared length. Statistics vary
        more where they are large, as at a selvage; tokens have one length.
    backbone : str or None
        A vision transformer.
    blocks : tuple of tuple of int
        Runs of its blocks, counted from 0. The mean token of each run, at unit length, is a set.
    naming_sets : tuple of int
        The sets of features that tell kinds of defect apart, counted from 0. By default all.
    most_gain : float
        A dark tile is brightened towards mid-grey for the network, by this factor at most.
    patch : int
        The pixels to a cell's side when it is described.
    cells_per_side : int
        Of a typical good image, and of a tile.
    cell_range : (least, most)
        The pixels to a cell's side in the image, so that small flaws are not shrunk away.
    hottest_cells : int
        An image's score is the mean heat of this many cells.
    network : NetworkSettings
        It belongs to the machine, and is not stored.
    """

    statistics: dict[str, float]
    tail: tuple[float, float, float] = (0.05, 0.5, 23)
    relative_power: float = 0
    backbone: str | None = None
    blocks: tuple[tuple[int, ...], ...] = ()
    naming_sets: tuple[int, ...] = ()
    most_gain: float = 4
    patch: int = 14
    cells_per_side: int = 20
    cell_range: tuple[float, float] = (5, 20)
    hottest_cells: int = 3
    network: NetworkSettings = field(default=DEFAULT_SETTINGS, repr=False)

    @property
    def weights(self) -> list[float]:
        """How much each set counts."""
        return [1.0] * len(self.blocks) + [*self.statistics.values()]

    def cell_sizes(self, typical_shape: tuple[int, int]) -> list[float]:
        """The side of a cell at each scale, in pixels, the finest first.

        Large images are also seen from afar, where an object's shape and broad flaws show.
        """
        side = math.sqrt(math.prod(typical_shape))
        finest = float(np.clip(side / self.cells_per_side, *self.cell_range))
        overview = min(min(typical_shape) / self.cells_per_side, 4 * finest)
        return [finest, overview] if overview >= 2 * finest else [finest]

    def grid(self, pixels: tuple[int, ...], cell: float) -> CellGrid:
        """Up to twice the cells of a typical image are one tile."""
        side = self.cells_per_side
        return CellGrid(pixels, cell, self.patch, side, 2 * side**2, continues_pattern=True)

    def describe(self, bands: np.ndarray) -> list[np.ndarray]:
        """Each set of features of a tile's cells, as (row, column, feature)."""
        return self.tokens(bands) + [
            STATISTICS[name](bands, self.patch) for name in self.statistics
        ]

    def widths(self, band_count: int) -> list[int]:
        """How many features each set has."""
        blank = np.zeros((2 * self.patch, 2 * self.patch, band_count), np.float32)
        return [each.shape[2] for each in self.describe(blank)]

    def tokens(self, bands: np.ndarray) -> list[np.ndarray]:
        if self.backbone is None:
            return []
        shown = bands[..., shown_bands(bands.shape[2])]
        mean, bright = max(shown.mean(), 1), max(np.percentile(shown[::4, ::4], 99), 1)
        gain = np.float32(np.clip(min(MID_GREY / mean, 255 / bright), 1, self.most_gain))
        pixels = (gain * shown + 0.5).clip(0, 255).astype(np.uint8)
        blocks = [block for run in self.blocks for block in run]
        grids = load_network(self.backbone, self.network).grids(pixels[None], blocks)
        by_block = dict(zip(blocks, grids, strict=True))
        sums = (sum(by_block[block][0] for block in run) for run in self.blocks)
        return [each / np.linalg.norm(each, axis=-1, keepdims=True) for each in sums]


RECIPES = {
    "deep": Recipe(
        {"relative_grain": 1},
        backbone="vit_small_patch14_dinov2.lvd142m",
        blocks=((2, 3, 4, 5, 6, 7), (8, 9, 10), (11,)),
        naming_sets=(1, 2),
    ),
    "entropy": Recipe(
        {"relative_grain": 6, "contrasts": 1, "levels": 1},
        tail=(0.05, 0.7, 23),
        relative_power=0.25,
        patch=16,
        cells_per_side=24,
    ),
}


def find_recipe(name: str, network: NetworkSettings | None) -> Recipe:
    if name not in RECIPES:
        raise InputError(f"there is no `recipe` {name!r} for defects; use {' or '.join(RECIPES)}")
    return replace(RECIPES[name], network=network or DEFAULT_SETTINGS)


def contrasts(bands: np.ndarray, patch: int) -> np.ndarray:
    """How much darker, brighter or otherwise coloured a cell's pixels are than those around it."""
    logs = _logarithm(np.moveaxis(_halved(bands), -1, 0))
    grey = logs.mean(axis=0)
    blurs = np.stack([grey, *(gaussian_filter(grey, sigma) for sigma in CONTRAST_BLURS)])
    planes = [*(blurs[:-1] - blurs[1:]), blurs[1] - blurs[-1], blurs[1] - np.median(grey)]
    pixels = _by_cell(np.stack(planes), patch // 2)
    features = [pixels.min(axis=0), pixels.max(axis=0), pixels.mean(axis=0), pixels.std(axis=0)]
    if len(logs) > 1:
        features.append(_by_cell(logs - grey, patch // 2).mean(axis=0))
    return np.moveaxis(np.concatenate(features), 0, -1)


def levels(bands: np.ndarray, patch: int) -> np.ndarray:
    """A cell's darkest, brightest and mean grey, over the tile's median.

    Among so few features, a glint or a hole that no good surface reaches stands far out.
    """
    grey = gaussian_filter(_halved(bands).mean(axis=2), NOISE_BLUR)
    pixels = _by_cell(grey[None] / (abs(np.median(grey)) + DARKEST), patch // 2)[:, 0]
    return np.dstack([pixels.min(axis=0), pixels.max(axis=0), pixels.mean(axis=0)])


def relative_grain(bands: np.ndarray, patch: int) -> np.ndarray:
    """A cell's entropy, co-occurrence and energy of lines and edges, less those of the cells
    around it. Good parts differ less in that than in the values themselves."""
    sharp, halved = _logarithm(bands.mean(axis=2)), _logarithm(_halved(bands).mean(axis=2))
    features = [_log_energy(np.concatenate(_slopes_and_curvatures(sharp)), patch)]
    for sigma in GRAIN_BLURS:
        slopes, curvatures = _slopes_and_curvatures(gaussian_filter(halved, sigma))
        dark_lines, bright_lines = sigma * curvatures.clip(0), sigma * curvatures.clip(max=0)
        planes = sigma * np.concatenate([slopes / 2, dark_lines, bright_lines])
        features.append(_log_energy(planes, patch // 2))
    evenly_lit = MID_GREY + LEVELS_PER_LOG * (halved - gaussian_filter(halved, LIGHT_BLUR))
    features.append(_by_cell(texture_maps(evenly_lit), patch // 2).mean(axis=0))
    grain = np.moveaxis(np.concatenate(features), 0, -1)
    return grain - gaussian_filter(grain, (SURROUND, SURROUND, 0))


STATISTICS: dict[str, Callable[[np.ndarray, int], np.ndarray]] = {
    each.__name__: each for each in (relative_grain, contrasts, levels)
}


def _by_cell(planes: np.ndarray, side: int) -> np.ndarray:
    """From (plane, row, column) to (pixel of a cell, plane, row of cells, column of cells)."""
    count, height, width = planes.shape
    cells = planes.reshape(count, height // side, side, width // side, side)
    return cells.transpose(2, 4, 0, 1, 3).reshape(side * side, count, height // side, -1)


def _halved(bands: np.ndarray) -> np.ndarray:
    return (bands[::2, ::2] + bands[1::2, ::2] + bands[::2, 1::2] + bands[1::2, 1::2]) / 4


def _logarithm(levels: np.ndarray) -> np.ndarray:
    return np.log(levels.clip(0) + DARKEST)


def _slopes_and_curvatures(plane: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each along the two axes and the two diagonals."""
    y, x = np.gradient(plane)
    (yy, xy), xx = np.gradient(y), np.gradient(x, axis=1)
    slopes = [x, y, (x + y) / 2**0.5, (x - y) / 2**0.5]
    return np.stack(slopes), np.stack([xx, yy, (xx + yy) / 2 + xy, (xx + yy) / 2 - xy])


def _log_energy(planes: np.ndarray, side: int) -> np.ndarray:
    count, height, width = planes.shape
    strips = np.square(planes).reshape(count, height // side, side, width).mean(axis=2)
    return np.log(np.sqrt(strips.reshape(count, -1, width // side, side).mean(3)) + LEAST_ENERGY)
