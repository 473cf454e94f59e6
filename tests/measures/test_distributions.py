import math
from fractions import Fraction

import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import jensenshannon

import entrotex as et
from entrotex.measures import histograms
from entrotex.measures.family import MEASURES


def close(actual, expected, atol=1e-14):
    assert_allclose(actual, np.array(expected, float), rtol=1e-12, atol=atol)


def test_golden_distributions(golden):
    cases = [(case["counts"], case) for case in golden["distributions"].values()]
    cases += [(np.ones(case["n"]), case) for case in golden["uniform_large"].values()]
    for counts, case in cases:
        close(et.entropy(counts), case["shannon_bits"], atol=0)
        for name in ("shannon", "pal_pal", "gaussian"):
            close(et.entropy(counts, name, base=math.e), case[name], atol=0)
        for name in ("renyi", "tsallis"):
            for order, expected in case[name].items():
                q = math.inf if order == "inf" else float(Fraction(order))
                close(et.entropy(counts, name, q, base=math.e), expected)
        log = et.entropy(counts, "gaussian_log")
        close(log, case["gaussian_log_deficit"])
        close(np.exp(-2 * log), case["gaussian_deficit"], atol=0)
        close(et.entropy(counts, "gaussian", normalize=True), case["gaussian_normalised"] or 0)


def test_golden_tables(golden):
    for case in golden["joint"].values():
        table = np.array(case["counts"])
        for name in ("gaussian", "shannon", "pal_pal"):
            settings, expected = {"measure": name, "base": math.e}, case[name]
            close(et.entropy(table.sum(axis=1), **settings), expected["H_X"])
            close(et.entropy(table.sum(axis=0), **settings), expected["H_Y"])
            close(et.joint_entropy(table, **settings), expected["H_XY"])
            close(et.conditional_entropy(table, **settings), expected["H_X_given_Y"])
            close(et.conditional_entropy(table.T, **settings), expected["H_Y_given_X"])


def test_golden_relative_entropies(golden):
    for case in golden["relative"].values():
        close(et.relative_entropy(case["p_counts"], case["q_counts"]), case["gaussian_relative"])
    root = math.sqrt(0.5)
    close(et.relative_entropy([root, 1 - root], [1, 0]), golden["constants"]["relative_min"])


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize("q", [0, 0.3, 1, 1.5, 2, 40, 5000])
def test_equals_the_formula_along_any_axis(measure, q):
    counts = np.random.default_rng(0).integers(0, 6, (7, 20))
    expected = [naive.entropy(column, measure, q) for column in counts.T]
    close(et.entropy(counts, measure, q, axis=0), expected)
    close(et.entropy(counts.T / 3, measure, q), expected)
    close(et.entropy(counts, measure, q, axis=None), naive.entropy(counts, measure, q))


@pytest.mark.parametrize("measure", ["renyi", "tsallis"])
@pytest.mark.parametrize("step", [-1e-13, 1e-13])
def test_orders_near_one_keep_their_digits(measure, step):
    p = [0.1, 0.2, 0.7]
    close(et.entropy(p, measure, 1 + step, base=math.e), et.entropy(p, base=math.e))


def test_gaussian_log_keeps_its_digits_where_the_gaussian_rounds_to_one():
    close(et.entropy(np.ones(10**6), "gaussian_log"), math.log(1e6))


@pytest.mark.parametrize("measure", MEASURES)
def test_normalised_runs_from_certain_to_uniform(measure):
    certain, between, uniform = et.entropy([[0, 5, 0], [1, 2, 3], [2, 2, 2]], measure, 1.5, True)
    close([certain, uniform], [0, 1])
    assert 0 < between < 1
    assert et.entropy([3], measure, normalize=True) == 0


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize("q", [0, 1, 2])
def test_no_counts_give_nan_and_spare_the_batch(measure, q):
    empty, full = et.entropy([[0, 0], [1, 1]], measure, q)
    assert np.isnan(empty) and np.isfinite(full)
    assert np.isnan(et.conditional_entropy(np.zeros((2, 2)), measure, q))


def test_jensen_shannon_agrees_with_scipy():
    p, reference = np.random.default_rng(1).integers(0, 4, (2, 50, 9)).astype(float)
    close(et.jensen_shannon(p, reference), jensenshannon(p, reference, base=2, axis=1) ** 2)
    assert et.jensen_shannon(p, 3 * p).max() < 1e-15


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: et.entropy([0.5, -0.1]), "negative"),
        (lambda: et.entropy([0.5, np.nan]), "NaN"),
        (lambda: et.entropy([]), "empty"),
        (lambda: et.entropy(["a"]), "not an array"),
        (lambda: et.entropy([1j]), "not an array"),
        (lambda: et.entropy([1], axis=3), "axis 3"),
        (lambda: et.entropy([1], "shanon"), "choose from shannon"),
        (lambda: et.entropy([1], "renyi", -1), "q is -1"),
        (lambda: et.entropy([1], "renyi", np.nan), "q is nan"),
        (lambda: et.entropy([1], "tsallis", np.inf), "q is inf"),
        (lambda: et.entropy([1], base=1), "base is 1"),
        (lambda: et.joint_entropy([1, 2]), "rows and columns"),
        (lambda: et.relative_entropy([1, 2], [1, 2, 3]), "must match"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(et.InputError, match=message):
        call()


@pytest.mark.parametrize("shape", [(1, 500), (40, 7), (5, 6, 30), (2, 1, 90)])
@pytest.mark.parametrize("order", "CF")
def test_large_arrays_are_summed_in_blocks_to_the_same_values(shape, order, monkeypatch):
    counts = np.random.default_rng(0).integers(0, 4, shape).copy(order)
    counts[1:, ..., 1:] *= counts[1:, ..., :1] > 0  # some distributions are empty

    def everything():
        return [
            *(et.entropy(counts, name, 3.5, axis=axis) for name in MEASURES for axis in (0, -1)),
            et.joint_entropy(counts),
            et.conditional_entropy(counts),
            et.relative_entropy(counts, counts[0]),
            et.jensen_shannon(counts[0], counts),
        ]

    whole = everything()
    monkeypatch.setattr(histograms, "_BLOCK", 16)
    for found, expected in zip(everything(), whole, strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-13, atol=1e-15, strict=True)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int8, np.float16, np.float32])
def test_narrow_types_are_summed_in_double_precision(dtype):
    counts = np.tile([1, 100, 0, 127], 300).astype(dtype)
    for name in MEASURES:
        assert et.entropy(counts, name) == pytest.approx(naive.entropy(counts, name), rel=1e-13)
