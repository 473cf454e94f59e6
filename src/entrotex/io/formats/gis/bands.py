"""Read windows of some bands, with their nodata and their physical scale."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
from rasterio.enums import MaskFlags
from rasterio.windows import Window

from entrotex.arrays.regions import Region, whole
from entrotex.arrays.storage import OnDisk, Read
from entrotex.io.formats import reading
from entrotex.io.formats.gis.gdal import Dataset, offline


@dataclass(frozen=True)
class Band:
    """Band `number` of a dataset. `has_mask` says that it has nodata or a mask of its own."""

    dataset: Dataset
    number: int
    dtype: np.dtype
    has_mask: bool
    scale: float = 1.0
    offset: float = 0.0

    @property
    def is_scaled(self) -> bool:
        return (self.scale, self.offset) != (1, 0)


def bands_of(dataset: Dataset, file: Any, scaled: bool = True) -> list[Band]:
    facts = zip(file.dtypes, file.mask_flag_enums, file.scales, file.offsets, strict=True)
    return [
        Band(
            dataset,
            number,
            np.dtype(dtype.replace("complex_int16", "complex64")),
            not {MaskFlags.all_valid, MaskFlags.alpha} & {*flags},
            *((scale, offset) if scaled else ()),
        )
        for number, (dtype, flags, scale, offset) in enumerate(facts, 1)
    ]


def on_disk(file: Any, bands: Sequence[Band], alpha: Sequence[Band] = ()) -> OnDisk:
    """The `bands`, which lie on the grid of `file`, less the pixels that `alpha` makes clear."""
    dtype = np.result_type(*{np.float64 if band.is_scaled else band.dtype for band in bands})
    opener = partial(_reader, tuple(bands), tuple(alpha), dtype)
    return OnDisk(opener, whole(file.shape), tuple(range(len(bands))), dtype, file.block_shapes[0])


@contextmanager
def _reader(bands: tuple[Band, ...], alpha: tuple[Band, ...], dtype: np.dtype) -> Iterator[Read]:
    files: dict[Dataset, Any] = {}

    def file_of(band: Band) -> Any:
        if band.dataset not in files:
            files[band.dataset] = stack.enter_context(band.dataset.open())
        return files[band.dataset]

    def stored(chosen: Sequence[Band], window: Window) -> np.ndarray:
        """Bands of one type in one call, so that interleaved ones are decoded once."""
        runs = (list(run) for _, run in groupby(chosen, lambda band: (band.dataset, band.dtype)))
        planes = [
            file_of(run[0]).read([band.number for band in run], window=window) for run in runs
        ]
        return np.concatenate(planes) if planes[1:] else planes[0]

    def read(region: Region, indices: tuple[int, ...]) -> np.ndarray:
        window, chosen = Window.from_slices(*region), [bands[index] for index in indices]
        with reading(bands[0].dataset.path), offline():
            values = stored(chosen, window).astype(dtype, copy=False)
            excluded = np.zeros(values.shape, bool)
            for band, plane, missing in zip(chosen, values, excluded, strict=True):
                if band.has_mask:
                    missing |= file_of(band).read_masks(band.number, window=window) == 0
                if band.is_scaled:
                    plane *= band.scale
                    plane += band.offset
            # GDAL's masks heed alpha only in files of two or four bands without nodata.
            if alpha:
                excluded |= (stored(alpha, window) == 0).any(axis=0)
        values = np.ma.MaskedArray(values, excluded, fill_value=0) if excluded.any() else values
        return np.moveaxis(values, 0, -1)

    with ExitStack() as stack:
        yield read
