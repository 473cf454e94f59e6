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


@given(sides, sides, st.integers(1, 9))
def test_the_layers_of_the_perceptron(rows, columns, count):
    coarse, fine = planes(5, rows // 2 + 1, columns // 2 + 1), planes(count, rows, columns)
    first, second = planes(count, 5), planes(5, 3)
    hidden = interpolated(coarse, (rows, columns)) + np.tensordot(first.T, fine, 1)
    np.testing.assert_allclose(pyramid.refined(coarse, fine, first), hidden, atol=1e-4)
    scores = pyramid.class_scores(coarse, fine, first, second)
    np.testing.assert_allclose(scores, np.tensordot(second.T, hidden.clip(0), 1), atol=1e-4)
    values = np.array([3, 200, 7], np.uint8)
    np.testing.assert_array_equal(pyramid.winners(scores, values), values[scores.argmax(axis=0)])
