import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.special import softmax

from entrotex.kernels import layers
from entrotex.learn.extractors.dense.grid import node_count

sides = st.integers(1, 140)


def values(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


@given(st.integers(1, 20), sides, st.integers(1, 5))
def test_the_logits_are_those_of_the_interpolated_features(rows, columns, count):
    steps, at = [2**level for level in range(6)], np.indices((rows, columns))
    levels = [values(count, node_count(rows, step), node_count(columns, step)) for step in steps]
    first, bias, second, last = values(6, count, 5), values(5), values(5, 3), values(3)
    features = [
        [ndimage.map_coordinates(plane, at / step, order=1) for plane in planes]
        for step, planes in zip(steps, levels, strict=True)
    ]
    hidden = np.einsum("lpyx,lpu->yxu", features, first) + bias
    found = layers.pyramid_logits([np.split(e, [1]) for e in levels], first, bias, second, last)
    np.testing.assert_allclose(np.moveaxis(found, 0, -1), hidden.clip(0) @ second + last, atol=1e-4)


@given(sides, st.sampled_from([0.1, 3, 1e4]))
def test_probabilities_and_winners(columns, scale):
    logits, names = scale * values(3, 4, columns), np.array([3, 200, 7], np.uint8)
    np.testing.assert_allclose(layers.probabilities(logits), softmax(logits, axis=0), atol=1e-5)
    np.testing.assert_array_equal(layers.winners(logits, names), names[logits.argmax(axis=0)])
