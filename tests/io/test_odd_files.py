"""Files as particular programs save them, and masks as people paint them."""

import json

import netCDF4
import numpy as np
import pytest
import tifffile
from made_files import nifti, noise, picture
from PIL.PngImagePlugin import PngInfo

import entrotex as et
from entrotex.arrays.image import Image
from entrotex.io.masks import open_classes, open_labels, open_masked
from entrotex.io.output_kinds import kind_of
from entrotex.io.reading import Reading
from entrotex.io.sources import Source


@pytest.mark.parametrize(
    ("limits", "missing"), [(np.float32([150, 400]), 0), (np.int16([-20_000, 0]), 1)]
)
def test_the_valid_range_of_packed_netcdf_counts_only_if_it_is_packed(tmp_path, limits, missing):
    kelvin = np.array([[270.0, 280], [290, 300]])
    with netCDF4.Dataset(tmp_path / "air.nc", "w") as file:
        axes = [file.createDimension(name, 2).name for name in "ab"]
        air = file.createVariable("air", "i2", axes)
        air.scale_factor, air.add_offset = 0.01, 477.65
        air[:] = kelvin
        air.setncattr("valid_range", limits)
    read = et.read_image(tmp_path / "air.nc")
    assert np.ma.count_masked(read) == missing
    np.testing.assert_allclose(np.asarray(read), kelvin)


@pytest.mark.parametrize(("dots", "metres"), [(72, None), (300, None), (254, 1e-4)])
def test_dots_per_inch_are_no_pixel_size_after_imagej_saved_them(tmp_path, dots, metres):
    options = {"resolution": (dots, dots), "resolutionunit": "inch", "metadata": {"unit": "inch"}}
    tifffile.imwrite(tmp_path / "a.tif", noise(8, 8), imagej=True, **options)
    size = Source.file(tmp_path / "a.tif").open().pixel_size
    assert size == (metres and pytest.approx((metres, metres)))


def patched(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)
    return path


def test_nifti_whose_offset_is_zero(tmp_path):
    path = patched(nifti(tmp_path / "a.nii", noise(4, 20, 30)), 108, bytes(4))
    np.testing.assert_array_equal(et.read_volume(path), noise(4, 20, 30))


def test_bmp_whose_reserved_bytes_are_used(tmp_path):
    path = patched(picture(tmp_path / "a.bmp", noise(4, 6)), 6, b"\1\0\2\0")
    np.testing.assert_array_equal(et.read_image(path), noise(4, 6))


@pytest.mark.parametrize("suffix", ["jpg", "png"])
@pytest.mark.parametrize("exif", [b"not a TIFF header", b"II*\0"])
def test_damaged_exif_does_not_cost_the_photograph(tmp_path, suffix, exif):
    whole = picture(tmp_path / f"a.{suffix}", noise(4, 6))
    path = picture(tmp_path / f"b.{suffix}", noise(4, 6), exif=b"Exif\0\0" + exif, dpi=(72, 72))
    with pytest.warns(UserWarning, match="damaged EXIF"):
        np.testing.assert_array_equal(et.read_image(path), et.read_image(whole))


@pytest.fixture
def film(tmp_path):
    tifffile.imwrite(tmp_path / "film.tif", noise(2, 8, 8), imagej=True, metadata={"axes": "TYX"})
    return Source.file(tmp_path / "film.tif", Reading(resample_mask=True))


def counted(image):
    return (~np.ma.getmaskarray(image.values)).sum(axis=(1, 2)).tolist()


def test_polygons_mask_each_time(film, tmp_path):
    squares = [[[0, 0], [side, 0], [side, side], [0, side], [0, 0]] for side in (2, 4)]
    shapes = [
        {"geometry": {"type": "Polygon", "coordinates": [ring], "plane": {"t": time}}}
        for time, ring in enumerate(squares)
    ]
    (tmp_path / "cells.geojson").write_text(json.dumps(shapes))
    assert counted(open_masked(film, Source.file(tmp_path / "cells.geojson"))) == [4, 16]


def test_polygons_at_several_times_label_a_film_that_is_seen_as_a_stack(film, tmp_path):
    square = {"type": "Polygon", "coordinates": [[[0, 0], [2, 0], [2, 2], [0, 2], [0, 0]]]}
    shapes = [
        {"geometry": square | {"plane": {"t": time}}, "properties": {"class": time + 1}}
        for time in (0, 1)
    ]
    (tmp_path / "cells.geojson").write_text(json.dumps(shapes))
    stack = Image(film.load().values)
    classes, _ = open_classes(Source.file(tmp_path / "cells.geojson"), stack, film)
    assert classes[:, 0, 0].tolist() == [1, 2]


def test_a_mask_for_each_time_is_resampled(film, tmp_path):
    masks = np.zeros((2, 4, 4), np.uint8)
    masks[0, :1, :1] = masks[1, :2, :2] = 1
    tifffile.imwrite(tmp_path / "masks.tif", masks, imagej=True, metadata={"axes": "TYX"})
    assert counted(open_masked(film, Source.file(tmp_path / "masks.tif"))) == [4, 16]


def test_coloured_classes_are_resampled(tmp_path):
    source = Source.file(picture(tmp_path / "a.png", noise(4, 2)), Reading(resample_mask=True))
    strokes = picture(tmp_path / "strokes.png", np.uint8([[[255, 0, 0]], [[0, 0, 255]]]))
    classes, names = open_classes(Source.file(strokes), source.open(), source)
    assert [names[each] for each in classes[:, 0]] == ["#ff0000"] * 2 + ["#0000ff"] * 2


@pytest.mark.filterwarnings("error")
def test_black_strokes_on_a_transparent_layer_are_reported(tmp_path):
    source, layer = Source.file(picture(tmp_path / "a.png", noise(8, 8))), np.zeros((8, 8, 4), "u1")
    layer[0] = 255, 0, 0, 255
    open_labels(Source.file(picture(tmp_path / "red.png", layer)), source.open(), source)
    layer[1] = 0, 0, 0, 255
    with pytest.warns(UserWarning, match="black strokes on a transparent layer"):
        open_labels(Source.file(picture(tmp_path / "both.png", layer)), source.open(), source)


@pytest.mark.filterwarnings("error")
def test_a_swapped_image_and_mask_are_reported(tmp_path):
    image = Source.file(picture(tmp_path / "a.png", noise(64, 64)))
    mask = Source.file(picture(tmp_path / "b.png", np.pad(np.ones((32, 32), np.uint8), 16)))
    open_masked(image, mask)
    open_masked(image, image)
    with pytest.warns(UserWarning, match="a.png looks like an image.*swapped"):
        open_masked(mask, image)


@pytest.mark.parametrize("chunk", ["iCCP", "iTXt", "zTXt"])
def test_a_png_with_megabytes_of_notes_or_profile(tmp_path, chunk):
    pixels, notes, long = noise(6, 7, 3), PngInfo(), "x" * 3_000_000
    if chunk != "iCCP":
        (notes.add_itxt if chunk == "iTXt" else notes.add_text)("history", long, zip=True)
    profile = long.encode() if chunk == "iCCP" else None
    picture(path := tmp_path / "leaf.png", pixels, pnginfo=notes, icc_profile=profile)
    assert chunk.encode() in path.read_bytes()
    np.testing.assert_array_equal(et.read_image(path), pixels)
    assert kind_of(path) == "image that entrotex did not make"
