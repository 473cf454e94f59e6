import json

import dask.array as da
import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from numpy.testing import assert_array_equal

import entrotex as et
from entrotex.arrays.quantization import Quantization
from entrotex.arrays.value_range import few_of

INTEGERS = arrays.integer_dtypes() | arrays.unsigned_integer_dtypes()
BOUNDS = st.integers(-300, 300) | st.integers(-(2**65), 2**65)


@given(arrays.arrays(INTEGERS, 12), st.integers(1, 65_536), st.none() | st.tuples(BOUNDS, BOUNDS))
def test_integers_of_any_type_follow_the_formula(values, levels, bounds):
    default = (0, 255) if values.dtype == np.uint8 else (int(values.min()), int(values.max()))
    low, high = sorted(bounds or default)
    expected = [naive.integer_level(value, levels, low, high) for value in values]
    if values.dtype == np.uint8 and (low, high) == (0, 255):
        expected = [int(value) * levels // 256 for value in values]
    assert et.quantize(values, levels, value_range=bounds and (low, high)).tolist() == expected


@given(arrays.arrays(arrays.floating_dtypes(), 12), st.integers(1, 65_536))
def test_floats_of_any_type_keep_their_order_and_fill_the_range(values, levels):
    values = np.sort(values)
    found, finite = et.quantize(values, levels), np.isfinite(values)
    assert_array_equal(found == -1, ~finite)
    assert (np.diff(found[found >= 0]) >= 0).all() and found.max() < levels
    if len(set(values[finite].tolist())) > 1:
        assert found[finite][[0, -1]].tolist() == [0, levels - 1]


@pytest.mark.parametrize(
    ("values", "settings", "expected"),
    [
        ([0, 0.5, 1 + 2e-10], {"levels": 4, "value_range": (0, 1)}, [0, 2, 3]),
        ([0, 0.25, 0.5, 0.75], {"levels": 4}, [0, 1, 2, 3]),
        (np.uint16([255, 256, 3311, 6200]), {}, [0, 0, 131, 255]),
        (np.uint8([10, 20, 255]), {"levels": 32}, [1, 2, 31]),
        (np.uint8([7, 8, 255]), {"bin_width": 8}, [0, 1, 31]),
        (np.int16([-1000, -976, -975, 400]), {"bin_width": 25}, [0, 0, 1, 56]),
        ([-30, -26, -25, 24.5, 25], {"bin_width": 25}, [0, 0, 1, 2, 3]),
        (np.uint8([60, 74, 75]), {"bin_width": 25}, [0, 0, 1]),
        ([60, 74, 85], {"bin_width": 25, "value_range": (60, 99)}, [0, 0, 1]),
        ([1.0, 2.0, 6.0], {"bin_width": 1}, [0, 1, 5]),
        ([0, 1, 5], {"bin_width": 2.5}, [0, 0, 2]),
        ([0, 1, 5], {"levels": 2, "value_range": (0.5, 1.5)}, [0, 1, 1]),
        ([False, True], {"levels": 2}, [0, 1]),
        ([-np.inf, 1, 2, np.inf], {"levels": 2}, [-1, 0, 1, -1]),
        ([-1e308, 0, 1e308], {"levels": 4}, [0, 2, 3]),
        ([3.0, 3.0], {}, [0, 0]),
        ([np.nan, np.nan], {"percentiles": (1, 99)}, [-1, -1]),
        ([0, 1, 9999], {"levels": 2, "mask": [1, 1, 0]}, [0, 1, -1]),
    ],
)
def test_known_levels(values, settings, expected):
    assert et.quantize(values, **settings).tolist() == expected


@pytest.mark.parametrize("dtype", ["u1", "i1", ">i2", "u4", "i8", "f2", "f4", ">f8"])
def test_percentiles_are_exact_for_any_chunking(dtype):
    rng = np.random.default_rng(0)
    image = rng.normal(50 * (dtype[0] == "u"), 12, (30, 40)).astype(dtype)
    mask = rng.random(image.shape) < 0.8
    low = np.percentile(image[mask], 2, method="lower")
    high = np.percentile(image[mask], 97.5, method="higher")
    for array in (image, da.from_array(image, (11, 40))):
        found = Quantization.find(array, mask, percentiles=(2, 97.5))
        assert (found.low, found.high) == (low, high)


@pytest.mark.parametrize("settings", [{"levels": np.int64(7)}, {"bin_width": np.float32(0.3)}])
def test_a_quantisation_survives_json_and_can_be_applied_again(settings):
    image = np.random.default_rng(0).normal(size=(9, 9)).astype(np.float32)
    found = Quantization.find(image, percentiles=(5, 95), **settings)
    assert json.loads(json.dumps(found.attrs()))["levels"] == found.levels
    again = et.quantize(image[:4], **json.loads(json.dumps(found.keywords())))
    assert_array_equal(again, et.quantize(image, percentiles=(5, 95), **settings)[:4])


def test_a_large_array_of_any_shape_is_taken_element_by_element():
    image = np.random.default_rng(0).integers(0, 4096, (2, 300, 500, 3), np.uint16)
    assert_array_equal(et.quantize(image, value_range=(0, 4095)), image // 16)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"levels": 0}, "`levels` is 0"),
        ({"levels": 2.5}, "whole number"),
        ({"levels": 10**9}, "65,536"),
        ({"bin_width": 0}, "`bin_width` is 0"),
        ({"bin_width": 1e-300}, "65,536 levels"),
        ({"levels": 4, "bin_width": 1}, "choose one"),
        ({"value_range": (1, 0)}, "lower one first"),
        ({"value_range": (0, np.nan)}, "finite"),
        ({"value_range": 5}, "two finite numbers"),
        ({"percentiles": (1, 101)}, "0 to 100"),
        ({"percentiles": (1, 99), "value_range": (0, 1)}, "choose one"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(et.InputError, match=message):
        et.quantize([0.0, 1.0], **settings)


@given(st.integers(0, 999), st.sampled_from([{"levels": 7}, {"levels": 32}, {"bin_width": 25}]))
def test_equal_values_get_equal_bins_whatever_their_type(seed, settings):
    values = np.random.default_rng(seed).integers(-1000, 700, 200)
    for dtype in ("i2", "f4", "f8"):
        assert_array_equal(*(et.quantize(v, **settings) for v in (values, values.astype(dtype))))


@pytest.mark.parametrize("side", [16, 64, 400])
@pytest.mark.parametrize("hot", [65_535, -30_000])
def test_a_hot_pixel_does_not_set_the_range(side, hot):
    clean = np.random.default_rng(0).integers(0, 1024, (side, side)).astype(np.int32)
    spoiled = clean.copy()
    spoiled[3, 3] = hot
    assert Quantization.find(spoiled) == Quantization(256, clean.min(), clean.max())
    found, expected = (et.glcm_features(each, "contrast")["contrast"] for each in (spoiled, clean))
    assert found == pytest.approx(expected, rel=0.05)
    assert hot in Quantization.find(spoiled, percentiles=(0, 100)).keywords()["value_range"]


def test_a_hot_pixel_counts_as_the_brightest_sound_one():
    spoiled = np.random.default_rng(0).integers(100, 900, (16, 16), dtype="u2")
    spoiled[8, 8] = 65_535
    clipped = spoiled.clip(max=spoiled[spoiled < 900].max())
    assert et.glcm_features(spoiled) == et.glcm_features(clipped)


@pytest.mark.parametrize(
    ("fill", "dtype"), [(-9999, "i2"), (-32768, "f4"), (np.finfo("f4").min, "f4"), (1e20, "f8")]
)
@pytest.mark.parametrize("wrap", [np.asarray, lambda image: da.from_array(image, 16)])
def test_undeclared_nodata_does_not_set_the_range(fill, dtype, wrap):
    scene = np.random.default_rng(0).integers(100, 900, (48, 48)).astype(dtype)
    scene[:20] = fill
    found = Quantization.find(wrap(scene))
    assert (found.low, found.high) == (scene[20:].min(), scene[20:].max())


def test_several_kinds_of_undeclared_nodata_do_not_set_the_range():
    scene = np.random.default_rng(0).integers(100, 900, (48, 48)).astype("f4")
    scene[:5], scene[5:10], scene[10:15], scene[15:20] = -9999, -32768, np.finfo("f4").min, 1e20
    found = Quantization.find(scene)
    assert (found.low, found.high) == (scene[20:].min(), scene[20:].max())


def test_undeclared_nodata_does_not_hide_a_hot_pixel():
    clean = np.random.default_rng(0).random((48, 48))
    scene = np.vstack([np.full((20, 48), -9999), clean])
    scene[0, 0] = 50
    assert Quantization.find(scene) == Quantization(256, clean.min(), clean.max())


@pytest.mark.parametrize("others", [[], [500], [500] * 40, [500, 501]])
def test_a_region_of_undeclared_nodata_does_not_set_the_others_range(others):
    scene = np.random.default_rng(0).integers(100, 900, (48, 48))
    labels = np.arange(1, 4).repeat(16 * 48).reshape(48, 48)
    clean = et.region_features(scene, labels * (labels > 1), features="contrast")
    scene[:16], scene[0, : len(others)] = -9999, others
    spoiled = et.region_features(scene, labels, features="contrast")
    assert_array_equal(spoiled["contrast"][1:], clean["contrast"])


def test_a_usual_nodata_value_among_its_like_is_data():
    assert Quantization.find(np.arange(-999, 1000).repeat(50)).low == -999
    air = np.array([-999, -992, -991]).repeat(50)
    assert Quantization.find(air).low == -999


def test_sparse_marks_on_a_flat_ground_are_no_outliers():
    dots = np.zeros((64, 64))
    dots[5, 5] = 9
    assert Quantization.find(dots).high == 9


@given(st.integers(0, 999), st.sampled_from(["u2", "f4"]))
def test_the_default_range_follows_its_rule_for_any_chunking(seed, dtype):
    rng = np.random.default_rng(seed)
    image = (10 * rng.lognormal(0, rng.uniform(0.2, 1.5), rng.integers(2, 200, 2))).astype(dtype)
    mask = rng.random(image.shape) < 0.8
    mask[0, 0] = True
    ordered = np.sort(image[mask]).astype(float)
    low, high = ordered[[few_of(ordered.size), -1 - few_of(ordered.size)]]
    reach = (10 if ordered.size < 50 else 1.5) * (high - low) or np.inf
    kept = ordered[(ordered >= low - reach) & (ordered <= high + reach)]
    for array in (image, da.from_array(image, (70, 110))):
        assert Quantization.find(array, mask) == Quantization(256, kept[0], kept[-1])
