"""Georeferenced rasters, through rasterio. They are read window by window, so size is no limit."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.enums import ColorInterp, Compression, MaskFlags
from rasterio.windows import Window

from entrotex.arrays.bands import RGB
from entrotex.arrays.image import Image
from entrotex.arrays.place import Place
from entrotex.arrays.regions import Region, whole
from entrotex.arrays.storage import OnDisk, Read
from entrotex.arrays.validity import excluding
from entrotex.io.formats import reading

CACHE_BYTES = 64 * 2**20
_RGB = [ColorInterp.red, ColorInterp.green, ColorInterp.blue]


def read(path: Path, indices: bool) -> Image:
    with _opened(path) as file:
        roles = dict(zip(file.indexes, file.colorinterp, strict=True))
        bands = [band for band, role in roles.items() if role != ColorInterp.alpha]
        alpha = [band for band in roles if band not in bands]
        palette = None
        if roles[1] == ColorInterp.palette and not indices:
            palette = np.array(list(file.colormap(1).values()), np.uint8)[:, :3]
        names = [roles[band].name if roles[band] in _RGB else f"band {band}" for band in bands]
        if palette is not None:
            names = list(RGB)
        dtype = np.dtype(
            np.uint8 if palette is not None else file.dtypes[0].replace("_int16", "64")
        )
        opener = partial(_reader, path.absolute(), bands, alpha, palette)
        every_band = tuple(range(len(names)))
        values = OnDisk(opener, whole(file.shape), every_band, dtype, file.block_shapes[0])
        a, b, c, d, e, f = file.transform[:6]
        affine = np.array([[a, b, 0, c], [d, e, 0, f], [0, 0, 1, 0], [0, 0, 0, 1]])
        return Image(
            values,
            bands=tuple(names) if names[1:] else (),
            place=Place(None if file.transform.is_identity else affine, _placement(file)),
            lossy=file.compression == Compression.jpeg,
        )


def _placement(file: Any) -> dict[str, Any]:
    points, points_crs = file.gcps
    if points:
        return {"crs": points_crs, "gcps": points, "rpcs": file.rpcs}
    transform = None if file.transform.is_identity else file.transform
    return {"crs": file.crs, "transform": transform, "rpcs": file.rpcs}


@contextmanager
def _reader(
    path: Path, bands: list[int], alpha: list[int], palette: np.ndarray | None
) -> Iterator[Read]:
    def read(region: Region, indices: tuple[int, ...]) -> np.ndarray:
        window = Window.from_slices(*region)
        chosen = [bands[index] for index in indices] if palette is None else bands[:1]
        with reading(path):
            values = np.moveaxis(file.read(chosen, window=window), 0, -1)
            excluded = np.zeros(values.shape, bool)
            for index, band in enumerate(chosen):
                if not {MaskFlags.all_valid, MaskFlags.alpha} & {*file.mask_flag_enums[band - 1]}:
                    excluded[..., index] = file.read_masks(band, window=window) == 0
            # GDAL's masks heed alpha only in files of two or four bands without nodata.
            for band in alpha:
                excluded[file.read(band, window=window) == 0] = True
        if palette is None:
            return excluding(values, excluded)
        return excluding(palette[:, indices][values[..., 0]], excluded[..., 0])

    with ExitStack() as stack:
        with reading(path):
            file = stack.enter_context(_opened(path))
        yield read


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    with rasterio.Env(GDAL_CACHEMAX=CACHE_BYTES), rasterio.open(path.absolute()) as file:
        yield file
