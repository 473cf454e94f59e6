"""Tiles, distances, outlines and pixel scores, each against a naive twin or a known answer."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.distance import cdist
from skimage import draw
from sklearn.metrics import roc_auc_score

from entrotex.arrays.image import Image
from entrotex.arrays.regions import regions, whole
from entrotex.learn.defects.anomaly import AnomalyScorer, Cells
from entrotex.learn.defects.features import RECIPES, Recipe
from entrotex.learn.defects.filling import continued
from entrotex.learn.defects.finding import HeatMap
from entrotex.learn.defects.outlines import Outliner
from entrotex.learn.defects.pixel_scores import PixelScores
from entrotex.learn.defects.tiles import CellGrid
from entrotex.learn.inputs.picture import Conversion
from entrotex.learn.inputs.planes import Scene

GREY = Conversion((0,))


@given(st.integers(1, 700), st.integers(1, 2000), st.floats(5, 56))
def test_tiles_count_each_cell_once_and_do_not_depend_on_what_was_read(height, width, cell):
    image = Image(np.random.default_rng(0).integers(0, 256, (height, width), np.uint8))
    grid = CellGrid(image.shape, cell, 2, 20, 800)
    visits, tiles = np.zeros(grid.shape, int), grid.map_tiles(lambda e: e, image, GREY, workers=1)
    for tile, block in zip(tiles, regions(whole(image.shape), grid.block), strict=True):
        visits[*tile.positions.T] += 1
        np.testing.assert_array_equal(tile.bands, grid.tile(Scene.of(image, GREY), block).bands)
    assert (visits == 1).all()


def test_the_filling_restores_a_pattern_that_repeats():
    pattern = np.tile(np.random.default_rng(0).random((7, 9, 2), np.float32), (9, 8, 1))
    rows, columns = np.indices(pattern.shape[:2])
    for valid in np.hypot(rows - 20, columns - 30) > 12, rows + columns > 50, rows != columns:
        np.testing.assert_array_equal(continued(pattern * valid[..., None], valid), pattern)


def test_cells_stay_small_and_large_images_are_also_seen_from_afar():
    shapes = (240, 240), (200, 6000), (3000, 4000)
    assert [*map(RECIPES["deep"].cell_sizes, shapes)] == [[12], [20], [20, 80]]


def test_heat_is_the_scaled_sum_of_distances_to_the_nearest_cell_of_another_group():
    features, groups = np.random.default_rng(0).normal(size=(300, 12)), np.arange(300) % 3
    cells = Cells(features.astype(np.float32), np.zeros((300, 2)), np.zeros(300), groups)
    recipe = Recipe({"levels": 3, "contrasts": 1}, relative_power=0.25)
    scorer = AnomalyScorer.fit(recipe, 8, [5, 7], cells, cells)

    def scaled(values):
        median, warm = np.median(np.percentile(values.reshape(-1, 3), (50, 99), axis=0), axis=1)
        return (values - median) / (warm - median)

    def distances(table):
        table = (table - table.mean(axis=0)) / table.std(axis=0)
        nearest = np.where(groups[:, None] == groups, np.inf, cdist(table, table)).min(axis=1)
        return nearest / (1 + np.square(table).mean(axis=1)) ** 0.25

    naive = scaled(3 * scaled(distances(features[:, :5])) + scaled(distances(features[:, 5:])))
    np.testing.assert_allclose(scorer.heat(cells, groups), naive, atol=0.02)
    assert scorer.heat(cells).max() < naive.min()


def outlined(flaw, contrast=-60):
    """What is found of a flaw on a noisy, unevenly lit plane, if the cells on it are hot."""
    light = np.linspace(100, 160, 200) + np.random.default_rng(0).normal(0, 6, (200, 200))
    image = Image((light + contrast * flaw).astype(np.uint8))
    heat = 2.0 * flaw.reshape(20, 10, 20, 10).any(axis=(1, 3))
    found = []
    for corner, mask in Outliner()(heat, Scene.of(image, GREY), 3):
        found.append(plane := np.zeros(flaw.shape, bool))
        plane[*(np.argwhere(mask) + corner).T] = True
    return found


def test_a_thin_crack_is_outlined_over_its_whole_length():
    crack = np.zeros((200, 200), bool)
    crack[draw.line(23, 31, 171, 118)] = True
    (found,) = outlined(crack)
    assert found[crack].mean() > 0.95 and found.sum() < 2 * crack.sum()


def test_specks_get_their_own_sizes_and_not_those_of_their_cells():
    specks = np.zeros((200, 200), bool)
    specks[48:53, 48:53] = specks[136:148, 96:108] = True
    small, large = (each.sum() for each in outlined(specks))
    assert 25 <= small < 40 and 144 <= large < 200


def test_a_blurred_speck_ends_at_half_of_its_contrast():
    speck = np.zeros((200, 200))
    speck[42:48, 42:48] = 1
    (found,) = outlined(ndimage.gaussian_filter(speck, 1.2).round(2), contrast=-100)
    assert found.sum() == pytest.approx(36, rel=0.2)


def test_a_flaw_in_which_no_pixel_stands_out_keeps_the_outline_of_its_heat():
    patch = np.zeros((200, 200), bool)
    patch[40:80, 100:160] = True
    (found,) = outlined(patch, contrast=0)
    assert (found & patch).sum() / (found | patch).sum() > 0.9


@pytest.mark.parametrize("slices", [(), (5,)])
def test_a_heat_map_is_the_same_in_blocks(slices):
    cells = np.random.default_rng(0).random((*(slices or [1]), 7, 23), np.float32)
    heat = HeatMap(cells, (*slices, 101, 317))
    entire = heat.pixels(whole(heat.shape))
    for region in regions(whole(heat.shape), (2, 64, 50)[-len(heat.shape) :]):
        np.testing.assert_allclose(heat.pixels(region), entire[region], atol=1e-5)


def test_pixel_scores_equal_their_definitions():
    rng = np.random.default_rng(0)
    truth = ndimage.gaussian_filter(rng.normal(size=(3, 40, 40)), (0, 2, 2)) > 0.15
    heat = truth * rng.random((3, 1, 1)) + rng.normal(0, 0.4, truth.shape)
    heat[0, :5] = np.nan
    scores = PixelScores()
    assert scores.auroc is None
    for pair in zip(heat, truth, strict=True):
        scores.add(*pair)

    valid = ~np.isnan(heat)
    assert scores.auroc == pytest.approx(roc_auc_score(truth[valid], heat[valid]), abs=1e-4)
    flaws = []
    for plane, mask in zip(heat, truth, strict=True):
        numbers, count = ndimage.label(mask, np.ones((3, 3)))
        flaws += [plane[(numbers == n) & ~np.isnan(plane)] for n in range(1, count + 1)]
    levels = np.quantile(heat[valid & ~truth], 1 - np.linspace(0, 0.3, 600))
    overlaps = [(flaw[:, None] > levels).mean() for flaw in flaws if flaw.size]
    assert scores.aupro == pytest.approx(np.mean(overlaps), abs=2e-3)
