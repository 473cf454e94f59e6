import numpy as np
import pytest
import skimage.data
from skimage.feature import graycomatrix

from entrotex import InputError, entropy
from entrotex.learn.extractors.pair_entropy import PairEntropy
from entrotex.learn.inputs.picture import Picture

TILE = skimage.data.brick()[:64, :64]


def picture(grey, valid=None):
    return Picture(np.dstack([grey] * 3), valid)


@pytest.mark.parametrize("measure", ["gaussian", "shannon", "renyi", "tsallis", "pal_pal"])
def test_is_the_mean_entropy_of_four_matrices(measure):
    # scikit-image measures a diagonal along itself.
    matrices = [graycomatrix(TILE, [31 * 2 ** (k % 2 / 2)], [k * np.pi / 4]) for k in range(4)]
    expected = np.mean([entropy(matrix.ravel(), measure) for matrix in matrices])
    assert PairEntropy(measure)([picture(TILE)]).item() == pytest.approx(expected, rel=1e-12)


def test_the_default_is_the_logarithm_of_the_papers_number():
    printed = PairEntropy("gaussian")([picture(TILE)])
    np.testing.assert_allclose(PairEntropy()([picture(TILE)]), -np.log(1 - printed) / 2)


def test_the_vector_has_a_name_for_each_number():
    vector = PairEntropy("shannon", distances=[1, 31], by_angle=True)
    named = dict(zip(vector.columns()["pair entropy"], vector([picture(TILE)])[0], strict=True))
    far = [value for name, value in named.items() if "31 px" in name]
    assert np.mean(far) == pytest.approx(PairEntropy("shannon")([picture(TILE)]).item())


def test_masked_pixels_do_not_count():
    valid = np.broadcast_to(np.arange(64) < 48, TILE.shape)
    masked, cropped = PairEntropy()([picture(TILE, valid), picture(TILE[:, :48])])
    assert masked == pytest.approx(cropped)


def test_an_image_smaller_than_the_offset_is_refused():
    with pytest.raises(InputError, match="31 x 64 pixels hold no valid pairs 31 px apart"):
        PairEntropy()([picture(TILE[:31])])
