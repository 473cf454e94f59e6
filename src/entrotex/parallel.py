"""Run one function over many items, on threads or on the active Dask cluster.

These threads are the only ones that compute. BLAS is held to its caller's, since its own threads
spin while they wait for each other, which on a busy machine takes longer than the work.
"""

import math
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, partial
from itertools import islice
from operator import length_hint
from pathlib import Path
from typing import Any, TypeVar

from entrotex.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

# Dask waits for ever for a worker. One that is only being restarted is back sooner than this.
SECONDS_WITHOUT_WORKERS = 15
CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")

_stays_here = ContextVar("stays_here", default=False)
_most_workers: ContextVar[int | None] = ContextVar("most_workers", default=None)
_blas_lock = threading.Lock()
_blas_held: list[list[tuple[Any, int]]] = []  # For each caller, the libraries and their threads


def worker_count(workers: int | None = None, most_by_default: int = sys.maxsize) -> int:
    """How many threads to use: `workers`, within any limit; or else the limit, or the cores."""
    limit = _most_workers.get()
    if workers is None:
        return limit or min(_cores(), most_by_default)
    if workers < 1:
        raise InputError(f"`workers` is {workers}; it must be at least 1")
    return min(workers, limit or workers)


def _cores() -> int:
    if not hasattr(os, "sched_getaffinity"):
        return os.cpu_count() or 1
    return min(len(os.sched_getaffinity(0)), _container_cores(CPU_QUOTA))


@cache
def _container_cores(quota_file: Path) -> int:
    """A container sees all its host's cores, but may have the time of only a few."""
    with suppress(OSError, ValueError):  # Without a quota, the file starts with "max".
        quota, period = map(int, quota_file.read_text().split())
        return math.ceil(quota / period)
    return sys.maxsize


@contextmanager
def limit_workers(workers: int | None) -> Iterator[None]:
    """Use at most this many threads for whatever this thread asks of entrotex in a `with` block.

    Parameters
    ----------
    workers : int or None
        None changes nothing. The default is a thread for each core.

    Returns
    -------
    A context manager.

    Examples
    --------
    >>> with limit_workers(1):
    ...     worker_count()
    1
    """
    token = _most_workers.set(_most_workers.get() if workers is None else worker_count(workers))
    try:
        yield
    finally:
        _most_workers.reset(token)


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread. It also serves as a decorator.

    The limit is process-wide, so the last caller to leave restores what the first one found.
    """
    with _blas_lock:
        libraries = _blas_libraries("scipy.linalg" in sys.modules)
        _blas_held.append(held := [(e, n) for e in libraries if (n := e.num_threads) > 1])
        for library, _ in held:
            library.set_num_threads(1)
    try:
        yield
    finally:
        with _blas_lock:
            for library, count in _blas_held.pop():
                library.set_num_threads(count)


@cache
def _blas_libraries(has_scipy: bool) -> list[Any]:
    """Those that are loaded. SciPy brings one of its own."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


def is_cluster_worker() -> bool:
    if "distributed" not in sys.modules:
        return False
    try:
        sys.modules["distributed"].get_worker()
    except ValueError:
        return False
    return True


def active_client() -> Any:
    """The user's `dask.distributed` client, or None. A worker never has one: it does the work."""
    if "distributed" not in sys.modules or _stays_here.get() or is_cluster_worker():
        return None
    try:
        return sys.modules["distributed"].default_client()
    except ValueError:
        return None


@contextmanager
def on_this_machine() -> Iterator[None]:
    """For work whose data would cost more to send to a cluster than to compute."""
    token = _stays_here.set(True)
    try:
        yield
    finally:
        _stays_here.reset(token)


def map_threads(
    function: Callable[[Item], Result], items: Iterable[Item], workers: int | None = None
) -> Iterator[Result]:
    """Yield `function(item)` in order, computed on threads a few items ahead.

    Each thread is limited to its share of the workers, so that nested calls do not multiply them.
    """
    count = min(worker_count(workers), length_hint(items) or sys.maxsize)
    if count == 1:
        yield from map(function, items)
        return
    share = max(worker_count() // count, 1)
    # A pool per call, because a shared one would not survive a fork.
    pool = ThreadPoolExecutor(count, initializer=_most_workers.set, initargs=(share,))
    with serial_blas(), pool:
        futures = (pool.submit(function, item) for item in items)
        yield from _in_order(futures, Future.result, ahead=2 * count)


def map_anywhere(
    function: Callable[[Item], Result], items: Iterable[Item], workers: int | None = None
) -> Iterator[Result]:
    """Like `map_threads`, but on the Dask cluster if a client is active."""
    client, serial = active_client(), partial(_with_serial_blas, function)
    if client is None:
        return map_threads(serial, items, workers)
    from uuid import uuid4

    from dask.utils import funcname

    ahead = 4 * max(sum(client.nthreads().values()), 1)
    futures = (client.submit(serial, item, key=f"{funcname(function)}-{uuid4()}") for item in items)
    return _in_order(futures, _result_from_cluster, ahead)


def _with_serial_blas(function: Callable[[Item], Result], item: Item) -> Result:
    with serial_blas():
        return function(item)


def _result_from_cluster(future: Any) -> Any:
    deserted = 0
    while deserted < SECONDS_WITHOUT_WORKERS:
        try:
            return future.result(timeout=1)
        except TimeoutError:
            if future.status == "error":
                raise
            deserted = 0 if future.client.nthreads() else deserted + 1
    address = future.client.scheduler.address
    raise ConnectionError(
        f"the cluster at {address} has no worker left; start one, and run this again"
    )


def _in_order(futures: Iterator[Any], result_of: Callable[[Any], Any], ahead: int) -> Iterator[Any]:
    """Keep `ahead` futures in flight, so that memory is bounded and Ctrl-C has little to await."""
    pending = deque(islice(futures, ahead))
    try:
        while pending:
            result = result_of(pending.popleft())
            pending.extend(islice(futures, 1))
            yield result
    finally:
        for future in pending:
            future.cancel()
