import csv
import json
import math
import tracemalloc
from fractions import Fraction

import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mahotas.features import haralick
from numpy.testing import assert_allclose, assert_array_equal
from skimage import data as photographs
from skimage.feature import graycomatrix, graycoprops

import entrotex as et
from entrotex import NoPairsWarning
from entrotex.texture.glcm.features import FEATURES
from entrotex.texture.glcm.regions import features_by_offset
from entrotex.texture.offsets import AGGREGATIONS

X = np.array([[0, 0, 1, 1], [0, 0, 1, 1], [0, 2, 2, 2], [2, 2, 3, 3]])


def close(actual, expected):
    assert_allclose(actual, float(expected), rtol=1e-12, atol=1e-14)


def test_golden_matrices(golden):
    for case in golden["cooccurrence"]:
        image = golden["images"][case["image"]]
        common = {"image": image["pixels"], "symmetric": case["symmetric"]}
        common |= {"levels": image["levels"], "value_range": (0, image["levels"] - 1)}
        for angle in case["angles"].values():
            settings = {**common, "offsets": [angle["offset_row_col"]]}
            (matrix,) = et.glcm(**settings)
            cells = [[i, j, matrix[i, j]] for i, j in np.argwhere(matrix)]
            assert cells == angle["nonzero_counts_i_j_count"]
            found = et.glcm_features(**settings, base=math.e)
            for name in ("shannon", "pal_pal", "gaussian"):
                close(found[name], angle[name])
            close(found["entropy"], angle["shannon_bits"])
            close(found["gaussian_log"], angle["gaussian_log_deficit"])
            close(found["correlation"], angle["correlation"] or 1)
            normalised = et.glcm_features(**settings, normalize=True)["gaussian"]
            close(normalised, angle["gaussian_normalised"])
            for name in ("renyi", "tsallis"):
                for order, expected in angle[name].items():
                    q = math.inf if order == "inf" else float(Fraction(order))
                    found = et.glcm_features(**settings, features=name, q=q, base=math.e)
                    close(found[name], expected)
        offsets = [angle["offset_row_col"] for angle in case["angles"].values()]
        found = et.glcm_features(**common, offsets=offsets, base=math.e)
        for name, expected in case["mean_over_angles"].items():
            close(found[name], expected)


def test_all_ibsi_values(data):
    phantom = json.loads((data / "ibsi/phantom.json").read_text())
    image, settings = np.array(phantom["image"]), {"mask": phantom["mask"], "bin_width": 1}
    rows = list(csv.DictReader((data / "ibsi/reference_values.csv").read_text().splitlines()))
    assert len(rows) == 152
    levels = et.quantize(image, **settings)
    counts = np.bincount(levels[levels >= 0])
    histogram = {"TLU2": et.entropy(counts), "BJ5W": 1 - et.entropy(counts, "tsallis")}
    for row in rows:
        if row["family"] == "glcm":
            name = row["feature"].lower().replace(" ", "_")
            how = (
                row["aggregation"].lower().replace(", ", "_").replace("-", "_").removeprefix("3d_")
            )
            found = et.glcm_features(image, name, aggregation=how, **settings)[name]
            # A window that covers the phantom must see the same.
            whole = et.glcm_map(image, 4, name, aggregation=how, **settings)[name]
            assert whole[0, 0, 0] == pytest.approx(found)
        else:
            found = histogram[row["ibsi_id"]]
        assert float(f"{found:.3g}") == float(row["ibsi_value"]), row


@pytest.mark.parametrize("aggregation", AGGREGATIONS)
@pytest.mark.filterwarnings("ignore::entrotex.texture.glcm.regions.NoPairsWarning")
@given(st.integers(0, 999), st.sampled_from([1, 3, 40, 700]), st.booleans())
def test_equals_the_naive_features(aggregation, seed, levels, symmetric):
    rng = np.random.default_rng(seed)
    volume = rng.integers(0, levels, (rng.integers(1, 4), rng.integers(2, 6), 5))
    mask = rng.random(volume.shape) < rng.choice([1, 0.8, 0.2])
    offsets = [(0, 0, -1), (0, 2, 1), (0, -9, 0), (aggregation[0] != "2", -1, 3)]
    settings = {"symmetric": symmetric, "aggregation": aggregation, "q": 0.6}
    found = et.glcm_features(
        volume, None, offsets, levels, value_range=(0, levels - 1), mask=mask, **settings
    )
    expected = naive.glcm_features(
        np.where(mask, volume, -1), levels, FEATURES, offsets, **settings
    )
    scale = np.where(np.isin(FEATURES, "cluster_shade"), levels**3, 1)
    assert_allclose(list(found.values()) / scale, expected / scale, rtol=1e-9, atol=1e-10)


@pytest.mark.parametrize("levels", [5, 600])
@pytest.mark.parametrize("symmetric", [False, True])
def test_counts_equal_the_naive_counts(levels, symmetric):
    volume = np.random.default_rng(0).integers(-1, levels, (3, 6, 7))
    offsets = [(1, -2, 3), (0, 0, 1), (-2, 0, 0), (0, 50, 0)]
    found = et.glcm(
        volume, offsets, levels, symmetric, value_range=(0, levels - 1), mask=volume >= 0
    )
    for matrix, offset in zip(found, offsets, strict=True):
        cells = {(i, j): matrix[i, j] for i, j in np.argwhere(matrix)}
        assert cells == naive.pairs(volume, offset, symmetric)


def test_default_directions():
    assert et.glcm(X).shape == (4, 32, 32)
    directions = et.glcm(np.arange(27).reshape(3, 3, 3), levels=27)
    assert (
        len(directions) == 13 and directions.sum(axis=0)[13].tolist() == [1] * 13 + [0] + [1] * 13
    )
    with pytest.raises(et.InputError, match="longer"):
        et.glcm([[0], [1]], [(0, 1)])
    assert et.glcm([[0], [1]], levels=2, symmetric=False)[2].tolist() == [[0, 0], [1, 0]]


def test_known_values():
    found = et.glcm_features(X, offsets=[(0, 1)], levels=4)
    expected = {"asm": 0.14583, "energy": 0.38188, "contrast": 7 / 12, "entropy": 3.0221}
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=5e-5)
    by_offset = features_by_offset(X, "contrast", [(1, 1), (2, 2), (0, 9)], levels=4)
    assert_allclose(by_offset["contrast"], [16 / 9, 6.5, np.nan])


def test_a_flat_region():
    found = et.glcm_features(np.full((4, 4), 3))
    expected = {"shannon": 0, "gaussian": 1 / math.e, "asm": 1, "contrast": 0, "correlation": 1}
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert np.isfinite(list(found.values())).all()


def test_independent_levels_have_no_information_despite_rounding():
    name = "information_correlation_2"
    assert et.glcm_features([[0, 0, 1, 1, 0]], name, [(0, 1)])[name] == 0


def test_masked_pixels_make_no_pairs_and_the_input_is_unchanged():
    image = np.array([[1, 1, 0], [1, 1, 0]])
    settings = {"value_range": (0, 1), "mask": image > 0}
    assert et.glcm_features(image, "contrast", [(0, 1)], **settings) == {"contrast": 0}
    assert_array_equal(image, [[1, 1, 0], [1, 1, 0]])


@pytest.mark.parametrize(
    ("image", "reason"),
    [
        (np.ma.masked_equal([[0, 5, 0], [0, 0, 0], [7, 0, 0]], 0), "no pairs"),
        (np.full((6, 6), np.nan), "no pixel is valid"),
        (np.ones((1, 1)), "no pairs"),
    ],
)
def test_no_pairs_give_nan_with_a_reason(image, reason):
    with pytest.warns(NoPairsWarning, match=reason):
        found = et.glcm_features(image)
    assert np.isnan(list(found.values())).all() and reason in found.reason


def test_the_quantisation_is_recorded():
    found = et.glcm_features(X * 0.5, bin_width=0.25)
    assert found.reason is None
    assert found.quantization.attrs() == {"levels": 7, "bin_width": 0.25, "value_range": [0, 1.5]}


def test_memory_does_not_follow_the_square_of_the_levels():
    image = np.uint16([[0, 65535], [1, 2]])
    et.glcm_features(image, offsets=[(0, 1)], levels=65_536)  # compiling takes memory too
    tracemalloc.start()
    found = et.glcm_features(image, offsets=[(0, 1)], levels=65_536)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert found["dissimilarity"] == pytest.approx(32768) and peak < 32 << 20


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"offsets": [(0, 4)]}, r"offset \(0, 4\) is longer than the 4 x 4 image"),
        ({"offsets": [(0, 0)]}, "no step of zero"),
        ({"offsets": [(0.5, 1)]}, "whole pixels"),
        ({"offsets": [(0, 0, 0, 1)]}, r"\(row, column\)"),
        ({"offsets": [(0, 1), (1,)]}, "whole pixels"),
        ({"offsets": []}, "list of"),
        ({"features": ["contrst"]}, "did you mean contrast"),
        ({"features": []}, "empty"),
        ({"aggregation": "sum"}, "choose from averaged"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(et.InputError, match=message):
        et.glcm_features(X, **settings)


def test_huge_matrices_and_offsets_across_slices_are_refused():
    with pytest.raises(et.InputError, match="fewer levels"):
        et.glcm(X, levels=65_536)
    with pytest.raises(et.InputError, match="cross slices"):
        et.glcm_features([X, X], offsets=[(1, 0, 0)], aggregation="2d_averaged")


def test_agrees_with_mahotas_and_scikit_image_as_the_docs_say():
    image = photographs.gravel()[:40, :40].copy()
    found = et.glcm_features(image, levels=256)
    found["sum_average"] -= 2  # they number the levels from 0
    columns = """asm contrast correlation joint_variance homogeneity sum_average sum_variance
        sum_entropy entropy difference_variance difference_entropy information_correlation_1
        information_correlation_2""".split()  # noqa: SIM905
    expected = haralick(image, return_mean=True, use_x_minus_y_variance=True)
    assert_allclose([found[name] for name in columns], expected)
    matrices = graycomatrix(image, [1], np.arange(4) * np.pi / 4, symmetric=True)
    assert found["joint_average"] == pytest.approx(graycoprops(matrices, "mean").mean() + 1)
