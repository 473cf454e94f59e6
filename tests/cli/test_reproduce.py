import re

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

from entrotex.papers import tsallis_cnn


@pytest.fixture(autouse=True)
def undrawn(monkeypatch):
    """Drawing twenty figures would take most of the time."""
    monkeypatch.setattr(Figure, "savefig", lambda figure, path: path.touch())


def test_paper_b(cli, data, tmp_path):
    printed = cli(f"reproduce gaussian-glcm --data {data}/textures15 --repeats 2").out
    assert printed.startswith((tmp_path / "gaussian-glcm" / "results.md").read_text("utf-8"))
    assert len(list(tmp_path.glob("gaussian-glcm/figure*.png"))) == 17

    def accuracy(feature):
        return float(re.search(rf"^\| {feature} +\|.*\| ([\d.]+) / \S+ +\|$", printed, re.M)[1])

    assert 55 < accuracy("Gaussian, logarithm") < 67
    assert accuracy("Gaussian, logarithm, 6 distances x 4 angles") > 90
    assert accuracy("MR4") > 70


def test_paper_a_marks_what_is_missing(cli, tmp_path, monkeypatch):
    def grey_for_a_network(collection, backbone, network):
        return [np.array([[Image.open(path).getpixel((0, 0))] for path in collection.paths])] * 6

    monkeypatch.setattr(tsallis_cnn, "_branches", grey_for_a_network)
    (tmp_path / "1200tex").mkdir()
    for index in range(8):
        Image.new("L", (8, 8), index % 2 * 99 + index).save(f"1200tex/c0{index % 2}_{index}.png")

    with pytest.warns(UserWarning, match="holds 8 images of 1200Tex, which has 1200"):
        printed = cli("reproduce tsallis-cnn --data . --repeats 2 -o out").out
    assert printed.count("not measured") == 4
    assert re.search(r"VGG19 +\| 88.5 .*\n\| Ours, on vgg19.tv_in1k +\| 100.0 ± 0.0", printed)
    figures = {path.stem for path in tmp_path.glob("out/*.png")}
    assert figures == {"confusion-1200Tex", "accuracy-against-q", "perturbation"}


def test_missing_data_is_named(cli, tmp_path):
    Image.new("L", (8, 8)).save("D10.gif")
    assert "1.5.02.tiff" in cli("reproduce gaussian-glcm --data .", status=1).err
    assert "KTH-TIPS-2b" in cli("reproduce tsallis-cnn --data .", status=1).err
    assert "nowhere" in cli("reproduce tsallis-cnn --data nowhere", status=2).err
    assert [path.name for path in tmp_path.iterdir()] == ["D10.gif"]
