"""The rows and the maps of one run share their bins, and so can be compared."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
import rasterio
import tifffile
import xarray
from made_files import dicom_series, geotiff, nifti, noise, picture
from numpy.testing import assert_array_equal

import entrotex as et

SMOOTH = 2000 + noise(40, 40, dtype=np.uint16, high=20)
ROUGH = np.sort(1000 + noise(40, 40, dtype=np.uint16, high=2000), axis=1)
SPAN = (int(ROUGH.min()), int(ROUGH.max()))


def table(printed, *names):
    rows = csv.DictReader(printed.out.splitlines())
    return np.array([[float(row[name]) for name in names] for row in rows])


def contrast(image, **settings):
    return et.glcm_features(image, "contrast", **settings)["contrast"]


@pytest.fixture(params=["files", "regions"])
def smooth_and_rough(request, cli):
    if request.param == "files":
        picture(Path("in/1.png"), SMOOTH)
        picture(Path("in/2.png"), ROUGH)
        return "features in"
    picture(Path("both.png"), np.hstack([SMOOTH, ROUGH]))
    picture(Path("labels.png"), np.repeat(np.uint8([[1, 2]] * 40), 40, axis=1))
    return "features both.png --labels labels.png"


def test_the_rough_row_is_the_rougher(cli, smooth_and_rough):
    smooth, rough = table(cli(smooth_and_rough), "contrast", "entropy", "range_low", "range_high")
    assert (rough[:2] > smooth[:2]).all()
    assert tuple(smooth[2:]) == tuple(rough[2:]) == SPAN
    assert smooth[0] == pytest.approx(contrast(SMOOTH, value_range=SPAN))


def test_a_region_can_have_its_own_range(cli, smooth_and_rough):
    rows = table(cli(f"{smooth_and_rough} --range-from region"), "range_low", "range_high")
    assert rows.tolist() == [[2000, 2019], [*SPAN]]


def test_a_small_bright_region_is_no_outlier(cli):
    image, labels = noise(200, 200, dtype=np.uint16, high=100), np.ones((200, 200), np.uint8)
    image[:4, :4], labels[:4, :4] = 5000 + noise(4, 4, dtype=np.uint16, high=3000), 2
    picture(Path("a.png"), image)
    picture(Path("labels.png"), labels)
    _, bright = table(cli("features a.png --labels labels.png"), "contrast", "range_high")
    assert bright[0] > 10 and bright[1] == image.max()


def test_kinds_of_pixel_keep_apart_unless_they_are_on_one_scale(cli):
    picture(Path("in/1.png"), noise(9, 9))
    picture(Path("in/2.png"), ROUGH)
    tifffile.imwrite("in/3.tif", SMOOTH / 4096)
    assert table(cli("features in"), "range_high").ravel().tolist() == [255, SPAN[1], 2019 / 4096]
    tifffile.imwrite("in/3.tif", ROUGH + 0.5)
    assert table(cli("features in"), "range_high").ravel().tolist() == [255, *[SPAN[1] + 0.5] * 2]


@pytest.mark.parametrize("types", [("u2", "f4"), ("f4", "u2")])
def test_a_narrow_range_is_no_other_scale(cli, types):
    for name, image, dtype in zip("ab", (SMOOTH, ROUGH), types, strict=True):
        tifffile.imwrite(f"{name}.tif", image.astype(dtype))
    assert_array_equal(table(cli("features a.tif b.tif"), "range_low", "range_high"), [SPAN] * 2)


def test_a_hot_pixel_in_a_tiny_region_does_not_set_the_range(cli):
    image = noise(40, 40, dtype=np.uint16, high=1024)
    image[7, 7] = 65_535
    picture(Path("a.png"), image)
    picture(
        Path("cells.png"), np.arange(1, 101, dtype="u1").reshape(10, 10).repeat(4, 0).repeat(4, 1)
    )
    assert set(table(cli("features a.png --labels cells.png"), "range_high").ravel()) == {1023}


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_the_times_of_one_quantity_share_their_bins(cli):
    times = np.array([SMOOTH, ROUGH], np.int16)
    nifti("a.nii", times[:, None])
    assert_array_equal(table(cli("features a.nii"), "range_low", "range_high"), [SPAN] * 2)
    cli("features a.nii -o a.csv")
    nifti("longer.nii", np.array([SMOOTH] * 3, np.int16)[:, None])
    assert table(cli("features longer.nii --like a.csv"), "range_low").tolist() == [[SPAN[0]]] * 3
    axes = ("time", "y", "x")
    xarray.Dataset({"a": (axes, times), "b": (axes, times // 100)}).to_netcdf("a.nc")
    assert table(cli("features a.nc"), "range_high").ravel().tolist() == [SPAN[1]] * 2 + [29] * 2
    highs = [f"range_high_band{band}" for band in range(1, 5)]
    assert table(cli("features a.nc --band all"), *highs).tolist() == [[SPAN[1]] * 2 + [29] * 2]
    cli("map a.nc --band all -o a.tif")
    expected = et.entropy_map(SMOOTH, value_range=SPAN)
    assert_array_equal(et.read_image("a.tif")[..., 0], np.float32(expected))
    geotiff("apart.tif", times)
    cli("map apart.tif --band all -o b.tif")
    cli("map a.nc --band 1 --band 2 --like b.tif -o c.tif")
    assert_array_equal(et.read_image("c.tif"), np.float32(et.read_image("b.tif")))


def test_images_of_one_name_get_as_many_folders_as_tell_them_apart(cli):
    for patient in "ab":
        picture(Path(f"study/{patient}/ct/image.png"), ROUGH)
    cli("map study -o maps")
    assert {path.name for path in Path("maps").iterdir()} == {"a_ct_image.tif", "b_ct_image.tif"}
    rows = [dict.fromkeys(["image", "mask"], f"study/{patient}/ct/image.png") for patient in "abb"]
    Path("cohort.jsonl").write_text("\n".join(map(json.dumps, rows)))
    cli("map cohort.jsonl -o listed")
    names = {path.stem for path in Path("listed").iterdir()}
    assert names == {"a_ct_image", "b_ct_image_1", "b_ct_image_2"}


def test_the_dots_in_a_series_name_are_no_suffix(cli):
    names = ["1.2.840.1", "1.2.840.2", "CT_1.5mm"]
    Path("masks").mkdir()
    for number, name in enumerate(names, 1):
        dicom_series(Path("scans", name), noise(5, 8, 8, dtype=np.uint16))
        tifffile.imwrite(f"masks/{name}.tif", np.uint8(np.indices((5, 8, 8))[1] <= number))
    assert table(cli("features scans --mask masks"), "pixels").ravel().tolist() == [80, 120, 160]
    cli("map scans -o maps")
    assert sorted(path.stem for path in Path("maps").iterdir()) == names


def test_one_scan_gives_one_row_as_integers_and_as_floats(cli):
    volume = noise(5, 9, 11, dtype=np.int16, high=1700) - 1000
    nifti("a.nii", volume)
    nifti("b.nii", volume.astype(np.float32))
    first, second = (table(cli(f"features {name}.nii"), "joint_maximum", "asm") for name in "ab")
    assert_array_equal(first, second)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_table_takes_the_bins_of_an_earlier_one(cli, suffix):
    picture(Path("rough.png"), ROUGH)
    picture(Path("smooth.png"), SMOOTH)
    cli(f"features rough.png --levels 50 -o earlier.{suffix}")
    (row,) = table(cli(f"features smooth.png --like earlier.{suffix}"), "contrast")
    assert row == pytest.approx(contrast(SMOOTH, levels=50, value_range=SPAN))


@pytest.mark.parametrize("bins", ["--bin-width 25", "--levels 8"])
def test_values_beyond_the_earlier_bins_are_noted(cli, bins):
    picture(Path("a.png"), ROUGH)
    picture(Path("b.png"), np.vstack([ROUGH[:30], ROUGH[30:] + 2100]))
    cli(f"features a.png {bins} -o a.csv")
    rows = csv.DictReader(cli("features a.png b.png --like a.csv").out.splitlines())
    assert [row["note"][:28] for row in rows] == ["", "25% of the values lie beyond"]
    with pytest.warns(UserWarning, match="b.png: 25% of the values lie beyond"):
        cli("map b.png --like a.csv -o b.tif")


@pytest.fixture
def overlapping_tiles(cli):
    scene = noise(60, 100, dtype=np.uint16, high=300) + np.arange(100, dtype=np.uint16) ** 2
    geotiff("west.tif", scene[:, :60])
    geotiff("east.tif", scene[:, 40:])


def assert_equal_in_the_overlap(west, east):
    assert_array_equal(et.read_image(west)[:, 42:58], et.read_image(east)[:, 2:18])


def test_the_maps_of_a_run_agree_where_they_overlap(cli, overlapping_tiles):
    cli("map west.tif east.tif -o maps")
    assert_equal_in_the_overlap("maps/west.tif", "maps/east.tif")


@pytest.mark.parametrize("earlier", ["a.tif", "a.nii.gz", "a.zarr", "a.png"])
def test_a_map_takes_the_bins_of_an_earlier_one(cli, overlapping_tiles, earlier):
    cli("map east.tif -o east-map.tif")
    cli(f"map east.tif -o {earlier}")
    cli(f"map west.tif -o west-map.tif --like {earlier}")
    assert_equal_in_the_overlap("west-map.tif", "east-map.tif")


def test_a_bad_image_costs_only_its_own_map(cli, overlapping_tiles):
    Path("empty.tif").touch()
    assert "empty.tif is empty" in cli("map . -o maps/*.zarr", status=1).err
    assert sorted(path.name for path in Path("maps").iterdir()) == ["east.zarr", "west.zarr"]


def test_repeated_bands_and_radii_each_get_a_layer_and_their_bins(cli):
    bands = np.stack([SMOOTH, ROUGH, ROUGH.T])
    geotiff("a.tif", bands)
    cli("map a.tif -o b.tif --band 3 --band 1 --radius 1 --radius 3")
    with rasterio.open("b.tif") as file:
        layers = dict(zip(file.descriptions, file.read(), strict=True))
    assert len(layers) == 4
    for band, radius in [(1, 1), (1, 3), (3, 1), (3, 3)]:
        expected = et.entropy_map(bands[band - 1], radius)
        assert_array_equal(layers[f"shannon_r{radius}_band{band}"], expected)

    (row,) = table(cli("features a.tif --band 1 --like b.tif"), "range_low", "levels")
    assert row.tolist() == [2000, 256]
    (row,) = table(cli("features a.tif --band all"), *(f"contrast_band{n}" for n in (1, 2, 3)))
    assert row == pytest.approx([*map(contrast, bands)])
    assert_array_equal(table(cli("features a.tif"), "band", "contrast").T, [(1, 2, 3), row])
