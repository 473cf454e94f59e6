"""A map holds the features of each window, however it is cut up."""

import dask.array as da
import numpy as np
import pytest
import xarray
from scipy import ndimage

import entrotex as et
from entrotex.arrays.tiling import BORDERS

pytestmark = pytest.mark.filterwarnings("ignore::entrotex.NoPairsWarning")
BINS = {"levels": 5, "value_range": (-0.5, 0.5)}
ONE_OF_EACH = [
    "intensity_median",
    "histogram_mode",
    "contrast",
    "glrlm_entropy",
    "glszm_size_variance",
    "gldzm_large_distance_emphasis",
    "ngtdm_strength",
    "ngldm_tsallis",
    "lbp_entropy",
]


def textured(shape, seed=0, share=0.9):
    random = np.random.default_rng(seed)
    return ndimage.gaussian_filter(random.normal(size=shape), 0.8), random.random(shape) < share


def assert_holds_each_window(maps, image, mask, radius, border="shrink", **settings):
    radii = np.broadcast_to(radius, image.ndim)
    mode = {"constant_values": np.nan} if border == "shrink" else {"mode": border}
    padded = np.pad(np.where(mask, image, np.nan), [(r, r) for r in radii], **mode)
    windows = np.lib.stride_tricks.sliding_window_view(padded, 2 * radii + 1)
    found = np.stack([*maps.values()], axis=-1)
    assert np.isnan(found[~mask]).all()
    for index in map(tuple, np.argwhere(mask)):
        expected = et.texture_features(windows[index], features=[*maps], **settings)
        np.testing.assert_allclose(found[index], [*expected.values()], 1e-7, 1e-7)


@pytest.mark.parametrize(
    ("shape", "radius", "settings"),
    [
        ((7, 19), 2, {}),
        ((9, 11), (2, 3), {"distance": 2, "aggregation": "merged"}),
        ((4, 5, 6), 1, {"q": 0.5}),
        ((4, 5, 6), 3, {"symmetric": False}),
        ((4, 5, 6), (1, 2, 2), {"aggregation": "2d_averaged"}),
        ((4, 5, 6), (2, 1, 2), {"aggregation": "2.5d_merged"}),
        ((3, 5, 6), 4, {"aggregation": "merged"}),
        ((4, 5, 6), 1, {"names": "pyradiomics"}),
    ],
)
def test_a_map_holds_the_features_of_each_window(shape, radius, settings):
    image, mask = textured(shape)
    maps = et.texture_map(image, "all", radius, families="all", mask=mask, **BINS, **settings)
    assert_holds_each_window(maps, image, mask, radius, **BINS, **settings)


def test_maps_of_pyradiomics_hold_its_features():
    image, mask = textured((4, 5, 6), 6, share=0.6)
    maps = et.texture_map(image, radius=1, mask=mask, names="pyradiomics", **BINS)
    assert_holds_each_window(maps, image, mask, 1, names="pyradiomics", **BINS)


@pytest.mark.parametrize("border", BORDERS)
def test_borders_and_dask_chunks(border):
    image, mask = textured((9, 14), 1)
    maps = et.texture_map(image, ONE_OF_EACH, 2, mask=mask, border=border, **BINS)
    assert_holds_each_window(maps, image, mask, 2, border, **BINS)
    lazy = et.texture_map(da.from_array(image, 5), ONE_OF_EACH, 2, mask=mask, border=border, **BINS)
    for name, computed in da.compute(lazy)[0].items():
        np.testing.assert_array_equal(computed, maps[name])


def test_tiles_batches_and_threads_change_no_bit():
    image, mask = textured((10, 140, 20), 2, share=0.3)
    maps = et.texture_map(image, ONE_OF_EACH, 1, mask=mask, workers=2, **BINS)
    part = np.s_[2:9, 120:135]
    alone = et.texture_map(image[part], ONE_OF_EACH, 1, mask=mask[part], workers=1, **BINS)
    for name in ONE_OF_EACH:
        np.testing.assert_array_equal(alone[name][1:-1, 1:-1], maps[name][part][1:-1, 1:-1])


def test_a_window_with_too_many_pairs_to_slide_is_counted_afresh():
    image, mask = textured((4, 5), 4)
    maps = et.glcm_map(image, 60, ["contrast"], aggregation="merged", border="wrap", **BINS)
    assert_holds_each_window(maps, image, mask | True, 60, "wrap", aggregation="merged", **BINS)


def test_a_small_mask_in_a_large_scan_gives_the_maps_of_its_box():
    image, mask = textured((4, 6, 7), 5)
    margins, box = [(9, 1), (140, 3), (0, 20)], np.s_[9:13, 140:146, :7]
    scan, marked = np.pad(image, margins), np.pad(mask, margins)
    maps = et.texture_map(scan, ONE_OF_EACH, 1, mask=marked)
    for name, expected in et.texture_map(image, ONE_OF_EACH, 1, mask=mask).items():
        np.testing.assert_array_equal(maps[name][box], expected)
        assert np.isnan(maps[name][~marked]).all()


def test_the_default_is_that_of_glcm_map():
    image, _ = textured((12, 13))
    np.testing.assert_equal(et.texture_map(image), et.glcm_map(image))


def test_a_data_array_keeps_its_coordinates_under_any_names():
    image = xarray.DataArray(textured((6, 7))[0], {"y": np.arange(6) * 2}, ("y", "x"))
    maps = et.texture_map(image, ["contrast", "intensity_mean"], 1, names="ibsi")
    assert [each.name for each in maps.values()] == ["cm_contrast_3D_avg", "stat_mean"]
    assert all(each.y.equals(image.y) for each in maps.values())


@pytest.mark.parametrize("array", [np.asarray, lambda image: da.from_array(image, 7)])
def test_re_segmentation_narrows_the_mask(array):
    image, mask = textured((12, 13), 3)
    kept = mask & (image <= 0.4)
    kept &= abs(image - image[kept].mean()) <= 1.5 * image[kept].std()
    settings = {"resegment": (-np.inf, 0.4), "outliers": 1.5}
    maps = et.texture_map(array(image), ONE_OF_EACH, 1, mask=mask, **settings)
    np.testing.assert_equal(da.compute(maps)[0], et.texture_map(image, ONE_OF_EACH, 1, mask=kept))


def test_a_resampled_map_lies_on_the_new_grid():
    ramp = np.tile(np.arange(8) + 0.25, (6, 1))
    (mean,) = et.texture_map(ramp, "intensity_mean", 0, spacing=1, resample=2).values()
    np.testing.assert_allclose(mean, np.tile([0.75, 2.75, 4.75, 6.75], (3, 1)))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"features": "lbp", "radius": 1, "distance": 2}, "holds no ring"),
        ({"radius": 1, "distance": 3}, "longer than the 3 x 3 window"),
        ({"features": "glrlm", "levels": 5000}, "4,096"),
        ({"features": "glrlm", "radius": 91}, "at most 90"),
    ],
)
def test_bad_windows_are_named(settings, message):
    with pytest.raises(et.InputError, match=message):
        et.texture_map(np.eye(9), **settings)


def test_a_dask_array_takes_the_z_score_of_its_region():
    image = np.arange(80.0).reshape(8, 10) ** 2
    mask, lazy = image > 400, da.from_array(image, 3)
    found = et.texture_map(lazy, "intensity_mean", 0, mask=mask, z_score="region")
    inside = image[mask]
    expected = (inside - inside.mean()) / inside.std()
    np.testing.assert_allclose(np.asarray(found["intensity_mean"])[mask], expected)
