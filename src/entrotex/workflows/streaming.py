"""Feed files to the library's lazy Dask path, and its blocks to a store, here or on a cluster."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.callbacks import Callback

from entrotex.arrays.pixels import regions
from entrotex.io.stores import Layout, Store
from entrotex.parallel import active_client, worker_count
from entrotex.progress import progress

# Each thread holds a block of the maps and its temporaries. Unless asked, stay within 1 GB.
DEFAULT_THREADS = 8


def lazy(pixels: Any, reread: Callable[[], np.ndarray], block: tuple[int, ...]) -> da.Array:
    """A file's pixels as a Dask array. A cluster's worker gets them by `reread`, not from here."""
    chunks = (*block, -1)[: pixels.ndim]
    meta = np.empty((0,) * pixels.ndim, pixels.dtype)
    if isinstance(pixels, np.ndarray):
        if active_client() is None:
            return da.from_array(pixels, chunks, name=False, asarray=False, meta=meta)
        return da.from_delayed(dask.delayed(reread)(), pixels.shape, meta=meta).rechunk(chunks)
    # Read the file's strips or tiles in their full width, or each block would decode them again.
    # A wider read is as much lower, so that it stays about the size of a block.
    stored_rows, stored_columns = pixels.block
    columns = math.ceil(block[1] / stored_columns) * stored_columns
    rows = min(max(math.prod(block) // columns, stored_rows), block[0])
    reads = (rows, columns, -1)[: pixels.ndim]
    windows = da.from_array(pixels, reads, name=False, asarray=False, fancy=False, meta=meta)
    return windows.rechunk(chunks, threshold=math.inf)


@contextmanager
def computing(description: str, workers: int | None) -> Iterator[None]:
    """Unless there is a cluster, run Dask on threads with a progress bar, and end them with it."""
    if active_client() is not None:
        yield
        return
    threads = workers or min(worker_count(), DEFAULT_THREADS)
    with ExitStack() as bars, ThreadPoolExecutor(threads) as pool:
        advance: list[Callable[[int], None]] = []

        def start(graph: Any, state: dict[str, Any]) -> None:
            bars.close()
            tasks = len(state["ready"]) + len(state["waiting"])
            advance[:] = [bars.enter_context(progress(description, tasks))]

        watcher = Callback(start_state=start, posttask=lambda *task: advance[0](1))
        with dask.config.set(scheduler="threads", pool=pool), watcher:
            yield


def store_blocks(maps: list[da.Array], store: Store, layout: Layout, scratch: Path) -> None:
    """Compute the maps into `store`. A cluster writes only Zarr, so other stores are copied."""
    client = active_client()
    if client is None:
        dask.compute(*_writes(maps, store, layout))
        return

    from distributed import as_completed

    from entrotex.io.stores import zarr

    with ExitStack() as stack:
        shared = (
            store
            if isinstance(store, zarr.ZarrStore)
            else stack.enter_context(zarr.create(scratch, layout))
        )
        writes = _writes(maps, shared, layout)
        # Holding no finished future, so that a worker's death does not redo what it has written.
        finishing = as_completed(client.compute(writes))
        stack.callback(lambda: client.cancel(list(finishing.futures)))
        with progress("Mapping", len(writes)) as advance:
            for future in finishing:
                future.result()
                advance(1)
    if shared is not store:
        whole = tuple(slice(0, size) for size in layout.raster.shape)
        for box in regions(whole, layout.block):
            for layer in range(len(maps)):
                store.write(layer, tuple(side.start for side in box), shared.read(layer, box))


def _writes(maps: list[da.Array], store: Store, layout: Layout) -> list[Any]:
    """One task per block, for all the maps, which share its work."""
    block = layout.block

    def write(*layers: np.ndarray, block_id: tuple[int, ...]) -> np.ndarray:
        corner = tuple(index * side for index, side in zip(block_id, block, strict=True))
        for layer, values in enumerate(layers):
            store.write(layer, corner, values)
        return np.empty((1,) * len(block), bool)

    regular = [each.rechunk(block) for each in maps]
    meta = np.empty((0,) * len(block), bool)
    written = da.map_blocks(write, *regular, chunks=(1,) * len(block), meta=meta)
    return list(written.to_delayed().ravel())
