import csv
import io
import json
import re
import shutil
import sys
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import nibabel
import numpy as np
import pytest
import rasterio
import tifffile
from distributed import LocalCluster
from made_files import UTM, dicom_series, geotiff, nifti
from PIL import Image
from surfaces import cloth, cloths, overlap, stained

import entrotex as et
from entrotex.learn.inputs.samples import SampleFinder
from entrotex.workflows.defects.sources import read_entries


def save(path, pixels):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "a.model"
    et.DefectDetector("entropy").fit(cloths(8)).save(path)
    return path


@pytest.fixture(autouse=True)
def files(tmp_path, trained):
    shutil.copy(trained, tmp_path)
    for index, image in enumerate(cloths(8)):
        save(tmp_path / f"set/train/good/roll{index // 2}_{index}.png", image)
    for index, image in enumerate(cloths(3, start=50)):
        save(tmp_path / f"set/test/good/{index}.png", image)
        save(tmp_path / f"set/test/stain/{index}.png", stained(image))
        save(tmp_path / f"set/ground_truth/stain/{index}_mask.png", stained(image) != image)


def test_train_says_what_it_used_can_promise_and_suspects(cli):
    save("set/train/good/roll9_9.png", stained(cloth(9)))
    said = cli(r"train set --good --recipe entropy --groups roll\d -o b.model").out
    assert "9 good images" in said and "Not used: 6 images in set/test/good, set/test/stain" in said
    assert "9 good images count as 5" in said and "takes 14 more images" in said
    assert said.count(" scores ") == 1 and "roll9_9.png scores" in said
    assert isinstance(et.load("b.model"), et.DefectDetector)


def test_predict_gives_rows_maps_and_a_page_with_the_worst_first(cli):
    save("set/test/<b>.png", stained(cloth(60), side=40))
    Path("set/test/empty.png").touch()
    table = rows(cli("predict a.model set/test --maps maps --report a.html", status=1).out)
    assert [*table[0]][:5] == ["path", "score", "status", "defects", "area"]
    by_name = {row["path"].removeprefix("set/test/"): row for row in table}
    good, bad, empty = (by_name[name] for name in ("good/0.png", "stain/0.png", "empty.png"))
    assert [row["status"] for row in (good, bad, empty)] == ["ok", "defect", "error"]
    *box, area = map(int, bad["boxes"].split())
    assert overlap(box) > 0.4 and (bad["defects"], bad["area"]) == ("1", str(area))

    (finding,) = et.load("a.model").assess([bad["path"]])
    np.testing.assert_allclose(et.read_image(bad["map"]), finding.heat_map, atol=1e-5)
    page = Path("a.html").read_text()
    assert page.index("&lt;b&gt;.png") < page.index("good/0.png") and "empty.png" in page


def test_a_page_shows_a_strip_however_thin(cli):
    save("strip.png", np.tile(cloth(1)[:1], 40))
    cli("predict a.model strip.png --report a.html")
    assert Path("a.html").read_text().count("data:image/jpeg") == 2


def test_a_rasters_map_keeps_its_place_and_its_nodata(cli):
    scene = stained(cloth(5, (300, 420)), 200, 300).clip(1)
    scene[:40, :50] = 0
    geotiff(Path("scene.tif"), scene, nodata=0)
    (row,) = rows(cli("predict a.model scene.tif -o heat.tif").out)
    with rasterio.open("heat.tif") as file:
        heat = file.read(1)
        assert (file.crs, file.transform) == (UTM["crs"], UTM["transform"])
    np.testing.assert_array_equal(np.isnan(heat), scene == 0)
    assert heat[210, 310] > 1 and row["defects"] == "1"
    for _ in range(2):  # Its own picture may be replaced.
        cli("predict a.model scene.tif -o heat.png")
    assert Image.open("heat.png").size == (420, 300)


def test_images_of_one_name_from_stdin_keep_their_own_maps(cli, monkeypatch):
    def paths():
        yield b"set/test/good/0.png\n"
        assert Path("maps/0.tif").exists()
        yield b"set/test/stain/0.png\n"

    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=paths()))
    good, bad = rows(cli("predict a.model - --maps maps").out)
    assert et.read_image(good["map"]).max() < et.read_image(bad["map"]).max() / 2


def test_a_cluster_gives_the_same_answers(cli):
    save("strip.png", stained(cloth(5, (100, 600))))
    local = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with LocalCluster(n_workers=1, threads_per_worker=2, **local) as cluster:
        for line in (
            "predict a.model strip.png",
            "predict a.model set/test",
            "evaluate set --good --recipe entropy --shots 2 --json",
        ):
            assert cli(f"{line} --scheduler {cluster.scheduler_address}").out == cli(line).out


def test_the_pages_of_a_stack_are_good_images_and_are_all_searched(cli):
    pages = [*cloths(6), stained(cloth(6))]
    tifffile.imwrite("pages.tif", np.array(pages))
    said = cli("train pages.tif --good --recipe entropy -o b.model").out
    assert "7 good images" in said and "pages.tif, slice 7 scores" in said

    (row,) = rows(cli("predict a.model pages.tif -o heat.tif --report a.html").out)
    assert row["defects"] == "1" and row["boxes"].endswith(" 7")
    assert (tifffile.imread("heat.tif").max(axis=(1, 2)) > 1).tolist() == [False] * 6 + [True]
    assert "slice 7, rows" in Path("a.html").read_text()


def test_a_scan_is_one_group_and_its_map_keeps_its_place(cli):
    affine = np.diag([0.5, 0.5, 2, 1])
    for name, slices in {"good": cloths(5), "bad": [cloth(50), stained(cloth(51))] * 2}.items():
        nibabel.save(nibabel.Nifti1Image(np.array(slices).T, affine), f"{name}.nii")
    assert "count as 1," in cli("train good.nii --good --recipe entropy -o b.model").out
    (row,) = rows(cli("predict b.model bad.nii -o heat.nii").out)
    heat = nibabel.load("heat.nii")
    assert row["defects"] == "2" and (heat.affine == affine).all()
    assert (heat.get_fdata()[70, 40] > 1).tolist() == [False, True] * 2


def test_the_files_of_a_dicom_series_are_one_group(cli):
    for start in (0, 3):
        volume = np.uint16(cloths(3, start=start))
        dicom_series(Path(f"scans/good/{start}"), volume, SeriesInstanceUID=f"1.2.{start}")
    dicom_series(Path("scans/bad"), np.uint16([stained(cloth(50))]))
    assert "count as 2," in cli("train scans --good --recipe entropy -o b.model").out
    cli("evaluate scans --good --recipe entropy -o a.csv")
    tested = Counter(Path(row["path"]).parent for row in rows(Path("a.csv").read_text()))
    assert [*tested.values()] == [1, 3]


def test_blank_slices_do_not_make_scans_one_group(cli):
    for start in (0, 2, 4):
        nifti(Path(f"{start}.nii"), np.array([0 * cloth(0), *cloths(2, start=start)]))
    assert "count as 3," in cli("train 0.nii 2.nii 4.nii --good --recipe entropy -o b.model").out


@pytest.mark.parametrize(
    ("answer", "correction"), [("ok", "defect"), ("defect", "ok"), ("unfamiliar", "ok")]
)
def test_a_corrected_table_is_not_lost_to_the_next_run(cli, answer, correction):
    save("set/test/blank.png", 0 * cloth(0))
    for _ in range(2):
        cli("predict a.model set/test -o a.csv")
    assert not Path("a-corrected-1.csv").exists()
    table = Path("a.csv")
    table.write_text(corrected := table.read_text().replace(f",{answer},", f",{correction},", 1))
    with pytest.warns(UserWarning, match="kept in a-corrected-1.csv"):
        cli("predict a.model set/test -o a.csv")
    assert Path("a-corrected-1.csv").read_text() == corrected != table.read_text()


def test_evaluate_reads_mvtecs_layout(cli):
    line = "evaluate set --good --recipe entropy --shots 4 --json --report a.html -o a.csv"
    scores = json.loads(cli(line).out)
    assert (scores["training_images"], scores["image_auroc"], scores["false_alarms"]) == (4, 1, 0)
    assert scores["recall_by_kind"] == {"stain": 1}
    assert scores["pixel_auroc"] > 0.98 and 0.9 < scores["aupro"] < scores["pixel_auroc"]
    assert len(rows(Path("a.csv").read_text())) == 6 and "AUPRO" in Path("a.html").read_text()

    shutil.rmtree("set/ground_truth")
    said = cli("evaluate set/train/good --good --recipe entropy --shots 2").out
    assert "Image AUROC" in said and "Pixel AUROC" not in said


def test_evaluate_bears_a_missing_mask_and_its_page_has_the_mistakes_first(cli):
    save("set/test/stain/faint.png", cloth(70))
    line = "evaluate set --good --recipe entropy --shots 4 --pixel-size 0.1mm --report a.html"
    with pytest.warns(UserWarning, match="faint.png: nothing in"):
        assert "Pixel AUROC" in cli(line).out
    page = Path("a.html").read_text()
    assert page.index("faint.png <b>Missed") < page.index("stain/0.png")
    assert (
        re.search(r"(3\.9|4)[.\d]* mm², [.\d]+ mm long", page) and "3 good and 4 defective" in page
    )


def test_evaluate_shows_recall_against_false_alarms_at_thresholds_that_give_them(cli):
    line = "evaluate set --good --recipe entropy --shots 4"
    (point,) = json.loads(cli(f"{line} --json").out)["operating_points"]
    assert (point["false_alarms"], point["recall"]) == (0, 1)
    for change, alarms in ((0, 0), (-0.001, 1 / 3)):
        scores = json.loads(cli(f"{line} --json --threshold {point['threshold'] + change}").out)
        assert scores["false_alarms"] == alarms
    assert f"{point['threshold']:.4f}          0.0%  100.0%" in cli(line).out
    assert json.loads(cli(f"{line} --json --min-size 900").out)["operating_points"] == []


def test_no_threshold_is_said_to_pass_an_unfamiliar_image(cli):
    for index, image in enumerate([*cloths(6, start=70), cloth(80)[:20]]):
        save(f"set/test/good/more{index}.png", image)
    line = "evaluate set --good --recipe entropy --shots 4 --json"
    point = json.loads(cli(line).out)["operating_points"][0]
    scores = json.loads(cli(f"{line} --threshold {point['threshold']}").out)
    assert point["false_alarms"] == scores["false_alarms"] == 0.1


@pytest.mark.parametrize(
    ("good", "bad", "masks"),
    [
        ("normal", "abnormal", "mask/{}.png"),
        ("line 2/OK", "line 2/NG", None),
        ("defect-free", "not_ok", "not_ok/{}_mask.png"),
        ("Images/Normal", "Images/Anomaly", "Masks/Anomaly/{}.png"),
        ("good", "stain", "ground_truth/stain/{}/000.png"),
    ],
)
def test_folders_that_sort_good_from_defective_are_understood(cli, good, bad, masks):
    for index, image in enumerate(cloths(8)):
        save(f"parts/{good}/g{index}.png", image)
    for index, image in enumerate(cloths(2, start=50)):
        save(f"parts/{bad}/{index}.png", stained(image))
        if masks:
            save(f"parts/{masks.format(index)}", stained(image) != image)
    said = cli("train parts --good --recipe entropy -o b.model").out
    assert "8 good images." in said and f"Not used: 2 images in parts/{bad}." in said
    scores = json.loads(cli("evaluate parts --good --recipe entropy --json").out)
    counts = [scores[f"{each}_images"] for each in ("training", "good", "defective")]
    assert (counts, scores["recall"]) == ([4, 4, 2], 1)
    assert scores["pixel_auroc"] > 0.95 if masks else scores["pixel_auroc"] is None


def test_defective_images_teach_kinds_and_train_says_what_it_catches(cli):
    for index, image in enumerate(cloths(4, start=60)):
        save(f"bad/stain/{index}.png", stained(image))
        save(f"where/{index}.png", stained(image) != image)
    line = "set --good --recipe entropy --defective bad --defect-masks where"
    said = cli(f"train {line} -o b.model").out
    assert "and 4 defective images" in said and "4 of 4 are caught" in said
    cli("predict b.model set/test/stain/0.png --objects found.csv --pixel-size 0.1mm")
    (found,) = rows(Path("found.csv").read_text())
    assert found["class"] == "stain" and int(found["pixels"]) == pytest.approx(400, rel=0.2)
    (row,) = rows(cli("predict b.model set/test/stain/0.png --min-size 900").out)
    assert (row["status"], row["defects"]) == ("ok", "0")


@pytest.mark.parametrize("groups", ["", r"--groups part(\d)"])
def test_evaluate_holds_out_copies_and_groups_together(cli, groups):
    for index in range(12):
        part, seed = index // 2, index if groups else index // 2
        save(f"parts/good/part{part}_{index}.png", cloth(seed))
        save(f"bad/stain/part{part}_{index}.png", stained(cloth(60 + seed)))
    cli(f"evaluate parts --good --defective bad --recipe entropy -o a.csv {groups}")
    tested = Counter(row["path"].split("_")[0] for row in rows(Path("a.csv").read_text()))
    assert [*tested.values()] == [2] * 6


def test_a_table_names_the_groups(cli):
    lines = ["path,label,group"]
    for index in range(8):
        save(f"good{index // 2}_{index}.png", cloth(index))
        save(f"stain{index // 2}_{index}.png", stained(cloth(60 + index)))
        lines += [f"{e}{index // 2}_{index}.png,{e},{index // 2}" for e in ("good", "stain")]
    Path("parts.csv").write_text("\n".join(lines))
    assert "count as 4," in cli("train parts.csv --good --recipe entropy -o b.model").out
    cli("evaluate parts.csv --good --recipe entropy -o a.csv")
    tested = Counter(Path(row["path"]).name[:-6] for row in rows(Path("a.csv").read_text()))
    assert [*tested.values()] == [2] * 4


def test_evaluate_does_not_test_what_was_copied_into_training(cli):
    shutil.copy("set/test/good/0.png", "set/train/good/alarm.png")
    save("bad/first.png", et.read_image("set/test/stain/1.png"))
    with pytest.warns(UserWarning, match="left out 2 test images of which training has a copy"):
        cli("evaluate set --good --defective bad --recipe entropy -o a.csv")
    tested = [row["path"].removeprefix("set/test/") for row in rows(Path("a.csv").read_text())]
    assert tested == ["good/1.png", "good/2.png", "stain/0.png", "stain/2.png"]


def test_stacks_that_start_with_a_blank_slice_are_no_copies(cli):
    for index, folder in enumerate(["train/good"] * 4 + ["test/good", "test/stain"]):
        page = stained(cloth(index)) if "stain" in folder else cloth(index)
        Path(f"stacks/{folder}").mkdir(parents=True, exist_ok=True)
        tifffile.imwrite(f"stacks/{folder}/{index}.tif", np.stack([0 * page, page]))
    assert "1 good and 1 defective" in cli("evaluate stacks --good --recipe entropy").out


def test_a_corrected_table_from_predict_is_a_source(cli):
    odd = cloth(70)
    odd[70:72, 20:60] = 255
    save("set/test/odd.png", odd)
    Path("set/test/empty.png").touch()
    table = rows(cli("predict a.model set/test", status=1).out)
    (alarm,) = (row for row in table if "odd" in row["path"])
    assert alarm["status"] == "defect"
    alarm["status"] = "OK"
    with Path("checked.csv").open("w", newline="") as file:
        csv.writer(file).writerows([[*alarm], *(row.values() for row in table)])
    with pytest.warns(UserWarning, match="left out 1 row"):
        said = cli("train set checked.csv --good --recipe entropy -o b.model").out
    assert "12 good images and 3 defective images" in said
    again = rows(cli("predict b.model set/test/odd.png set/test/stain/0.png").out)
    assert [row["status"] for row in again] == ["ok", "defect"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train set --good -o b.model --false-alarms 5", "--false-alarms is 5"),
        ("train set --good -o b.model --unlabelled set", "--unlabelled does not apply"),
        ("train . --good -o b.model", "holds whole sets"),
        ("evaluate set/test/good --good", "no defective images to test on"),
        ("train set --good -o b.model --defect-masks set/ground_truth", "give --defective too"),
        ("predict a.model set/test --threshold 0", "a score above 0"),
        ("evaluate set --good --shots 9", "are 8 good images"),
        ("evaluate set --good", "stain/0.png: nothing in set/ground_truth has its name"),
        ("predict a.model set/test/good/0.png -o set/test/good/1.png", "would replace"),
    ],
)
def test_a_mistake_gets_one_line(cli, line, message):
    if "nothing in" in message:
        for mask in Path("set/ground_truth/stain").iterdir():
            mask.rename(mask.with_stem(f"other {mask.stem}x"))
    (error,) = cli(line, status=1).err.splitlines()
    assert message in error


def test_a_table_that_confirms_a_defect_keeps_its_kind_and_its_mask(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("lot/good/0.png", cloth(0))
    save("lot/stain/1.png", stained(cloth(1)))
    save("lot/masks/1.png", stained(cloth(1)) != cloth(1))
    Path("checked.csv").write_text("path,status\nlot/stain/1.png,defect\n")
    _, shown = read_entries([Path("lot"), Path("checked.csv")], SampleFinder())
    assert (shown.kind, shown.masks, shown.is_for_training) == ("stain", Path("lot/masks"), True)
