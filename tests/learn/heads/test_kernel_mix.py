from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from blobs import blobs
from sklearn.linear_model import RidgeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_info

from entrotex.learn.heads.kernel_mix import KernelMix
from entrotex.learn.heads.mix import evidence, tuning


@parametrize_with_checks([KernelMix()])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_large_collections_get_the_same_model(monkeypatch):
    (X, y), (fresh, _) = blobs([100] * 4), blobs([100] * 4, seed=1)
    small = KernelMix().fit(X, y).predict_proba(fresh)
    monkeypatch.setattr(tuning, "TUNING_SAMPLES", (40, 40))
    large = KernelMix().fit(X, y).predict_proba(fresh)
    assert np.mean(small.argmax(axis=1) == large.argmax(axis=1)) > 0.97
    assert np.abs(small - large).mean() < 0.02


def test_a_block_of_noise_is_dropped():
    X, y = blobs([30] * 4, spread=1)
    X = np.hstack([np.random.default_rng(1).normal(size=(120, 40)), X])
    head = KernelMix([40, 60]).fit(X, y)
    assert head.block_weights_[0] < 0.05
    assert head.block_weights_.sum() == pytest.approx(1)


def test_one_narrow_block_is_singled_out_among_thirty():
    def bands(seed):
        X = np.random.default_rng(seed).normal(size=(len(y), 3000 + 30 * 6))
        X[:, -6:] += 4 * y[:, None]
        return X

    y = np.repeat([0, 1], 6)
    head = KernelMix([1000] * 3 + [6] * 30).fit(bands(0), y)
    assert head.block_weights_.argmax() == 32
    assert np.mean([head.score(bands(seed), y) for seed in range(1, 11)]) > 0.98


def test_with_one_row_a_class_a_block_that_few_factors_rule_counts_least():
    def rows(per_class, seed):
        X, y = blobs([per_class] * 12, width=300, spread=1.5, seed=seed)
        light = np.random.default_rng(seed).normal(size=(len(y), 1))
        return np.hstack([X, np.tile(light, 50), np.ones((len(y), 5))]), y

    head = KernelMix([300, 50, 5]).fit(*rows(1, 0))
    assert head.block_weights_[0] > 0.95
    assert head.blocks_used_.tolist() == [True, True, False]
    assert head.score(*rows(20, 1)) > 0.95


def test_an_optional_block_is_dropped_only_if_it_weighs_little():
    X, y = blobs([20] * 4, width=60, spread=2, seed=0)
    X[:, 40:] += np.random.default_rng(0).normal(0, 7, (80, 20))
    weights = KernelMix([40, 20]).fit(X, y).block_weights_
    assert 0 < weights[1] < evidence.LEAST_OPTIONAL_SHARE
    for optional, used in ((slice(1, 2), [True, False]), (slice(0, 1), [True, True])):
        assert KernelMix([40, 20]).fit(X, y, optional=[optional]).blocks_used_.tolist() == used


def test_subsets_have_pairs_among_hundreds_of_classes():
    y = np.repeat(np.arange(400), 50)
    subsets = evidence.small_subsets(y)
    assert sum(map(len, subsets)) <= evidence.TOTAL_ROWS + evidence.SUBSET_ROWS
    assert all(len(rows) > 5 * len(np.unique(y[rows])) for rows in subsets)


def test_probabilities_are_calibrated():
    head = KernelMix().fit(*blobs([40] * 8, spread=3.5))
    fresh, truth = blobs([400] * 8, spread=3.5, seed=1)
    probabilities = head.predict_proba(fresh)
    accuracy = np.mean(probabilities.argmax(axis=1) == truth)
    assert 0.4 < accuracy < 0.9
    assert probabilities.max(axis=1).mean() == pytest.approx(accuracy, abs=0.05)


def test_a_rare_class_is_not_swamped():
    known = blobs([200, 200, 8], width=600, spread=6)
    fresh, truth = blobs([200] * 3, width=600, spread=6, seed=1)
    plain = RidgeClassifier(1000).fit(*known).score(fresh, truth)
    assert KernelMix().fit(*known).score(fresh, truth) > plain + 0.1


def test_classes_of_one_example_hold_their_own_beside_classes_of_ten():
    fresh, truth = blobs([100] * 6, width=600, spread=2, seed=1)
    named = KernelMix().fit(*blobs([1, 1, 1, 10, 10, 10], width=600, spread=2)).predict(fresh)
    assert np.mean(named[truth < 3] == truth[truth < 3]) > 0.8
    assert np.mean(named[truth >= 3] == truth[truth >= 3]) > 0.9


@pytest.mark.filterwarnings("error")
def test_one_class_is_certain():
    X, y = blobs([5])
    assert KernelMix().fit(X, y, unlabelled=X + 1).predict_proba(X).tolist() == [[1]] * 5


def test_a_view_that_helps_is_used_and_one_that_misleads_is_not():
    X, y = blobs([6] * 12, width=200, spread=3)
    honest, _ = blobs([6] * 12, width=200, spread=3, seed=1)
    misleading, _ = blobs([6] * 12, width=200, spread=1, seed=2)
    views = np.stack([honest, np.roll(misleading, 6, axis=0)], axis=1)
    assert KernelMix().fit(X, y, views=views).views_used_.tolist() == [True, False]


def test_blocks_must_add_up():
    with pytest.raises(ValueError, match="add up to 5 features, not 60"):
        KernelMix([2, 3]).fit(*blobs([3, 3]))


def test_concurrent_fits_leave_the_users_threads_as_they_were():
    before = threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda size: KernelMix().fit(*blobs([size] * 3)), range(5, 45, 5)))
    assert threadpool_info() == before
