import numpy as np
import pytest
import rasterio
from made_files import SERIES_AFFINE, dicom_series, geotiff, nifti, noise, palette_picture, picture

from entrotex.arrays.storage import in_memory
from entrotex.errors import InputError
from entrotex.io.masks import included, open_mask, read_regions
from entrotex.io.sources import one_source

DISC = np.hypot(*np.ogrid[-20:20, -25:25]) < 15
BITS = DISC.astype(np.uint8)


def mask_of(path, image):
    image = one_source(image)
    return included(in_memory(open_mask(one_source(path), image.open(), image)))


def regions_of(path):
    source = one_source(path)
    found = {}
    for region in read_regions(source, source.open(), source):
        found[region.label] = np.zeros(source.open().shape, bool)
        found[region.label][region.box] = region.inside
    return found


SPELLINGS = {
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
        (BITS[1:], {}, "39 x 50"),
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
    [("a.jpg", BITS, "loss"), ("a.png", BITS * 0, "0 labels"), ("a.tif", BITS / 2, "fractions")],
)
def test_unusable_labels_are_refused(tmp_path, name, pixels, cause):
    with pytest.raises(InputError, match=cause):
        regions_of(picture(tmp_path / name, pixels))
