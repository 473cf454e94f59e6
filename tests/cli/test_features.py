import csv
from pathlib import Path

import numpy as np
import pyarrow.parquet
import pytest
import tifffile
import zarr
from made_files import dicom_series, geotiff, nifti, noise, palette_picture, picture

import entrotex as et

IMAGE = noise(20, 30)


def rows_of(printed):
    return list(csv.DictReader(printed.out.splitlines()))


def assert_row(row, expected):
    np.testing.assert_array_equal([float(row[name]) for name in expected], list(expected.values()))


def test_a_row_for_each_image_and_volume(cli):
    volume = noise(4, 6, 7, dtype=np.int16, high=999)
    picture(Path("in/a.png"), noise(9, 9, 3))
    nifti("in/b.nii.gz", volume)
    dicom_series(Path("in/ct"), volume)
    rows = rows_of(cli("features in"))
    assert [next(iter(row.items())) for row in rows] == [
        ("path", name) for name in ("in/a.png", "in/b.nii.gz", "in/ct")
    ]
    assert_row(rows[0], et.glcm_features(noise(9, 9, 3), channel_axis=-1))
    quantization = {"levels": 32, "range_low": volume.min(), "range_high": volume.max()}
    for row in rows[1:]:
        assert_row(row, et.glcm_features(volume) | quantization | {"pixels": volume.size})


def test_options_reach_the_library_and_parquet(cli):
    geotiff("a.tif", np.stack([IMAGE, IMAGE // 2]), nodata=3)
    cli(
        "features a.tif -o t.parquet --band 2 --feature tsallis,asm --q 3 --offset -1,2"
        " --bin-width 5"
    )
    (row,) = pyarrow.parquet.read_table("t.parquet").to_pylist()
    band = np.ma.masked_equal(IMAGE // 2, 3)
    assert_row(row, et.glcm_features(band, ["tsallis", "asm"], [(-1, 2)], q=3, bin_width=5))
    assert row["bin_width"] == 5
    assert "contrast" not in row


@pytest.mark.parametrize("offsets", [None, [(0, 4), (1, 0)]])
def test_a_row_for_each_region(cli, offsets):
    labels = np.zeros_like(IMAGE)
    labels[2:9, 3:20], labels[5:, 17:19], labels[0, 0] = 1, 7, 9
    mask = noise(20, 30, high=9, seed=1)
    picture(Path("a.png"), IMAGE)
    picture(Path("mask.png"), mask)
    palette_picture(Path("labels.png"), labels, noise(10, 3))
    options = "--offset 0,4 --offset 1,0" if offsets else ""
    printed = cli(f"features . --labels labels.png --mask mask.png {options}")
    *regions, speck = rows_of(printed)
    for row, label in zip(regions, (1, 7), strict=True):
        expected = et.glcm_features(IMAGE, offsets=offsets, mask=(labels == label) & (mask > 0))
        assert_row(row, expected | {"label": label})
        assert row["note"] == ""
    assert (speck["label"], speck["contrast"], printed.err) == ("9", "NaN", "")
    assert "pair" in speck["note"]


@pytest.mark.parametrize("pattern", ["in/{}_mask.png", "in/masks/{}.png", "masks/{}.png"])
def test_masks_are_paired_by_name_and_not_measured(cli, pattern):
    masks = {"a": noise(20, 30, high=2, seed=1), "b": noise(20, 30, high=2, seed=2)}
    for name, mask in masks.items():
        picture(Path(f"in/{name}.tif"), IMAGE)
        picture(Path(pattern.format(name)), mask)
    rows = rows_of(cli(f"features in --mask {Path(pattern).parent}"))
    for row, mask in zip(rows, masks.values(), strict=True):
        assert_row(row, et.glcm_features(IMAGE, mask=mask))


def test_a_bad_file_costs_only_its_own_row(cli):
    for name in ("good", "cut\x1b[2J", "unmasked", "wrong"):
        picture(Path(f"in/{name}.png"), IMAGE)
    Path("in/cut\x1b[2J.png").write_bytes(Path("in/good.png").read_bytes()[:200])
    for name, mask in [("good", IMAGE), ("cut\x1b[2J", IMAGE), ("wrong", IMAGE[1:])]:
        picture(Path(f"masks/{name}.png"), mask)
    printed = cli("features in --mask masks", status=1)
    assert [row["path"] for row in rows_of(printed)] == ["in/good.png"]
    cut, unmasked, wrong = printed.err.splitlines()
    assert "in/cut\\x1b[2J.png is damaged" in cut
    assert "in/unmasked.png: nothing in masks" in unmasked
    assert "in/wrong.png" in wrong


@pytest.mark.parametrize(
    "arguments", ["in --levels 0", "in --aggregation x", "in --mask gone", "gone.png"]
)
def test_a_mistake_gets_one_line_and_leaves_the_earlier_table(cli, arguments):
    picture(Path("in/a.png"), IMAGE)
    picture(Path("in/b.png"), IMAGE)
    Path("t.csv").write_text("path,pixels,entrotex\n")
    assert len(cli(f"features {arguments} -o t.csv", status=1).err.splitlines()) == 1
    assert Path("t.csv").read_text() == "path,pixels,entrotex\n"


def test_the_ibsi_phantom(cli, data):
    image, mask = (data / f"ibsi/phantom_{name}.nii.gz" for name in ("image", "mask"))
    (row,) = rows_of(cli(f"features {image} --mask {mask} --bin-width 1 --aggregation 2d_averaged"))
    assert float(row["contrast"]) == pytest.approx(5.28, abs=0.005)


@pytest.mark.parametrize("slices", [3, 4])
def test_a_few_slices_of_marks_that_were_saved_as_colours(cli, slices):
    marks = noise(slices, 9, 11, high=2)
    tifffile.imwrite("a.tif", noise(slices, 9, 11), photometric="minisblack")
    tifffile.imwrite("marks.tif", marks, photometric="rgb", planarconfig="separate")
    for option in ("--mask", "--labels"):
        (row,) = rows_of(cli(f"features a.tif {option} marks.tif"))
        assert int(row["pixels"]) == marks.sum()


def test_each_band_takes_its_bins_from_an_earlier_table(cli):
    geotiff(Path("old.tif"), np.arange(200, dtype=np.uint16).reshape(2, 10, 10))
    geotiff(Path("new.tif"), noise(2, 10, 10, dtype=np.uint16))
    cli("features old.tif --band all -o old.csv")
    (row,) = rows_of(cli("features new.tif --band all --like old.csv"))
    assert_row(row, {"range_high_band1": 99, "range_low_band2": 100, "range_high_band2": 199})


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("slices", [3, 5])
def test_plain_labels_have_the_times_and_slices_of_their_image(cli, slices):
    film = noise(2, slices, 8, 9)
    tifffile.imwrite("a.tif", film, imagej=True, metadata={"axes": "TZYX"})
    tifffile.imwrite("b.tif", np.uint16(film > 99))
    Path("cohort.csv").write_text("image,mask\na.tif,b.tif")
    for inputs in ("a.tif --labels b.tif", "a.tif --mask b.tif", "cohort.csv"):
        rows = csv.DictReader(cli(f"features {inputs} --feature intensity_mean").out.splitlines())
        means = [float(row["intensity_mean"]) for row in rows]
        assert means == pytest.approx([frame[frame > 99].mean() for frame in film])


@pytest.mark.filterwarnings("ignore:.*treated as nodata")
@pytest.mark.parametrize("kind", ["tif", "nii"])
def test_a_filter_sees_no_nodata_past_the_mask_of_a_frame(cli, kind):
    film, masks = 100 + noise(2, 5, 12, 12, dtype=np.float32), np.zeros((2, 5, 12, 12), np.uint8)
    film[:, :, :3], masks[0, :, 3:6], masks[1, :, 3:9] = -9999, 1, 1
    for name, values in (("a", film), ("b", masks)):
        tifffile.imwrite(f"{name}.tif", values, imagej=True, metadata={"axes": "TZYX"})
        nifti(f"{name}.nii", values)
    options = f"a.{kind} --mask b.{kind} --filter mean:support=3"
    rows = csv.DictReader(cli(f"features {options} --feature intensity_mean").out.splitlines())
    smooth = [et.filter_image(frame, "mean", support=3, channel_axis=None) for frame in film]
    expected = [frame[mask > 0].mean() for frame, mask in zip(smooth, masks, strict=True)]
    assert [float(row["intensity_mean"]) for row in rows] == pytest.approx(expected)
    cli(f"map {options} --band all -o c.tif")
    assert np.nanmean(et.read_volume("c.tif"), (0, 1, 2)) == pytest.approx(expected)


def test_labels_for_each_channel_are_not_taken_for_times(cli):
    film = noise(2, 2, 8, 9)
    tifffile.imwrite("a.tif", film, imagej=True, metadata={"axes": "TCYX"})
    tifffile.imwrite("b.tif", film[0] // 128, imagej=True, metadata={"axes": "CYX"})
    assert "several bands" in cli("features a.tif --labels b.tif", status=1).err


@pytest.mark.parametrize(
    ("suffix", "pages"), [("tif", "depth,time"), ("zarr", "depth,time"), ("tif", "channel,time")]
)
def test_a_mask_that_is_saved_like_its_image_takes_its_pages(cli, suffix, pages):
    film, mask = noise(5, 2, 8, 9), np.zeros((5, 2, 8, 9), np.uint8)
    mask[:, 0, :4] = mask[:, 1, 2:] = 1
    save = tifffile.imwrite if suffix == "tif" else zarr.save_array
    save(f"a.{suffix}", film)
    save(f"b.{suffix}", mask)
    Path("cohort.csv").write_text(f"image,mask\na.{suffix},b.{suffix}")
    parts = film[:, 0, :4], film[:, 1, 2:]
    expected = np.ravel([part.mean(None if "depth" in pages else (1, 2)) for part in parts])
    for inputs in (f"a.{suffix} --mask b.{suffix}", "cohort.csv"):
        rows = rows_of(cli(f"features {inputs} --pages {pages} --feature intensity_mean"))
        assert [float(row["intensity_mean"]) for row in rows] == pytest.approx(expected)
