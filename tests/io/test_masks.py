import warnings

import numpy as np
import pytest
import rasterio
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from made_files import SERIES_AFFINE, dicom_series, geotiff, nifti, noise, palette_picture, picture

from entrotex.arrays.storage import OnDisk, in_memory
from entrotex.arrays.validity import included
from entrotex.errors import InputError
from entrotex.io.masks import open_classes, open_labels, open_mask, open_masked
from entrotex.io.sources import one_source
from entrotex.texture.glcm.regions import glcm_features

DISC = np.hypot(*np.ogrid[-20:20, -25:25]) < 15
BITS = DISC.astype(np.uint8)


def mask_of(path, image):
    image = one_source(image)
    return included(in_memory(open_mask(one_source(path), image.open(), image)))


def regions_of(path):
    source = one_source(path)
    found = {}
    image = source.open("stored")
    for region in open_labels(source, image, source).regions(image, {}):
        found[region.label] = np.zeros(image.shape, bool)
        found[region.label][region.box] = region.image.mask
    return found


def tiff(path, pixels, **options):
    tifffile.imwrite(path, pixels, **options)
    return path


INVERTED = np.repeat(np.arange(256)[::-1, None], 3, axis=1)
SOFT = np.where(DISC, 0.99, 0.01).astype(np.float32)
SOFT[0, 0] = 0.06
SPELLINGS = {
    "bool.tif": lambda path: tiff(path, DISC),
    "miniswhite.tif": lambda path: tiff(path, BITS * 255, photometric="miniswhite"),
    "inverted.png": lambda path: palette_picture(path, BITS * 255, INVERTED),
    "inverted.tif": lambda path: palette_picture(path, BITS * 255, INVERTED),
    "hair.tif": lambda path: tiff(path, BITS * 0.99998 + 1e-5),
    "faint.tif": lambda path: tiff(path, BITS * 1e-3),
    "soft.tif": lambda path: tiff(path, SOFT),
    "soft_map.tif": lambda path: geotiff(path, SOFT),
    "soft_255.tif": lambda path: tiff(path, np.where(DISC, 255, SOFT)),
    "measured.tif": lambda path: tiff(path, BITS * (noise(40, 50) + 1.0) / 50),
    "bool.png": lambda path: picture(path, DISC),
    "ones.png": lambda path: picture(path, BITS),
    "white.bmp": lambda path: picture(path, BITS * 255),
    "white.jpg": lambda path: picture(path, BITS * 255),
    "white.webp": lambda path: picture(path, BITS * 255),
    "blue.png": lambda path: picture(path, BITS[..., None] * np.uint8([0, 0, 1])),
    "alpha.png": lambda path: picture(path, np.dstack([BITS | 255, BITS * 255])),
    "nan.tif": lambda path: picture(path, np.where(DISC, 0.5, np.nan).astype(np.float32)),
    "palette.png": lambda path: palette_picture(path, BITS, [(68, 1, 84), (253, 231, 37)]),
    "white_first.png": lambda path: palette_picture(path, 1 - BITS, [(255,) * 3, (0,) * 3]),
    "nodata.tif": lambda path: geotiff(path, np.where(DISC, 1, 255).astype("u1"), nodata=255),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_mask_however_it_is_spelled(tmp_path, name):
    image = geotiff(tmp_path / "image.tif", noise(40, 50))
    np.testing.assert_array_equal(mask_of(SPELLINGS[name](tmp_path / name), image), DISC)


@pytest.mark.parametrize(
    ("pixels", "options", "shown"),
    [
        (BITS[1:], {"transform": rasterio.Affine(30, 0, 9e5, 0, -30, 4e6)}, "39 x 50"),
        (BITS, {"crs": "EPSG:32619"}, "EPSG:32619"),
        (BITS, {"transform": rasterio.Affine(30, 0, 500_015, 0, -30, 4e6)}, "500015"),
        (BITS, {"transform": rasterio.Affine(30.1, 0, 500_000, 0, -30, 4e6)}, "30.1"),
    ],
)
def test_another_grid_is_refused_with_both_named(tmp_path, pixels, options, shown):
    image = geotiff(tmp_path / "image.tif", noise(40, 50))
    both = f"mask.tif.*{shown}.*image.tif .40 x 50 .*500000.*EPSG:32618"
    with pytest.raises(InputError, match=both):
        mask_of(geotiff(tmp_path / "mask.tif", pixels, **options), image)


def test_a_converted_mask_is_turned_onto_its_dicom_series(tmp_path):
    series = dicom_series(tmp_path / "ct", noise(4, 6, 7, dtype=np.uint16))
    mask = noise(4, 6, 7, high=2)
    # (i, j, k) is (slice, column, row counted from the last).
    to_series = np.array([[0, 1, 0, 0], [0, 0, -1, 5], [1, 0, 0, 0], [0, 0, 0, 1]])
    turned = mask[:, ::-1].transpose(1, 2, 0)
    path = nifti(tmp_path / "mask.nii.gz", turned, SERIES_AFFINE @ to_series)
    np.testing.assert_array_equal(mask_of(path, series), mask)

    to_series[0, 3] = 1
    with pytest.raises(InputError, match="another grid"):
        mask_of(nifti(tmp_path / "moved.nii", turned, SERIES_AFFINE @ to_series), series)


def test_labels_are_a_palettes_indices(tmp_path):
    labels = noise(9, 11, high=3) * 2
    found = regions_of(palette_picture(tmp_path / "a.png", labels, noise(5, 3)))
    assert list(found) == [2, 4]
    np.testing.assert_array_equal(found[4], labels == 4)


@pytest.mark.parametrize("dtype", [np.int32, np.float64])
def test_labels_may_be_negative_or_huge(tmp_path, dtype):
    labels = np.array([0, -3, 2_000_000_000], dtype)[noise(9, 11, high=3)]
    found = regions_of(geotiff(tmp_path / "a.tif", labels))
    assert list(found) == [-3, 2_000_000_000]
    np.testing.assert_array_equal(found[-3], labels == -3)


def test_labels_may_be_colours(tmp_path):
    colours = np.uint8([(0, 0, 0), (255, 0, 0), (0, 16, 255)])[noise(9, 11, high=3)]
    assert list(regions_of(picture(tmp_path / "a.png", colours))) == ["#0010ff", "#ff0000"]


@pytest.mark.parametrize(
    ("name", "pixels", "cause"),
    [
        ("a.jpg", BITS, "loss"),
        ("a.png", BITS * 0, "no label besides 0"),
        ("a.tif", BITS / 2, "fractions"),
    ],
)
def test_unusable_labels_are_refused(tmp_path, name, pixels, cause):
    with pytest.raises(InputError, match=cause):
        regions_of(picture(tmp_path / name, pixels))


def test_labels_as_stored_and_a_hair_off(tmp_path):
    (inside,) = regions_of(tiff(tmp_path / "bool.tif", DISC)).values()
    np.testing.assert_array_equal(inside, DISC)
    labels = noise(9, 11, high=3)
    found = regions_of(tiff(tmp_path / "a.tif", labels * 1.004 - 0.002))
    assert list(found) == [1, 2]
    np.testing.assert_array_equal(found[2], labels == 2)


def test_a_mask_may_be_cut_to_its_box(tmp_path):
    series = dicom_series(tmp_path / "ct", noise(4, 6, 7, dtype=np.uint16))
    mask = np.zeros((4, 6, 7), np.uint8)
    mask[1:3, 2:5, 3:] = noise(2, 3, 4, high=2)
    flipped = np.array([[1, 0, 0, 3], [0, -1, 0, 4], [0, 0, 1, 1], [0, 0, 0, 1]])
    path = nifti(tmp_path / "box.nii", mask[1:3, 4:1:-1, 3:], SERIES_AFFINE @ flipped)
    np.testing.assert_array_equal(mask_of(path, series), mask)


@pytest.mark.parametrize(("top", "left"), [(5, 8), (-7, 30), (30, -4)])
def test_a_rasters_mask_may_cover_another_area(tmp_path, top, left):
    image = geotiff(tmp_path / "image.tif", noise(40, 50))
    moved = rasterio.Affine(30, 0, 500_000 + 30 * left, 0, -30, 4e6 - 30 * top)
    path = geotiff(tmp_path / "mask.tif", noise(20, 25, high=2), transform=moved)
    expected = np.zeros((140, 150), bool)
    expected[50 + top : 70 + top, 50 + left : 75 + left] = noise(20, 25, high=2)
    np.testing.assert_array_equal(mask_of(path, image), expected[50:90, 50:100])


@pytest.mark.parametrize("make", [picture, geotiff])
def test_one_label_as_a_mask(tmp_path, make):
    source = one_source(make(tmp_path / "a.tif", noise(9, 11, high=4)))
    excluded = open_masked(source, source, "2").read()[1]
    np.testing.assert_array_equal(~excluded, noise(9, 11, high=4) == 2)
    for region in ("7", "0", "liver"):
        with pytest.raises(InputError, match=f"no region '?{region}"):
            open_masked(source, source, region)


def test_colours_are_classes_with_names(tmp_path):
    indices = noise(9, 11, high=3)
    source = one_source(
        picture(tmp_path / "a.png", np.uint8([(0,) * 3, (0, 0, 9), (9, 0, 0)])[indices])
    )
    values, names = open_classes(source, source.open(), source)
    np.testing.assert_array_equal(values, indices)
    assert names == {1: "#000009", 2: "#090000"}


@pytest.mark.parametrize("options", [{"imagej": True, "metadata": {"axes": "TYX"}}, {}])
def test_each_time_may_have_its_own_labels_and_mask(tmp_path, options):
    pixels, cells = noise(5, 2, 9, 11), noise(5, 9, 11, high=3, seed=1)
    film = one_source(tiff(tmp_path / "a.tif", pixels, imagej=True, metadata={"axes": "TCYX"}))
    source = one_source(tiff(tmp_path / "cells.tif", cells, **options))
    labels = open_labels(source, film.open(), film)
    for time, (frame, image) in enumerate(open_masked(film, source).frames()):
        np.testing.assert_array_equal(image.read()[1], cells[time] == 0)
        *_, last = labels.regions(image, frame)
        found = last.image.band(2).as_array().compressed()
        np.testing.assert_array_equal(found, pixels[time, 1][cells[time] == 2])


@given(
    seed=st.integers(0, 99),
    reach=st.integers(1, 3),
    depth=st.sampled_from([(), (3,)]),
    share=st.sampled_from([0.002, 0.02]),
)
def test_scattered_labels_keep_their_features(tmp_path_factory, seed, reach, depth, share):
    rng, folder = np.random.default_rng(seed), tmp_path_factory.getbasetemp()
    specks = (rng.random((*depth, 70, 60)) < share) * rng.integers(1, 3, (*depth, 70, 60))
    numbers = specks.repeat(3, -1).repeat(2, -2).astype(np.uint8)
    pixels = noise(*numbers.shape, seed=seed)
    source = one_source(tiff(folder / "labels.tif", numbers, photometric="minisblack"))
    image = one_source(tiff(folder / "image.tif", pixels, photometric="minisblack"))
    offsets = [(0, 0, 1), (0, 1, -1), (0, 0, reach), (0, reach, reach), (1, 0, 1)]
    offsets = offsets if depth else [offset[1:] for offset in offsets[:-1]]
    for region in open_labels(source, image.open(), image).regions(image.open(), {}, reach):
        values, excluded = region.image.read()
        inside = numbers == region.label
        assert region.box or values.size < inside.size / 2
        valid = np.pad(np.ones(values.shape, bool) if excluded is None else ~excluded, reach)
        options = {
            "offsets": offsets,
            "features": ["contrast", "joint_entropy"],
            "channel_axis": None,
        }
        with warnings.catch_warnings(action="ignore"):
            ours = glcm_features(np.pad(values, reach), mask=valid, **options)
            theirs = glcm_features(pixels, mask=inside, **options)
        assert dict(ours) == pytest.approx(dict(theirs), nan_ok=True)


def test_a_large_raster_and_its_labels_are_read_window_by_window(tmp_path, monkeypatch):
    pixels, numbers = noise(300, 400) | 1, np.zeros((300, 400), np.float32)
    pixels[10, 20] = 0
    numbers[200:210, 5:9], numbers[10:13, 20:30], numbers[0, :2], numbers[-1, -3:] = 1, 2, 3, 3
    image = one_source(geotiff(tmp_path / "image.tif", pixels, nodata=0))
    source = one_source(geotiff(tmp_path / "labels.tif", numbers))
    monkeypatch.setattr("entrotex.io.masks.label_images.LOADED_VALUES", 100)
    monkeypatch.setattr("entrotex.io.masks.label_boxes.PIECE_PIXELS", 2000)
    load = OnDisk.load

    def load_little(self):
        assert np.prod(self.shape) <= 64 * 64
        return load(self)

    monkeypatch.setattr(OnDisk, "load", load_little)
    found = list(open_labels(source, image.open(), image).regions(image.open(), {}))
    assert [(region.label, region.number) for region in found] == [(2, 1), (1, 0), (3, 2)]
    for region in found:
        expected = pixels[(numbers == region.label) & (pixels > 0)]
        assert sorted(np.ma.compressed(region.image.as_array())) == sorted(expected)
