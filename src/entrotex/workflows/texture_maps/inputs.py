"""What is settled of an image before its first block is mapped: its grid, limits and range."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np

from entrotex.arrays.bands import numbered
from entrotex.arrays.blocks import Block, block_shape, map_blocks
from entrotex.arrays.image import Image
from entrotex.arrays.validity import included
from entrotex.arrays.value_range import Range
from entrotex.progress import Monitor
from entrotex.texture.preparation.resampling import Resampling
from entrotex.texture.preparation.resegmentation import range_of_inliers
from entrotex.texture.settings import TextureSettings
from entrotex.workflows.bands import Band, one_band
from entrotex.workflows.texture_maps.operators import within


@dataclass(frozen=True)
class BandReader:
    """Passes, block by block, over all the frames of one `band`."""

    image: Image
    band: Band
    texture: TextureSettings
    workers: int | None
    monitor: Monitor

    def limits(self) -> Range | None:
        """The values that re-segmentation keeps."""
        limits, sigmas = self.texture.resegment, self.texture.outliers
        if sigmas is None:
            return limits
        low, high = range_of_inliers(partial(self._fold, limits), sigmas)
        return (max(low, limits[0]), min(high, limits[1])) if limits else (low, high)

    def span(self, limits: Range | None) -> Range | None:
        return self.texture.span_binning.span(self.image, partial(self._fold, limits))

    def _fold(self, limits: Range | None, summarize: Callable, combine: Callable) -> Any:
        """Like `Image.fold`."""
        image = self.image if self.band is None else self.image.band(self.band)
        blocks = map_blocks(
            partial(_fold_block, limits, summarize, combine),
            image,
            block_shape(image.shape),
            workers=self.workers,
            monitor=self.monitor,
            description="Reading",
        )
        return reduce(combine, (summary for _, summary in blocks))


def _fold_block(limits: Range | None, summarize: Callable, combine: Callable, block: Block) -> Any:
    frames = (within(frame.grey(), limits) for _, frame in block.image.frames())
    return reduce(combine, (frame.fold(summarize, combine) for frame in frames))


def includes_any(mask: Any) -> bool:
    blocks = map_blocks(_has_marks, Image(mask), block_shape(mask.shape), workers=1)
    return any(marked for _, marked in blocks)


def _has_marks(block: Block) -> bool:
    return bool(included(block.image.values).any())


def resampled(image: Image, bands: Sequence[Band], resampling: Resampling) -> Image:
    """These bands of every frame on the new grid, in memory."""
    frames = [
        np.ma.stack([resampling.whole(one_band(frame, band)).as_array() for band in bands], -1)
        for _, frame in image.frames()
    ]
    shape = (*image.values.shape[: len(image.frame_axes)], *frames[0].shape)
    values = np.ma.MaskedArray(np.ma.stack(frames).reshape(shape), fill_value=0)
    origins, steps = zip(*((axis.origin, axis.step) for axis in resampling.axes), strict=True)
    return replace(
        image,
        values=values if bands[1:] else values[..., 0],
        mask=None,
        bands=numbered(len(bands)) if bands[1:] else (),
        spacing=resampling.spacing,
        place=image.place.regridded(origins, steps),
    )
