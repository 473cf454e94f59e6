import itertools
import os
import threading

import numpy as np
import pytest
from textures import tiles
from threadpoolctl import ThreadpoolController

import entrotex as et
from entrotex.errors import InputError
from entrotex.parallel import map_anywhere, map_threads, serial_blas, worker_count


@pytest.mark.parametrize("workers", [1, 3])
def test_results_keep_their_order(workers):
    assert list(map_anywhere(str, range(50), workers)) == list(map(str, range(50)))


def test_work_runs_only_a_little_ahead():
    numbers = itertools.count()
    results = map_threads(abs, numbers, workers=2)
    assert next(results) == 0
    results.close()
    assert next(numbers) <= 5


def test_no_workers_is_an_error():
    with pytest.raises(InputError, match="at least 1"):
        list(map_threads(abs, [1], workers=0))


@pytest.mark.parametrize("limit", [1, 2, 6])
def test_nested_calls_share_the_limit(limit):
    def inner(_):
        return set(map_threads(lambda _: threading.get_ident(), range(20), workers=8))

    with et.limit_workers(limit):
        assert worker_count() == worker_count(100) == limit
        assert set(map_threads(lambda _: worker_count(), range(2))) == {max(limit // 2, 1)}
        assert all(len(each) <= max(limit // 2, 1) for each in map_threads(inner, range(2)))
    assert worker_count(100) == 100


@pytest.fixture
def blas_threads():
    """Gives each BLAS two threads, and tells how many they have."""
    import scipy.linalg  # noqa: F401

    libraries = ThreadpoolController().select(user_api="blas")
    if not libraries:
        pytest.skip("this BLAS has no threads to count")
    with libraries.limit(limits=2):
        yield lambda: {each["num_threads"] for each in libraries.info()}


@pytest.mark.parametrize("workers", [1, 2])
def test_blas_has_one_thread_during_the_work_and_its_own_afterwards(blas_threads, workers):
    assert list(map_anywhere(lambda _: blas_threads(), range(3), workers)) == [{1}] * 3
    assert blas_threads() == {2}


def test_the_last_to_leave_gives_blas_its_threads_back(blas_threads):
    first, second = serial_blas(), serial_blas()
    first.__enter__(), second.__enter__()
    first.__exit__(None, None, None)
    assert blas_threads() == {1}
    second.__exit__(None, None, None)
    assert blas_threads() == {2}


def test_estimators_hold_blas_to_one_thread(blas_threads):
    seen = set()
    monitor = et.Monitor(lambda *_: seen.update(blas_threads()))
    images, labels = tiles(2, names=["brick", "grass"])
    strokes = np.zeros(images[0].shape[:2], np.uint8)
    strokes[:9, :9], strokes[-9:, -9:] = 1, 2
    for estimator, data in [
        (et.TextureClassifier("entropy"), (images, labels)),
        (et.TextureSegmenter("entropy"), (images[:1], [strokes])),
        (et.DefectDetector("entropy"), (tiles(6, names=["grass"])[0],)),
    ]:
        estimator.fit(*data, monitor=monitor).assess(images[:1], monitor=monitor)
    assert seen == {1}
    assert blas_threads() == {2}


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="only Linux has such quotas")
@pytest.mark.parametrize(
    ("quota", "cores"), [("50000 100000", 1), ("250000 100000", 3), ("max 100000", 8), (None, 8)]
)
def test_a_containers_quota_bounds_the_default(quota, cores, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8))
    monkeypatch.setattr("entrotex.parallel.CPU_QUOTA", file := tmp_path / "cpu.max")
    if quota:
        file.write_text(f"{quota}\n")
    assert worker_count() == cores
