"""Resampling and re-segmentation, against SciPy on the whole image."""

import naive_families
import numpy as np
import pytest
from scipy import ndimage

import entrotex as et

SPACING = (3.0, 0.8, 0.9)
FAMILIES = ["intensity", "glcm", "gldzm"]


def scan():
    random = np.random.default_rng(0)
    image = 100 * ndimage.gaussian_filter(random.normal(size=(9, 70, 24)), 1)
    z, y, x = np.indices(image.shape)
    return image, ((z - 6) / 3.2) ** 2 + ((y - 30) / 7) ** 2 + ((x - 4) / 6) ** 2 < 1


def on_new_grid(volume, spacing, order):
    steps = np.divide(spacing, SPACING)
    sizes = np.ceil(np.round(volume.shape / steps, 6)).astype(int)
    origin = (np.subtract(volume.shape, 1) - steps * (sizes - 1)) / 2
    padded = np.pad(volume.astype(float), 30, "edge")
    return ndimage.affine_transform(padded, np.diag(steps), origin + 30, tuple(sizes), order=order)


@pytest.mark.parametrize("interpolation", ["linear", "cubic"])
@pytest.mark.parametrize(
    ("resample", "aggregation", "spacing"),
    [
        (2, "averaged", (2, 2, 2)),
        ((1.3, 0.6, 2.9), "merged", (1.3, 0.6, 2.9)),
        (0.7, "2d_averaged", (3, 0.7, 0.7)),
        ((1.1, 1.2), "averaged", (3, 1.1, 1.2)),
    ],
)
def test_a_box_is_resampled_as_the_whole_scan_is(interpolation, resample, aggregation, spacing):
    image, mask = scan()
    names = {"features": ["intensity_total_energy"], "aggregation": aggregation}
    new_image = on_new_grid(image, spacing, 3 if interpolation == "cubic" else 1)
    new_mask = on_new_grid(mask, spacing, 1).round(9) >= 0.5
    expected = et.texture_features(
        new_image, new_mask, FAMILIES, spacing, channel_axis=None, **names
    )
    how = {"resample": resample, "interpolation": interpolation}
    assert et.texture_features(image, mask, FAMILIES, SPACING, **how, **names) == pytest.approx(
        expected
    )


@pytest.mark.parametrize(
    ("kind", "has_air", "rounding", "is_rounded"),
    [
        (np.int16, False, None, True),
        (np.float32, True, None, True),
        (np.float32, False, None, False),
        (np.float32, False, True, True),
        (np.int16, True, False, False),
    ],
)
def test_integers_and_hounsfield_units_are_rounded(kind, has_air, rounding, is_rounded):
    image, mask = scan()
    image = (image + 100).round().astype(kind)
    image[0, 0, 0] = -1000 if has_air else 0
    expected = on_new_grid(image, (1.7,) * 3, 1)[on_new_grid(mask, (1.7,) * 3, 1) >= 0.5]
    row = et.texture_features(image, mask, "intensity", SPACING, resample=1.7, rounding=rounding)
    assert row["intensity_maximum"].is_integer() == is_rounded
    assert row["intensity_mean"] == pytest.approx(expected.mean(), 1e-4 if is_rounded else 1e-9)


def test_a_missing_pixel_spoils_no_neighbour():
    image = np.full((12, 12), 4.5)
    image[5, 5], image[0, 0] = np.nan, -np.inf
    for interpolation in ("linear", "cubic"):
        settings = {"spacing": 1, "resample": 0.4, "interpolation": interpolation}
        table = et.region_features(image, np.ones((12, 12), int), "intensity", **settings)
        assert table["intensity_range"] == pytest.approx(0, abs=1e-12)
        assert 880 < table["pixels"] < 900


def test_dropped_voxels_keep_their_place_in_the_outline():
    image, mask = scan()
    kept = mask & (image >= -12) & (image <= 20)
    kept &= abs(image - image[kept].mean()) <= 1.8 * image[kept].std()
    settings = {"bin_width": 5, "resegment": (-12, 20), "outliers": 1.8}
    ours = et.texture_features(image, mask, ["gldzm", "histogram"], **settings)
    levels = np.where(kept, (image + 12) // 5 + 1, 0).astype(int)
    expected = naive_families.features(image, levels, levels.max(), outline=mask)
    assert ours == pytest.approx({name: expected[name] for name in ours})
    without_outline = et.texture_features(image, kept, "gldzm", **settings)
    assert without_outline["gldzm_large_distance_emphasis"] < ours["gldzm_large_distance_emphasis"]


def test_a_flat_region_has_no_outliers():
    table = et.region_features(np.full((7, 7), 0.1), np.ones((7, 7), int), outliers=0.5)
    assert table["pixels"] == 49


def test_what_sets_the_range():
    image = np.arange(400.0).reshape(20, 20)
    image[0, 0] = -1e6

    def span(**settings):
        bins = et.texture_features(image, image < 300, **settings).quantization
        return bins.low, bins.high

    assert span() == span(range_from="run") == span(range_from="image") == (1, 299)
    assert span(range_from="region") == (-1e6, 299)
    assert span(bin_width=7, resegment=(-3, 500)) == (-3, 299)
    assert span(names="pyradiomics", resegment=(30, 500)) == (25, 299)


@pytest.mark.parametrize(("spacing", "resample"), [(1e30, 1), (1e-300, 1e300), (1e300, 1e-300)])
def test_an_absurd_spacing_is_refused(spacing, resample):
    with pytest.raises(et.InputError, match="same unit"):
        et.texture_features(np.eye(8), spacing=spacing, resample=resample)


@pytest.mark.parametrize("error", [-1e-5, -1e-7, 1e-7, 1e-5])
@pytest.mark.parametrize("resample", [1, 1.5, 2.5])
def test_the_rounding_of_a_files_spacing_changes_no_voxel(error, resample):
    image = scan()[0].round().astype(np.int16).repeat(10, axis=0)
    mask = np.zeros(image.shape, bool)
    mask[2:7, 10:31, 3:12] = True
    features = ["morphology_voxel_volume", "intensity_mean", "contrast"]
    exact, rounded = (
        et.texture_features(image, mask, features=features, spacing=each, resample=resample)
        for each in np.outer([1, 1 + error], (2.5, 0.8, 0.9))
    )
    assert rounded == pytest.approx(exact, rel=1e-9)
