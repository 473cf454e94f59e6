import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.feature import hessian_matrix_eigvals

from entrotex.kernels import pyramid

sides = st.integers(1, 37)


def planes(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def interpolated(coarse, shape):
    at = np.indices(shape) / 2
    return np.array([ndimage.map_coordinates(e, at, order=1, mode="nearest") for e in coarse])


@given(sides, sides)
def test_blurring_and_reducing(rows, columns):
    values, taps = planes(2, rows, columns), np.array([1, 4, 6, 4, 1]) / 16
    expected = ndimage.correlate(values, np.outer(taps, taps)[None], mode="mirror")
    np.testing.assert_allclose(pyramid.blurred(values), expected, atol=1e-5)
    np.testing.assert_allclose(pyramid.reduced(values), expected[:, ::2, ::2], atol=1e-5)


@given(sides, sides, st.integers(0, 1))
def test_expanding(rows, columns, spare):
    coarse = planes(2, (rows + 1) // 2 + spare, (columns + 1) // 2 + spare)
    expected = interpolated(coarse, (rows, columns))
    np.testing.assert_allclose(pyramid.expanded(coarse, (rows, columns)), expected, atol=1e-5)


@given(sides, sides)
def test_derivatives(rows, columns):
    plane, slope, bend, same = planes(rows, columns), [-0.5, 0, 0.5], [1, -2, 1], [0, 1, 0]

    def filtered(down, across):
        return ndimage.correlate(plane, np.outer(down, across), mode="nearest")

    hessian = [filtered(bend, same), filtered(slope, slope), filtered(same, bend)]
    length = np.hypot(filtered(slope, same), filtered(same, slope))
    expected = [length, *hessian_matrix_eigvals(hessian)]
    np.testing.assert_allclose(pyramid.derivatives(plane), expected, atol=1e-4)


@given(sides, sides, st.sampled_from([1, 2, 16]))
def test_values_at_pixels_within_and_past_the_nodes(rows, columns, step):
    nodes, pixels = (
        planes(3, rows, columns),
        np.random.default_rng(0).integers(40 * step, size=(50, 2)),
    )
    expected = [ndimage.map_coordinates(e, pixels.T / step, order=1, mode="nearest") for e in nodes]
    np.testing.assert_allclose(pyramid.at_pixels(nodes, step, pixels).T, expected, atol=1e-5)


def test_compressing():
    values = planes(2, 9, 50) * np.logspace(-3, 3, 50, dtype=np.float32)
    expected = 2.5 * np.arcsinh(values / 2.5)
    np.testing.assert_allclose(pyramid.compressed(values, 2.5), expected, atol=1e-5)
