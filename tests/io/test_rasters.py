"""ENVI, ERDAS and GDAL's other local formats, JPEG 2000's colours, and NetCDF's conventions."""

from itertools import permutations

import netCDF4
import nibabel
import numpy as np
import PIL.Image
import pytest
import rasterio.shutil
import shapely
import xarray
from made_files import UTM, geotiff, noise, picture, polygons

from entrotex.errors import InputError
from entrotex.io.folders import find_images
from entrotex.io.images import read_image
from entrotex.io.masks import open_masked
from entrotex.io.reading import Reading
from entrotex.io.sources import Source, one_source

SCENE = noise(40, 50, dtype=np.int16, high=900)
CUBE = noise(5, 40, 50, dtype=np.int16, high=900)
DRIVERS = {
    **{"ENVI": "a.dat", "HFA": "a.img", "EHdr": "a.bil", "AAIGrid": "a.asc", "NITF": "a.ntf"},
    **{"PCIDSK": "a.pix", "ERS": "a.ers", "RST": "a.rst", "SAGA": "a.sdat", "RRASTER": "a.grd"},
    **{"GS7BG": "a.grd", "GSAG": "a.grd", "GPKG": "a.gpkg", "GRIB": "a.grb2", "BT": "a.bt"},
    **{"GSBG": "a.grd", "HF2": "a.hf2", "PCRaster": "a.map"},
}


@pytest.mark.parametrize("driver", DRIVERS)
def test_each_format_is_one_image_with_the_geotiffs_values_and_place(tmp_path, driver):
    (folder := tmp_path / "scenes").mkdir()
    path = folder / DRIVERS[driver]
    scene = SCENE.astype(np.float32) if driver in ("HF2", "PCRaster") else SCENE
    rasterio.shutil.copy(geotiff(tmp_path / "a.tif", scene), path, driver=driver)
    assert find_images([folder]) == [path]
    image = one_source(path).load()
    np.testing.assert_allclose(image.values, SCENE, atol=0.02)  # HF2 rounds to centimetres.
    assert image.place.geo["transform"].almost_equals(UTM["transform"], 0.1)


@pytest.mark.parametrize(("driver", "name"), [("SRTMHGT", "N40E010.hgt"), ("DTED", "a.dt1")])
def test_tiles_of_elevation(tmp_path, driver, name):
    heights, step = noise(1201, 1201, dtype=np.int16), 1 / 1200
    transform = rasterio.Affine(step, 0, 10 - step / 2, 0, -step, 41 + step / 2)
    scene = geotiff(tmp_path / "a.tif", heights, crs="EPSG:4326", transform=transform)
    rasterio.shutil.copy(scene, tmp_path / name, driver=driver)
    np.testing.assert_array_equal(read_image(tmp_path / name), heights)


def test_grids_in_text(tmp_path):
    (tmp_path / "a.asc").write_text(
        "north: 2\nsouth: 0\neast: 2\nwest: 0\nrows: 2\ncols: 2\n1 2\n3 4\n"
    )
    (tmp_path / "a.xyz").write_text("0 1 1\n1 1 2\n0 0 3\n1 0 4\n")
    assert [path.name for path in find_images([tmp_path])] == ["a.asc"]
    for name in ("a.asc", "a.xyz"):
        assert read_image(tmp_path / name).tolist() == [[1, 2], [3, 4]]


def envi(data, header, cube=CUBE, **fields):
    data.write_bytes(np.moveaxis(cube, 0, 1).astype(">i2").tobytes())
    fields = {"samples": 50, "lines": 40, "bands": len(cube), "data_type": 2} | fields
    fields |= {"interleave": "bil", "byte_order": 1, "header_offset": 0}
    lines = (f"{key.replace('_', ' ')} = {value}\n" for key, value in fields.items())
    header.write_text("ENVI\n" + "".join(lines))
    return data, header


@pytest.mark.parametrize(
    "names", [("a", "a.hdr"), ("a.img", "a.hdr"), ("a.raw", "a.raw.hdr"), ("A.1.BIL", "A.1.HDR")]
)
def test_envi_opens_by_its_header_or_its_pixels(tmp_path, names):
    cube = CUBE.copy()
    cube[:, 3, 4], cube[0, 0, :4] = -9999, [0x0800, 0, 0, 0]  # It begins like an old DICOM file.
    files = envi(
        *(tmp_path / name for name in names),
        cube,
        wavelength="{450, 550, 650, 750, 850}",
        wavelength_units="nm",
        default_bands="{3, 2, 1}",
        data_ignore_value=-9999,
        map_info="{UTM, 1, 1, 500000, 4000000, 30, 30, 18, North, WGS-84}",
    )
    quicklook = picture(files[1].with_name("a.png"), noise(8, 8))
    assert {*find_images([tmp_path])} == {files[0], quicklook}
    for path in files:
        image = one_source(path).load()
        assert image.bands == ("450 nm", "550 nm", "650 nm", "750 nm", "850 nm")
        assert (image.place.crs, image.pixel_size) == (UTM["crs"], (30, 30))
        np.testing.assert_array_equal(image.values.filled(-9999), np.moveaxis(cube, 0, -1))
        assert image.values.mask.sum() == 5
        assert {*files} <= {*one_source(path).parts()}


@pytest.mark.parametrize(
    ("given", "bands"),
    [("{NIR, SWIR}", ("NIR", "SWIR")), ("{Band 1, Band 2}", ("band 1", "band 2"))],
)
def test_envis_band_names(tmp_path, given, bands):
    data, _ = envi(tmp_path / "a.dat", tmp_path / "a.hdr", CUBE[:2], band_names=given)
    assert one_source(data).open().bands == bands


def test_rasters_that_cannot_be_read_say_why(tmp_path):
    short, _ = envi(tmp_path / "short.dat", tmp_path / "short.hdr")
    short.write_bytes(short.read_bytes()[:-2])
    envi(tmp_path / "lone.dat", tmp_path / "lone.hdr")[0].unlink()
    nibabel.save(nibabel.AnalyzeImage(CUBE, np.eye(4)), tmp_path / "brain.img")
    (tmp_path / "link.ers").write_text(
        'DatasetHeader Begin\nDataSetType = Translated\nDataFile = "a.vrt"\nDatasetHeader End\n'
    )
    causes = {"brain.img": "Analyze", "link.ers": "another dataset", "short.dat": "cut short"}
    causes["lone.hdr"] = "no file of pixels"
    assert [path.name for path in find_images([tmp_path])] == sorted(causes)
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            read_image(tmp_path / name)


def test_of_a_geopackages_rasters_one_is_chosen(tmp_path):
    path = tmp_path / "a.gpkg"
    for at, name in enumerate(("MAY", "JUNE")):
        options = {"RASTER_TABLE": name, "APPEND_SUBDATASET": "YES"}
        rasterio.shutil.copy(geotiff(tmp_path / "a.tif", CUBE[at]), path, driver="GPKG", **options)
    with pytest.raises(InputError, match=r"1 \(MAY\), 2 \(JUNE\)"):
        read_image(path)
    np.testing.assert_array_equal(Source.file(path, Reading(series="JUNE")).load().values, CUBE[1])


def test_a_geopackage_whose_schema_is_no_text_is_refused(tmp_path):
    path = tmp_path / "a.gpkg"
    rasterio.shutil.copy(geotiff(tmp_path / "a.tif", CUBE[0]), path, driver="GPKG")
    path.write_bytes(path.read_bytes().replace(b"CREATE TABLE", b"CREATE \x93ABLE"))
    with pytest.raises(InputError, match=r"a\.gpkg"):
        read_image(path)


@pytest.mark.parametrize("space", ["YCbCr", "CMYK", "RGB"])
def test_jpeg_2000_in_any_colour_space_is_red_green_and_blue(tmp_path, space):
    photo = noise(40, 50, 3)
    PIL.Image.fromarray(photo).convert(space).save(tmp_path / "a.jp2")
    assert one_source(tmp_path / "a.jp2").open().is_colour
    np.testing.assert_allclose(read_image(tmp_path / "a.jp2").astype(int), photo, atol=3)


@pytest.mark.parametrize(
    "coordinates",
    [
        {},
        {"y": np.arange(40), "x": np.arange(50)},
        {"y": 4e6 - 15 - 30 * np.arange(40), "x": 500_015 + 30 * np.arange(50)},
    ],
)
def test_netcdfs_rows_stay_as_stored_unless_a_map_says_otherwise(tmp_path, coordinates):
    xarray.Dataset({"v": (("y", "x"), SCENE)}, coordinates).to_netcdf(tmp_path / "a.nc")
    top = np.zeros(SCENE.shape, np.uint8)
    top[:5] = 1
    image = open_masked(one_source(tmp_path / "a.nc"), one_source(geotiff(tmp_path / "m.tif", top)))
    np.testing.assert_array_equal(image.as_array().compressed(), SCENE[:5].ravel())


@pytest.mark.parametrize("order", [*permutations(("time", "j", "i"))])
@pytest.mark.parametrize("north_first", [False, True])
def test_netcdfs_dimensions_may_come_in_any_order(tmp_path, order, north_first, either_way):
    grid = {"j": ("j", 55.0 - np.arange(40) / 4, {"units": "degrees_north"})}
    grid["i"] = ("i", 5.0 + np.arange(50) / 4, {"standard_name": "longitude"})
    dataset = xarray.Dataset({"v": (("time", "j", "i"), CUBE)}, grid).transpose(*order)
    dataset.isel(j=np.s_[:: 1 if north_first else -1]).to_netcdf(tmp_path / "a.nc")
    field = polygons(tmp_path / "a.gpkg", [shapely.box(9.9, 49.9, 10.1, 50.1)], "EPSG:4326")
    image = open_masked(one_source(tmp_path / "a.nc"), one_source(field)).select([2, 3, 5])
    assert image.bands == ("v time=2", "v time=3", "v time=5")
    values, excluded = image.read(np.s_[15:30, 10:25])
    np.testing.assert_array_equal(values[~excluded], [CUBE[[1, 2, 4], 20, 20]])


@pytest.mark.parametrize("dtype", ["i2", "f4"])
@pytest.mark.parametrize(
    "marks",
    [
        {"missing_value": -999},
        {"missing_value": [-5, -999]},
        {"valid_range": [0, 9]},
        {"valid_min": 0},
    ],
)
def test_each_of_netcdfs_marks_of_missing_values_counts(tmp_path, dtype, marks):
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        dimensions = [file.createDimension(name, 8) for name in "yx"]
        variable = file.createVariable("v", dtype, dimensions, fill_value=7)
        variable[:] = np.tile([2, 2, 7, -999], (8, 2))
        variable.setncatts({"scale_factor": 0.5, **marks})
    assert read_image(tmp_path / "a.nc").compressed().tolist() == [1] * 32


def test_a_projection_by_cfs_parameters_with_coordinates_in_kilometres(tmp_path):
    mapping = {"grid_mapping_name": "lambert_azimuthal_equal_area", "earth_radius": 6371000.0}
    mapping |= {"longitude_of_projection_origin": 10.0, "latitude_of_projection_origin": 52.0}
    grid = {
        axis: (
            axis,
            2.0 * np.arange(size),
            {"units": "km", "standard_name": f"projection_{axis}_coordinate"},
        )
        for axis, size in zip("yx", SCENE.shape, strict=True)
    }
    variables = {"v": (("y", "x"), SCENE, {"grid_mapping": "laea"}), "laea": ((), 0, mapping)}
    xarray.Dataset(variables, grid).to_netcdf(tmp_path / "a.nc")
    image = one_source(tmp_path / "a.nc").load()
    assert image.place.crs.to_dict()["lat_0"] == 52
    assert image.pixel_size == (2000, 2000)
    np.testing.assert_array_equal(image.values, SCENE[::-1])


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_a_picture_that_gdal_saved_as_netcdf_is_upright(tmp_path):
    rasterio.shutil.copy(
        picture(tmp_path / "a.png", noise(9, 7)), tmp_path / "a.nc", driver="netCDF"
    )
    np.testing.assert_array_equal(read_image(tmp_path / "a.nc"), noise(9, 7))


def test_netcdfs_variables_on_another_grid_are_named_and_can_be_chosen(tmp_path):
    variables = {"fine": (("y", "x"), SCENE), "coarse": (("j", "i"), SCENE[::2, ::2])}
    xarray.Dataset(variables).to_netcdf(path := tmp_path / "café.nc")
    with pytest.warns(UserWarning, match="coarse on another grid"):
        np.testing.assert_array_equal(read_image(path), SCENE)
    np.testing.assert_array_equal(read_image(path, series="coarse"), SCENE[::2, ::2])


def test_longitudes_may_start_again_at_greenwich(tmp_path):
    grid = {"lat": 50.0 - np.arange(40), "lon": (np.arange(50) - 10.0) % 360}
    xarray.Dataset({"v": (("lat", "lon"), SCENE)}, grid).to_netcdf(tmp_path / "a.nc")
    transform = one_source(tmp_path / "a.nc").open().place.geo["transform"]
    assert transform[:6] == (1, 0, -10.5, 0, -1, 50.5)
