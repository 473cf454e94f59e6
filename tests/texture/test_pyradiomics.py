"""Against what PyRadiomics 3.0.1 computed for these inputs, which is kept in pyradiomics.csv."""

import csv
from pathlib import Path

import numpy as np
import pytest

import entrotex as et

SPACING = (2.5, 0.8, 0.7)


def scan():
    z, y, x = np.indices((5, 9, 11))
    noise = (z * 7919 + y * 104_729 + x * 1_299_709) ** 2 % 61
    return (17 * z + 5 * y - 9 * x + noise - 40).astype(np.int16), noise % 7 > 0


def one_slice(mask):
    return mask & (np.arange(5) == 2)[:, None, None]


def lone_voxels(mask):
    return mask & (scan()[0] % 6 == 0)


# A change to the mask, our settings, and theirs.
CASES = {
    "default": (np.copy, {}, {}),
    "one_slice": (one_slice, {}, {}),
    "lone_voxels": (lone_voxels, {}, {}),
    "distance": (np.copy, {"distance": 2}, {"distances": [2]}),
    "in_plane": (np.copy, {"aggregation": "2.5d_direction_merged"}, {"force2D": True}),
    "merged": (one_slice, {"aggregation": "merged"}, {"weightingNorm": "no_weighting"}),
    "asymmetric": (np.copy, {"symmetric": False}, {"symmetricalGLCM": False}),
    "bin_count": (np.copy, {"levels": 30}, {"binCount": 30}),
    "rounded_edges": (np.copy, {"bin_width": 2.2}, {"binWidth": 2.2}),
    "resegmented": (np.copy, {"resegment": (-30, 60)}, {"resegmentRange": [-30, 60]}),
}


@pytest.mark.parametrize("case", CASES)
def test_its_columns_and_values(case):
    with Path(__file__).with_name("pyradiomics.csv").open() as file:
        expected = {row["feature"]: float(row[case]) for row in csv.DictReader(file)}
    (image, mask), (changed, settings, _) = scan(), CASES[case]
    ours = et.texture_features(image, changed(mask), None, SPACING, names="pyradiomics", **settings)
    assert list(ours) == list(expected)
    assert ours == pytest.approx(expected, rel=1e-6, abs=1e-9)
