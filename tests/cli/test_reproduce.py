import re

import numpy as np
import pytest
from PIL import Image
from textures import RESNET, need_weights, tiles


def drawn(folder):
    """The names of the figures, none of which may be blank."""
    for path in folder.glob("*.png"):
        with Image.open(path) as image:
            pixels = np.asarray(image.convert("RGB"))
        assert min(pixels.shape[:2]) > 300
        assert 0.02 < np.mean(pixels < 250) < 0.95, path.name
    return {path.stem for path in folder.glob("*.png")}


def test_paper_b(cli, data, tmp_path):
    printed = cli(f"reproduce gaussian-glcm --data {data}/textures15 --repeats 2").out
    assert printed.startswith((tmp_path / "gaussian-glcm" / "results.md").read_text("utf-8"))
    assert len(drawn(tmp_path / "gaussian-glcm")) == 17

    def accuracy(feature):
        return float(re.search(rf"^\| {feature} +\|.*\| ([\d.]+) / \S+ +\|$", printed, re.M)[1])

    assert 55 < accuracy("Gaussian, logarithm") < 67
    assert accuracy("Gaussian, logarithm, 6 distances x 4 angles") > 90
    assert accuracy("MR4") > 70


def test_paper_a_marks_what_is_missing(cli, tmp_path):
    need_weights(RESNET)
    (tmp_path / "1200tex").mkdir()
    for index, tile in enumerate(tiles(6, names=("brick", "grass"))[0]):
        Image.fromarray(tile).save(f"1200tex/c0{index // 6}_{index}.png")

    line = f"reproduce tsallis-cnn --data . --repeats 2 --backbone {RESNET} -o out"
    with pytest.warns(UserWarning, match="holds 12 images of 1200Tex, which has 1200"):
        printed = cli(line).out
    assert printed.count("not measured") == 4
    assert re.search(rf"VGG19 +\| 88.5 .*\n\| Ours, on {RESNET} +\| 100.0 ± 0.0", printed)
    with pytest.warns(UserWarning):  # A second run replaces the first one's files.
        assert cli(line).out == printed
    assert drawn(tmp_path / "out") == {"confusion-1200Tex", "accuracy-against-q", "perturbation"}


def test_missing_data_is_named(cli, tmp_path):
    Image.new("L", (8, 8)).save("D10.gif")
    assert "1.5.02.tiff" in cli("reproduce gaussian-glcm --data .", status=1).err
    assert "KTH-TIPS-2b" in cli("reproduce tsallis-cnn --data .", status=1).err
    assert "nowhere" in cli("reproduce tsallis-cnn --data nowhere", status=2).err
    assert [path.name for path in tmp_path.iterdir()] == ["D10.gif"]
