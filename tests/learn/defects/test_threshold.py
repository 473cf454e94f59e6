import numpy as np
import pytest

from entrotex.learn.defects.features import RECIPES
from entrotex.learn.defects.threshold import Calibration

WIDTH = 0.33


def calibrated(scores, groups=None, tail=(WIDTH, 0, 3)):
    groups = np.arange(len(scores)) if groups is None else groups
    return Calibration(scores, groups, 400, *tail)


def usual(rng, count):
    return rng.uniform(1, 1.4) + rng.exponential(WIDTH, count)


@pytest.mark.parametrize("count", [4, 16, 60])
def test_few_good_images_keep_near_the_stated_rate(count):
    rng = np.random.default_rng(0)
    surfaces = (usual(rng, 1000) for _ in range(200))
    rates = [(each[count:] > calibrated(each[:count]).threshold(0.05)).mean() for each in surfaces]
    assert 0.01 < np.mean(rates) < 0.06


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("width", [0.12, 0.3])
def test_the_threshold_follows_the_spread_of_the_good_images(recipe, width):
    """One width for all surfaces would miss the defects of parts that are much alike."""
    draws = np.random.default_rng(0).exponential(width, (200, 16))
    thresholds = [calibrated(1 + e, tail=RECIPES[recipe].tail).threshold(0.05) for e in draws]
    assert 0.01 < np.exp((1 - np.array(thresholds)) / width).mean() < 0.1


@pytest.mark.parametrize("rate", [0.05, 0.2])
def test_many_good_images_keep_it_whatever_their_distribution(rate):
    rng = np.random.default_rng(0)
    new = 1 + rng.pareto(2, 20000)
    thresholds = [calibrated(1 + rng.pareto(2, 299)).threshold(rate) for _ in range(100)]
    assert np.mean([(new > each).mean() for each in thresholds]) == pytest.approx(rate, rel=0.15)


@pytest.mark.parametrize("count", [8, 16, 200])
def test_no_single_image_decides_and_an_odd_one_is_a_suspect(count):
    scores = usual(np.random.default_rng(1), count)
    before, after = calibrated(scores), calibrated(np.append(scores, 500))
    assert after.threshold(0.05) == pytest.approx(before.threshold(0.05), rel=0.08)
    assert after.suspects[-1] and after.suspects[:-1].sum() <= 1


def test_false_alarms_that_join_the_good_images_leave_the_threshold():
    scores = np.linspace(1, 2, 16)
    before = calibrated(scores).threshold(0.05)
    after = calibrated(np.append(scores, [before + 0.5] * 3)).threshold(0.05)
    assert after == pytest.approx(before, rel=0.01)


def test_the_threshold_rises_as_the_rate_falls_and_as_the_area_grows():
    calibration = calibrated(usual(np.random.default_rng(0), 40))
    assert (np.diff([*map(calibration.threshold, np.geomspace(0.5, 1e-4, 50))]) > 0).all()
    assert calibration.threshold(0.05, 100) == calibration.threshold(0.05)
    assert calibration.threshold(0.05, 4000) == pytest.approx(calibration.threshold(0.005))


def test_a_group_counts_once():
    scores = usual(np.random.default_rng(0), 12)
    groups = np.arange(12).repeat([30] + [1] * 11)
    once, repeated = calibrated(scores), calibrated(scores[groups], groups)
    assert repeated.threshold(0.5) == pytest.approx(once.threshold(0.5), rel=0.03)
    assert repeated.threshold(0.05) == pytest.approx(once.threshold(0.05), rel=0.1)
    assert repeated.promise(1e-4) == pytest.approx(1 / 13)
