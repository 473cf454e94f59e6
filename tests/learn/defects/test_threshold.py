import numpy as np
import pytest

from entrotex.learn.defects.threshold import Calibration

TAILS = {
    "even": lambda rng, size: rng.uniform(1, 2, size),
    "skewed": lambda rng, size: rng.gumbel(1, 0.15, size),
    "heavy": lambda rng, size: 1 + 0.1 * rng.lognormal(0, 1, size),
}


def calibration(scores, groups=None, cells=500):
    groups = np.arange(len(scores)) if groups is None else groups
    return Calibration(np.asarray(scores, float), groups, np.full(len(scores), cells), 0.1)


@pytest.mark.parametrize("tail", TAILS)
@pytest.mark.parametrize(("count", "asked"), [(4, 0.05), (16, 0.05), (39, 0.05), (299, 0.1)])
def test_the_promise_holds_on_new_images(tail, count, asked):
    rng = np.random.default_rng(0)
    new = TAILS[tail](rng, 20_000)
    trials = [calibration(TAILS[tail](rng, count)) for _ in range(400)]
    rate = np.mean([(new > each.threshold(asked)).mean() for each in trials])
    assert rate <= np.mean([each.promise(asked) for each in trials]) + 0.008
    assert count < 2 / asked - 1 or rate >= asked - 0.008, "it is stricter than it was asked to be"


def test_few_images_promise_less_and_get_a_wider_margin():
    few = calibration([3.0, 3.1, 3.2])
    assert (few.promise(0.05), few.promise(0.3)) == (0.25, 0.3)
    assert few.threshold(0.25) == pytest.approx(3.2)
    assert few.threshold(0.01) > few.threshold(0.05) > 3.2
    assert calibration([3.2]).threshold(0.05) > few.threshold(0.05) + 1


def test_a_lucky_few_do_not_set_a_low_threshold_but_many_may():
    assert calibration(np.linspace(1, 2, 19)).threshold(0.05) == pytest.approx(3, abs=0.01)
    assert calibration(np.linspace(1, 2, 39)).threshold(0.05) < 2


def test_copies_add_nothing():
    scores = np.random.default_rng(0).uniform(1, 2, 30)
    groups = np.append(np.arange(30), [scores.argmin()] * 200)
    once, repeated = calibration(scores), calibration(scores[groups], groups)
    for rate in (0.01, 0.1):
        assert repeated.threshold(rate) == pytest.approx(once.threshold(rate))
        assert repeated.promise(rate) == once.promise(rate)


def test_outliers_are_suspects_and_raise_the_threshold_only_to_a_ceiling():
    scores = [*np.linspace(2, 3.3, 14), 7, 9]
    spoilt = calibration(scores)
    assert np.flatnonzero(spoilt.suspects).tolist() == [14, 15]
    assert 4 < spoilt.threshold(0.05) < 6 and spoilt.promise(0.05) == pytest.approx(3 / 17)


def test_many_images_with_a_long_tail_keep_a_strict_promise():
    rng = np.random.default_rng(0)
    known, new = calibration(rng.gumbel(1.5, 0.6, 2000)), rng.gumbel(1.5, 0.6, 100_000)
    assert known.suspects.mean() > 0.005 and known.promise(0.002) == 0.002
    assert (new > known.threshold(0.002)).mean() < 0.004


def test_a_good_image_that_is_merely_the_worst_is_no_suspect():
    assert not calibration([*np.linspace(1.6, 1.9, 15), 3.4]).suspects.any()


def test_a_larger_image_gets_no_more_false_alarms():
    rng = np.random.default_rng(0)
    known = calibration(rng.exponential(0.1, (399, 500)).max(axis=1) + 1)
    large = rng.exponential(0.1, (300, 20_000)).max(axis=1) + 1
    assert (large > known.threshold(0.05)).mean() > 0.5
    assert (large > known.threshold(0.05, 20_000)).mean() < 0.08


def test_even_warmth_is_forgiven_only_in_far_larger_images_and_only_so_far():
    known = calibration(np.linspace(1, 3, 50))

    def rise(cells, warmth):
        return known.threshold_for(np.full(cells, warmth), 0.05) - known.threshold(0.05, cells)

    assert [rise(500, 1), rise(50_000, 1), rise(50_000, 9)] == pytest.approx([0, 1, 1.5])
