import threading
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_files import geotiff, noise
from numpy.testing import assert_array_equal
from scipy import ndimage

import entrotex as et
from entrotex.arrays.blocks import apply_operator
from entrotex.arrays.image import Image
from entrotex.arrays.tiling import BORDERS
from entrotex.io.sources import Source
from entrotex.workflows.cases import find_cases
from entrotex.workflows.texture_maps.operators import EntropyMap
from entrotex.workflows.texture_maps.run import MapSettings, write_maps


class Brightest:
    names, halo = ["brightest"], (3, 3)

    def __call__(self, block):
        return [ndimage.maximum_filter(block.image.values, 7)[block.image.core]]


@given(st.tuples(st.integers(1, 30), st.integers(1, 30)), st.integers(1, 3))
def test_any_operator_gives_the_whole_images_result(block, workers):
    image = noise(23, 29)
    (found,) = apply_operator(Brightest(), Image(image), block, workers=workers)
    assert_array_equal(found, ndimage.maximum_filter(image, 7))


@pytest.mark.parametrize("rows", [1, 300])
def test_a_file_in_strips_is_opened_once_and_read_in_order(tmp_path, rows):
    pixels = noise(300, 200)
    path = geotiff(tmp_path / "a.tif", pixels, compress="deflate", blockysize=rows)
    image, openings = Source.file(path).open(), []

    def counted():
        openings.append(1)
        return image.values.open()

    watched = replace(image, values=replace(image.values, open=counted))
    (found,) = apply_operator(Brightest(), watched, (32, 32))
    assert_array_equal(found, ndimage.maximum_filter(pixels, 7))
    assert len(openings) == 1


@pytest.mark.parametrize("border", BORDERS)
def test_every_border_streams(tmp_path, monkeypatch, border):
    monkeypatch.setattr("entrotex.arrays.blocks.PLANE_BLOCK", (16, 16))
    monkeypatch.setattr("entrotex.arrays.blocks.BLOCK_VALUES", 1)
    image = noise(65, 33)
    cases = find_cases([geotiff(tmp_path / "a.tif", image)])
    settings = MapSettings([("", EntropyMap(3, "gaussian", border))])
    assert write_maps(cases, [tmp_path / "b.tif"], settings) == []
    expected = et.entropy_map(image, 3, "gaussian", border=border)
    assert_array_equal(et.read_image(tmp_path / "b.tif"), expected)


def test_a_program_follows_a_map_and_stops_it(tmp_path):
    cases = find_cases([geotiff(tmp_path / "a.tif", noise(1600, 40))])
    steps, cancel = [], threading.Event()
    monitor = et.Monitor(lambda *step: steps.append(step))
    write_maps(cases, [tmp_path / "b.tif"], MapSettings(), monitor=monitor)
    assert steps == [("Mapping", done, 4) for done in range(5)]

    monitor = et.Monitor(lambda name, done, total: done == 2 and cancel.set(), cancel)
    with pytest.raises(et.Cancelled):
        write_maps(cases, [tmp_path / "c.tif"], MapSettings(), monitor=monitor)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.tif", "b.tif"]
