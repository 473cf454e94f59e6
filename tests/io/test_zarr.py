import json
import pickle

import numpy as np
import pytest
import rioxarray  # noqa: F401
import xarray
import zarr
from made_files import UTM, geotiff, noise
from made_stacks import ome_group, ome_labels, ome_zarr

from entrotex.arrays.storage import OnDisk, in_memory
from entrotex.errors import InputError
from entrotex.io.collection import read_collection
from entrotex.io.folders import content_digest, find_images
from entrotex.io.images import read_image, read_volume
from entrotex.io.masks import open_masked
from entrotex.io.reading import Reading
from entrotex.io.sources import Source, one_source

FILM = noise(2, 2, 3, 20, 40, dtype=np.uint16, high=4000)
PLANE = noise(20, 40)


@pytest.mark.parametrize("version", ["0.4", "0.5"])
def test_ome_zarr_keeps_its_axes_channels_and_pixel_size(tmp_path, version, either_way):
    path = tmp_path / "a.ome.zarr"
    ome_zarr(path, FILM, "tczyx", [60, 1, 900, 5, 4], ["DAPI", "Ki-67"], version, "nanometer")
    image = pickle.loads(pickle.dumps(one_source(path).open()))
    assert (image.frame_axes, image.bands) == (("time",), ("DAPI", "Ki-67"))
    assert image.pixel_size == pytest.approx((9e-7, 5e-9, 4e-9))
    np.testing.assert_array_equal(in_memory(image.values), np.moveaxis(FILM, 1, -1))
    _, (_, later) = image.band(2).frames()
    np.testing.assert_array_equal(later.read(np.s_[1:, 3:18, 30:])[0], FILM[1, 1, 1:, 3:18, 30:])


def test_a_scale_without_a_unit_is_no_pixel_size(tmp_path):
    assert one_source(ome_zarr(tmp_path / "a.zarr", PLANE)).open().spacing is None


def test_of_a_huge_store_only_the_wanted_chunks_are_read(tmp_path):
    path = tmp_path / "a.zarr"
    array = zarr.create_array(path, shape=(900, 10**5, 10**5), chunks=(1, 64, 64), dtype="u1")
    array[700, 5000:5020, 60:100] = PLANE
    image = one_source(path).open()
    assert isinstance(image.values, OnDisk)
    np.testing.assert_array_equal(image.read(np.s_[700:701, 5000:5020, 60:100])[0][0], PLANE)
    with pytest.raises(InputError, match="too large to read whole"):
        read_volume(path)


def test_a_store_is_one_image_in_a_folder_a_class_or_a_table(tmp_path):
    stores = [ome_zarr(tmp_path / name, PLANE) for name in ("elm/1.ome.zarr", "oak/no suffix")]
    assert find_images([tmp_path]) == find_images(stores) == stores
    assert read_collection(tmp_path).labels == ["elm", "oak"]
    (tmp_path / "a.csv").write_text("path,label\nelm/1.ome.zarr,x\noak/no suffix,y\n")
    assert read_collection(tmp_path / "a.csv").paths == stores


def test_a_stores_digest_follows_its_chunks_and_their_places(tmp_path):
    array = zarr.create_array(path := tmp_path / "a.zarr", shape=(2, 2), chunks=(1, 1), dtype="u1")
    digests = set()
    for values in ([[1, 0], [0, 0]], [[0, 1], [0, 0]], [[0, 2], [0, 0]]):
        array[:] = values
        digests.add(content_digest(path))
    assert len(digests) == 3


@pytest.mark.parametrize("version", ["0.4", "0.5"])
def test_an_images_own_labels_are_a_mask(tmp_path, version, either_way):
    path = ome_zarr(tmp_path / "a.zarr", FILM[0], "czyx", version=version)
    cells = (FILM[1, 1] > 2000).astype(np.uint8)
    ome_labels(path, version, cells=cells)
    for mask in (path, path / "labels", path / "labels/cells"):
        image = open_masked(one_source(path), one_source(mask, masks=True))
        np.testing.assert_array_equal(~image.read()[1], cells)


def test_of_several_labels_one_must_be_named(tmp_path):
    ome_labels(path := ome_zarr(tmp_path / "a.zarr", PLANE), cells=PLANE, nuclei=PLANE)
    with pytest.raises(InputError, match="cells, nuclei; name one, such as .*labels.cells"):
        open_masked(one_source(path), one_source(path))


def test_a_plates_fields_and_a_converted_files_series_are_positions(tmp_path):
    plate, converted = tmp_path / "plate.zarr", tmp_path / "converted.zarr"
    ome_group(plate, {"plate": {"wells": [{"path": "A/1"}, {"path": "B/1"}]}})
    ome_group(converted, {"bioformats2raw.layout": 3}, "0.4")
    for at, well in enumerate(("A/1", "B/1")):
        ome_group(plate / well, {"well": {"images": [{"path": "0"}]}})
        ome_zarr(plate / well / "0", FILM[at, 0, 0])
        ome_zarr(converted / str(at), FILM[at, 0, 0], version="0.4")
    for path in (plate, converted):
        image = one_source(path).load()
        assert image.frame_axes == ("position",)
        np.testing.assert_array_equal(image.values, FILM[:, 0, 0])
    chosen = Source.file(plate, Reading(series="B/1/0")).load()
    np.testing.assert_array_equal(chosen.values, FILM[1, 0, 0])


@pytest.mark.parametrize("zarr_format", [2, 3])
def test_xarrays_dataset_keeps_its_place_scale_and_nodata(tmp_path, zarr_format, either_way):
    scene = xarray.open_dataarray(geotiff(tmp_path / "a.tif", PLANE), engine="rasterio")[0] / 4
    scene[3, 4] = np.nan
    path, packed = tmp_path / "a.zarr", {"dtype": "int16", "scale_factor": 0.25, "_FillValue": -9}
    encoding = {"a": packed, "b": {"_FillValue": -9999.0}}
    dataset = xarray.Dataset({"a": scene, "b": scene * 2})
    dataset.to_zarr(path, zarr_format=zarr_format, encoding=encoding, consolidated=False)
    image = one_source(path).load()
    assert image.bands == ("a", "b")
    assert (image.place.crs, image.place.geo["transform"]) == (UTM["crs"], UTM["transform"])
    np.testing.assert_array_equal(image.values.filled(np.nan), np.dstack([scene, scene * 2]))
    assert one_source(path / "b").open().place.crs == UTM["crs"]


def test_a_plain_array_is_a_picture_or_a_stack_and_doubt_is_refused(tmp_path):
    def saved(*shape):
        zarr.create_array(tmp_path / "a.zarr", data=noise(*shape), overwrite=True)
        return tmp_path / "a.zarr"

    assert one_source(saved(20, 30, 3)).open().is_colour
    assert one_source(saved(9, 20, 30)).open().shape == (9, 20, 30)
    with pytest.raises(InputError, match="say so with `pages`"):
        read_image(saved(3, 20, 30))
    assert read_image(saved(3, 20, 30), pages="channel").shape == (20, 30, 3)


def test_stores_that_cannot_be_read_say_why(tmp_path):
    def edited(name, file, change):
        path = ome_zarr(tmp_path / name, PLANE, version="0.4")
        metadata = json.loads((path / file).read_text())
        change(metadata)
        (path / file).write_text(json.dumps(metadata))
        return path

    def elsewhere(metadata):
        metadata["multiscales"][0]["datasets"][0]["path"] = "../damaged.zarr/s0"

    (ome_zarr(tmp_path / "damaged.zarr", PLANE) / "s0/c/0/0").write_bytes(b"half")
    (tmp_path / "empty.zarr").mkdir()
    zarr.create_array(tmp_path / "line.zarr", data=PLANE[0])
    for path, cause in [
        (tmp_path / "damaged.zarr", "is damaged"),
        (tmp_path / "empty.zarr", "not a complete Zarr store"),
        (tmp_path / "line.zarr", "is not an image"),
        (edited("a", ".zattrs", elsewhere), "which is not in it"),
        (edited("b", "s0/.zarray", lambda m: m.update(compressor={"id": "pickle"})), "pickle"),
        (edited("c", "s0/.zarray", lambda m: m.update(chunks=[10**5] * 2)), "too large"),
    ]:
        with pytest.raises(InputError, match=cause):
            read_image(path)


@pytest.mark.parametrize("shape", [(10**5, 1), (1, 2 * 10**6)])
def test_too_many_bands_or_frames_are_refused(tmp_path, shape):
    options = {"chunks": (1, 1, 8, 8), "dtype": "u1", "dimension_names": list("ctyx")}
    zarr.create_array(tmp_path / "a.zarr", shape=(*shape, 8, 8), **options)
    with pytest.raises(InputError, match="past the limit"):
        read_image(tmp_path / "a.zarr")


def test_of_a_film_that_is_too_long_for_memory_one_frame_is_read(tmp_path):
    options = {"chunks": (1, 64, 64), "dtype": "u1", "dimension_names": list("tyx")}
    array = zarr.create_array(path := tmp_path / "a.zarr", shape=(500_000, 64, 64), **options)
    array[0, :20, :40], array[8, :20, :40] = PLANE, PLANE // 2
    np.testing.assert_array_equal(read_image(path)[:20, :40], PLANE)
    np.testing.assert_array_equal(read_volume(path, frame=9)[0, :20, :40], PLANE // 2)
    with pytest.raises(InputError, match="too large to read whole"):
        one_source(path).load()
