from collections import Counter

import numpy as np
import pytest
from textures import RESNET, need_weights, photograph, seen, tiles

import entrotex as et
from entrotex.learn.extractors.tsallis_cnn import EntropyBranch
from entrotex.learn.recipes import tsallis_cnn

GREY = photograph("gravel")[:9, :11]
PICTURE = seen(GREY)


def power_sums(q):
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(GREY // 8, 2, "symmetric"), (5, 5))
    return np.array([[sum(n**q for n in Counter(w.flat).values()) for w in row] for row in windows])


@pytest.mark.parametrize("q", [0.5, 2])
def test_the_map_is_tsallis_entropy_over_its_largest_value(q):
    expected = (1 - power_sums(q) / 25**q) / (1 - 25 ** (1 - q))
    shown = EntropyBranch("any", q).shown(PICTURE)
    np.testing.assert_allclose(shown, 255 * expected, atol=1e-3)


@pytest.mark.parametrize("q", [0.5, 2])
def test_the_power_sum_is_equation_8(q):
    shown = EntropyBranch("any", q, power_sum=True).shown(PICTURE)
    np.testing.assert_allclose(shown, 255 * power_sums(q) / max(25, 25**q), atol=1e-3)


def test_min_max_fills_the_scale():
    assert EntropyBranch("any", scaling="min-max").shown(PICTURE).getextrema() == (0, 255)


def test_the_power_sum_refuses_order_one():
    with pytest.raises(et.InputError, match="constant at q = 1"):
        EntropyBranch("any", 1, power_sum=True)


def test_a_model_runs_only_the_chosen_order(tmp_path):
    need_weights(RESNET)
    model = et.TextureClassifier(tsallis_cnn(RESNET, [0.5, 2])).fit(*tiles(5))
    model.save(tmp_path / "a.model")
    loaded = et.TextureClassifier.load(tmp_path / "a.model")
    assert len(loaded.model_.extraction.extractors) == 2
    assert loaded.score(*tiles(3, start=8)) > 0.85
