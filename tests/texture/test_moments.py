import numpy as np
import pytest
from skimage.measure import regionprops

from entrotex.texture.moments import Moments


def moments_of(mask, corner=0):
    pixels = np.pad(np.argwhere(mask) + corner, [(0, 0), (0, 1)], constant_values=1)
    return Moments((pixels.T @ pixels)[None].astype(float))


@pytest.mark.parametrize("shape", [(9, 14), (5, 6, 14)])
def test_a_region_far_from_the_origin_has_what_scikit_image_gives(shape):
    labels = np.random.default_rng(0).integers(0, 2, shape)
    spacing, far = (2.0, 0.5, 0.7)[-len(shape) :], 300_000
    ours, (theirs,) = moments_of(labels, far), regionprops(labels, spacing=spacing)
    assert ours.pixels[0] == theirs.num_pixels
    assert (ours.centres[0] - far) * spacing == pytest.approx(theirs.centroid)
    variances = np.linalg.eigvalsh(np.cov(theirs.coords_scaled.T, bias=True))[::-1]
    assert ours.axis_lengths(spacing)[0] == pytest.approx(4 * variances**0.5)


def test_a_line_has_no_width_unless_its_pixels_are_solid():
    diagonal, row = moments_of(np.eye(7), 10**5), moments_of(np.ones((1, 9)))
    assert diagonal.axis_lengths((0.3, 0.7))[0, 1] == 0
    turned = np.array([[0.6, -0.8], [0.8, 0.6], [0, 0]])
    assert row.axis_lengths(turned, solid=True)[0] == pytest.approx(np.array([9, 1]) * 4 / 12**0.5)
