"""Where tokens are computed and pooled. Only what is kept of them has to leave a GPU."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

Result = TypeVar("Result")


class Processor:
    """The calling thread, with NumPy's arrays."""

    batch_size = 8  # Images that go through a layer before the next one's weights are fetched
    einsum: Callable[..., Any] = staticmethod(np.einsum)

    def compute(self, job: Callable[[], Result]) -> Result:
        """The processor's own arrays are used only within a job."""
        return job()

    def send(self, array: np.ndarray) -> Any:
        return array

    def fetch(self, array: Any) -> np.ndarray:
        return array
