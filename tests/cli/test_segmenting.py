import csv
import io
import json
from pathlib import Path

import nibabel
import numpy as np
import pytest
import rasterio
import tifffile
from browser import open_page  # noqa: F401
from distributed import Client
from made_files import UTM, dicom_series, geotiff, nifti, noise, picture
from scenes import agreement, fitted, scene, strokes_on

import entrotex as et

IMAGE, TRUTH = scene()
TRAIN = "train images --labels strokes --recipe entropy"


def rows(printed):
    return list(csv.DictReader(io.StringIO(printed.out)))


@pytest.fixture
def cli(cli):
    fitted().save("a.model")
    for name, start in (("a", 0), ("b", 170), ("c", 340)):
        picture(Path(f"images/{name}.png"), scene(start=start)[0])
    for name in "ab":
        picture(Path(f"strokes/{name}.png"), strokes_on(TRUTH))
    return cli


def test_labels_that_were_painted_on_a_smaller_copy_can_be_resampled(cli):
    picture(Path("strokes/a.png"), strokes_on(TRUTH)[::2, ::2])
    assert "--resample-mask" in cli(f"{TRAIN} -o m.model", status=1).err
    cli(f"{TRAIN} --resample-mask -o m.model")
    assert agreement(et.load("m.model").predict([IMAGE])[0], TRUTH) > 0.9


def test_from_strokes_to_maps_shares_and_a_page(cli, open_page):  # noqa: F811
    Path("names.txt").write_text("brick\n<b>grass\ngravel\n")
    printed = cli(f"{TRAIN} --classes names.txt -o m.model").out
    assert "3 classes, from 2 images" in printed and "having no labels: images/c.png" in printed
    Path("images/bad.png").write_text("no image")
    table = rows(cli("predict m.model images --maps maps --report r.html", status=1))
    assert [row["status"] for row in table] == ["ok", "ok", "error", "ok"]
    classes = tifffile.imread("maps/c.tif")
    assert agreement(classes, TRUTH) > 0.85
    np.testing.assert_array_equal(classes, et.load("m.model").predict(["images/c.png"])[0])
    assert float(table[3]["share of brick"]) == pytest.approx((classes == 1).mean(), abs=1e-6)
    assert (float(table[3]["area of brick"]), table[3]["unit"]) == ((classes == 1).sum(), "pixel")
    page = open_page(Path("r.html").absolute())
    assert page.locator("img").count() == 6 and "<b>grass" in page.inner_text("main")


def test_full_masks_with_an_unlabelled_background_get_a_hint(cli):
    assert "unlabelled" not in cli(f"{TRAIN} -o m.model").out
    picture(Path("mask.png"), (TRUTH - 1).astype(np.uint8))
    printed = cli("train images/a.png --labels mask.png --recipe entropy -o m.model").out
    assert "33% of the pixels are unlabelled" in printed and "--ignore" in printed


def test_a_map_keeps_its_place_and_has_names_colours_and_probabilities(cli):
    image = np.maximum(IMAGE, 1)
    image[:20] = 0
    geotiff(Path("scene.tif"), image, nodata=0)
    (row,) = rows(cli("predict a.model scene.tif -o classes.tif --probabilities"))
    with rasterio.open("classes.tif") as file, rasterio.open("classes_probabilities.tif") as odds:
        classes, probabilities = file.read(1), odds.read()
        assert (file.crs, file.transform, file.nodata) == (UTM["crs"], UTM["transform"], 0)
        assert file.tags()["class_2"] == "grass" and file.colormap(1)[1] != file.colormap(1)[2]
        assert (odds.descriptions, odds.transform) == (("brick", "grass", "gravel"), file.transform)
    assert not classes[:20].any() and np.isnan(probabilities[:, :20]).all()
    np.testing.assert_array_equal(probabilities[:, 20:].argmax(axis=0) + 1, classes[20:])
    assert (float(row["area of grass"]), row["unit"]) == (900 * (classes == 2).sum(), "m²")
    cli("predict a.model scene.tif -o images/a.png", status=1)


def test_no_map_takes_the_name_of_another_images_probabilities(cli):
    picture(Path("images/a_probabilities.png"), IMAGE[:100, :90])
    table = rows(cli("predict a.model images --maps maps --probabilities"))
    assert len([*Path("maps").glob("*.tif")]) == 8
    for row in table:
        shape = et.read_image(row["path"]).shape[:2]
        assert tifffile.imread(row["map"]).shape == shape
        with rasterio.open(row["map"].replace(".tif", "_probabilities.tif")) as file:
            assert (file.shape, file.dtypes[0]) == (shape, "float32")


def test_areas_in_degrees_are_those_on_the_ground(cli):
    place = {"crs": "EPSG:4326", "transform": rasterio.Affine(1e-3, 0, 10, 0, -1e-3, 60.08)}
    (row,) = rows(cli(f"predict a.model {geotiff(Path('north.tif'), IMAGE, **place)}"))
    total = sum(float(value) for name, value in row.items() if name.startswith("area"))
    # At 60 degrees north, WGS 84's degrees are 111.412 km and 55.800 km long.
    assert total == pytest.approx(IMAGE.size * 111.412 * 55.8, rel=1e-4)


def test_the_unfamiliar_can_have_a_class_of_its_own(cli):
    picture(Path("odd.png"), np.hstack([IMAGE[:, :256], noise(160, 128)]))
    (row,) = rows(cli("predict a.model odd.png -o map.tif --unfamiliar"))
    assert (tifffile.imread("map.tif")[:, 290:] == 4).mean() > 0.95
    assert row["share of unfamiliar"] == row["unfamiliar"]


def test_scans_are_mapped_slice_by_slice_and_measured_in_volume(cli):
    volume, strokes = np.array([IMAGE, IMAGE[::-1]], np.uint16) * 9, np.zeros((2, 160, 384), "u1")
    strokes[1] = strokes_on(TRUTH)
    nifti(Path("scan.nii.gz"), volume), nifti(Path("drawn.nii.gz"), strokes)
    cli("train scan.nii.gz --labels drawn.nii.gz --recipe entropy -o m.model")
    (row,) = rows(cli("predict m.model scan.nii.gz -o map.nii.gz --report r.html"))
    written = nibabel.load("map.nii.gz")
    classes = np.asarray(written.dataobj).T
    assert agreement(classes, TRUTH) > 0.9
    np.testing.assert_allclose(written.affine, nibabel.load("scan.nii.gz").affine)
    assert (float(row["area of 1"]), row["unit"]) == (24 * (classes == 1).sum(), "mm³")
    dicom_series(Path("series"), volume)
    (row,) = rows(cli("predict m.model series -o series.nii.gz"))
    assert nibabel.load("series.nii.gz").shape == written.shape


def test_a_scene_of_several_blocks_is_the_same_on_a_cluster(cli):
    geotiff(Path("wide.tif"), np.tile(IMAGE[:40], (1, 6)), tiled=True)
    here = rows(cli("predict a.model wide.tif -o here.tif --report r.html"))
    with Client(processes=False, n_workers=2, dashboard_address=None):
        assert rows(cli("predict a.model wide.tif -o there.tif")) == here
    (expected,) = fitted().predict([np.tile(IMAGE[:40], (1, 6))])
    np.testing.assert_array_equal(
        [*map(tifffile.imread, ["here.tif", "there.tif"])], [expected] * 2
    )


def test_a_volume_of_several_blocks_is_the_same_on_a_cluster(cli, monkeypatch):
    volume = np.array([IMAGE[at : at + 32, 100:164] for at in range(0, 120, 10)])
    metadata = {"axes": "ZYX", "unit": "um", "spacing": 6}
    tifffile.imwrite("scan.tif", volume, imagej=True, resolution=(1, 1), metadata=metadata)
    (expected,) = fitted().predict(["scan.tif"])
    monkeypatch.setattr("entrotex.learn.class_maps.operators.BLOCK_BYTES", 1)
    with Client(processes=False, n_workers=2, dashboard_address=None):
        cli("predict a.model scan.tif -o there.tif")
    np.testing.assert_array_equal(tifffile.imread("there.tif"), expected)


def test_evaluate_holds_out_images_or_else_strokes(cli, open_page):  # noqa: F811
    line = "evaluate images --labels strokes --recipe entropy"
    scores = json.loads(cli(f"{line} --json --report e.html").out)
    assert (scores["held_out"], scores["folds"]) == ("images", 2) and scores["mean_iou"] > 0.8
    assert 1 < np.sum(scores["confusion"]) / np.count_nonzero(strokes_on(TRUTH)) <= 2
    assert f"{scores['iou']['2']:.1%}" in open_page(Path("e.html").absolute()).inner_text("table")
    assert "Whole strokes were held out: 6" in cli(line.replace("images", "images/a.png")).out


def test_copies_and_groups_are_held_out_together(cli):
    line = "evaluate images --labels strokes --recipe entropy"
    picture(Path("strokes/c.png"), strokes_on(TRUTH))
    for name, change in (("d.jpg", np.copy), ("e.tif", np.copy), ("f.png", np.fliplr)):
        picture(Path("images", name), change(IMAGE))
        picture(Path("strokes", name).with_suffix(".png"), change(strokes_on(TRUTH)))
    assert "Whole images were held out: 3 of them" in cli(line).out
    # Through their copies, the groups "a" and "d" to "f" are one.
    assert "groups were held out: 2 of them" in cli(rf"{line} --groups ([ad-f])|[bc](\.)").out
    copies = line.replace("images", "images/a.png images/e.tif")
    assert "copies of one image" in cli(copies, status=1).err


def test_a_class_is_not_tested_by_a_model_that_never_saw_it(cli):
    line, strokes = "evaluate images --labels strokes --recipe entropy", strokes_on(TRUTH)
    picture(Path("strokes/b.png"), strokes * (strokes < 3))
    scores = json.loads(cli(f"{line} --json").out)
    assert (scores["held_out"], scores["iou"]["3"]) == ("images", None) and scores["mean_iou"] > 0.8

    for value, name in enumerate("abc", 1):
        picture(Path(f"strokes/{name}.png"), strokes * (strokes == value))
    scores = json.loads(cli(f"{line} --json").out)
    assert scores["held_out"] == "strokes" and scores["mean_iou"] > 0.8
    assert "labels in several groups" in cli(f"{line} --groups ^.", status=1).err


def test_blank_slices_do_not_make_scans_copies_of_each_other(cli):
    for folder in ("scans", "truths"):
        Path(folder).mkdir()
    for start in (0, 170):
        nifti(Path(f"scans/{start}.nii"), np.stack([0 * IMAGE, scene(start=start)[0]]))
        nifti(Path(f"truths/{start}.nii"), np.uint8([TRUTH.clip(1, 1), strokes_on(TRUTH)]))
    said = cli("evaluate scans --labels truths --recipe entropy").out
    assert "Whole images were held out: 2 of them" in said


def test_labels_that_mean_nothing_score_as_chance(cli):
    strokes = np.zeros((300, 300), np.uint8)
    for index, (row, column) in enumerate(np.ndindex(6, 6)):
        strokes[50 * row + 20 : 50 * row + 23, 50 * column + 10 : 50 * column + 30] = (
            1 + np.random.default_rng(index).integers(2)
        )
    picture(Path("n.png"), noise(300, 300)), picture(Path("s.png"), strokes)
    scores = json.loads(cli("evaluate n.png --labels s.png --recipe entropy --json").out)
    assert scores["accuracy"] < 0.7


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train images --labels strokes/a.png -o m.model", "labels one image, but there are 3"),
        ("train images/c.png --labels strokes -o m.model", "nothing in strokes has its name"),
        ("train images --labels strokes --recipe mr4 -o m.model", "is deep or entropy"),
        (f"{TRAIN} --classes a,b -o m.model", "--classes has 2 names"),
        (f"{TRAIN} --classes absent.txt -o m.model", "absent.txt"),
        (f"{TRAIN} --ignore red -o m.model", "--ignore is red"),
        ("predict a.model images --probabilities", "beside a map"),
        ("predict a.model images --top 2", "--top does not apply"),
    ],
)
def test_a_mistake_gets_one_line(cli, line, message):
    (printed,) = cli(line, status=1).err.splitlines()
    assert message in printed and not Path("m.model").exists()


def test_mistakes_in_naming_the_labels_are_told(cli):
    Path("shapes.json").write_text('{"shapes": [], "imagePath": "a.png"}')
    assert "not GeoJSON" in cli("train images/a.png --labels shapes.json -o b.model", 1).err
    assert "with commas between" in cli(f"{TRAIN} --classes brick -o b.model", 1).err
    with pytest.warns(UserWarning, match="that label: gravel .4."):
        cli(f"{TRAIN} --classes 1=brick,2=grass,4=gravel -o b.model")
