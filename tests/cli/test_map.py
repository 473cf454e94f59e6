import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import nibabel
import numpy as np
import pytest
import rasterio
import tifffile
import xarray
from made_files import (
    SERIES_AFFINE,
    UTM,
    dicom,
    dicom_series,
    geotiff,
    nifti,
    noise,
    picture,
)
from numpy.testing import assert_array_equal
from PIL import Image
from rasterio.control import GroundControlPoint

import entrotex as et
from entrotex.arrays import blocks
from entrotex.io.images import read_volume
from entrotex.io.sources import one_source
from entrotex.report.map_picture import save_map_picture

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

VOLUME = noise(5, 9, 11, dtype=np.int16, high=900)


@pytest.fixture(params=["large blocks", "small blocks"])
def either_way(request, monkeypatch):
    if request.param == "small blocks":
        monkeypatch.setattr(blocks, "BLOCK_VALUES", 1)


def test_options_reach_the_library_and_the_output(cli):
    image = noise(20, 30, 3)
    picture(Path("a.png"), image)
    cli("map a.png -o b.tif --measure tsallis --q 3 --radius 1 --levels 16 --border symmetric")
    expected = et.entropy_map(image, 1, "tsallis", 3, "symmetric", levels=16, channel_axis=-1)
    with tifffile.TiffFile("b.tif") as file:
        assert_array_equal(file.asarray(), expected.astype(np.float32), strict=True)
        metadata = file.shaped_metadata[0]
    assert (metadata["bands"], metadata["q"], metadata["levels"]) == (["tsallis"], 3, 16)
    assert metadata["value_range"] == [0, 255]


@pytest.mark.parametrize("layout", [{}, {"tiled": True, "compress": "deflate"}])
def test_a_shaded_geotiff_with_nodata_and_a_mask(cli, either_way, layout):
    # The last blocks are thinner than the radius.
    bands = noise(2, 514, 1026, dtype=np.int16) + np.arange(1026, dtype=np.int16)
    bands[1, 500:, 490:530] = bands[0, :9] = -9999
    mask = noise(514, 1026, high=9)
    geotiff("a.tif", bands, nodata=-9999, **layout)
    geotiff("mask.tif", mask)
    cli("map a.tif -o b.tif --band 2 --mask mask.tif --feature contrast --feature entropy")

    band = np.ma.masked_equal(bands[1], -9999)
    expected = et.glcm_map(band, features=["contrast", "entropy"], mask=mask)
    with rasterio.open("b.tif") as file:
        assert_array_equal(file.read(), list(expected.values()))
        assert (file.crs, file.transform) == (UTM["crs"], UTM["transform"])
        assert file.descriptions == ("contrast", "entropy")
        assert not file.read_masks(1)[band.mask | (mask == 0)].any()
        assert file.tags()["levels"] == "32"
        assert json.loads(file.tags()["value_range"]) == [
            band[mask > 0].min(),
            band[mask > 0].max(),
        ]


def test_zarr_opens_in_xarray_with_coordinates(cli, either_way):
    bands = noise(3, 520, 530)
    geotiff("a.tif", bands, photometric="rgb")
    cli("map a.tif -o b.zarr --measure renyi")
    cli("map a.tif -o b.zarr --float32")
    maps = xarray.open_zarr("b.zarr", consolidated=False)
    assert "renyi" not in maps
    assert_array_equal(maps.shannon, et.entropy_map(bands, channel_axis=0).astype("f4"))
    assert (maps.x[1], maps.y[0]) == (500_045, 3_999_985)
    assert rasterio.CRS.from_wkt(maps.spatial_ref.crs_wkt) == UTM["crs"]
    assert maps.attrs["levels"] == 256


def test_rotation_and_control_points_are_kept(cli):
    rotated = rasterio.Affine(24, 18, 500_000, 18, -24, 4_000_000)
    points = [GroundControlPoint(*point) for point in [(0, 0, 5, 50), (0, 9, 6, 50), (9, 0, 5, 49)]]
    geotiff("rotated.tif", noise(9, 9), transform=rotated)
    geotiff("radar.tif", noise(9, 9), transform=None, crs="EPSG:4326", gcps=points)
    cli("map rotated.tif -o a.tif")
    cli("map radar.tif -o b.tif")
    with rasterio.open("a.tif") as first, rasterio.open("b.tif") as second:
        assert first.transform == rotated
        assert [(point.col, point.y) for point in second.gcps[0]] == [(0, 50), (9, 50), (0, 49)]
        assert second.gcps[1] == "EPSG:4326"
    with pytest.warns(UserWarning, match="cannot hold the control points"):
        cli("map radar.tif -o b.zarr")


@pytest.mark.parametrize("target", ["b.nii", "b.nii.gz"])
def test_nifti_keeps_its_affine(cli, either_way, target):
    volume, mask = noise(34, 9, 130, dtype=np.int16), noise(34, 9, 130, high=5)
    nifti("a.nii.gz", volume)
    nifti("mask.nii", mask)
    cli(
        f"map a.nii.gz -o {target} --mask mask.nii --radius 1 --feature asm,contrast --bin-width 25"
    )
    expected = et.glcm_map(volume, 1, ["asm", "contrast"], mask=mask, bin_width=25)
    result = nibabel.load(target)
    assert_array_equal(result.get_fdata().T, list(expected.values()))
    assert_array_equal(result.affine, nibabel.load("a.nii.gz").affine)
    assert result.header.get_zooms()[:3] == (2, 3, 4)
    metadata = result.header.extensions[0].json()
    assert (metadata["bands"], metadata["bin_width"]) == (["asm", "contrast"], 25)


def test_a_dicom_series_becomes_a_placed_volume(cli):
    dicom_series(Path("ct"), VOLUME, RescaleSlope=1, RescaleIntercept=-1024)
    cli("map ct -o a.nii --radius 0,1,1")
    result = nibabel.load("a.nii")
    assert_array_equal(result.get_fdata().T, et.entropy_map(VOLUME - 1024, (0, 1, 1)))
    np.testing.assert_allclose(result.affine, SERIES_AFFINE)
    np.testing.assert_allclose(result.get_qform(), SERIES_AFFINE, atol=1e-6)

    cli("map ct/IM0 -o b.nii")
    assert nibabel.load("b.nii").shape == (11, 9, 1)


def test_a_tiff_stack_stays_a_stack(cli):
    tifffile.imwrite("a.tif", VOLUME)
    cli("map a.tif -o b.tif --float64")
    assert_array_equal(read_volume("b.tif"), et.entropy_map(VOLUME, channel_axis=None))


def test_a_picture_shows_the_slice_with_the_mask(cli, either_way):
    mask = np.zeros_like(VOLUME)
    mask[4, 2:7] = 1
    nifti("a.nii", VOLUME)
    nifti("mask.nii", mask)
    cli("map a.nii -o b.png --mask mask.nii")
    with Image.open("b.png") as image:
        assert json.loads(image.text["entrotex"])["slice"] == 5  # From 1, as in tables


@pytest.fixture
def shown(monkeypatch):
    """The maps of the last picture."""
    shown = {}
    monkeypatch.setattr(
        "entrotex.report.map_picture.save_map_picture",
        lambda maps, path, *_: (shown.update(maps), save_map_picture(maps, path, {})),
    )
    return shown


@pytest.mark.parametrize("border", ["shrink", "reflect"])
def test_a_picture_has_the_maps_own_values_around_the_mask(cli, either_way, shown, border):
    volume, mask = noise(12, 600, 40), np.zeros((12, 600, 40), np.uint8)
    mask[:, 560:570, :9] = mask[7, 550:580, :20] = 1
    tifffile.imwrite("a.tif", volume)
    tifffile.imwrite("mask.tif", mask)
    options = f"--mask mask.tif --outliers 1 --border {border} --pages depth"
    cli(f"map a.tif -o b.png {options}")
    cli(f"map a.tif -o b.tif {options} --float64")
    assert_array_equal(shown["shannon"], tifffile.imread("b.tif")[7, 548:582, :22])


def test_a_picture_of_a_large_map_is_thinned_without_seams(cli, either_way, shown):
    image = noise(40, 4200)
    picture(Path("a.png"), image)
    cli("map a.png -o b.png")
    assert_array_equal(shown["shannon"], et.entropy_map(image)[::3, ::3])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("gone.png -o b.tif", "gone.png: No such file"),
        ("a.png -o a.png", "a.png: it is an input"),
        ("a.png -o b.jpg", "b.jpg: a map's name ends in"),
        ("a.png -o gone/b.tif", "no folder gone"),
        ("a.png -o b.tif --measure nope", "nope"),
        ("a.png -o b.tif --feature nope", "nope"),
        ("a.png -o b.tif --feature asm --measure renyi", "one at a time"),
        ("a.png -o b.tif --offset 0,1", "add a --feature"),
        ("a.png -o b.tif --radius x", "--radius is 'x'"),
        ("a.png -o b.tif --radius -1", "radius"),
        ("a.png -o b.tif --radius 99999", "radius"),
        ("a.png -o b.tif --levels 99999999", "levels"),
        ("a.png -o b.tif --band 2", "no band 2"),
        ("a.png -o b.tif --mask black.png", "black.png includes no pixels"),
        ("a.png -o b.tif --mask a.dcm", "another grid"),
        (
            "bands.tif -o b.tif",
            "5 bands, which are not just red, green and blue; choose one with --band",
        ),
        ("complex.tif -o b.tif", "complex64"),
        (". -o b.tif", "5 separate images"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(cli, arguments, cause):
    picture(Path("a.png"), noise(9, 9))
    picture(Path("black.png"), noise(9, 9) * 0)
    dicom(Path("a.dcm"), VOLUME[0])
    geotiff("bands.tif", noise(5, 9, 9))
    geotiff("complex.tif", noise(9, 9, dtype=np.complex64))
    (line,) = cli(f"map {arguments}", status=1).err.splitlines()
    assert cause in line
    assert len(list(Path().iterdir())) == 5


@pytest.mark.parametrize(
    ("side", "cause"), [(400_000, "past the limit"), (200_000, "needs 160 GB")]
)
def test_too_large_a_job_is_refused_before_it_starts(cli, monkeypatch, side, cause):
    monkeypatch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=10**9))
    layout = {"tiled": True, "blockxsize": 4096, "blockysize": 4096, "sparse_ok": True}
    rasterio.open("a.tif", "w", "GTiff", side, side, 1, dtype="int16", **layout).close()
    assert cause in cli("map a.tif -o b.tif", status=1).err
    assert "too large to read whole" in cli("features a.tif", status=1).err


@pytest.mark.parametrize("suffix", [".tif", ".nii.gz", ".zarr", ".png"])
def test_odd_names(cli, either_way, suffix):
    Path("é#1?x=[*]!%20").mkdir()
    geotiff("a.tif", noise(9, 9))
    Path("a.tif").rename("é#1?x=[*]!%20/ü::a.TIF")
    cli(f"map é#1?x=[*]!%20/ü::a.TIF -o é#1?x=[*]!%20/ü::b{suffix.upper()}")
    assert len(list(Path("é#1?x=[*]!%20").iterdir())) == 2


@pytest.mark.parametrize("target", ["b.png", "b.tif"])
def test_a_small_file_does_not_pay_for_the_large_libraries(tmp_path, target):
    picture(tmp_path / "a.png", noise(9, 9))
    command = [sys.executable, "-X", "importtime", "-m", "entrotex", "map", "a.png", "-o", target]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in report.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"dask", "rasterio", "matplotlib", "torch", "sklearn", "rich", "zarr"}


def test_real_nodata_stays_nodata(cli, data):
    source = data / "formats/geotiff/RGB.byte.tif"
    cli(f"map {source} -o b.tif --band 1")
    with rasterio.open(source) as image, rasterio.open("b.tif") as result:
        assert (result.crs, result.bounds) == (image.crs, image.bounds)
        assert_array_equal(result.read_masks(1), image.read_masks(1))
        assert_array_equal(result.read(1), et.entropy_map(image.read(1, masked=True)))


def test_metres_are_not_mistaken_for_degrees(cli):
    grid = rasterio.Affine(1 / 3600, 0, 10, 0, -1 / 3600, 0)
    geotiff("a.tif", noise(40, 40), crs="EPSG:4326", transform=grid)
    assert "as in 60m" in cli("map a.tif --resample 60 -o b.tif", status=1).err
    cli("map a.tif --resample 60m -o b.tif")
    assert et.read_image("b.tif").shape == (21, 21)


@pytest.fixture
def stack_without_depth(cli):
    """Its pixels are 0.25 mm high and 0.5 mm wide."""
    volume = noise(5, 24, 20)
    sizes = {"axes": "ZYX", "PhysicalSizeY": 250, "PhysicalSizeX": 500}
    tifffile.imwrite("a.ome.tif", volume, metadata=sizes)
    return volume


def test_a_filter_within_slices_needs_no_depth(cli, stack_without_depth):
    planes = [et.filter_image(each, "log", (0.25, 0.5), sigma_mm=1) for each in stack_without_depth]
    cli("map a.ome.tif --filter log:sigma_mm=1,dimensions=2 -o b.tif")
    assert_array_equal(et.read_volume("b.tif"), planes)
    volume = et.read_volume("a.ome.tif")
    assert_array_equal(et.filter_image(volume, "log", sigma_mm=1, dimensions=2), planes)

    with pytest.warns(UserWarning, match="counts pixels"):
        cli("map a.ome.tif --filter log:sigma_mm=1 -o c.tif")
    in_voxels = et.filter_image(stack_without_depth, "log", sigma_mm=1)
    assert_array_equal(et.read_volume("c.tif"), in_voxels)


@pytest.mark.parametrize("name", ["b.tif", "b.zarr", "b.nii"])
def test_slices_are_resampled_without_a_depth(cli, stack_without_depth, name):
    cli(f"map a.ome.tif --resample 1,1mm --filter log:sigma_mm=2,dimensions=2 -o {name}")
    cli(f"map a.ome.tif --params {name} --pixel-size 7,0.25,0.5mm -o known.tif")
    assert_array_equal(et.read_volume(name), et.read_volume("known.tif"))
    image = one_source(Path(name)).open()
    assert (image.shape, image.plane_pixel_size) == ((5, 6, 10), (0.001, 0.001))
    refused = cli(f"map a.ome.tif --resample 1mm -o {name}", status=1)
    assert "distance between slices" in refused.err


def test_degrees_that_leave_no_texture_are_refused_on_a_wide_raster(cli):
    grid = rasterio.Affine(0.1, 0, 10, 0, -0.1, 0)
    geotiff("a.tif", noise(30, 600), crs="EPSG:4326", transform=grid)
    assert "spans only 3; give its unit" in cli("map a.tif --resample 2 -o b.tif", status=1).err
    cli("map a.tif --resample 0.5 -o b.tif")
    assert et.read_image("b.tif").shape == (6, 120)
    cli("map a.tif --resample 7000km -o b.tif")
    assert et.read_image("b.tif").shape == (1, 1)
