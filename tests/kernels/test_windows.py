import math

import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from entrotex.kernels.windows import choice
from entrotex.kernels.windows.comparing import sum_by_comparing
from entrotex.kernels.windows.exchanging import sum_by_exchanging
from entrotex.kernels.windows.layout import Windows
from entrotex.kernels.windows.sums import Sum
from entrotex.kernels.windows.sweeping import sum_by_sweeping
from entrotex.measures.family import Measure
from entrotex.texture import window_histograms
from entrotex.texture.window_histograms import WindowHistograms


def random_windows(seed, layers, largest):
    """Patches that are flat, smooth, noisy or excluded, so that counts are small and large."""
    rng = np.random.default_rng(seed)
    boxes = rng.integers(1, np.add(largest, 1), (layers, 3))
    shape = tuple(rng.integers(1, [4, 12, 80 if largest[1] < 9 else 36]).tolist())
    tile = (layers, *(boxes.max(axis=0) + shape - 1 + rng.integers(0, 2, 3)))
    levels = int(rng.choice([2, 40, 300, 1100]))
    codes = rng.integers(0, levels, tile, np.int32)
    for spread in (1, 1, 5):
        _, _, top, left = rng.integers(0, tile) // 2
        patch = codes[:, :, top : top + 25, left : left + 25]
        patch[:] = (rng.integers(levels) + patch % spread) % levels
    codes[rng.random(tile) < rng.choice([0, 0.1, 0.6, 0.95])] = -1
    whole = levels if seed % 2 else levels // 2
    return Windows(codes, tuple(map(tuple, boxes.tolist())), shape, levels, whole, 2 - seed % 2)


def each_histogram(windows):
    for z, y, x in np.ndindex(windows.shape):
        parts = [
            layer[z : z + depth, y : y + height, x : x + width].ravel()
            for layer, (depth, height, width) in zip(windows.codes, windows.boxes, strict=True)
        ]
        yield np.bincount(np.concatenate(parts) + 1, minlength=windows.levels + 1)[1:]


@pytest.mark.parametrize("seed", range(16))
@pytest.mark.parametrize(
    ("layers", "largest"), [(1, (1, 7, 7)), (1, (1, 40, 40)), (1, (5, 8, 8)), (3, (2, 20, 20))]
)
def test_every_kernel_sums_any_table_exactly(layers, largest, seed):
    windows = random_windows(seed, layers, largest)
    rng = np.random.default_rng(seed)
    limit = 2**62 // windows.size
    terms = rng.integers(-limit, limit, (windows.step, windows.size + 1))
    terms[:, 0] = 0
    offset, divisor = rng.integers(0, 2**40, windows.size + 1), rng.random(windows.size + 1)
    is_split = (np.arange(windows.levels) >= windows.whole_levels).astype(int)
    expected = [
        (offset[counts.sum()] + terms[is_split, counts].sum()) / divisor[counts.sum()]
        for counts in each_histogram(windows)
    ]
    comparing = [sum_by_comparing] if largest == (1, 7, 7) else []
    for kernel in (sum_by_exchanging, sum_by_sweeping, *comparing):
        found = windows.crop(kernel(windows, Sum(terms, offset, divisor)))
        assert_array_equal(found.ravel(), expected, err_msg=kernel.__name__)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(("layers", "largest"), [(1, (1, 3, 3)), (1, (1, 40, 40)), (2, (3, 8, 8))])
def test_blends_and_norms_equal_the_entropies_of_the_histograms(layers, largest, seed):
    windows = random_windows(seed, layers, largest)
    codes, boxes, shape, levels, whole = list(vars(windows).values())[:5]
    histograms = WindowHistograms(codes, np.array(boxes), shape, levels, whole)
    outcomes = [np.r_[c[:whole], c[whole:] / 2, c[whole:] / 2] for c in each_histogram(windows)]
    for name, q in (("pal_pal", 2), ("gaussian_log", 2), ("renyi", 700), ("renyi", math.inf)):
        with np.errstate(invalid="ignore"):
            found = Measure(name, q)(histograms, levels)
        expected = [naive.entropy(counts, name, q) for counts in outcomes]
        assert_allclose(found.ravel(), expected, rtol=1e-11, atol=1e-13, err_msg=name)


def test_wide_windows_are_swept_only_where_they_hold_few_levels():
    noise = np.random.default_rng(0).integers(0, 256, (1, 1, 80, 80), np.int32)
    kernels = [
        choice.fastest_kernel(Windows(codes, ((1, 31, 31),), (1, 50, 50), 256, 256, 1))
        for codes in (noise, noise // 16)
    ]
    assert kernels == [sum_by_exchanging, sum_by_sweeping]


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(("layers", "largest"), [(1, (1, 4, 4)), (1, (1, 40, 40)), (2, (3, 8, 8))])
def test_blends_alone_give_the_bits_of_a_table_and_blends(layers, largest, seed, monkeypatch):
    windows = random_windows(seed, layers, largest)
    codes, boxes, shape, levels, whole = list(vars(windows).values())[:5]
    if seed % 3:  # so that even large windows are full
        np.abs(codes, out=codes)
        codes[..., :2] = -1
    found = []
    for alone in (False, True):
        monkeypatch.setattr(window_histograms, "is_mostly_blended", lambda _, alone=alone: alone)
        histograms = WindowHistograms(codes, np.array(boxes), shape, levels, whole)
        found.append([histograms.exponential_complement(power) for power in (1, 2)])
    assert_array_equal(*found)


def test_blends_work_alone_under_a_speckled_mask_but_not_beside_an_outline():
    speckled = -(np.random.default_rng(0).random((1, 1, 200, 200)) < 0.05).astype(np.int32)
    outlined = np.zeros_like(speckled)
    outlined[..., :100] = -1
    for codes, expected in ((speckled, True), (outlined, False)):
        windows = Windows(codes, ((1, 9, 9),), (1, 192, 192), 1, 1, 1)
        assert choice.is_mostly_blended(windows) == expected
