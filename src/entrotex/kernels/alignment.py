"""Scratch space for vectors."""

from typing import Any

import numpy as np

_CACHE_LINE = 64  # bytes


def aligned_zeros(size: int, dtype: Any) -> np.ndarray:
    """Zeros that begin a cache line, so that no vector straddles two."""
    raw = np.zeros(size + _CACHE_LINE, dtype)
    return raw[-raw.ctypes.data % _CACHE_LINE // raw.itemsize :][:size]
