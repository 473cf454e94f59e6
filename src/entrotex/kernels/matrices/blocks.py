"""Voxels are read and written in blocks of one vector."""

from typing import Any

import numpy as np

from entrotex.kernels.intrinsics import as_stored, load, store, widened
from entrotex.kernels.jit import helper

LANES = 16


@helper
def load_block(array: np.ndarray, index: int) -> Any:
    """LANES elements as int32. The array may be int16, which halves the wait for memory."""
    return widened(load(array, index, LANES))


@helper
def store_block(array: np.ndarray, index: int, block: Any) -> None:
    """Write a block of int32 to an array of any signed integers."""
    store(array, index, as_stored(block, array))
