"""What a viewer does to a measurement changes none of its numbers."""

import os
import subprocess
import sys

import imagecodecs
import nibabel
import numpy as np
import pytest
import rasterio
import rasterio.shutil
import tifffile
from made_files import UTM, dicom, geotiff, nifti, noise, palette_picture, picture
from matplotlib import colormaps
from PIL import Image
from rasterio.enums import ColorInterp

from entrotex.errors import InputError
from entrotex.io.images import read_image, read_volume
from entrotex.io.reading import Reading
from entrotex.io.sources import Source, find_sources

GREY = noise(20, 30)
RAMP = np.arange(256)[:, None]
TABLES = {
    "blue": RAMP * [0, 0, 1],
    "inverted": 255 - RAMP * [1, 0, 1],
    "dim": RAMP // 2 * [0, 0, 1],
    "stretched": np.minimum(3 * RAMP, 255) * [0, 1, 0],
    "ends marked": np.vstack([[0, 0, 255], RAMP[1:-1] * [1, 1, 1], [255, 0, 0]]),
    "viridis": colormaps["viridis"](np.arange(256), bytes=True)[:, :3],
}


@pytest.mark.parametrize("suffix", ["tif", "png", "bmp"])
@pytest.mark.parametrize("table", TABLES)
def test_a_display_table(tmp_path, suffix, table):
    path = palette_picture(tmp_path / f"a.{suffix}", GREY, TABLES[table])
    np.testing.assert_array_equal(read_image(path), GREY, strict=True)
    shown = np.atleast_3d(Source.file(path).open("shown").values)
    np.testing.assert_array_equal(shown[..., -1], TABLES[table][GREY, 2])


def test_any_table_of_imagej_or_a_gis(tmp_path):
    table = noise(256, 3)
    tifffile.imwrite(tmp_path / "a.tif", GREY, imagej=True, colormap=table.T * np.uint16(256))
    with rasterio.open(geotiff(tmp_path / "b.tif", GREY), "r+") as file:
        file.write_colormap(1, dict(enumerate(map(tuple, table))))
    for path in tmp_path.iterdir():
        np.testing.assert_array_equal(read_image(path), GREY, strict=True)
        np.testing.assert_array_equal(Source.file(path).load("shown").values, table[GREY])


@pytest.mark.parametrize("name", ["coffee", "astronaut", "camera"])
def test_a_photographs_palette_is_no_display_table(tmp_path, name):
    import skimage.data

    quantized = Image.fromarray(getattr(skimage.data, name)()[::2, ::2]).convert("RGB").quantize()
    quantized.save(tmp_path / "a.gif")
    colours = np.atleast_3d(read_image(tmp_path / "a.gif"))
    np.testing.assert_array_equal(colours[..., 0], np.asarray(quantized.convert("RGB"))[..., 0])


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
@pytest.mark.parametrize("place", [UTM, {"crs": None, "transform": None}])
def test_each_bands_physical_scale(tmp_path, place):
    stored = noise(2, 6, 7, dtype=np.int16, high=9000)
    with rasterio.open(geotiff(tmp_path / "a.tif", stored, **place), "r+") as file:
        file.scales, file.offsets = (1e-4, 2), (-0.1, 0)
    expected = np.dstack([stored[0] * 1e-4 - 0.1, stored[1] * 2.0])
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif"), expected, strict=True)
    assert Source.file(tmp_path / "a.tif").open("shown").dtype == np.int16


@pytest.mark.parametrize("streamed_pixels", [10, 10_000])
def test_imagejs_signed_values(tmp_path, monkeypatch, streamed_pixels):
    monkeypatch.setattr("entrotex.io.formats.tiff.STREAMED_PIXELS", streamed_pixels)
    metadata = {"cf": 0, "c0": -32768.0, "c1": 1.0}
    tifffile.imwrite(tmp_path / "a.tif", GREY + np.uint16(32700), imagej=True, metadata=metadata)
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif"), GREY - 68.0)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("name", ["geo.tif", "plain.tif", "a.png"])
def test_infrared_is_no_alpha(tmp_path, name, dtype):
    pixels, path = noise(20, 30, 4, dtype=dtype, high=200), tmp_path / name
    pixels[:12] = 0
    if name == "geo.tif":
        with rasterio.open(geotiff(path, np.moveaxis(pixels, -1, 0)), "r+") as file:
            file.colorinterp = [ColorInterp[role] for role in ("red", "green", "blue", "alpha")]
    else:
        imagecodecs.imwrite(path, pixels) if name == "a.png" else tifffile.imwrite(path, pixels)
    image = read_image(path)
    assert not np.ma.isMaskedArray(image)
    np.testing.assert_array_equal(image, pixels)
    assert Source.file(path).open("shown").bands == ("red", "green", "blue")


@pytest.mark.parametrize(
    "infrared", [np.tile(np.arange(0, 255, 8.5), (20, 1)), noise(20, 30, dtype=int, high=700)]
)
def test_a_scenes_infrared_may_be_smooth_or_saturated(tmp_path, infrared):
    bands = np.array([*noise(3, 20, 30), infrared.clip(0, 255)], np.uint8)
    bands[3, :2] = 0
    image = read_image(geotiff(tmp_path / "a.tif", bands))
    np.testing.assert_array_equal(image, np.moveaxis(bands, 0, -1), strict=True)


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
@pytest.mark.parametrize(("dtype", "nodata"), [("u1", "3"), ("f4", "-3.40282346638529e+38")])
def test_nodata_or_a_place_costs_a_stack_no_page(tmp_path, dtype, nodata):
    pages, path = noise(5, 6, 7, dtype=dtype, high=9), tmp_path / "a.tif"
    expected = np.where(pages == 3, 99, pages)
    pages[pages == 3] = float(nodata)
    tifffile.imwrite(path, pages, extratags=[(42113, "s", 0, nodata, False)])
    np.testing.assert_array_equal(read_volume(path).filled(99), expected)
    (tmp_path / "a.tfw").write_text("30\n0\n0\n-30\n500015\n3999985\n")
    np.testing.assert_array_equal(read_image(path).filled(99), np.moveaxis(expected, 0, -1))
    assert Source.file(path).open().place.geo["transform"] == UTM["transform"]
    assert Source.file(path, Reading("time")).open().frame_axes == ("time",)


def test_a_scale_beside_a_picture(tmp_path):
    with rasterio.open(geotiff(tmp_path / "a.tif", GREY, nodata=7), "r+") as file:
        file.scales, file.offsets = [0.5], [-3]
    rasterio.shutil.copy(tmp_path / "a.tif", tmp_path / "a.png", driver="PNG")
    image = np.ma.filled(read_image(tmp_path / "a.png"), np.nan)
    np.testing.assert_array_equal(image, np.where(GREY == 7, np.nan, GREY / 2 - 3))


def test_bands_that_tifffile_saved_as_narrow_pages(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", noise(48, 40, 10))
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif"), noise(48, 40, 10))
    assert read_volume(tmp_path / "a.tif", pages="depth").shape == (48, 40, 10)


@pytest.mark.parametrize(
    ("name", "world"), [("a.png", "a.pgw"), ("a.jpg", "a.jgw"), ("a.tif", "a.wld")]
)
def test_a_world_file_and_a_crs_beside_a_picture(tmp_path, name, world):
    source = Source.file(picture(tmp_path / name, GREY))
    pixels = source.load().values
    (tmp_path / world).write_text("30\n0\n0\n-30\n500015\n3999985\n")
    (tmp_path / "a.prj").write_text(rasterio.CRS.from_epsg(32619).to_wkt())
    assert source.open().place.crs.to_epsg() == 32619
    (tmp_path / f"{name}.aux.xml").write_text("<PAMDataset><SRS>EPSG:32618</SRS></PAMDataset>")
    image = source.load()
    assert (image.place.crs, image.place.geo["transform"]) == (UTM["crs"], UTM["transform"])
    np.testing.assert_array_equal(image.values, pixels)
    assert len(source.parts()) == 4


def test_statistics_beside_a_stack_leave_it_a_stack(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", noise(5, 6, 7))
    (tmp_path / "a.tif.aux.xml").write_text("<PAMDataset><Metadata/></PAMDataset>")
    assert read_volume(tmp_path / "a.tif").shape == (5, 6, 7)


@pytest.mark.parametrize(
    ("right", "wrong"), [("a.nii", "b.nii.gz"), ("a.nii.gz", "b.nii"), ("a.nii.gz", "b")]
)
def test_nifti_with_the_wrong_suffix(tmp_path, right, wrong):
    nifti(tmp_path / right, noise(3, 6, 7)).rename(tmp_path / wrong)
    np.testing.assert_array_equal(read_volume(tmp_path), noise(3, 6, 7))


def test_a_quaternion_a_hair_over_unit_length(tmp_path):
    header = nibabel.load(path := nifti(tmp_path / "a.nii", noise(3, 6, 7))).header
    header["sform_code"], header["qform_code"], header["vox_offset"] = 0, 1, 352
    header["quatern_b"], header["quatern_c"], header["quatern_d"] = 0, 0.70711, 0.70711
    path.write_bytes(header.binaryblock + path.read_bytes()[348:])
    assert Source.file(path).open().spacing == pytest.approx((4, 3, 2))


MAKERS = {
    "a.png": picture,
    "a.tif": geotiff,
    "a.nii": nifti,
    "a.dcm": lambda path, pixels: dicom(path, pixels, bits=8),
}


@pytest.mark.parametrize("name", MAKERS)
def test_a_name_that_is_not_unicode(tmp_path, name):
    (folder := tmp_path / os.fsdecode(b"\xe9t\xe9")).mkdir()
    MAKERS[name](tmp_path / name, GREY).rename(folder / os.fsdecode(b"\xff" + name.encode()))
    np.testing.assert_array_equal(read_volume(folder)[0], GREY)


@pytest.mark.parametrize("name", MAKERS)
def test_a_file_that_changes_is_not_read_in_two_versions(tmp_path, name):
    source = Source.file(MAKERS[name](tmp_path / name, GREY))
    image, before = source.open(), source.name.stat()
    MAKERS[name](tmp_path / f"new_{name}", 255 - GREY).replace(source.name)
    os.utime(source.name, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(InputError, match="changed while it was being read"):
        image.read() if name == "a.tif" else source.open()


def test_an_empty_folder_costs_only_itself(tmp_path):
    (tmp_path / "empty").mkdir()
    empty, good = find_sources([tmp_path / "empty", picture(tmp_path / "a.png", GREY)])
    assert good.open().shape == GREY.shape
    with pytest.raises(InputError, match="empty is a folder that holds no images"):
        empty.open()


def test_reading_changes_nothing_else_in_the_process(tmp_path):
    for name, make in MAKERS.items():
        make(tmp_path / name, GREY)
    code = """
import glob, os, PIL.Image, pydicom.pixels, rasterio.env, entrotex
def state():
    plugins = pydicom.pixels.get_decoder(pydicom.uid.JPEGLSLossless).available_plugins
    cache = rasterio.env.get_gdal_config("GDAL_CACHEMAX")
    proxy = rasterio.env.get_gdal_config("GDAL_HTTP_PROXY")
    return PIL.Image.MAX_IMAGE_PIXELS, plugins, cache, proxy, dict(os.environ)
PIL.Image.MAX_IMAGE_PIXELS = 10
before = state()
assert len([entrotex.read_image(name) for name in glob.glob("a.*")]) == 4
assert state() == before
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


def test_heic_says_what_to_install(tmp_path, monkeypatch):
    (tmp_path / "a.heic").write_bytes(b"\0\0\0\x18ftypheic" + bytes(99))
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(InputError, match=r"pip install 'entrotex\[heic\]'"):
        read_image(tmp_path / "a.heic")


@pytest.mark.parametrize("world", ["a.pgw", "a.PGW", "a.pngw", "a.wld"])
def test_a_picture_that_is_found_in_a_folder_has_its_world_file(tmp_path, world):
    picture(tmp_path / "a.png", GREY)
    assert find_sources([tmp_path])[0].open().place.affine is None
    (tmp_path / world).write_text("30\n0\n0\n-30\n500015\n3999985\n")
    (source,) = find_sources([tmp_path])
    assert source.open().place.affine[0, 0] == 30 and tmp_path / world in source.parts()
