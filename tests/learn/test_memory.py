"""What a model of any task remembers of its training images."""

import dask.array
import nibabel
import numpy as np
import pytest
import rasterio
import tifffile
import xarray
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scenes import scene, strokes_on
from scipy.ndimage import gaussian_filter
from surfaces import cloth, cloths, overlap, stained
from textures import stripes

import entrotex as et
from entrotex.arrays.image import Image as Pixels
from entrotex.arrays.place import Place
from entrotex.errors import InputError
from entrotex.io.reading import Reading
from entrotex.learn.inputs import resampling
from entrotex.learn.inputs.acquisition import Acquisition, FixedMask
from entrotex.learn.inputs.opening import Input
from entrotex.learn.inputs.profile import Profile
from entrotex.learn.inputs.survey import survey

TASKS = ("classify", "segment", "defects")


def microscopy(path, pixels, microns=None, channels=None):
    metadata = {"axes": "CYX" if channels else "YX"}
    if microns:
        metadata |= {"PhysicalSizeX": microns, "PhysicalSizeY": microns}
    if channels:
        metadata["Channel"] = {"Name": channels}
    tifffile.imwrite(path, pixels, ome=True, metadata=metadata, photometric="minisblack")
    return path


def zoomed(pixels, factor):
    size = [round(factor * side) for side in pixels.shape[::-1]]
    return np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.BICUBIC))


def bars(period, seed, side=96):
    return stripes(np.random.default_rng(seed), 0, period, side)


def fitted(task, images, **arguments):
    """On four images of cloth, with arbitrary labels."""
    if task == "defects":
        return et.DefectDetector("entropy", **arguments.pop("init", {})).fit(images, **arguments)
    if task == "classify":
        model = et.TextureClassifier("entropy", max_novelty=1e9, min_probability=0)
        return model.set_params(**arguments.pop("init", {})).fit(images, [0, 1] * 2, **arguments)
    strokes = np.zeros((112, 112), int)
    strokes[20:90, 20:23], strokes[20:90, 60:63] = 1, 2
    model = et.TextureSegmenter("entropy", **arguments.pop("init", {}))
    return model.fit(images, [strokes] * len(images), **arguments)


def rejection(model, image):
    return model.model_.profile.rejection(model.model_.open(*et.as_samples([image])).statistics)


@pytest.fixture(scope="module", params=TASKS)
def model(request):
    return fitted(request.param, cloths(4))


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda image: np.full_like(image, 255), "blank"),
        (lambda image: np.full_like(image, 140), "blank"),
        (lambda image: (image > 150) + np.uint8(3), "darker"),
        (lambda image: (3.0 * image).clip(0, 255).astype("u1"), "overexposed"),
        (lambda image: gaussian_filter(image, 6), "blurrier"),
        (lambda image: image[:32, :32], "smaller"),
        (lambda image: image[:1, :1], "blank"),
        (lambda image: image.astype(np.uint16) * 16 + 1, "16-bit"),
    ],
)
def test_a_spoiled_frame_is_unfamiliar_and_the_reason_says_how(model, spoil, words):
    (answer,) = model.assess([spoil(cloth(9))])
    assert answer.status == "unfamiliar" and words in answer.reason


def test_a_dimmer_lamp_is_no_reason(model):
    assert rejection(model, (0.6 * cloth(9)).astype(np.uint8)) is None


def test_a_black_colour_frame_is_blank_and_costs_only_its_own_answer():
    colour = [np.dstack([each, each // 2, each // 3]) for each in cloths(5)]
    model = et.DefectDetector("entropy").fit(colour[:4])
    assert model.predict([0 * colour[4], colour[4]]).tolist() == ["unfamiliar", "ok"]
    assert model.assess([0 * colour[4]])[0].reason.startswith("it is blank")


def test_a_class_of_blank_images_is_known():
    blanks = [np.full((64, 64), level, np.uint8) for level in (250, 251, 252)]
    model = et.TextureClassifier("entropy").fit(
        [*blanks, *cloths(3)], ["empty"] * 3 + ["cloth"] * 3
    )
    (answer,) = model.assess(blanks[1:2])
    assert (answer.label, answer.status) == ("empty", "ok")


def test_a_segmenter_knows_a_field_of_one_faint_class():
    faint = (cloth(1, (112, 224)) // 16 + 100).astype(np.uint8)
    strokes = np.zeros((112, 224), int)
    strokes[20:90, 40:43], strokes[20:90, 160:163] = 1, 2
    model = et.TextureSegmenter("entropy").fit([np.hstack([cloth(0), faint[:, :112]])], [strokes])
    assert rejection(model, faint[:, 112:]) is None
    assert "flatter" in rejection(et.DefectDetector("entropy").fit(cloths(2)), faint)


@pytest.mark.parametrize("factor", [2, 0.75])
def test_a_classifier_names_a_texture_at_another_magnification(tmp_path, factor):
    periods = [8, 16, 32] * 4
    # Training images of another size are brought to the common one too.
    paths = [microscopy(tmp_path / "other.tif", zoomed(bars(8, 99), 2), 0.25)]
    paths += [microscopy(tmp_path / f"{i}.tif", bars(p, i), 0.5) for i, p in enumerate(periods)]
    et.TextureClassifier("entropy").fit(paths, [8, *periods]).save(tmp_path / "a.model")
    model = et.load(tmp_path / "a.model")
    new = [zoomed(bars(period, 50), factor) for period in (8, 16)]
    files = [microscopy(tmp_path / f"new{i}.tif", each, 0.5 / factor) for i, each in enumerate(new)]
    assert model.predict(files).tolist() == [8, 16]
    assert model.predict(et.as_samples(new, pixel_size=f"{500 / factor}nm")).tolist() == [8, 16]

    (coarse,) = model.assess([microscopy(tmp_path / "coarse.tif", new[0], 5)])
    assert coarse.status == "unfamiliar" and "pixel size is 5 µm" in coarse.reason


def test_a_segmenter_maps_another_magnification_on_its_own_grid(tmp_path):
    image = np.hstack([bars(8, 0, 128), bars(16, 1, 128)])
    truth = np.kron([[1, 2]], np.ones((128, 128), np.uint8))
    paths = [
        microscopy(tmp_path / f"{i}.tif", zoomed(image, z), 0.5 / z)
        for i, z in enumerate((1, 1, 2))
    ]
    strokes = [np.kron(strokes_on(truth), np.ones((z, z), "u1")) for z in (1, 1, 2)]
    model = et.TextureSegmenter("entropy").fit(paths, strokes)
    (answer,), (probabilities,) = model.assess(paths[2:]), model.predict_proba(paths[2:])
    assert (answer.labels == np.kron(truth, np.ones((2, 2)))).mean() > 0.9
    np.testing.assert_array_equal(probabilities.argmax(axis=-1) + 1, answer.labels)
    assert model.score(paths[2:], strokes[2:]) > 0.9


def test_a_detector_finds_a_stain_at_another_magnification():
    model = et.DefectDetector("entropy", pixel_size="0.1mm").fit(cloths(6))
    model.set_params(pixel_size="0.05mm")
    good, bad = model.assess([zoomed(cloth(8), 2), zoomed(stained(cloth(9)), 2)])
    assert (good.status, bad.status, bad.heat_map.shape) == ("ok", "defect", (224, 224))
    assert overlap(bad.boxes[0], 60, 120, 40) > 0.3


def test_dots_per_inch_are_no_pixel_size(tmp_path):
    for index, image in enumerate(cloths(5)):
        Image.fromarray(image).save(
            tmp_path / f"{index}.tif", dpi=(72, 72) if index else (300, 300)
        )
    new, *good = sorted(tmp_path.glob("*.tif"))
    model = et.DefectDetector("entropy").fit(good)
    assert model.assess([new])[0].score == model.assess([cloth(0)])[0].score


@given(st.integers(3, 40), st.integers(3, 40), st.integers(0, 99))
def test_resampling_does_not_depend_on_the_windows_read(rows, columns, seed):
    values = np.random.default_rng(seed).random((2, 17, 23)).astype(np.float32)
    values[:, :5, :9] = np.nan
    whole = resampling.resampled(Pixels(values), (rows, columns))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(resampling, "PIECE_SIDE", 7)
        pieced = resampling.resampled(Pixels(values), (rows, columns))
    np.testing.assert_allclose(pieced.values.data, whole.values.data, atol=1e-4)
    ones = resampling.resampled(Pixels(values * 0 + 1), (rows, columns))
    np.testing.assert_allclose(np.ma.compressed(ones.values), 1, atol=1e-5)


def test_a_raster_is_resampled_on_disk(tmp_path):
    def raster(name, pixels, metres):
        place = {"crs": "EPSG:32633", "transform": rasterio.Affine(metres, 0, 5e5, 0, -metres, 4e6)}
        size = dict(zip(("height", "width"), pixels.shape, strict=True))
        with rasterio.open(tmp_path / name, "w", count=1, dtype="uint8", **size, **place) as file:
            file.write(pixels, 1)
        return tmp_path / name

    image, truth = scene()
    model = et.TextureSegmenter("entropy").fit([raster("a.tif", image, 10)], [strokes_on(truth)])
    (classes,) = model.predict([raster("b.tif", zoomed(image, 1.5), 10 / 1.5)])
    assert classes.shape == (240, 576) and (classes[::3, ::3] == truth[::2, ::2]).mean() > 0.9


@pytest.mark.parametrize("task", TASKS)
def test_channels_are_matched_by_name(tmp_path, task):
    stacks = [np.stack([each, each.T // 4]) for each in cloths(4)]
    names = ["DAPI", "ki67"]
    paths = [microscopy(tmp_path / f"{i}.tif", s, channels=names) for i, s in enumerate(stacks)]
    model = fitted(task, paths)
    more = np.stack([stacks[0][1], 255 - stacks[0][0], stacks[0][0]])
    same, *others, renamed = model.assess(
        [
            paths[0],
            microscopy(tmp_path / "turned.tif", stacks[0][::-1], channels=["Ki-67", "dapi"]),
            microscopy(tmp_path / "more.tif", more, channels=["KI 67", "CD3", "DAPI"]),
            microscopy(tmp_path / "renamed.tif", stacks[0], channels=["DAPI", "CD3"]),
        ]
    )
    value = {"classify": "probabilities", "segment": "labels", "defects": "score"}[task]
    for other in others:
        assert other.status == same.status
        np.testing.assert_allclose(getattr(other, value), getattr(same, value), rtol=1e-5)
    assert renamed.status == "unfamiliar" and "DAPI, CD3" in renamed.reason


@pytest.mark.parametrize("task", TASKS)
def test_one_mask_for_all_the_images_is_part_of_the_model(tmp_path, task):
    keep = np.ones((112, 112), bool)
    keep[:, 80:] = False
    images = [np.where(keep, each, 255).astype(np.uint8) for each in cloths(5)]
    fitted(task, images[:4], masks=[keep] * 4).save(tmp_path / "a.model")
    model = et.load(tmp_path / "a.model")
    (kept,), (given,) = model.assess(images[4:]), model.assess(images[4:], masks=[keep])
    value = {"classify": "probabilities", "segment": "labels", "defects": "heat_map"}[task]
    np.testing.assert_array_equal(getattr(kept, value), getattr(given, value))
    (other,) = model.assess([cloth(7, (112, 140))])
    assert other.status == "unfamiliar" and "the mask that the model" in other.reason


def test_the_mask_of_one_scene_is_not_laid_on_another():
    image, truth = scene()
    model = et.TextureSegmenter("entropy").fit([image], [strokes_on(truth)], masks=[truth < 3])
    (answer,) = model.assess([image[:150, :250]])
    assert answer.status == "ok" and answer.labels.all()


@pytest.mark.parametrize("task", TASKS)
def test_the_meaning_of_pages_is_remembered(tmp_path, task):
    paths = [tmp_path / f"{index}.tif" for index in range(4)]
    for path, image in zip(paths, cloths(4), strict=True):
        tifffile.imwrite(path, np.stack([image, image.T] * 3), photometric="minisblack")
    fitted(task, paths, init={"pages": "channel"}).save(tmp_path / "a.model")
    model = et.load(tmp_path / "a.model")
    assert model.model_.profile.band_count == 6
    assert next(model.model_.assess(et.as_samples(paths[:1]))).status != "error"


@pytest.mark.parametrize("axes", ["ZYX", "TYX"])
def test_a_stack_without_a_depth_is_resampled(model, tmp_path, axes):
    metadata = {"axes": axes, "PhysicalSizeX": 0.25, "PhysicalSizeY": 0.25}
    stack = np.stack([zoomed(cloth(9), 2)] * 2)
    tifffile.imwrite(path := tmp_path / "a.tif", stack, ome=True, metadata=metadata)
    acquisition = Acquisition(pixel_size=(5e-7, 5e-7))
    image = Input(*et.as_samples([path]), acquisition, model.model_.takes_stacks)
    assert image.image.shape[-2:] == (112, 112)
    assert image.original.plane_pixel_size == (2.5e-7, 2.5e-7)


def test_a_doubtful_answer_says_that_the_image_was_resampled():
    model = et.DefectDetector("entropy", pixel_size="1mm").fit(cloths(4))
    (answer,) = model.assess(et.as_samples([cloth(9)], pixel_size="0.25mm"))
    assert answer.status == "unfamiliar" and "from a pixel size of 0.25 mm" in answer.reason


def test_a_narrow_strip_is_a_fragment(model):
    assert "far narrower" in rejection(model, cloth(9, (32, 448)))


def test_copies_of_one_mask_are_a_fixed_mask(tmp_path):
    masks = [tmp_path / f"{index}.png" for index in range(4)]
    for path in masks:
        Image.fromarray(np.tri(112, k=60, dtype=bool)).save(path)
    assert fitted("defects", cloths(4), masks=masks).model_.profile.acquisition.mask


def test_a_mask_of_one_plane_holds_for_every_slice_of_a_stack():
    keep = np.tri(112, k=60, dtype=bool)
    (sample,) = et.as_samples([Pixels(np.stack(cloths(5)))], [keep])
    np.testing.assert_array_equal(Input(sample, is_stack=True).original.mask, [keep] * 5)


def test_a_scene_a_few_pixels_away_does_not_get_the_mask_of_another():
    affine = np.array([[10, 0, 0, 5e5], [0, -10, 0, 4e6], [0, 0, 1, 0], [0, 0, 0, 1]])
    mask = FixedMask(np.zeros(8, np.uint8), (8, 8), affine, is_required=False)
    moved = affine + 20 * np.outer([0, 1, 0, 0], [0, 0, 0, 1])
    fits = [mask.fits(Pixels(np.eye(8), place=Place(each)), (8, 8)) for each in (affine, moved)]
    assert fits == [True, False]


def test_the_channels_of_a_data_array_are_matched_by_name():
    def labelled(planes, names):
        return xarray.DataArray(np.stack(planes), {"channel": names}, ("channel", "y", "x"))

    images = [labelled([each, each.T // 4], ["DAPI", "ki67"]) for each in cloths(5)]
    model = fitted("defects", images[:4])
    turned, renamed = (labelled(images[4][::-1], [name, "dapi"]) for name in ("Ki-67", "CD3"))
    same, turned, renamed = model.assess([images[4], turned, renamed])
    assert turned.score == pytest.approx(same.score) and renamed.status == "unfamiliar"


def test_the_labels_of_bio_formats_are_no_names(tmp_path):
    metadata = {"axes": "CYX", "Labels": ["c:1/2 - a.nd2", "c:2/2 - a.nd2"]}
    tifffile.imwrite(tmp_path / "a.tif", np.stack(cloths(2)), imagej=True, metadata=metadata)
    assert et.as_samples([tmp_path / "a.tif"])[0].open().bands == ("band 1", "band 2")


def test_remembered_options_give_way_to_a_file_that_needs_none(tmp_path):
    film = np.stack([cloths(2)] * 3)
    tifffile.imwrite(path := tmp_path / "a.tif", film, ome=True, metadata={"axes": "TCYX"})
    (sample,) = et.as_samples([path])
    image = Input(sample, Acquisition(Reading("channel", suv=True)), is_stack=True)
    assert image.image.values.shape == (3, 112, 112, 2)
    with pytest.raises(InputError, match="the model was trained with `series` 2"):
        _ = Input(sample, Acquisition(Reading(series=2))).image


def test_a_collar_does_not_set_a_models_range():
    images = [each.astype(np.uint16) + 900 for each in cloths(4)]
    for image in images:
        image[:15] = 65_535
    assert fitted("defects", images).model_.profile.value_range[1] < 1200


def test_a_sensors_noise_does_not_hide_that_a_frame_is_blurred():
    rng = np.random.default_rng(0)

    def frame(blur):
        surface = gaussian_filter(rng.normal(size=(112, 112)), 1.5)
        surface = gaussian_filter(120 + 12 * surface / surface.std(), blur)
        return (surface + rng.normal(0, 2, surface.shape)).round().astype(np.uint8)

    profile = Profile.learn(survey(et.as_samples([frame(0) for _ in range(4)])))
    sharp, blurred = (profile.open(each).statistics for each in et.as_samples([frame(0), frame(6)]))
    assert profile.rejection(sharp) is None and "far blurrier" in profile.rejection(blurred)


@given(st.integers(2, 40), st.integers(2, 40), st.integers(0, 99))
def test_no_point_is_lost_when_labels_are_resampled(rows, columns, seed):
    labels = np.zeros((2, 17, 23), np.uint8)
    labels[tuple(np.random.default_rng(seed).integers(labels.shape))] = 5
    whole = resampling.nearest(labels, (rows, columns), blanks=(0, None))
    plain = resampling.nearest(labels, (rows, columns))
    assert whole.any() and (whole >= plain).all() and (whole != plain).sum() <= 1
    stored = resampling.nearest(dask.array.from_array(labels), (rows, columns), blanks=[0])
    halves = [stored[:, :, half].load() for half in np.s_[: columns // 2, columns // 2 :]]
    np.testing.assert_array_equal(np.concatenate(halves, axis=2), whole)


@pytest.mark.parametrize(("given_size", "side"), [(None, 224), ("0.5mm", 112)])
def test_a_scan_of_one_millimetre_is_resampled(tmp_path, given_size, side):
    nibabel.Nifti1Image(cloth(0), np.eye(4)).to_filename(path := tmp_path / "a.nii")
    (sample,) = et.as_samples([path], pixel_size=given_size)
    assert Input(sample, Acquisition(pixel_size=(5e-4, 5e-4))).image.shape == (side, side)


@pytest.mark.parametrize("task", ["segment", "defects"])
def test_a_dead_frame_in_a_film_is_named(tmp_path, task):
    film = np.stack([cloth(8), 0 * cloth(8), cloth(9)])
    tifffile.imwrite(path := tmp_path / "a.tif", film, ome=True, metadata={"axes": "TYX"})
    (answer,) = fitted(task, cloths(4)).assess([path])
    assert answer.status == "unfamiliar" and answer.reason.startswith("in frame 2, it is blank")
