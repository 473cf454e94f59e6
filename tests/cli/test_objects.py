import csv
import io
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pyarrow.parquet
import pyogrio.raw
import pytest
import rasterio
import shapely
import tifffile
from made_files import UTM, geotiff, nifti, picture
from rasterio.features import rasterize
from rasterio.warp import transform_geom
from scenes import fitted, scene
from skimage import measure

import entrotex as et
from entrotex.texture import objects as module

IMAGE, TRUTH = scene()


def table(name):
    return list(csv.DictReader(io.StringIO(Path(name).read_text(encoding="utf-8"))))


def features(name):
    return json.loads(Path(name).read_text())["features"]


@pytest.fixture
def cli(cli, monkeypatch):
    monkeypatch.setattr(module, "BATCH_RUNS", 100)
    fitted().save("a.model")
    picture(Path("a.png"), IMAGE)
    return cli


def test_rows_match_the_map_the_instances_features_and_python(cli):
    cli("predict a.model a.png -o map.tif --objects o.csv --instances i.tif --min-size 20")
    rows, classes, instances = table("o.csv"), tifffile.imread("map.tif"), tifffile.imread("i.tif")
    regions = [e for e in measure.regionprops(measure.label(classes), classes) if e.area >= 20]
    names = [("brick", "grass", "gravel")[int(each.intensity_max) - 1] for each in regions]
    assert [(row["path"], row["class"], row["unit"]) for row in rows] == [
        ("a.png", name, "pixel") for name in names
    ]
    assert len(rows) >= 3 and [int(row["pixels"]) for row in rows] == [e.area for e in regions]
    shapes = [(shapely.from_wkt(row["outline"]), int(row["object"])) for row in rows]
    assert (rasterize(shapes, classes.shape) == instances).all()

    cli("features a.png --labels i.tif -o f.csv")
    assert [(e["label"], e["pixels"]) for e in table("f.csv")] == [
        (row["object"], row["pixels"]) for row in rows
    ]
    (result,) = et.load("a.model").assess(["a.png"])
    assert (result.objects.at_least(20).labels() == instances).all()


def test_every_table_has_the_same_rows_in_the_given_unit(cli):
    Path("bad.png").write_text("no image")
    picture(Path("=b.png"), IMAGE[::-1])
    line = "predict a.model a.png bad.png =b.png --pixel-size 0.05mm --min-size 0.05mm2 --objects"
    for suffix in ("csv", "jsonl", "parquet", "csv"):
        cli(f"{line} o.{suffix}", status=1)
    rows = pyarrow.parquet.read_table("o.parquet").to_pylist()
    assert rows == [*map(json.loads, Path("o.jsonl").read_text().splitlines())]
    assert [float(row["length"]) for row in table("o.csv")] == [row["length"] for row in rows]
    assert {row["path"] for row in table("o.csv")} == {"a.png", "'=b.png"}
    for row in rows:
        assert row["pixels"] >= 20 and row["unit"] == "mm"
        assert row["area"] == pytest.approx(row["pixels"] * 0.0025)
    assert (
        "size is not known" in cli("predict a.model a.png --min-size 1mm2 --objects o.csv", 1).err
    )


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl", "gpkg", "geojson"])
def test_no_objects_make_a_file_without_rows(cli, suffix):
    for _ in range(2):
        cli(f"predict a.model a.png --min-size 1e9 --objects o.{suffix}")
    readers = {"csv": table, "geojson": features, "parquet": pyarrow.parquet.read_table}
    readers |= {"jsonl": Path.read_text, "gpkg": lambda path: pyogrio.raw.read(path)[2]}
    assert not len(readers[suffix](Path(f"o.{suffix}")))


def test_a_geopackage_lies_on_its_rasters_with_a_layer_for_each_crs(cli):
    geotiff(Path("utm.tif"), IMAGE)
    geotiff(Path("other.tif"), IMAGE, crs="EPSG:3035", transform=UTM["transform"])
    cli("predict a.model utm.tif other.tif a.png --objects o.gpkg --instances i")
    assert [*pyogrio.list_layers("o.gpkg")[:, 0]] == ["objects", "objects_2", "objects_3"]
    about, _, shapes, columns = pyogrio.raw.read("o.gpkg", layer="objects")
    shapes, columns = shapely.from_wkb(shapes), dict(zip(about["fields"], columns, strict=True))
    with rasterio.open("i/utm.tif") as file:
        assert (about["crs"], file.transform) == (file.crs, UTM["transform"])
        pairs = zip(shapes, columns["object"], strict=True)
        assert (rasterize(pairs, file.shape, transform=file.transform) == file.read(1)).all()
    assert np.allclose(shapely.area(shapes), columns["area"])
    centres = np.c_[columns["centre_x"], columns["centre_y"]]
    assert np.allclose(shapely.get_coordinates(shapely.centroid(shapes)), centres, 0, 1e-3)


@pytest.mark.parametrize(
    "place",
    [
        UTM,
        {"crs": "EPSG:32660", "transform": rasterio.Affine(30, 0, 829000, 0, -30, 99000)},
        {"crs": "EPSG:4326", "transform": rasterio.Affine(0.01, 0, 179.005, 0, -0.01, 10)},
    ],
)
def test_placed_geojson_follows_rfc_7946(cli, place):
    cli(f"predict a.model {geotiff(Path('g.tif'), IMAGE, **place)} --objects o.geojson")
    for feature in features("o.geojson"):
        shape = shapely.geometry.shape(feature["geometry"])
        assert shape.is_valid and max(map(abs, shape.bounds)) <= 180
        parts = [*shapely.get_parts(shape)]
        assert all(e.exterior.is_ccw and e.bounds[2] - e.bounds[0] < 5 for e in parts)
        parts = transform_geom("EPSG:4326", "EPSG:6933", parts)
        area = sum(shapely.geometry.shape(part).area for part in parts)
        assert area == pytest.approx(feature["properties"]["area"], rel=0.005)
    assert "write .gpkg" in cli("predict a.model g.tif a.png --objects mixed.geojson", 1).err
    assert not [*Path().glob("*mixed*")]


@pytest.mark.parametrize("axes", ["ZYX", "TYX"])
def test_a_stack_is_joined_in_depth_and_never_in_time(cli, axes):
    metadata = {"axes": axes, "unit": "um", "spacing": 2}
    tifffile.imwrite(
        "s.tif", np.stack([IMAGE] * 2), imagej=True, resolution=(2, 2), metadata=metadata
    )
    cli("predict a.model s.tif --objects o.csv --instances i.tif --min-size 3000")
    cli("predict a.model s.tif --objects o.geojson --min-size 3000")
    cli("predict a.model s.tif -o m.tif --probabilities")
    for name, bands in ("i.tif", ""), ("m.tif", ""), ("m_probabilities.tif", "C"):
        with tifffile.TiffFile(name) as written:
            assert written.series[0].axes == f"{axes[0]}{bands}YX"
    rows, sections = table("o.csv"), features("o.geojson")
    size, each = ("volume", 0.5) if axes == "ZYX" else ("area", 0.25)
    assert len(rows) == (3 if axes == "ZYX" else 6) and len(sections) == 6
    assert all(float(e[size]) == each * int(e["pixels"]) and e["unit"] == "µm" for e in rows)
    planes = [each["geometry"].get("plane", {}).get(axes[0].lower(), 0) for each in sections]
    assert sorted(planes) == [0, 0, 0, 1, 1, 1]
    classification = sections[0]["properties"]["classification"]
    assert classification == {"name": "brick", "color": [230, 159, 0]}
    cli("features s.tif --labels i.tif -o f.csv")
    measured = [(e["label"], e["pixels"]) for e in table("f.csv")]
    assert measured == [(row["object"], row["pixels"]) for row in rows]


def test_a_scans_instances_keep_its_place(cli):
    nifti(Path("s.nii.gz"), np.stack([IMAGE] * 2))
    cli("predict a.model s.nii.gz --objects o.csv --instances i.nii.gz --min-size 3000")
    cli("features s.nii.gz --labels i.nii.gz -o f.csv")
    assert [e["pixels"] for e in table("f.csv")] == [e["pixels"] for e in table("o.csv")]


def test_users_files_are_never_replaced(cli):
    Path("mine.geojson").write_text('{"type": "FeatureCollection", "features": []}')
    cli("predict a.model a.png --objects mine.gpkg")
    with closing(sqlite3.connect("mine.gpkg")) as package, package:
        package.execute("INSERT INTO gpkg_contents (table_name, data_type) VALUES ('a', 'tiles')")
    for name in ("mine.geojson", "mine.gpkg"):
        before = Path(name).read_bytes()
        assert "did not make" in cli(f"predict a.model a.png --objects {name}", 1).err
        assert Path(name).read_bytes() == before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--objects o.shp", "objects go into .csv"),
        ("--objects o.csv -o o.csv", "cannot hold both"),
        ("--instances a.png", "did not make"),
        ("--instances m --maps m", "used for the maps"),
        ("b.png --instances i.tif", "holds one map"),
        ("--min-size 20", "give --objects"),
        ("--objects o.csv --min-size big", "give a positive number"),
    ],
)
def test_refusals(cli, options, cause):
    picture(Path("b.png"), IMAGE)
    assert cause in cli(f"predict a.model a.png {options}", 1).err
    assert not [*Path().glob("o.*")]


def test_a_classifiers_map_has_objects(cli):
    tiles = [IMAGE[top : top + 48, left : left + 48] for left in (0, -49) for top in (0, 50, 100)]
    et.TextureClassifier("entropy").fit(tiles, [*"aaabbb"]).save("c.model")
    cli("predict c.model a.png --objects o.csv")
    rows = table("o.csv")
    assert sum(int(row["pixels"]) for row in rows) == IMAGE.size
    assert {row["class"] for row in rows} == {"a", "b"}
