"""Deal images out to workers, a few at a time."""

import math
from collections.abc import Iterator, Sequence
from typing import TypeVar

from entrotex.io.sources import Source
from entrotex.learn.inputs.samples import Sample
from entrotex.learn.inputs.snapshot import Snapshot
from entrotex.parallel import worker_count

CHUNK_BYTES = 2**21  # Large images go one by one, so that few are in memory at a time.

Item = TypeVar("Item", bound=Sample | Snapshot)


def chunked(images: Sequence[Item], most: int) -> Iterator[list[Item]]:
    """Runs of so many images; of fewer if they are large, or if cores would idle."""
    most = min(most, math.ceil(len(images) / worker_count()))
    chunk, size = [], 0
    for image in images:
        chunk.append(image)
        size += _stored_bytes(image)
        if len(chunk) >= most or size >= CHUNK_BYTES:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _stored_bytes(image: Sample | Snapshot) -> int:
    content = image.sample.image if isinstance(image, Snapshot) else image.image
    if isinstance(content, Source):
        return sum(stamp[0] for stamp in content.stamps if stamp)
    return getattr(content, "nbytes", 0)
