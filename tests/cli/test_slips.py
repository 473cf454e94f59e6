"""A newcomer's slips get one clear line, and cost no file."""

import os
import shutil

import pytest
from made_files import noise, picture


@pytest.fixture
def tiles(cli, tmp_path):
    for seed in range(4):
        picture(tmp_path / f"tiles/{'ab'[seed % 2]}/{seed}.png", noise(40, 40, seed=seed))
    shutil.make_archive("tiles", "zip", "tiles")
    shutil.make_archive("sheet", "zip", "tiles")
    shutil.move("sheet.zip", "sheet.ods")
    (tmp_path / "patients.csv").write_text("id,age\nP1,61\n")
    (tmp_path / "0.html").write_text("<!DOCTYPE html><p>My page")
    return tmp_path


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("train tiles.zip -o m.model", "is an archive; unpack it"),
        ("features tiles.zip", "is an archive; unpack it"),
        ("train sheet.ods -o m.model", "save a table as .xlsx or CSV"),
        ("train tiles/a tiles/b -o m.model", "one subfolder per class, or to find defects add --"),
        ("train tiles/a/0.png tiles/b/1.png -o m.model", "is one image; name a folder"),
        ("inspect patients.csv", "is a table"),
        ("features tiles -o patients.csv", "would replace a file that entrotex did not make"),
        ("inspect tiles/a/0.png", "would replace a file that entrotex did not make"),
        ("features tiles -o -", "printed if you name none"),
        ("features tiles --pixel-size 0,5mm", "write 0.5mm"),
    ],
)
def test_a_slip(cli, tiles, line, advice):
    def files():
        return {path: path.read_bytes() for path in tiles.rglob("*") if path.is_file()}

    before = files()
    (said,) = cli(line, status=1).err.splitlines()
    assert advice in said
    assert files() == before


def test_a_comma_that_may_be_a_decimal_point_is_reported(cli, tiles):
    assert (
        "read as 1 by 5; for a decimal, write 1.5mm" in cli("features tiles --pixel-size 1,5mm").err
    )


def test_a_model_in_place_of_images(cli, tiles):
    cli("train tiles -o m.model --recipe entropy")
    for line in ("evaluate tiles m.model", "features m.model"):
        assert "m.model is a model" in cli(line, status=1).err


@pytest.mark.parametrize("output", ["maps", "new/maps/*.zarr", "empty"])
def test_a_map_that_fails_leaves_the_folders_as_they_were(cli, tmp_path, output):
    (tmp_path / "empty").mkdir()
    cli(f"map nope.png -o {output}", status=1)
    assert list(tmp_path.iterdir()) == [tmp_path / "empty"]


def test_a_model_that_fails_leaves_no_new_folder(cli, tiles):
    cli("train tiles -o m.model --recipe entropy")
    cli("evaluate nope --figures new/figures", status=1)
    for option in "--maps", "--sort":
        cli(f"predict m.model nope.png {option} new/answers", status=1)
    assert not (tiles / "new").exists()


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="Windows has no named pipes in folders")
def test_a_pipe_is_refused_without_waiting(cli):
    os.mkfifo("pipe.csv")
    for line in ("train pipe.csv -o m.model", "features pipe.csv"):
        assert "pipe.csv is not a file" in cli(line, status=1).err


def test_the_short_option_gives_help(cli):
    assert cli("train -h").out == cli("train --help").out
