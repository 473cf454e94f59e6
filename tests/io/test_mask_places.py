"""Masks and outlines in another CRS, on another grid, or on one plane of a film."""

import json
import pickle

import numpy as np
import pytest
import rasterio
import shapely
import tifffile
from made_files import UTM, geotiff, noise, picture, polygons
from rasterio.crs import CRS
from rasterio.features import rasterize

from entrotex.arrays.regions import regions, whole
from entrotex.arrays.storage import in_memory
from entrotex.errors import InputError
from entrotex.io.masks import open_labels, open_masked
from entrotex.io.masks.grids import same_crs
from entrotex.io.reading import Reading
from entrotex.io.sources import one_source

SCENE, BAR = noise(40, 50), np.zeros((40, 50), bool)
BAR[:28, 20:24] = True


@pytest.mark.parametrize("code", ["OGC:CRS84", "EPSG:4326", "EPSG:3035", "EPSG:2193", "EPSG:27700"])
def test_one_crs_under_two_names(code):
    crs = CRS.from_user_input(code)
    assert same_crs(crs, CRS.from_wkt(crs.to_wkt(version="WKT1_ESRI")))
    assert same_crs(crs, CRS.from_epsg(4326)) == (code in ("OGC:CRS84", "EPSG:4326"))
    assert not same_crs(crs, CRS.from_epsg(4267))


@pytest.mark.parametrize(("code", "flat"), [("32633+5773", 32633), ("7415", 28992), ("4979", 4326)])
def test_heights_do_not_make_another_crs(code, flat):
    crs = CRS.from_user_input(f"EPSG:{code}")
    assert same_crs(crs, CRS.from_epsg(flat)) and not same_crs(crs, CRS.from_epsg(32634))


def test_a_mask_fits_whatever_the_order_of_its_crss_axes(tmp_path):
    grid = {"transform": rasterio.Affine(0.1, 0, 10, 0, -0.1, 50)}
    scene = one_source(geotiff(tmp_path / "scene.tif", SCENE, crs=None, **grid))
    (tmp_path / "scene.tif.aux.xml").write_text(
        f"<PAMDataset><SRS>{CRS.from_user_input('OGC:CRS84').to_wkt()}</SRS></PAMDataset>"
    )
    scene = one_source(scene.name)
    mask = one_source(geotiff(tmp_path / "mask.tif", SCENE % 2, crs="EPSG:4326", **grid))
    assert scene.open().place.crs != mask.open().place.crs
    np.testing.assert_array_equal(in_memory(open_masked(scene, mask).mask), SCENE % 2)


@pytest.mark.parametrize(("top", "bottom"), [(0, 40), (3, 30)])
def test_a_mask_whose_rows_start_in_the_south_fits(tmp_path, top, bottom):
    scene = one_source(geotiff(tmp_path / "scene.tif", SCENE))
    grid = UTM["transform"] * rasterio.Affine(1, 0, 0, 0, -1, bottom)
    source = one_source(geotiff(tmp_path / "a.tif", SCENE[top:bottom][::-1] % 2, transform=grid))
    expected = np.pad(SCENE[top:bottom] % 2, ((top, 40 - bottom), (0, 0)))
    mask = open_masked(scene, source).mask
    np.testing.assert_array_equal(in_memory(mask), expected)
    np.testing.assert_array_equal(in_memory(mask[1:9, 5:30]), expected[1:9, 5:30])


def test_a_coarser_mask_is_resampled_when_asked(tmp_path):
    coarse, reading = noise(20, 25, high=2), Reading(resample_mask=True)
    expected = np.kron(coarse, np.ones((2, 2), int))
    scene = one_source(geotiff(tmp_path / "scene.tif", SCENE), reading)
    grid = UTM["transform"] * rasterio.Affine.scale(2)
    # The same places, in a CRS whose eastings are 1 km less.
    moved = "+proj=tmerc +lon_0=-75 +k=0.9996 +x_0=499000 +datum=WGS84"
    shifted = rasterio.Affine.translation(-1000, 0) * grid
    for path in (
        geotiff(tmp_path / "a.tif", coarse, transform=grid),
        geotiff(tmp_path / "b.tif", coarse, transform=shifted, crs=moved),
        picture(tmp_path / "c.png", coarse),
    ):
        mask = pickle.loads(pickle.dumps(open_masked(scene, one_source(path)).mask))
        np.testing.assert_array_equal(in_memory(mask), expected)
        np.testing.assert_array_equal(in_memory(mask[3:9, 5:30]), expected[3:9, 5:30])
    with pytest.raises(InputError, match="does not lie on it"):
        open_masked(scene, one_source(picture(tmp_path / "d.png", coarse[:10])))


def test_a_long_outline_that_crosses_itself_is_filled_as_by_gdal(tmp_path):
    turns = np.linspace(0, 2 * np.pi, 1500, endpoint=False)
    points = np.c_[300 + 390 * np.sin(3 * turns), 300 + 380 * np.sin(4 * turns + 0.3)]
    expected = rasterize([shapely.Polygon(points)], (600, 600))
    slide = one_source(picture(tmp_path / "a.png", noise(600, 600)))
    source = one_source(polygons(tmp_path / "a.geojson", [shapely.Polygon(points)], None))
    mask = open_masked(slide, source).mask
    for window in regions(whole(mask.shape), (200, 250)):
        np.testing.assert_array_equal(in_memory(mask[window]), expected[window])
    (region,) = open_labels(source, slide.open(), slide).regions(slide.open(), {})
    assert region.image.mask.sum() == expected.sum()


def test_points_and_lines_have_no_area_in_a_mask(tmp_path):
    slide, line = (
        one_source(picture(tmp_path / "a.png", SCENE)),
        shapely.LineString([(1, 1), (9, 30)]),
    )
    shapes = [line, shapely.GeometryCollection([shapely.box(20, 0, 24, 28), line])]
    with pytest.warns(UserWarning, match="left out 1 shape without an area"):
        image = open_masked(slide, one_source(polygons(tmp_path / "a.geojson", shapes, None)))
    np.testing.assert_array_equal(in_memory(image.mask), BAR)


def test_qupaths_planes_and_derived_classes(tmp_path):
    def feature(classification, **plane):
        geometry = shapely.geometry.mapping(shapely.box(20, 0, 24, 28))
        geometry |= {"plane": {"c": -1, **plane}} if plane else {}
        return {"geometry": geometry, "properties": {"classification": classification}}

    features = [feature({"name": "Stroma"}), feature({"names": ["Tumor", "Positive"]}, z=1, t=2)]
    (path := tmp_path / "a.geojson").write_text(json.dumps(features))
    film = noise(3, 2, 40, 50)
    tifffile.imwrite(tmp_path / "a.tif", film, imagej=True, metadata={"axes": "TZYX"})
    source = one_source(tmp_path / "a.tif")
    image = source.open()
    labels = open_labels(one_source(path), image, source)
    found = [[*labels.regions(frame, when)] for when, frame in image.frames()]
    assert [[region.label for region in each] for each in found] == [[1], [], [2]]
    expected = film[2, 1][BAR]
    np.testing.assert_array_equal(np.ma.compressed(found[2][0].image.as_array()), expected)
    masked = open_masked(source, one_source(path), "Tumor: Positive")
    np.testing.assert_array_equal(masked.values.compressed(), expected)
    with pytest.raises(InputError, match="shapes at slice 2, but .* has 1 slice"):
        open_masked(one_source(picture(tmp_path / "a.png", SCENE)), one_source(path))
