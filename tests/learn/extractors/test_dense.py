from dataclasses import dataclass

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st
from made_files import noise
from scipy import ndimage
from textures import DINO, need_weights

from entrotex.arrays.image import Image
from entrotex.arrays.regions import regions, whole
from entrotex.learn.extractors.dense.context import Context, Tokens
from entrotex.learn.extractors.dense.filters import FilterBank, Lighting
from entrotex.learn.extractors.dense.grid import Grid, node_count
from entrotex.learn.inputs.picture import Conversion, Picture
from entrotex.learn.inputs.planes import Scene

sides = st.integers(1, 150)


def scene_of(values, mask=None):
    return Scene.of(Image(values, mask), Conversion((0,)))


@given(sides, sides, st.sampled_from([1, 2, 8, 32]))
@example(8, 8, 8)
def test_a_grid_is_interpolated_alike_at_points_and_everywhere(rows, columns, step):
    planes = noise(2, node_count(rows, step), node_count(columns, step), dtype=np.float32)
    grid, at = Grid(step, planes), np.indices((rows, columns))
    expected = np.array([ndimage.map_coordinates(each, at / step, order=1) for each in planes])
    np.testing.assert_allclose(grid.at(*at.reshape(2, -1)).T, expected.reshape(2, -1), atol=1e-3)
    np.testing.assert_allclose(grid.dense((rows, columns)), expected, atol=1e-3)


@dataclass(frozen=True)
class Middles(Context):
    """The pixel on each node, and the mean of the whole tile."""

    def describe(self, tile):
        nodes = tile.bands[self.step // 2 :: self.step, self.step // 2 :: self.step]
        return np.dstack([nodes, np.full(nodes.shape, tile.bands.mean())])


@given(sides, sides)
def test_tiles_add_up_and_do_not_depend_on_the_region(rows, columns):
    values, context = noise(rows, columns), Middles(4, 8, 3)
    scene = scene_of(values)
    everything = context(scene, whole(values.shape)).planes
    nodes = values[::4, ::4]
    np.testing.assert_allclose(everything[0, : len(nodes), : nodes.shape[1]], nodes, atol=1e-3)

    top, left = (32 * ((size - 1) // 64) for size in values.shape)
    region = slice(top, min(top + 32, rows)), slice(left, min(left + 32, columns))
    near = tuple(slice(max(s.start - context.halo, 0), s.stop + context.halo) for s in region)
    part = Scene(Image(values[near]), scene.conversion, values.shape, near)
    np.testing.assert_array_equal(
        context(part, region).planes, Grid(4, everything).crop(region).planes
    )


def test_neighbouring_regions_describe_each_tile_once(monkeypatch):
    scene, context, kept, calls = scene_of(noise(330, 400)), Middles(4, 8, 2), {}, []
    describe = Middles.describe
    monkeypatch.setattr(Middles, "describe", lambda *given: calls.append(1) or describe(*given))
    everything, tile_count = context(scene, whole(scene.shape)), len(calls)
    for block in regions(whole(scene.shape), (128, 128)):
        sides = zip(block, scene.shape, strict=True)
        wider = tuple(slice(max(s.start - 16, 0), min(s.stop + 16, size)) for s, size in sides)
        found = context(scene, wider, kept=kept)
        np.testing.assert_array_equal(found.planes, everything.crop(wider).planes)
    assert len(calls) == 2 * tile_count and len(kept) < tile_count / 2


def test_a_turned_tile_is_turned_back():
    values, context = np.kron(noise(9, 9), np.ones((4, 4), np.uint8))[2:-1, 2:-1], Middles(4, 8, 3)
    upright, turned = (context(scene_of(values), whole((33, 33)), turned=e) for e in (False, True))
    np.testing.assert_allclose(turned.planes, upright.planes, atol=1e-3)


def test_skipped_tokens_are_the_mean_of_their_neighbours():
    need_weights(DINO)
    tile = Picture(noise(80, 96, 3))
    early, late = np.split(Tokens(16, 16, 3, DINO, (0, 1), thin_from=1).describe(tile), 2, axis=2)
    np.testing.assert_array_equal(early, Tokens(16, 16, 3, DINO, (0,)).describe(tile))
    np.testing.assert_allclose(late[2, 1], late[[1, 3, 2, 2], [1, 1, 0, 2]].mean(axis=0), atol=1e-5)


def test_what_excluded_pixels_hold_does_not_matter():
    values, mask = noise(60, 70), np.ones((60, 70), bool)
    mask[10:40, 20:] = False
    spoiled = np.where(mask, values, 255).astype(np.uint8)
    first, second = (scene_of(e, mask).window(whole(mask.shape)).bands for e in (values, spoiled))
    np.testing.assert_array_equal(first, second)
    np.testing.assert_array_equal(first[mask, 0], values[mask])
    assert first[~mask].std() > 60, "the hole is filled with texture"


def test_only_the_features_of_brightness_follow_an_offset():
    values, at = noise(70, 90, high=100), np.indices((70, 90)).reshape(2, -1)
    dark, light = (FilterBank(True)(scene_of(values + n), whole((70, 90))) for n in (0, 64))
    for before, after in zip(dark, light, strict=True):
        change = after.grid.at(*at) - before.grid.at(*at)
        np.testing.assert_allclose(change, 64 * (before.lighting == Lighting.BRIGHTNESS), atol=0.05)
