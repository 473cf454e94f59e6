"""Run any operator over an image of any size, into a file. Every kind of map is made here."""

import math
import shutil
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from entrotex.arrays.blocks import Block, Operator, block_shape, map_blocks
from entrotex.arrays.image import Image
from entrotex.arrays.regions import Region, corner_of, regions, whole
from entrotex.errors import InputError
from entrotex.io.output import check_target, whole_file
from entrotex.io.stores import Layout, Store, create_store, store_format
from entrotex.parallel import active_client
from entrotex.progress import SILENT, Monitor

if TYPE_CHECKING:
    from entrotex.texture.objects import Objects

Layers = Sequence[np.ndarray]
Summarize = Callable[[Region, Layers], Any]

# Uncompressed, that is most of a terabyte. A larger mosaic is better mapped file by file.
MAX_VALUES = 10**11


def check_room(target: Path, image: Image, layers: int, dtype: np.dtype) -> None:
    """Refuse, before any long work, layers on this grid that are too many or too large."""
    if (values := layers * math.prod(image.shape)) > MAX_VALUES:
        raise InputError(
            f"{target} would hold {values:,} values, past the limit of {MAX_VALUES:,}; "
            "map the image in parts"
        )
    needed, free = values * dtype.itemsize, shutil.disk_usage(target.absolute().parent).free
    is_compressed = image.place.geo or store_format(target) in ("zarr", "png")
    if needed > free and not is_compressed:
        raise InputError(
            f"cannot write {target}: it needs {needed / 1e9:.3g} GB, and its disk has "
            f"{free / 1e9:.3g} GB of space left; make room, or write .zarr"
        )


@contextmanager
def opened_store(target: Path, layout: Layout, inputs: Iterable[Path]) -> Iterator[Store]:
    """For a map that appears whole or not at all, and never in the place of one of `inputs`."""
    kind, geo = store_format(target), layout.image.place.geo or {}
    check_target(target, inputs, "map")
    is_by_points = not geo.get("transform") and (geo.get("gcps") or geo.get("rpcs"))
    if is_by_points and kind in ("zarr", "nifti"):
        warnings.warn(
            f"{target} cannot hold the control points or RPCs that place its image; "
            "write a .tif to keep them",
            stacklevel=1,
        )
    with whole_file(target) as draft:
        check_room(target, layout.image, len(layout.names), layout.dtype)
        with create_store(draft, layout) as store:
            yield store


def write_layers(
    operator: Operator, layout: Layout, target: Path, inputs: Iterable[Path], *, workers: int
) -> None:
    """`stream` into the `opened_store` of `target`."""
    with opened_store(target, layout, inputs) as store:
        stream(operator, layout, store, workers=workers)


def write_instances(objects: "Objects", target: Path, inputs: Iterable[Path] = ()) -> None:
    """A map in which each pixel has its object's number."""
    shape = objects.geometry.shape
    block, dtype = block_shape(shape), objects.labels(whole((1,) * len(shape))).dtype
    layout = Layout(objects.geometry.blank_image(), ["object"], {}, dtype, block)
    with opened_store(target, layout, inputs) as store:
        for region in regions(whole(shape), block):
            store.write(0, corner_of(region), objects.labels(region))


def stream(
    operator: Operator,
    layout: Layout,
    store: Store,
    *,
    summarize: Summarize | None = None,
    workers: int | None = None,
    monitor: Monitor = SILENT,
) -> list[Any]:
    """Write the operator's layers of `layout.image` to `store`, block by block.

    Returns what `summarize` makes of each block's region and layers. Whoever computes a block
    writes it, unless that is another machine and the store takes writes only from this one.
    """
    workers_write = active_client() is None or store.is_shared
    task = partial(_write_block, operator, store if workers_write else None, summarize)
    results = map_blocks(
        task, layout.image, layout.block, operator.halo, workers=workers, monitor=monitor
    )
    summaries = []
    for region, (unwritten, summary) in results:
        _write(store, region, unwritten)
        summaries.append(summary)
    return summaries


def _write_block(
    operator: Operator, store: Store | None, summarize: Summarize | None, block: Block
) -> tuple[Layers, Any]:
    layers = operator(block)
    summary = summarize(block.region, layers) if summarize else None
    if store is None:
        return layers, summary
    _write(store, block.region, layers)
    return [], summary


def _write(store: Store, region: Region, layers: Layers) -> None:
    for index, values in enumerate(layers):
        store.write(index, corner_of(region), values)
