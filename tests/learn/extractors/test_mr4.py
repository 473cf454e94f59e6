import numpy as np
import skimage.data
from scipy import ndimage

from entrotex.learn.extractors.mr4 import FilterResponses, filter_bank
from entrotex.learn.inputs.picture import Picture

TILE = skimage.data.gravel()[:30, :32]


def responses(grey, valid=None, points=TILE.size):
    picture = Picture(np.dstack([grey] * 3), valid)
    return FilterResponses(points=points)([picture]).reshape(4, -1)


def test_the_bank_has_fourteen_normalised_filters():
    bank = filter_bank(4.0)
    assert bank.shape == (14, 49, 49)
    np.testing.assert_allclose(bank.sum(axis=(1, 2)), 0, atol=1e-6)
    np.testing.assert_allclose(np.abs(bank).sum(axis=(1, 2)), 1, rtol=1e-5)


def test_equals_filtering_the_whole_image():
    standard = (TILE - TILE.mean()) / TILE.std()
    whole = np.array([ndimage.correlate(standard, each).ravel() for each in filter_bank(4.0)])
    four = np.array([abs(whole[:6]).max(axis=0), abs(whole[6:12]).max(axis=0), *whole[12:]])
    length = np.linalg.norm(four, axis=0)
    expected = four * np.log(1 + length / 0.03) / length
    np.testing.assert_allclose(np.sort(responses(TILE)), np.sort(expected), atol=1e-4)


def test_a_quarter_turn_changes_no_response():
    turned = responses(np.rot90(TILE))
    np.testing.assert_allclose(np.sort(turned), np.sort(responses(TILE)), atol=1e-4)


def test_masked_pixels_do_not_count():
    valid = TILE > 90
    assert np.array_equal(responses(TILE * valid, valid), responses(TILE, valid))


def test_a_single_flat_pixel_responds_to_nothing():
    assert not responses(TILE[:1, :1], points=5).any()
