"""From an image on disk to its texture maps on disk."""

import math
import shutil
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

import entrotex
from entrotex.arrays.quantization import Quantization
from entrotex.errors import InputError
from entrotex.io.masks import included, open_mask
from entrotex.io.output import whole_file
from entrotex.io.raster import Raster, as_grey
from entrotex.io.sources import Source
from entrotex.io.stores import Layout, Store, block_shape, create_store, store_format
from entrotex.io.stores.preview import PreviewStore
from entrotex.parallel import active_client

# Maps of more values than this are streamed. Below it, importing Dask would be most of the time.
IN_MEMORY_VALUES = 2**24
# Past this, the list of tasks alone would fill a laptop's memory.
MAX_VALUES = 10**11


@dataclass(frozen=True)
class MapJob:
    """What to map: `features` by `glcm_map`, or if there are none, `measure` by `entropy_map`.

    `options` are further keywords of that function, and `binning` those of `quantize`.
    """

    image: Source
    band: int | None
    mask: Source | None
    measure: str
    features: list[str]
    options: dict[str, Any]
    binning: dict[str, Any]
    workers: int | None = None

    @property
    def names(self) -> list[str]:
        return self.features or [self.measure]

    @property
    def inputs(self) -> list[Path]:
        return [*self.image.files, *(self.mask.files if self.mask else [])]

    def compute(self, image: Any, **keywords: Any) -> list[Any]:
        keywords |= {**self.options, "workers": self.workers}
        if not self.features:
            return [entrotex.entropy_map(image, measure=self.measure, **keywords)]
        maps = entrotex.glcm_map(image, features=self.features, **keywords)
        return [maps[name] for name in self.features]

    def open_mask(self, raster: Raster) -> Any:
        return None if self.mask is None else open_mask(self.mask, raster, self.image)


def write_maps(job: MapJob, target: Path, dtype: type = np.float64) -> None:
    """Write the maps to a TIFF, NIfTI or Zarr `target`, on the image's grid."""
    is_compressed = store_format(target) == "zarr"
    with whole_file(target, job.inputs) as draft:
        maps = _Maps(job)
        needed, free = maps.size * np.dtype(dtype).itemsize, shutil.disk_usage(draft.parent).free
        if needed > free and not is_compressed:
            raise InputError(
                f"cannot write {target}: it needs {needed / 1e9:.3g} GB, and its disk has "
                f"{free / 1e9:.3g} GB of space left; make room, or try --float32 or .zarr"
            )
        layout = maps.layout(dtype)
        with create_store(draft, layout) as store:
            maps.fill(store, layout, draft.parent)
    # A GIS would go on showing the overviews and statistics that it kept of an earlier map.
    for sidecar in (".ovr", ".aux.xml"):
        target.with_name(target.name + sidecar).unlink(missing_ok=True)


def preview_maps(job: MapJob, scratch: Path) -> PreviewStore:
    """The maps for a picture. Of a volume, the slice with the most of the mask, or the middle."""
    maps = _Maps(job)
    store = PreviewStore(maps.layout(np.float64), _fullest_slice(maps.raster, maps.mask))
    maps.fill(store, store.layout, scratch)
    return store


class _Maps:
    """The opened files of a job. Their pixels are NumPy arrays, or Dask arrays if `streamed`."""

    def __init__(self, job: MapJob) -> None:
        self.job = job
        self.raster = job.image.open_measurable(job.band)
        self.size = math.prod(self.raster.shape) * len(job.names)
        if self.size > MAX_VALUES:
            raise InputError(
                f"the maps of {job.image.name} would hold {self.size:,} values, past the limit of "
                f"{MAX_VALUES:,}; map it in parts, with the same --value-range"
            )
        self.mask = job.open_mask(self.raster)
        self.streamed = self.size > IN_MEMORY_VALUES or active_client() is not None

    @cached_property
    def _inputs(self) -> dict[str, Any]:
        image, mask = (_lazy if self.streamed else _loaded)(self.job, self.raster, self.mask)
        return {"image": image, "mask": mask}

    @cached_property
    def _quantization(self) -> Quantization:
        job, inputs = self.job, self._inputs
        if self.streamed:
            # This computes nothing, but finds a bad option before the long first pass.
            corner = inputs["image"].blocks[(0,) * len(self.raster.shape)]
            job.compute(**inputs | {"image": corner, "mask": None}, value_range=(0, 1))
        with self._computing("Reading"):
            if job.mask and not inputs["mask"].any():
                raise InputError(f"{job.mask.name} includes no pixels; non-zero ones are mapped")
            levels = 32 if job.features else 256
            return Quantization.find(**inputs, **job.binning, default_levels=levels)

    def layout(self, dtype: type) -> Layout:
        job = self.job
        settings = {"map": "glcm" if job.features else "entropy", "band": job.band, **job.options}
        settings |= self._quantization.attrs() | {"entrotex": entrotex.__version__}
        settings = {name: value for name, value in settings.items() if value is not None}
        return Layout(self.raster, job.names, settings, np.dtype(dtype))

    def fill(self, store: Store, layout: Layout, scratch: Path) -> None:
        maps = self.job.compute(**self._inputs, **self._quantization.keywords())
        if not self.streamed:
            for layer, values in enumerate(maps):
                store.write(layer, (0,) * values.ndim, values)
            return
        from entrotex.workflows.streaming import store_blocks

        with self._computing("Mapping"):
            store_blocks(maps, store, layout, scratch / "blocks.tmp")

    def _computing(self, description: str) -> AbstractContextManager[None]:
        if not self.streamed:
            return nullcontext()
        from entrotex.workflows.streaming import computing

        return computing(description, self.job.workers)


def _loaded(job: MapJob, raster: Raster, mask: Any) -> tuple[Any, Any]:
    pixels = raster.pixels[:, :]
    return as_grey(pixels) if raster.channels else pixels, None if mask is None else included(
        mask[:, :]
    )


def _lazy(job: MapJob, raster: Raster, mask: Any) -> tuple[Any, Any]:
    from entrotex.workflows.streaming import lazy

    block = block_shape(raster.shape, len(job.names))
    pixels = lazy(raster.pixels, lambda: job.image.open(job.band).pixels, block)
    if raster.channels:
        pixels = pixels.map_blocks(
            as_grey, drop_axis=-1, meta=np.empty((0,) * len(block), pixels.dtype)
        )
    if mask is None:
        return pixels, None
    mask = lazy(mask, lambda: job.open_mask(job.image.open()), block)
    return pixels, mask.map_blocks(included, dtype=bool)


def _fullest_slice(raster: Raster, mask: Any) -> int:
    if mask is None or len(raster.shape) == 2:
        return raster.shape[0] // 2
    return int(np.count_nonzero(mask, axis=(1, 2)).argmax())
