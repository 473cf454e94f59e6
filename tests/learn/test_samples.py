import nibabel
import numpy as np
import pytest
import tifffile
import xarray
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from textures import photograph

import entrotex as et
from entrotex.learn.inputs.augmentation import ALTERED, Augmentation
from entrotex.learn.inputs.profile import Profile
from entrotex.learn.inputs.samples import SampleFinder, as_samples
from entrotex.learn.inputs.survey import survey
from entrotex.progress import SILENT

GREY = photograph("grass")[:20, :30]


def picture(image, value_range=None, mask=None):
    """As a model of 8-bit grey sees it, which must take it for the same."""
    profile = Profile.learn(survey(as_samples([GREY]), SILENT), value_range)
    opened = profile.open(*as_samples([image], [mask]))
    conversion = profile.conversion(opened.statistics)
    assert conversion.mismatch is None
    return conversion.picture(opened.image)


@pytest.mark.parametrize(
    "same",
    [
        GREY[..., None],
        np.dstack([GREY] * 3),
        np.dstack([GREY] * 3 + [np.full_like(GREY, 255)]),
        GREY[None],
        xarray.DataArray([GREY] * 3, dims=["band", "y", "x"]),
        np.dstack([GREY / 255] * 3 + [np.ones(GREY.shape)]),
        GREY.astype(">u2") * 257,
        GREY.astype(np.int64),
        GREY / 255,
        GREY.astype(np.float32),
        Image.fromarray(GREY).convert("P"),
    ],
)
def test_one_picture_in_any_form(same):
    np.testing.assert_array_equal(picture(same).pixels, np.dstack([GREY] * 3))


def test_a_sixteen_bit_ramp_stays_a_ramp():
    ramp = np.tile(np.arange(1000, 5096, 16, dtype=np.uint16), (2, 1))
    np.testing.assert_array_equal(picture(ramp, (1000, 5095)).grey[0], np.arange(256))


def test_every_spelling_of_a_mask(tmp_path):
    keep = np.zeros(GREY.shape, bool)
    keep[:16, 8:24] = True
    keep[:8, 8:16] = False
    Image.fromarray(GREY).save(tmp_path / "a.png")
    (tmp_path / "masks").mkdir()
    Image.fromarray(keep).convert("L").save(tmp_path / "masks/a_mask.jpg")
    spellings = [
        picture(GREY, mask=keep * 7),
        picture(np.ma.masked_array(GREY, ~keep)),
        picture(np.where(keep, GREY, np.nan)),
        picture(np.dstack([GREY, keep * np.uint8(255)])),
        picture(SampleFinder(tmp_path / "masks")([tmp_path / "a.png"])[0]),
    ]
    for each in spellings:
        np.testing.assert_array_equal(each.valid, keep[:16, 8:24])
        np.testing.assert_array_equal(each.grey[each.valid], GREY[keep])
        np.testing.assert_array_equal(each.filled, spellings[0].filled)


@pytest.mark.parametrize(
    ("images", "message"),
    [
        ("a.png", "list of one"),
        (np.dstack([GREY] * 3), "list of one"),
        ([np.stack([GREY] * 3)], "bands to the last axis"),
        ([np.stack([GREY] * 10)], "bands to the last axis"),
        ([], "is empty"),
        ([None], "image 0: image holds object"),
        (GREY, r"image 0: it has shape \(30,\)"),
        ([np.zeros((0, 3))], "image 0: .* holds no pixels"),
        ([np.full((3, 3), np.nan)], "no pixel that is not masked"),
    ],
)
def test_bad_images_are_named(images, message):
    with pytest.raises(et.InputError, match=message):
        et.TextureFeatures("gaussian-glcm").fit(images)


@given(st.integers(1, 40), st.integers(1, 40), st.sampled_from(ALTERED), st.integers(0, 99))
def test_a_view_of_any_picture_hides_the_background(height, width, view, seed):
    keep = np.random.default_rng(seed).random((height, width)) < 0.7
    keep[0, 0] = True
    seen = view(picture(np.where(keep, 50, 255).astype(np.uint8), mask=keep))
    assert seen.valid is None or seen.valid.shape == seen.pixels.shape[:2] and seen.valid.any()
    assert (seen.filled == 50).all()


def test_quarter_turns_and_mirrors_are_exact():
    np.testing.assert_array_equal(Augmentation(turn=90)(picture(GREY)).grey, np.rot90(GREY))
    np.testing.assert_array_equal(Augmentation(mirror=True)(picture(GREY)).grey, np.fliplr(GREY))


@pytest.mark.parametrize("suffix", [".nii", ".tif"])
def test_a_volumes_mask_is_cut_and_mirrored_like_its_image(tmp_path, suffix):
    keep = np.zeros((5, 8, 10), np.uint8)
    for index in range(5):
        keep[index, :3, index : index + 2] = 1
    paths = [tmp_path / f"{name}{suffix}" for name in ("image", "mask")]
    for path, voxels in zip(paths, (200 * keep, keep), strict=True):
        if suffix == ".nii":
            nibabel.save(nibabel.Nifti1Image(voxels.T, np.eye(4)), path)
        else:
            tifffile.imwrite(path, voxels, photometric="minisblack")
    np.testing.assert_array_equal(picture(paths[0], mask=paths[1]).grey, np.full((3, 2), 200))


def test_a_mask_counts_in_any_form():
    inside = np.zeros(GREY.shape, bool)
    inside[2:9, 5:20] = True
    white, opaque = np.uint8(255) * inside, np.full_like(GREY, 255)
    for mask in (
        np.dstack([white] * 3 + [opaque]),
        np.dstack([opaque] * 3 + [white]),
        Image.fromarray(white).convert("LA"),
        np.dstack([0 * white, white, 0 * white]),
        np.dstack([0 * white] * 3 + [white]),
    ):
        np.testing.assert_array_equal(picture(GREY, mask=mask).pixels[..., 0], GREY[2:9, 5:20])


def test_masks_also_apply_to_samples():
    inside = GREY > 100
    samples = as_samples(as_samples([GREY, GREY], pixel_size="1mm"), [inside, np.nan])
    np.testing.assert_array_equal(samples[0].open().mask, inside)
    assert samples[1].mask is None and samples[0].reading.pixel_size == "1mm"


def test_one_path_is_no_list_of_masks(tmp_path):
    with pytest.raises(et.InputError, match="`masks` is a list"):
        as_samples([GREY], tmp_path / "mask.png")
