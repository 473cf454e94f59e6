import numpy as np
import pytest
from numpy.testing import assert_array_equal

from entrotex.arrays.value_range import Tails


@pytest.mark.parametrize("dtype", [np.int16, np.uint64, np.float32, bool])
@pytest.mark.parametrize(("size", "length"), [(129, 2), (5003, 7), (70_001, 71)])
def test_tails_are_the_ends_of_the_sorted_values(dtype, size, length):
    noise = np.random.default_rng(size).integers(0, 30_000, size)
    for values in (noise, noise % 3, np.sort(noise), np.sort(noise)[::-1]):
        values = values.astype(dtype)
        tails, ordered = Tails.of(length, values, None), np.sort(values)
        assert_array_equal(tails.lowest, ordered[:length])
        assert_array_equal(tails.highest, ordered[::-1][:length])
