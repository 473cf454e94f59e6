import copy
import pickle

import nibabel
import numpy as np
import pytest
import rioxarray
import xarray
from made_files import geotiff, noise

import entrotex as et
from entrotex.arrays.image import Image
from entrotex.arrays.spaced import Spacing, with_spacing

CUBE = np.arange(216.0).reshape(6, 6, 6)
STEPS = (3, 2, 1)


@pytest.mark.parametrize("values", [CUBE, np.ma.masked_less(CUBE, 5)], ids=["plain", "masked"])
@pytest.mark.parametrize(
    ("change", "spacing"),
    [
        (lambda a: a[1:, :4], STEPS),
        (lambda a: a[2], (2, 1)),
        (lambda a: a[2:3], (2, 1)),
        (lambda a: a[:, 2:3].squeeze(), (3, 1)),
        (lambda a: a[::2, ..., ::-3], (6, 2, 3)),
        (lambda a: a[None, :, 0], (3, 1)),
        (lambda a: a.T, (1, 2, 3)),
        (lambda a: np.moveaxis(a, 0, -1).copy(), (2, 1, 3)),
        (lambda a: np.rot90(a), (2, 3, 1)),
        (lambda a: a.swapaxes(1, 2) + 1, (3, 1, 2)),
        (lambda a: CUBE + 2 * a - a.mean(), STEPS),
        (lambda a: np.sqrt(a.clip(0, 99)).astype("f4"), STEPS),
        (lambda a: np.ma.filled(a, 0), STEPS),
        (lambda a: pickle.loads(pickle.dumps(a)), STEPS),
        (copy.deepcopy, STEPS),
        (lambda a: a.reshape(3, 12, 6), None),
        (lambda a: a[[0, 0, 1, 1, 2, 2]], None),
        (lambda a: a.repeat(2, axis=0), None),
        (lambda a: a.max(axis=1), None),
        (np.asarray, None),
    ],
)
def test_the_spacing_is_right_or_absent(values, change, spacing):
    changed = change(with_spacing(values, Spacing(STEPS, "mm", False)))
    np.testing.assert_array_equal(np.ma.filled(changed, -1), np.ma.filled(change(values), -1))
    assert Image.of(changed, channel_axis=None).spacing == spacing


def test_a_scan_is_measured_with_its_spacing(tmp_path):
    scan = np.random.default_rng(0).normal(40, 30, (40, 40, 3))
    nibabel.Nifti1Image(scan, np.diag([0.5, 0.5, 3, 1])).to_filename(tmp_path / "a.nii")
    volume = et.read_volume(tmp_path / "a.nii")
    assert type(volume.sum()) is np.float64
    assert Image.of(volume).pixel_size == (0.003, 0.0005, 0.0005)
    assert Image.of(et.read_image(tmp_path / "a.nii")).pixel_size == (0.0005, 0.0005)
    row = et.texture_features(volume, families="intensity", names="pyradiomics")
    assert row["original_firstorder_TotalEnergy"] == pytest.approx(0.75 * (scan**2).sum())


def test_a_dataarray_has_the_pixel_size_of_its_file(tmp_path):
    path = geotiff(tmp_path / "a.tif", noise(20, 30))
    scene, asked = rioxarray.open_rasterio(path), ["morphology_area", "contrast"]
    for options in ({}, {"resample": 60}):
        expected = et.texture_features(et.read_image(path), features=asked, **options)
        assert et.texture_features(scene, features=asked, **options) == expected
    assert Image.of(scene[:, ::2]).pixel_size == (60, 30)
    for crs in ("EPSG:4326", "EPSG:3857"):  # Their coordinates are no lengths on the ground.
        assert Image.of(scene.rio.write_crs(crs)).pixel_size is None


def test_a_dataarrays_coordinates_are_lengths_only_with_a_unit():
    axes = {"z": (3, "um"), "y": (200, "nm"), "x": (0.1, "um")}
    coords = {n: (n, step * np.arange(6), {"units": unit}) for n, (step, unit) in axes.items()}
    stack = xarray.DataArray(CUBE, coords, list(axes))
    assert Image.of(stack).spacing == (3, 0.2, 0.1)
    assert Image.of(stack.rename(z="time")).spacing == (0.2, 0.1)
    assert Image.of(stack.assign_coords(x=np.arange(6))).spacing is None
    assert Image.of(stack.isel(x=[0, 1, 2, 5])).spacing is None
