import math
from fractions import Fraction

import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from skimage import data as photographs
from skimage.filters import rank

import entrotex as et
from entrotex.arrays.tiling import BORDERS
from entrotex.measures.family import MEASURES

A = np.arange(9).reshape(3, 3)


def test_golden_maps(golden):
    for case in golden["local"]:
        image = np.uint8(golden["images"][case["image"]]["pixels"])
        settings = {key: case[key] for key in ("radius", "bin_width", "border")}
        for key, expected in case["maps"].items():
            name, q = key.rsplit("_", 1) if key[-1].isdigit() else (key, "2")
            q, literal = float(Fraction(q)), name == "count_power_sum"
            measure = "tsallis" if literal else name
            found = et.entropy_map(image, measure=measure, q=q, base=math.e, **settings)
            if literal:
                everywhere = np.zeros(image.shape, int)
                n = naive.window_map(
                    lambda window: (window >= 0).sum() * 1.0,
                    everywhere,
                    case["radius"],
                    case["border"],
                )
                found = n**q * (1 - (q - 1) * found)
            assert_allclose(found, np.array(expected, float), rtol=1e-12, atol=1e-14)


@pytest.mark.parametrize("radius", [1, 4, 15, 40])
def test_equals_scikit_image(radius):
    image = photographs.camera()[100:200, 200:330].copy()
    mask, square = image > 30, np.ones((2 * radius + 1,) * 2, bool)
    assert_allclose(et.entropy_map(image, radius), rank.entropy(image, square), atol=1e-12)
    masked = rank.entropy(image, square, mask=mask)
    assert_allclose(et.entropy_map(image, radius, mask=mask)[mask], masked[mask], atol=1e-12)


@pytest.mark.parametrize("measure", MEASURES)
@given(st.data())
def test_equals_the_naive_map(measure, data):
    pick = lambda *choices: data.draw(st.sampled_from(choices))  # noqa: E731
    rng = np.random.default_rng(data.draw(st.integers(0, 999)))
    shape, levels = pick((1, 1), (1, 37), (9, 2), (4, 35), (3, 4, 5)), pick(1, 3, 40, 65_536)
    radius = tuple(rng.integers(0, 5, len(shape)))
    q, border = pick(0, 0.5, 0.9, 1, 1.1, 2, 3.7, 12, 70, 300), pick(*BORDERS)
    image, mask = rng.integers(0, levels, shape), rng.random(shape) < pick(1, 0.9, 0.3)
    found = et.entropy_map(
        image, radius, measure, q, border, levels=levels, value_range=(0, levels - 1), mask=mask
    )
    expected = naive.entropy_map(np.where(mask, image, -1), radius, measure, q, border)
    assert_allclose(found, expected, rtol=1e-11, atol=1e-11)


@pytest.mark.parametrize(
    ("measure", "q"),
    [
        ("shannon", 1),
        ("gaussian_log", 1),
        ("tsallis", 4.5),
        *(("renyi", q) for q in (7.5, 60, math.inf)),
    ],
)
@pytest.mark.parametrize("border", ["shrink", "symmetric"])
def test_the_largest_window_neither_overflows_nor_loses_digits(measure, q, border):
    noise = np.random.default_rng(0).integers(0, 4096, (4, 5))
    for image in (noise, noise * 0):
        found = et.entropy_map(image, 127, measure, q, border, bin_width=1)
        assert_allclose(found, naive.entropy_map(image, 127, measure, q, border), atol=1e-11)


@pytest.mark.parametrize(("measure", "q"), [("gaussian_log", 1), ("renyi", 5.5), ("renyi", 18)])
def test_tiny_sums_keep_their_digits(measure, q):
    distinct = np.arange(33 * 33).reshape(33, 33)
    found = et.entropy_map(distinct, 15, measure, q, bin_width=1)
    assert_allclose(found, naive.entropy_map(distinct, 15, measure, q), rtol=1e-12)


@pytest.mark.parametrize("measure", ["gaussian_log", "pal_pal"])
@pytest.mark.parametrize("radius", [4, 12])
@pytest.mark.parametrize("textured", [0.1, 1])
def test_windows_that_lack_any_share_of_their_pixels(measure, radius, textured):
    rng = np.random.default_rng(0)
    image = np.arange(70 * 36).reshape(70, 36) * 7 % 256 * (rng.random((70, 36)) < textured)
    # Holes stop and start again, from a few on the left to most pixels on the right.
    mask = rng.random(image.shape) > np.linspace(0, 0.8, 36)
    mask[15:45] = True
    settings = {"measure": measure, "border": "edge", "value_range": (0, 255), "levels": 256}
    found = et.entropy_map(image, radius, mask=mask, **settings)
    expected = naive.entropy_map(np.where(mask, image, -1), radius, measure, 2, "edge")
    assert_allclose(found, expected, rtol=2e-12)
    # Sums that began elsewhere have the same bits.
    part = et.entropy_map(image[5:, 3:], radius, mask=mask[5:, 3:], **settings)
    np.testing.assert_array_equal(part[radius:, radius:], found[5 + radius :, 3 + radius :])


@pytest.mark.parametrize("measure", ["renyi", "tsallis"])
def test_orders_near_one_are_shannon(measure):
    image = photographs.grass()[:20, :20]
    found = et.entropy_map(image, 3, measure, 1 + 1e-13, base=math.e)
    assert_allclose(found, et.entropy_map(image, 3, base=math.e), rtol=1e-12)


@pytest.mark.parametrize("image", [A * 1e-4, -A / 10])
def test_small_and_negative_floats_are_told_apart(image):
    assert et.entropy_map(image, 1)[1, 1] == pytest.approx(math.log2(9))


def test_corners():
    assert et.entropy_map(A, 1)[0, 0] == pytest.approx(2)
    assert et.entropy_map(A, 1, border="symmetric")[0, 0] == pytest.approx(1.8366, abs=1e-4)


def test_a_widened_photograph_does_not_saturate():
    image = photographs.camera()[::4, ::4].copy()
    image[0, :2] = 0, 255
    wide = image * np.uint16(256) + np.random.default_rng(0).integers(
        0, 256, image.shape, np.uint16
    )
    assert abs(et.entropy_map(wide) - et.entropy_map(image)).mean() < 0.15


@pytest.mark.parametrize("q", [0, 0.7, 1, 1.1, 2, 2.5])
def test_a_flat_image_is_exactly_zero(q):
    flat = np.full((4, 4), 7.5)
    for measure in ("shannon", "renyi", "tsallis"):
        found = et.entropy_map(flat, 3, measure, q)
        assert not found.any() and not np.signbit(found).any()
    assert_allclose(et.entropy_map(flat, 1, "gaussian"), 1 / math.e, rtol=1e-14)


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.filterwarnings("error")
def test_no_data_is_nan(measure):
    assert np.isnan(et.entropy_map(np.full((6, 6), np.nan), measure=measure)).all()


@pytest.mark.parametrize("measure", MEASURES)
def test_normalised_runs_from_flat_to_all_different(measure):
    assert et.entropy_map(A, 1, measure, normalize=True)[1, 1] == pytest.approx(1)
    assert_allclose(et.entropy_map(A * 0, 1, measure, normalize=True), 0, atol=1e-13)


@pytest.mark.parametrize(
    ("image", "settings", "message"),
    [
        (A, {"radius": 128}, "at most 127"),
        (np.zeros((5, 5, 5)), {"radius": 10**9}, "at most 19"),
        (A, {"radius": -1}, "whole number"),
        (A, {"radius": 1.5}, "whole number"),
        (A, {"radius": (1, 1, 1, 1)}, "2 of them"),
        (A, {"border": "zeros"}, "choose from shrink"),
        (A, {"workers": 0}, "at least 1"),
    ],
)
def test_bad_settings_are_named(image, settings, message):
    with pytest.raises(et.InputError, match=message):
        et.entropy_map(image, **settings)
