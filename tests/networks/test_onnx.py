import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from skimage import data
from textures import CONVNEXT, DINO, need_weights

import entrotex as et
from entrotex.networks.loading import fingerprint, load_network
from entrotex.networks.onnx import ONNX_NETWORKS, arithmetic, parts
from entrotex.networks.onnx.covariance import covariance, square_root
from entrotex.networks.onnx.graph import Arithmetic
from entrotex.networks.onnx.int8 import int8_weights
from entrotex.networks.pooling import mean_and_variance, position_weights
from entrotex.networks.settings import NetworkSettings

CPU = NetworkSettings(device="cpu")
PIXELS = np.stack([data.astronaut()[:56, :84], data.coffee()[:56, :84], np.zeros((56, 84, 3), "B")])


@pytest.fixture(params=[DINO, CONVNEXT])
def name(request):
    need_weights(request.param)
    return request.param


def test_an_image_does_not_depend_on_its_neighbours_or_its_type(name):
    network = load_network(name, CPU)
    together = network.grids(PIXELS, [0, 3])
    for index, image in enumerate(PIXELS):
        for batch, alone in zip(together, network.grids(image[None] * 1.0, [0, 3]), strict=True):
            assert alone.dtype == np.float32
            np.testing.assert_array_equal(batch[index], alone[0])


def test_nothing_past_the_last_layer_is_loaded(name, monkeypatch):
    opened, get = set(), parts.Parts.__getitem__
    monkeypatch.setattr(parts.Parts, "__getitem__", lambda own, p: opened.add(p) or get(own, p))
    load_network(name, CPU).grids(PIXELS[:1], [1])
    assert {part[-1] for part in opened if part[-1].isdigit()} == {"0", "1"}


@pytest.mark.parametrize("layers", [[], [3, 1], [1, 1], [-1], [12]])
def test_layers_must_rise_and_exist(name, layers):
    with pytest.raises(ValueError, match="do not rise"):
        load_network(name, CPU).grids(PIXELS, layers)


@pytest.mark.parametrize(
    ("faulty", "chosen"),
    [([], "int8"), (["int8"], "int8-narrow"), (["int8", "int8-narrow"], "float32")],
)
def test_an_arithmetic_that_fails_its_trial_is_passed_over(faulty, chosen, monkeypatch):
    assert arithmetic.trial_error(Arithmetic.INT8_NARROW) < arithmetic.TOLERANCE / 2
    monkeypatch.setattr(arithmetic, "trial_error", lambda tried: 9 * (tried in faulty))
    assert arithmetic.choose_arithmetic.__wrapped__(None) == chosen


def test_narrow_weights_are_nearly_as_good(name, monkeypatch):
    (exact,) = load_network(name, NetworkSettings(None, "cpu", "float32")).grids(PIXELS[:2], [3])
    monkeypatch.setattr(parts, "choose_arithmetic", lambda _: Arithmetic.INT8_NARROW)
    (narrow,) = ONNX_NETWORKS[name](name, CPU).grids(PIXELS[:2], [3])
    assert np.linalg.norm(narrow - exact) / np.linalg.norm(exact) < 0.1


@given(st.integers(0, 2**32 - 1), st.booleans())
def test_int8_weights_are_the_nearest_and_narrow_ones_cannot_saturate(seed, narrow):
    weight = np.random.default_rng(seed).standard_t(2, (64, 32)).astype(np.float32)
    weight[0], weight[1] = 0, 1  # None at all, and all alike
    integers, scales = int8_weights(weight, narrow)
    assert np.all(np.abs(integers * scales - weight.T) <= 0.501 * scales)
    # The most that two bytes can make of each two neighbouring weights
    pairs = integers.astype(int).reshape(-1, 2, len(weight))
    largest = 255 * max(pairs.clip(min=0).sum(axis=1).max(), -pairs.clip(max=0).sum(axis=1).min())
    assert (largest < 2**15) == narrow


def test_bfloat16_is_served_by_the_finer_precision(name, monkeypatch):
    exact = load_network(name, NetworkSettings(None, "cpu", "float32")).grids(PIXELS, [0])
    monkeypatch.setenv("ENTROTEX_PRECISION", "bfloat16")
    np.testing.assert_array_equal(load_network(name, CPU).grids(PIXELS, [0]), exact)


def test_an_argument_beats_the_variable(monkeypatch):
    default = fingerprint(DINO, CPU)
    monkeypatch.setenv("ENTROTEX_PRECISION", "float32")
    assert (
        fingerprint(DINO, CPU) != default == fingerprint(DINO, NetworkSettings(None, "cpu", "int8"))
    )
    monkeypatch.setenv("ENTROTEX_PRECISION", "half")
    with pytest.raises(et.InputError, match="ENTROTEX_PRECISION is half; use int8, bfloat16 or"):
        fingerprint(DINO, CPU)
    with pytest.raises(et.InputError, match="device is gpu; use cuda, mps or cpu"):
        NetworkSettings(device="gpu")


@given(st.integers(0, 2**32 - 1), st.integers(1, 9), st.integers(1, 9), st.booleans())
def test_pooling_equals_a_weighted_average(seed, rows, columns, masked):
    rng = np.random.default_rng(seed)
    valid = (rng.random((1, 28, 45)) > 0.3 * masked).astype(np.float32)
    tokens = rng.normal(5, 1, (rows * columns, 3)).astype(np.float32)
    shares = torch.nn.functional.adaptive_avg_pool2d(torch.tensor(valid), (rows, columns)).numpy()
    mean = np.average(tokens, 0, shares.ravel() ** 4)
    matrix = np.average([np.outer(each, each) for each in tokens - mean], 0, shares.ravel() ** 4)
    weights = position_weights(valid[0], (rows, columns))
    found = mean_and_variance(tokens, weights)
    np.testing.assert_allclose(found, [mean, matrix.diagonal()], atol=1e-4)
    np.testing.assert_allclose(covariance(tokens, weights, found[0]), matrix, atol=1e-4)


@given(st.integers(0, 2**32 - 1), st.sampled_from([0, 1, 5, 400]), st.sampled_from([1e-6, 1, 1e6]))
def test_the_square_root_of_covariances_of_any_rank_and_size(seed, rank, scale):
    rows = np.random.default_rng(seed).normal(0, scale, (rank, 24))
    covariances = rows.T @ rows
    values, vectors = np.linalg.eigh(covariances)
    expected = vectors * np.sqrt(values.clip(0)) @ vectors.T
    found = square_root(covariances.astype(np.float32))
    assert np.linalg.norm(found - expected) <= 1e-3 * np.linalg.norm(expected)
