"""Train, predict, correct and train again."""

import csv
import io
import json
import re
import shutil
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import rasterio
from made_files import UTM, geotiff, noise, picture
from PIL import Image
from surfaces import cloth, cloths, overlap, stained
from textures import every_other_tile, folder_of_tiles, photograph, tiles

import entrotex as et


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "a.model"
    et.TextureClassifier("entropy").fit(*every_other_tile()).save(path)
    return path


@pytest.fixture(autouse=True)
def folders(tmp_path, trained):
    folder_of_tiles(tmp_path / "known", 4)
    folder_of_tiles(tmp_path / "new", 4, start=20)
    shutil.copy(trained, tmp_path)


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_a_corrected_table_joins_the_first_folder(cli):
    Path("new/empty.png").touch()
    Path("out").mkdir()
    cli(
        "predict a.model new -o out/answers.csv --top 2 --min-probability 0 --max-novelty 9",
        status=1,
    )
    table = Path("out/answers.csv")
    table.write_text(table.read_text().replace(".png,gravel,", ".png,pebbles,"))
    with pytest.warns(UserWarning, match="has no label"):
        printed = cli("train known out/answers.csv -o b.model --recipe entropy").out
    assert "24 images in 4 classes" in printed
    assert "Input: grey, 8-bit pixels, about 64 x 64." in printed
    assert et.load("b.model").classes_.tolist() == ["brick", "grass", "gravel", "pebbles"]


def test_a_doubted_answer_is_not_learned_until_it_is_corrected(cli):
    cli("predict a.model new -o answers.csv --max-novelty 0")
    table = Path("answers.csv")
    table.write_text(table.read_text().replace(".png,gravel,", ".png,pebbles,"))
    with pytest.warns(UserWarning, match="left out 8 rows that the model doubted"):
        printed = cli("train known answers.csv -o b.model --recipe entropy").out
    assert "16 images in 4 classes" in printed


def test_predict_scores_images_that_lie_in_the_folders_of_their_classes(cli, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    next(Path("new/brick").iterdir()).rename("new/grass/misfiled.png")
    printed = cli("predict a.model new --min-probability 0 --max-novelty 9").err
    assert "matches the folder for 91.7% of 12 images" in printed
    assert "91.7% of 12 ok answers" in printed
    Path("new/grass").rename("new/others")
    assert "folder" not in cli("predict a.model new").err


def test_train_lists_what_to_label_next(cli):
    printed = cli("train known -o b.model --recipe entropy --unlabelled new").out
    assert re.search(r"Unlabelled: learned from [1-9]\d? of 12 images", printed)
    listed = printed.partition("Label these next:\n")[2].split()
    assert listed and all(Path(name).is_relative_to("new") for name in listed)


def test_train_says_which_bands_it_used(cli):
    for index in range(4):
        Path("scenes", "ab"[index % 2]).mkdir(parents=True, exist_ok=True)
        geotiff(Path("scenes", "ab"[index % 2], f"{index}.tif"), noise(6, 16, 16, seed=index))
    line = "train scenes -o b.model --recipe entropy"
    assert "Input: all 6 bands, 8-bit pixels" in cli(line).out
    assert "Input: bands 5, 2 of 6," in cli(f"{line} --band 5 --band 2").out


@pytest.mark.parametrize("option", ["", "--mask known"])
def test_masks_among_the_images_are_neither_trained_on_nor_named(cli, option):
    for path in list(Path("known").rglob("*.png")):
        picture(path.with_stem(f"{path.stem}_mask"), np.tri(64, k=40, dtype=bool))
    assert "12 images in 3" in cli(f"train known -o b.model --recipe entropy {option}").out
    assert len(rows(cli(f"predict b.model known {option}").out)) == 12


def test_runners_up_and_cut_offs(cli):
    table = rows(cli("predict a.model new --top 9 --min-probability 1").out)
    expected = et.load("a.model").predict_proba([row["path"] for row in table])
    for row, probabilities in zip(table, expected, strict=True):
        given = {row[f"label{n}"]: float(row[f"probability{n}"]) for n in ("", "_2", "_3")}
        assert [given[name] for name in sorted(given)] == pytest.approx(probabilities, abs=1e-4)
        assert list(given.values()) == sorted(given.values(), reverse=True)
        assert row["status"] != "ok" and row["reason"]
    cli("train known -o b.model --recipe entropy --max-novelty 0")
    assert {row["status"] for row in rows(cli("predict b.model new").out)} == {"unfamiliar"}
    assert rows(cli("predict b.model new --max-novelty 9").out)[0]["status"] == "ok"


def test_a_models_own_answers_count_towards_the_accuracy_only_if_there_are_no_others(cli):
    cli("predict a.model new -o answers.csv --min-probability 0 --max-novelty 99")
    for sources, table in ("known", "alone.csv"), ("known answers.csv", "both.csv"):
        cli(f"evaluate {sources} --recipe entropy --repeats 2 --predictions {table}")
    assert Path("both.csv").read_text() == Path("alone.csv").read_text()
    for line in ("train {} -o b.model", "evaluate {} --repeats 1"):
        line += " --recipe entropy"
        assert "without the 12 images" in cli(line.format("known answers.csv")).out
        assert "A model gave these labels" in cli(line.format("answers.csv")).out
        assert "model answered" not in cli(line.format("known")).out


@pytest.mark.parametrize("is_absolute", [False, True])
def test_groups_are_found_below_the_folder_as_in_training(cli, is_absolute):
    folder = Path("new").absolute() if is_absolute else "new"
    table = rows(cli(f"predict a.model {folder} --groups ^([^/]+)/").out)
    assert [(row["group"], row["images"]) for row in table] == [
        (name, "4") for name in ("brick", "grass", "gravel")
    ]


def test_one_verdict_for_each_group(cli):
    picture(Path("new/brick/blank.png"), np.zeros((64, 64), np.uint8))
    picture(Path("new/void/blank.png"), np.zeros((64, 64), np.uint8))
    Path("new/grass/empty.png").touch()
    failed, *table = rows(cli(r"predict a.model new --groups new/(\w+)", status=1).out)
    assert (failed["group"], failed["status"]) == (str(Path("new/grass/empty.png")), "error")
    assert [(row["group"], row["status"], row["images"]) for row in table] == [
        ("brick", "ok", "5"),
        ("grass", "ok", "4"),
        ("gravel", "ok", "4"),
        ("void", "unfamiliar", "1"),
    ]
    assert [row["label"] for row in table[:3]] == ["brick", "grass", "gravel"]


def test_sorted_copies_lose_nothing_and_stay_in_their_folder(cli):
    images, labels = every_other_tile()
    names = {"brick": "../up", "grass": "..", "gravel": "gravel"}
    et.TextureClassifier("entropy").fit(images, [names[each] for each in labels]).save("a.model")
    picture(Path("new/blank.png"), np.zeros((64, 64), np.uint8))
    picture(Path("new/more/row0_8.png"), images[-1])
    for _ in range(2):
        cli("predict a.model new --sort sorted")
    copies, sources = (list(Path(name).rglob("*.png")) for name in ("sorted", "new"))
    assert sorted(map(Path.read_bytes, copies)) == sorted(map(Path.read_bytes, sources))
    assert {"_unfamiliar/blank.png", "gravel/row0_8.png", "gravel/row0_8-2.png"} <= {
        path.relative_to("sorted").as_posix() for path in copies
    }


def test_images_of_one_name_are_numbered_on_from_an_earlier_run(cli):
    for day, level in enumerate([10, 20, 10, 30, 20, 40]):
        picture(Path(f"days/{day}/frame.png"), np.full((64, 64), level, np.uint8))
    cli("predict a.model days/1 days/0 --sort sorted")
    cli("predict a.model days --sort sorted")
    levels = {each.stem: et.read_image(each).max() for each in Path("sorted").rglob("*.png")}
    assert levels == {"frame": 20, "frame-2": 10, "frame-3": 30, "frame-4": 40}


def test_each_path_from_stdin_is_answered_before_the_next_is_sent(tmp_path):
    program = (
        "import sys, atexit; from entrotex.cli import main;"
        "atexit.register(lambda: print('sklearn' in sys.modules)); main()"
    )
    command = [sys.executable, "-c", program, "predict", "a.model", "-"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, cwd=tmp_path, text=True, bufsize=1, **pipes) as process:
        process.stdin.write("new/grass/row0_4.png\r\n")
        assert process.stdout.readline().startswith("path,label,probability,status,reason")
        assert ",grass," in process.stdout.readline()
        process.stdin.write("\ngone.png\n")
        assert process.stdout.readline().startswith("gone.png,,,error,")
        process.stdin.write("new/brick/row0_0.png\n")
        assert ",brick," in process.stdout.readline()
        rest, errors = process.communicate()
    assert (rest, process.returncode) == ("False\n", 1), "scikit-learn was imported"
    assert "gone.png" in errors


def test_a_scene_becomes_a_map_of_classes(cli):
    scene = np.vstack([photograph(name)[-192:, :300] for name in ("brick", "grass", "gravel")])
    scene[:10, :10] = 0
    geotiff(Path("scene.tif"), scene, nodata=0)
    (row,) = rows(cli("predict a.model scene.tif -o classes.tif --max-novelty 3").out)
    with rasterio.open("classes.tif") as file:
        classes = file.read(1)
        assert (file.crs, file.transform) == (UTM["crs"], UTM["transform"])
    truth = np.repeat([1, 2, 3], 192)[:, None] * (scene > 0)
    assert not classes[:10, :10].any() and (classes == truth).mean() > 0.9
    assert float(row["share of brick"]) == pytest.approx((classes == 1).mean(), abs=0.01)
    cli("predict a.model scene.tif new/brick --maps maps --max-novelty 3")
    assert len(list(Path("maps").rglob("*.tif"))) == 5
    np.testing.assert_array_equal(et.read_image("maps/scene.tif"), classes)


def test_evaluate_by_group_with_predictions_and_figures(cli):
    line = r"evaluate known new --recipe entropy --groups \w+/row\d --shots 2 --repeats 2 --seed 7"
    scores = json.loads(cli(f"{line} --json --predictions p.csv --figures figures").out)
    table = rows(Path("p.csv").read_text())
    assert np.mean([row["label"] == row["truth"] for row in table]) == scores["accuracy"]
    assert {row["group"] for row in table} == scores["accuracy_by_group"].keys()
    assert {row["split"] for row in table} == {"1", "2"}
    assert scores["method"]["Seed"] == "7"
    for name in ("confusion", "learning-curve", "reliability"):
        assert ElementTree.parse(f"figures/{name}.svg").getroot().tag.endswith("svg")
    printed = cli(f"{line} --figures figures --unlabelled new").out
    assert "it counts images, not groups, and took 1.0 groups a class" in printed
    assert "Accuracy by group" in printed and "Without unlabelled" in printed


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("predict a.model new -o classes.tif", "holds one map, not 12; use --maps"),
        ("predict a.model new --false-alarms 0.1", "--false-alarms does not apply"),
        ("predict new a.model", "a.model is a model; name it first"),
        ("evaluate a.model new", "a.model is a model"),
        ("predict a.model new -", "come from stdin"),
        ("predict a.model new --groups leaf", "matches nothing in new/brick"),
        ("predict a.model new --min-probability 80", "--min-probability is 80"),
        ("predict a.model new --sort a.model", "cannot make the folder"),
        ("predict a.model new/brick/row0_0.png -o new/brick/row0_1.png", "cannot write"),
        ("train known -o new/brick/row0_0.png", "would replace an image"),
        ("train known -o b.model --recipe mr4 --unlabelled new", "learn from --unlabelled"),
    ],
)
def test_a_mistake_gets_one_line(cli, line, message):
    (error,) = cli(line, status=1).err.splitlines()
    assert message in error


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_ends_a_stream_of_frames_and_keeps_its_rows(tmp_path, name):
    et.TextureClassifier("gaussian-glcm").fit(*tiles(2)).save(tmp_path / "a.model")
    Image.fromarray(tiles(1)[0][0]).save(tmp_path / "x.png")
    command = [sys.executable, "-m", "entrotex", *["predict", "a.model", "-", "-o", "log.csv"]]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # A shell starts its background jobs, and so perhaps these tests, with SIGINT ignored.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, cwd=tmp_path, preexec_fn=heed, **pipes) as process:
        process.stdin.write("x.png\n" * 20 + "gone.png\n")
        process.stdin.flush()
        assert "gone.png" in process.stderr.readline()
        process.send_signal(getattr(signal, name))
        assert process.wait(60) == 128 + getattr(signal, name)
    assert (tmp_path / "log.csv").read_text().count("\nx.png,") == 20


def test_json_lines_and_an_exit_status_serve_scripts(cli, tmp_path):
    et.DefectDetector("entropy").fit(cloths(5)).save("a.model")
    for name, pixels in {"a": cloth(8), "b": stained(cloth(9)), "c": 0 * cloth(9)}.items():
        Image.fromarray(pixels).save(f"{name}.png")
    cli("predict a.model a.png --exit-status")
    cli("predict a.model a.png c.png --exit-status", 4)
    cli("predict a.model b.png gone.png --exit-status", 1)
    printed = cli("predict a.model a.png b.png c.png --json --exit-status", 3).out
    cli("predict a.model a.png b.png c.png -o rows.jsonl")
    assert (tmp_path / "rows.jsonl").read_text() == printed
    good, bad, blank = map(json.loads, printed.splitlines())
    assert (good["boxes"], good["reason"], blank["status"]) == ([], None, "unfamiliar")
    assert overlap(bad["boxes"][0]) > 0.3
