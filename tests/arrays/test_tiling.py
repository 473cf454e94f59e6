import multiprocessing
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import cloudpickle
import dask
import dask.array as da
import joblib
import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import entrotex as et
from entrotex.arrays import tiling
from entrotex.measures.family import MEASURES
from entrotex.texture.glcm.features import FEATURES
from entrotex.texture.offsets import AGGREGATIONS

rng = np.random.default_rng(0)
SHADED = rng.normal(size=(100, 100)) + np.linspace(0, 30, 100)
MASK = np.hypot(*np.ogrid[-30:70, -30:70]) > 20


def all_maps(image, **settings):
    maps = [et.entropy_map(image, 3, name, 1.7, **settings) for name in MEASURES]
    return [*maps, *et.glcm_map(image, 3, FEATURES, **settings).values()]


def refuse_to_compute(*arguments, **keywords):
    raise AssertionError("a lazy array was computed")


@pytest.mark.parametrize("border", tiling.BORDERS)
def test_any_tiles_and_workers_give_the_same_bits(border, monkeypatch):
    settings = {"border": border, "mask": MASK, "levels": 100}
    monkeypatch.setattr(tiling, "_tile_shape", lambda *_: (100, 100))
    whole = all_maps(SHADED, workers=1, **settings)
    monkeypatch.setattr(tiling, "_tile_shape", lambda *_: (49, 37))
    assert_array_equal(all_maps(SHADED, workers=3, **settings), whole)


@pytest.mark.parametrize("aggregation", ["merged", "2d_averaged"])
def test_tiles_of_a_volume_give_the_same_bits(aggregation, monkeypatch):
    volume, results = np.where(MASK, SHADED, np.nan).reshape(10, 20, 50), []
    for shape in (volume.shape, (4, 11, 33)):
        monkeypatch.setattr(tiling, "_tile_shape", lambda *_, shape=shape: shape)
        maps = et.glcm_map(volume, 2, aggregation=aggregation)
        results.append([*maps.values(), et.entropy_map(volume, measure="gaussian")])
    assert_array_equal(*results)


@given(st.integers(0, 999), st.sampled_from(tiling.BORDERS), st.sampled_from(list(AGGREGATIONS)))
def test_any_chunks_give_the_same_bits(seed, border, aggregation):
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 9, rng.integers(2, 4))
    image, radius = rng.normal(size=shape), tuple(rng.integers(1, 4, len(shape)))
    lazy = da.from_array(image, tuple(rng.integers(shape // 3 + 1, shape + 1).tolist()))
    settings = {"border": border, "mask": rng.random(shape) < 0.9}
    with dask.config.set(scheduler="synchronous"):
        assert_array_equal(*(et.entropy_map(each, radius, **settings) for each in (lazy, image)))
        found, expected = (
            et.glcm_map(each, radius, "entropy", aggregation=aggregation, **settings)["entropy"]
            for each in (lazy, image)
        )
        assert found.shape == expected.shape
        assert_array_equal(found, expected)


def test_dask_stays_lazy_keeps_its_chunks_and_can_be_sent_to_workers():
    lazy, mask = da.from_array(SHADED, (60, 100)), da.from_array(MASK, 50)
    with dask.config.set(scheduler=refuse_to_compute):
        maps = all_maps(lazy, mask=mask, value_range=(0, 30))
        assert isinstance(et.quantize(lazy.astype(np.uint8)), da.Array)
    assert {(each.chunks, each.dtype.name) for each in maps} == {(lazy.chunks, "float64")}
    computed = dask.compute(*pickle.loads(cloudpickle.dumps(maps)))
    assert_array_equal(computed, all_maps(SHADED, mask=MASK, value_range=(0, 30)))


@pytest.mark.parametrize("chunks", [None, 50])
def test_xarray_keeps_its_coordinates_and_records_the_quantisation(chunks):
    coords = {"y": np.arange(100) * -30.0, "x": np.arange(100) * 30.0, "spatial_ref": 0}
    image = xr.DataArray(SHADED, coords, ["y", "x"], attrs={"units": "K", "crs": "EPSG:32618"})
    image = image.chunk(chunks) if chunks else image
    results = {"shannon": et.entropy_map(image, levels=32), **et.glcm_map(image)}
    for name, result in results.items():
        assert result.name == name and result.chunks == image.chunks
        assert result.coords.identical(image.coords)
        assert result.attrs["value_range"] == [SHADED.min(), SHADED.max()]
        assert result.attrs["levels"] == 32
        assert result.attrs["crs"] == "EPSG:32618" and "units" not in result.attrs
    assert_array_equal(results["contrast"], et.glcm_map(SHADED)["contrast"])


def test_working_memory_does_not_grow_with_the_height():
    def working_memory(height):
        image = np.zeros((height, 256), np.float32)
        tracemalloc.start()
        result = et.entropy_map(image, mask=np.broadcast_to(True, image.shape), workers=1)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak - result.nbytes

    working_memory(8)
    assert working_memory(20_000) < 1.1 * working_memory(2000)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_it_works_from_threads_forks_and_joblib():
    images = [np.tile(SHADED, (6, 6)), SHADED]
    expected = [et.entropy_map(image, workers=2) for image in images]
    with ThreadPoolExecutor(2) as pool:
        runs = [list(pool.map(et.entropy_map, images))]
    if "fork" in multiprocessing.get_all_start_methods():
        with multiprocessing.get_context("fork").Pool(1) as pool:
            runs.append(pool.map_async(et.entropy_map, images).get(timeout=60))
    runs.append(joblib.Parallel(2)(joblib.delayed(et.entropy_map)(image) for image in images))
    for run in runs:
        for found, wanted in zip(run, expected, strict=True):
            assert_array_equal(found, wanted)
