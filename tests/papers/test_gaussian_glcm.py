import numpy as np
import pytest

from entrotex.papers.gaussian_glcm import one_vs_rest, tile_correlation, tile_entropies
from entrotex.papers.results import published
from entrotex.papers.textures15 import read_textures


@pytest.fixture(scope="module")
def textures(data):
    return read_textures([data / "textures15"])


@pytest.mark.parametrize("name", ["1.5.02", "1.5.05", "1.5.06", "1.5.07"])
def test_table_3(textures, name):
    (row,) = (row for row in published("b_table_3") if row["Texture"] == name)
    ours = tile_entropies(textures[name]).mean()
    assert 1 - ours == pytest.approx(1 - float(row["Mean"]), rel=0.01)


@pytest.mark.parametrize(
    ("name", "distance", "angle", "printed"),
    [
        ("1.5.02", 14, 0, 0.9861),
        ("1.5.02", 24, 90, 0.9775),
        ("1.5.02", 28, 0, 0.9589),
        ("1.5.02", 35, 135, 0.8842),
        ("1.5.06", 33, 0, 0.4062),
        ("1.5.05", 1, 90, 0.9540),
        ("D24", 1, 90, 0.7706),
        ("D10", 1, 90, 0.8500),
        ("D10", 15, 0, 0.0119),
    ],
)
def test_table_5(textures, name, distance, angle, printed):
    assert round(tile_correlation(textures[name], distance, angle), 4) == printed


def test_the_headline_score_is_seven_tiles_in_eight():
    confusion = 7 * np.eye(15) + np.roll(np.eye(15), 1, axis=1)
    np.testing.assert_allclose(one_vs_rest(confusion), 0.9833, atol=5e-5)
