"""Whatever a command writes, the same command may replace."""

import shutil

import numpy as np
import pytest
import zarr
from made_files import geotiff, nifti, noise, picture

from entrotex.cli import app
from entrotex.cli.process import status_of

TRAINING = [
    "train tiles --recipe entropy -o names.model",
    "train tiles/a --good --recipe entropy -o flaws.model",
    "train scene.tif --labels strokes.png --recipe entropy -o places.model",
]
TABLES = [
    "features tiles",
    "features colour.png --band all",
    "features colour.png --band 1 --band 3 --names ibsi --family glcm",
    "features scene.tif --labels strokes.png --names pyradiomics --family intensity",
    "features scene.tif --filter mean:support=3 --filter mean:support=5 --distance 1,2",
    "features scan.nii.gz --family intensity",
    "features scene.tif --names pyradiomics",
    "features cohort.csv",
    "features tiles/a --recipe entropy",
    "features tiles/a --recipe gaussian-glcm",
    "features tiles/a --recipe mr4",
    "predict names.model tiles --top 2",
    "predict names.model tiles --groups (a|b)/",
    "predict flaws.model tiles colour.png",
    "predict places.model scene.tif",
    "evaluate tiles --recipe entropy --repeats 2",
    "evaluate tiles/a --good --defective tiles/b --recipe entropy",
]
FORMATS = ("csv", "parquet", "jsonl")
OTHERS = [
    *TRAINING,
    *(f"map scene.tif -o out.{suffix}" for suffix in ("tif", "png", "nii", "nii.gz", "zarr")),
    "map colour.png --band all -o out.TIFF",
    *(f"map tiles -o {folder}" for folder in ("out", "tiles", "tiles/out", "tiles/out/*.zarr")),
    "inspect scene.tif -o out.html",
    "predict names.model tiles --report out.html",
    "predict names.model tiles/a/0.png --explain out.html",
    "predict flaws.model tiles --maps out --report out.html",
    "predict flaws.model tiles --maps tiles/maps --instances tiles/objects",
    "predict names.model tiles --maps tiles/maps --sort tiles/sorted",
    "predict places.model scene.tif --maps out --probabilities --instances out.tif",
    "predict places.model scene.tif -o out.png --report out.html",
    *(
        f"predict places.model scene.tif --objects out.{suffix} --min-size {size}"
        for suffix in (*FORMATS, "gpkg", "geojson")
        for size in (1, 99999)
    ),
    "evaluate tiles --recipe entropy --repeats 2 --report out.html --figures out",
]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    for seed in range(12):
        pixels = noise(48, 48, high=(60, 256)[seed % 2], seed=seed)
        picture(folder / f"tiles/{'ab'[seed % 2]}/{seed}.png", pixels)
    picture(folder / "colour.png", noise(48, 48, 3))
    geotiff(folder / "scene.tif", np.hstack([noise(64, 32, high=60), noise(64, 32)]))
    strokes = np.zeros((64, 64), np.uint8)
    strokes[8:56, 8:16], strokes[8:56, 48:56] = 1, 2
    picture(folder / "strokes.png", strokes)
    nifti(folder / "scan.nii.gz", noise(4, 8, 8))
    (folder / "cohort.csv").write_text('id,image,mask,"age, years"\nP1,scene.tif,strokes.png,61\n')
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert [status_of(app, line.split()) for line in TRAINING] == [0, 0, 0]
    return folder


@pytest.mark.parametrize(
    "line", [*(f"{line} -o out.{suffix}" for line in TABLES for suffix in FORMATS), *OTHERS]
)
def test_a_command_runs_twice_and_adds_nothing(cli, inputs, tmp_path, line):
    shutil.copytree(inputs, tmp_path, dirs_exist_ok=True)
    cli(line)
    files = sorted(tmp_path.rglob("*"))
    cli(line)
    assert sorted(tmp_path.rglob("*")) == files


def test_sorted_copies_are_whole_and_are_not_sorted_again(cli, inputs, tmp_path):
    for seed in (1, 2):
        (folder := tmp_path / f"new/day{seed}").mkdir(parents=True)
        noise(48, 48, seed=seed).tofile(folder / "scan.raw")
        header = "NDims = 2", "DimSize = 48 48", "ElementType = MET_UCHAR"
        (folder / "scan.mhd").write_text("\n".join([*header, "ElementDataFile = scan.raw\n"]))
        zarr.save_array(folder / "store.zarr", noise(48, 48, seed=seed))
    line = f"predict {inputs}/names.model new --sort new/sorted"
    first = cli(line).out
    assert cli(line).out == first

    def answers(table):
        return sorted(row.partition(",")[2] for row in table.splitlines())

    assert answers(cli(f"predict {inputs}/names.model new/sorted").out) == answers(first)


@pytest.mark.parametrize("named", ["new", "new/a new/loose.png"])
def test_originals_in_a_class_folder_are_not_taken_for_sorted_copies(cli, inputs, tmp_path, named):
    picture(tmp_path / "new/a/mine.png", noise(48, 48, seed=1))
    picture(tmp_path / "new/loose.png", noise(48, 48, seed=2))
    shutil.copy(tmp_path / "new/loose.png", tmp_path / "new/a/copied.png")
    rows = cli(f"predict {inputs}/names.model {named} --sort new").out.splitlines()[1:]
    assert [row.partition(",")[0] for row in rows] == ["new/a/mine.png", "new/loose.png"]


def test_an_empty_image_among_the_maps_is_an_error(cli, inputs, tmp_path):
    picture(tmp_path / "new/whole.png", noise(48, 48))
    (tmp_path / "new/cut.tif").touch()
    assert "cut.tif is empty" in cli(f"predict {inputs}/flaws.model new --maps new", status=1).err
