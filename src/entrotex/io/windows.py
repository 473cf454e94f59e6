"""Change what is read from a raster on disk, still without reading it."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial

import numpy as np

from entrotex.arrays.regions import Region
from entrotex.arrays.storage import OnDisk, Read

Step = Callable[[Read, Region, tuple[int, ...]], np.ndarray]


def read_through(values: OnDisk, step: Step) -> OnDisk:
    """`values`, whose reads go through `step`, which is given the original way to read."""
    return replace(values, open=partial(_open_through, values.open, step))


@contextmanager
def _open_through(opener: Callable[[], AbstractContextManager[Read]], step: Step) -> Iterator[Read]:
    with opener() as read:
        yield partial(step, read)
