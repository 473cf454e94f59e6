import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skimage import data as photographs
from skimage.feature import graycomatrix, graycoprops

import entrotex as et
from entrotex.arrays.tiling import BORDERS
from entrotex.texture.glcm.features import FEATURES
from entrotex.texture.offsets import AGGREGATIONS


def assert_same(found, expected, levels):
    for (name, values), wanted in zip(found.items(), expected, strict=True):
        scale = levels**3 if name == "cluster_shade" else 1
        assert_allclose(values, wanted, rtol=1e-9, atol=1e-10 * scale, err_msg=name)


@pytest.mark.parametrize("seed", range(18))
def test_equals_the_naive_map(seed):
    rng = np.random.default_rng(seed)
    aggregation, levels = list(AGGREGATIONS)[seed % 6], (3, 32, 100, 4096)[seed % 4]
    volume = rng.integers(0, levels, [(2, 2, 35), (3, 3, 4), (2, 5, 3)][seed // 6])
    mask = rng.random(volume.shape) < rng.choice([1, 0.8, 0.4])
    radius, border = (1, 1, rng.integers(1, 3)), BORDERS[seed % 5]
    offsets = [(0, 0, -1), (0, 2, 1), (0, -9, 0), (aggregation[0] != "2", -1, 1)]
    settings = {"aggregation": aggregation, "q": rng.choice([0.5, 1.1, 6.5, 80, 400])}
    settings["symmetric"] = rng.random() < 0.5
    bins = {"levels": levels, "value_range": (0, levels - 1), "mask": mask}
    found = et.glcm_map(volume, radius, FEATURES, offsets, border=border, **bins, **settings)
    expected = naive.window_map(
        lambda window: naive.glcm_features(window, levels, FEATURES, offsets, **settings),
        np.where(mask, volume, -1),
        radius,
        border,
    )
    assert_same(found, expected, levels)


@pytest.mark.parametrize("symmetric", [True, False])
def test_equals_scikit_image_window_by_window(symmetric):
    image = photographs.camera()[60:70, 190:205]
    theirs = {"asm": "ASM", "joint_variance": "variance", "shannon": "entropy"}
    names = ["contrast", "dissimilarity", "homogeneity", "energy", "correlation", *theirs]

    def of_window(window):
        window = window[np.ix_((window >= 0).any(axis=1), (window >= 0).any(axis=0))]
        matrices = graycomatrix(window, [1], np.arange(4) * np.pi / 4, 32, symmetric, normed=True)
        return [graycoprops(matrices, theirs.get(name, name)).mean() for name in names]

    offsets = [(0, 1), (1, 1), (1, 0), (1, -1)]
    found = et.glcm_map(image, 3, names, offsets, symmetric=symmetric, base=np.e)
    assert_same(found, naive.window_map(of_window, et.quantize(image, 32), 3), 32)


@pytest.mark.parametrize(("radius", "levels"), [(15, 256), (90, 32)])
def test_a_large_window_equals_the_features_of_that_region(radius, levels):
    side = 2 * radius + 1
    for image in (photographs.gravel()[:side, :side], np.full((side, side), 255, np.uint8)):
        found = et.glcm_map(image, radius, FEATURES, [(1, -1)], levels)
        centre = {name: values[radius, radius] for name, values in found.items()}
        assert_same(centre, et.glcm_features(image, FEATURES, [(1, -1)], levels).values(), levels)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.filterwarnings("ignore::entrotex.texture.glcm.regions.NoPairsWarning")
def test_any_window_equals_the_features_of_its_region(seed):
    rng = np.random.default_rng(seed)
    radius, (top, left) = rng.integers(1, 14), rng.integers(0, 440, 2)
    image = photographs.camera()[top : top + 30, left : left + 70]
    mask = rng.random(image.shape) < rng.choice([1, 0.95, 0.5])
    settings = {"levels": rng.choice([2, 32, 256]), "q": rng.choice([0, 0.9, 2.5, 9])}
    settings |= {"symmetric": seed % 3 > 0, "aggregation": ("averaged", "merged")[seed % 2]}
    maps = et.glcm_map(image, radius, FEATURES, mask=mask, **settings)
    for centre in rng.permutation(np.argwhere(mask))[:15]:
        window = tuple(slice(max(at - radius, 0), at + radius + 1) for at in centre)
        expected = et.glcm_features(image[window], mask=mask[window], **settings)
        found = {name: values[tuple(centre)] for name, values in maps.items()}
        assert_same(found, expected.values(), settings["levels"])


def test_a_feature_is_the_same_alone_and_in_company():
    image = photographs.brick()[:20, :40]
    for name, values in et.glcm_map(image, features=FEATURES).items():
        assert_array_equal(et.glcm_map(image, features=name)[name], values)


def test_a_flat_image_is_exact():
    expected = {"entropy": 0, "asm": 1, "contrast": 0, "correlation": 1, "homogeneity": 1}
    for name, values in et.glcm_map(np.full((9, 9), 200, np.uint8), features=expected).items():
        assert (values == expected[name]).all()


@pytest.mark.filterwarnings("error")
def test_windows_without_pairs_are_nan():
    lonely = np.ma.masked_equal([[0, 5, 0], [0, 0, 0], [7, 0, 0]], 0)
    for image in (lonely, np.full((6, 6), np.nan), np.ones((1, 1))):
        assert np.isnan(list(et.glcm_map(image, features=FEATURES).values())).all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"radius": 1, "offsets": [(0, 3)]}, "longer than the 3 x 3 window"),
        ({"radius": 30, "offsets": [(0, 20)], "mask": np.ones((20, 20))}, "20 x 20 image"),
        ({"radius": 0}, "longer than"),
        ({"radius": 91}, "at most 90"),
        ({"levels": 4097}, "4,096"),
        (
            {"radius": 90, "levels": 4096, "features": "cluster_prominence", "border": "edge"},
            "use fewer",
        ),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(et.InputError, match=message):
        et.glcm_map(np.eye(20), **settings)


@pytest.mark.parametrize("offset", [(2, 0, 0), (-2, 2, -2), (0, 2, 0), (0, 0, -2), (2, -1, 0)])
@pytest.mark.parametrize("shape", [(3, 3, 3), (6, 5, 7)])
def test_an_offset_may_span_the_whole_window(offset, shape):
    volume = np.random.default_rng(0).integers(0, 4, shape)
    names = ["contrast", "entropy", "gaussian", "joint_maximum", "cluster_shade"]
    found = et.glcm_map(volume, 1, names, [offset], 4, value_range=(0, 3), channel_axis=None)
    expected = naive.window_map(lambda w: naive.glcm_features(w, 4, names, [offset]), volume, 1)
    assert_same(found, expected, 4)
