import json
import pickle
from copy import copy
from dataclasses import replace

import numpy as np
import pytest
from imageio.v3 import imread
from made_files import noise
from scenes import agreement, fitted, scene, strokes_on
from scipy.ndimage import gaussian_filter
from scipy.special import softmax
from sklearn.base import clone
from textures import DINO, need_weights, photograph

import entrotex as et
from entrotex.arrays.blocks import apply_operator
from entrotex.arrays.image import Image
from entrotex.arrays.regions import whole
from entrotex.learn.class_maps.operators import ClassMap
from entrotex.learn.class_maps.stack import Stack
from entrotex.learn.extractors.dense.grid import rows_at
from entrotex.learn.inputs.picture import Conversion
from entrotex.learn.inputs.statistics import ImageStatistics
from entrotex.learn.model_file import read_model, write_model
from entrotex.learn.segment.features import Features
from entrotex.learn.segment.model import Smoothing
from entrotex.learn.segment.recipe import Recipe
from entrotex.learn.segment.session import Session

IMAGE, TRUTH = scene()
STROKES = strokes_on(TRUTH)


@pytest.fixture(params=["entropy", "deep"])
def recipe(request):
    if request.param == "deep":
        need_weights(DINO)
    return request.param


def mapped(image, strokes, other=None, recipe="entropy", **options):
    model = et.TextureSegmenter(recipe).fit([image], [strokes], **options)
    return model.predict([image if other is None else other])[0]


def test_strokes_name_the_pixels_of_another_image(recipe):
    model, (other, truth) = fitted(recipe), scene(start=180, rows=131)
    (classes,), (probabilities,) = model.predict([other]), model.predict_proba([other])
    assert agreement(classes, truth) > 0.85
    assert probabilities.shape == (*other.shape, 3)
    np.testing.assert_allclose(probabilities.sum(axis=-1), 1, atol=1e-5)
    np.testing.assert_array_equal(model.classes_[probabilities.argmax(axis=-1)], classes)
    ious = [
        ((classes == k) & (truth == k)).sum() / ((classes == k) | (truth == k)).sum()
        for k in (1, 2, 3)
    ]
    assert model.score([other], [truth]) == pytest.approx(np.mean(ious))


def test_one_stroke_for_each_of_two_classes_is_enough_and_their_values_stay(recipe):
    image, truth = scene(names=("brick", "gravel"))
    truth = np.array([0, 7, 300])[truth]
    strokes = np.zeros_like(truth)
    strokes[80, 25:105], strokes[80, 150:230] = 7, 300
    assert agreement(mapped(image, strokes, recipe=recipe), truth) > 0.9


def test_the_fast_layers_give_what_the_perceptron_does(recipe):
    trained, image = fitted(recipe).model_, Image(IMAGE[:139, :301])
    stack = Stack.of(image, trained.profile.conversion(ImageStatistics.of(image)))
    features = Features(trained.features, stack, 1)
    at, region = np.indices(image.shape).reshape(2, -1)[:, ::7], whole(image.shape)
    pairs = zip(features.contexts(0, region), trained.projections, strict=True)
    filters = rows_at([each.grid for each in features.filters(0, region)], *at)
    X = np.hstack([filters, *(grid.at(*at) @ projection for grid, projection in pairs)])
    model = copy(fitted(recipe))
    model.model_ = replace(trained, smoothing=Smoothing(rounds=0))
    (probabilities,) = model.predict_proba([image])
    expected = softmax(trained.perceptron.logits(X), axis=1)
    np.testing.assert_allclose(probabilities[*at], expected, atol=1e-3)


def test_neither_blocks_nor_workers_change_a_map_and_no_seam_shows(recipe):
    image = Image(np.tile(IMAGE[:48], (1, 7))[:, 64:])  # Blocks meet inside one texture.
    model = fitted(recipe).model_.with_options({"probabilities": True})
    operator = ClassMap(model, model.profile.conversion(ImageStatistics.of(image)), image.shape, 2)
    alone = ClassMap(**vars(operator) | {"workers": 1, "kept": {}})
    expected = apply_operator(alone, image, image.shape, workers=1)
    for each, block in (
        (operator, operator.block),
        (pickle.loads(pickle.dumps(alone)), (48, 1024)),
    ):
        layers = apply_operator(each, image, block, workers=3)
        np.testing.assert_array_equal(layers[:2], expected[:2])
        np.testing.assert_allclose(layers[2:], expected[2:], atol=1e-4)
    jumps = np.abs(np.diff(expected[2:], axis=2)).mean(axis=(0, 1))
    assert jumps[2047] <= 2 * np.r_[jumps[2039:2047], jumps[2048:2056]].max()


def test_a_thin_line_comes_out(recipe):
    image = photograph("gravel")[:200, :200] // 3 + 100
    rows, columns = np.indices(image.shape)
    truth = 1 + (np.abs(rows - 100 - 40 * np.sin(columns / 30)) < 2)
    image = np.where(truth == 2, image - 70, image)
    strokes = np.where((columns // 3 % 11 == 0) & (columns < 120), truth, 0)
    found = mapped(image, strokes, recipe=recipe) == 2
    assert (found & (truth == 2)).sum() / (found | (truth == 2)).sum() > 0.75


def test_smoothing_removes_a_doubtful_speck_and_keeps_a_sure_line():
    logits = np.zeros((2, 20, 20), np.float32)
    logits[1], logits[1, 5, 5], logits[1, 14] = -2, 2, 4
    smoothed = Smoothing().within_slice(logits).argmax(axis=0)
    assert smoothed[14].all() and smoothed.sum() == 20


def test_smoothing_does_not_depend_on_its_strips(monkeypatch):
    logits = np.random.default_rng(0).standard_normal((3, 50, 20), np.float32)
    expected = Smoothing().within_slice(logits)
    monkeypatch.setattr("entrotex.learn.segment.model.STRIP", 7)
    np.testing.assert_allclose(Smoothing().within_slice(logits, 2), expected, atol=1e-5)


def test_names_that_may_count_from_0_or_from_1_are_refused():
    with pytest.raises(et.InputError, match="label 0 or 1"):
        mapped(IMAGE, STROKES, classes=["background", "brick", "grass", "gravel"])


def test_other_light_changes_little(recipe):
    (classes,) = fitted(recipe).predict([(IMAGE * 0.7 + 70).astype(np.uint8)])
    assert agreement(classes, TRUTH) > 0.85


def test_classes_that_differ_only_in_brightness_stay_apart(recipe):
    truth = np.repeat([1, 3, 2], 200) * np.ones((160, 1), int)
    image = (noise(160, 600, high=20) + 20 * truth + 60).astype(np.uint8)
    model = et.TextureSegmenter(recipe).fit([image], [strokes_on(truth)])
    assert agreement(model.predict([image[::-1, ::-1]])[0], truth[:, ::-1]) > 0.95


def test_every_band_counts(recipe):
    image = noise(160, 384, 10, dtype=np.uint16, high=400) + 1000
    image[TRUTH == 2, 3] += 300
    image[TRUTH == 2, 4] -= 300
    image[TRUTH == 3, 9] += 300
    assert agreement(mapped(image, STROKES, recipe=recipe), TRUTH) > 0.95


def test_excluded_pixels_have_no_class_and_teach_nothing():
    image, strokes = IMAGE / 7.0 - 3, STROKES.copy()
    image[60:100, :200], strokes[70:90, 10:100] = np.nan, 3
    model = et.TextureSegmenter("entropy").fit([image], [strokes])
    mask = np.arange(160)[:, None] < np.full(384, 150)
    (answer,), (odds,) = model.assess([image], masks=[mask]), model.predict_proba([image])
    valid = mask & ~np.isnan(image)
    assert not answer.labels[~valid].any() and agreement(answer.labels[valid], TRUTH[valid]) > 0.9
    np.testing.assert_array_equal(np.isnan(odds[..., 0]), np.isnan(image))
    assert answer.shares["1"] == pytest.approx((answer.labels[valid] == 1).mean())


def test_a_small_parcel_of_a_known_texture_is_familiar_whatever_lies_around_it():
    need_weights(DINO)
    parcel = np.hypot(*np.ogrid[-80:80, -192:192]) < 45
    images = [IMAGE, np.where(parcel, IMAGE, noise(*IMAGE.shape))]
    plain, littered = fitted("deep").assess(images, masks=[parcel] * 2)
    assert plain.status == "ok" and plain.unfamiliar.mean() < 0.01
    assert agreement(plain.labels[parcel], TRUTH[parcel]) > 0.95
    np.testing.assert_array_equal(littered.labels, plain.labels)


def test_the_excluded_share_is_a_blurred_mask_in_any_piece():
    mask = gaussian_filter(np.random.default_rng(0).normal(size=(300, 1400)), 40) > 0
    stack = Stack.of(Image(np.zeros(mask.shape, np.uint8)).masked(mask), Conversion((0,)))
    features = Features(Recipe.named("entropy"), stack, 1)
    shares = features.excluded_share(0, whole(mask.shape))
    expected = gaussian_filter(1.0 - mask, 60, mode="mirror")
    assert np.abs(shares - expected).mean() < 0.02
    piece = slice(0, 300), slice(512, 768)
    np.testing.assert_allclose(
        features.excluded_share(0, piece), shares[features.around(piece)], atol=1e-5
    )


def test_a_stack_without_a_spacing_is_done_slice_by_slice():
    stack, strokes = np.array([IMAGE[::-1], IMAGE, IMAGE[:, ::-1]]), np.zeros((3, 160, 384), int)
    strokes[1] = STROKES
    np.testing.assert_array_equal(mapped(stack, strokes), fitted().predict(list(stack)))


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (33, 2)])
def test_a_tiny_image_has_a_map(recipe, shape):
    (classes,) = fitted(recipe).predict([noise(*shape)])
    assert classes.shape == shape and classes.all()


def test_pixels_that_are_like_no_class_are_told(recipe):
    stripes = np.uint8(255) * (np.indices((160, 96)).sum(axis=0) // 5 % 2 == 0)
    answer, alien = fitted(recipe).assess([np.hstack([IMAGE, stripes]), stripes])
    assert answer.unfamiliar[:, 400:].mean() > 0.95 and answer.unfamiliar[:, :300].mean() < 0.15
    assert (answer.status, alien.status) == ("ok", "unfamiliar")


def test_a_texture_that_resembles_a_class_is_unfamiliar(data):
    need_weights(DINO)
    folder = data / "segment/nasa-ebc1/train"
    images, strokes = (
        [imread(path)[::2, ::2] for path in sorted((folder / part).iterdir())]
        for part in ("images", "scribbles")
    )
    model = et.TextureSegmenter().fit(images[:3], strokes[:3])
    known, foreign = model.assess([images[3], photograph("gravel")[:256, :256]])
    assert known.unfamiliar.mean() < 0.1 and foreign.status == "unfamiliar"


def test_another_depth_is_never_ok_and_a_bad_file_costs_only_itself():
    deeper = IMAGE.astype(np.uint16) * 13
    good, deep, bad = fitted().assess([IMAGE, deeper, "absent.png"])
    assert (good.status, deep.status, bad.status) == ("ok", "unfamiliar", "error")
    assert "16-bit" in deep.reason and "absent.png" in bad.reason
    with pytest.warns(UserWarning, match="16-bit"):
        fitted().predict([deeper])


def test_a_saved_model_and_a_session_give_the_same_map(recipe, tmp_path):
    model, session = fitted(recipe), Session(Image(IMAGE), recipe)
    model.save(tmp_path / "a.model")
    session.train(STROKES * (TRUTH < 3))
    trained = session.train(STROKES)
    trained.save(tmp_path / "b.model")
    (expected,) = model.predict([IMAGE])
    np.testing.assert_array_equal(session.map(trained)[0], expected)
    for name in ("a.model", "b.model"):
        np.testing.assert_array_equal(et.load(tmp_path / name).predict([IMAGE])[0], expected)
    loaded = et.TextureSegmenter.load(tmp_path / "a.model")
    assert loaded.class_names_ == ["brick", "grass", "gravel"]
    assert json.dumps(clone(loaded).get_params()) == json.dumps(model.get_params())


@pytest.mark.parametrize("name", ["first", "first_bias", "second", "second_bias"])
def test_a_model_whose_arrays_do_not_fit_is_refused(name, tmp_path):
    fitted().save(path := tmp_path / "a.model")
    saved = read_model(path)
    layers = saved.state["perceptron"]
    layers[name] = layers[name][1:]
    write_model(path, saved.task, saved.parameters, saved.state)
    with pytest.raises(et.InputError, match="damaged|train it again"):
        et.load(path)


@pytest.mark.parametrize("change", [{"parts": 7}, {"across_slices": "x"}, {"surround": None}])
def test_a_model_whose_recipe_cannot_run_is_refused(change, tmp_path):
    fitted().save(path := tmp_path / "a.model")
    saved = read_model(path)
    saved.state["features"] |= change
    write_model(path, saved.task, saved.parameters, saved.state)
    with pytest.raises(et.InputError, match="damaged|train it again"):
        et.load(path)


@pytest.mark.parametrize(
    ("images", "labels", "message"),
    [
        (IMAGE, STROKES, "give a list"),
        ([IMAGE], [STROKES] * 2, "1 images but labels for 2"),
        ([IMAGE], [STROKES[1:]], "its labels have"),
        ([IMAGE], [STROKES * 0], "no valid pixel has a label"),
        ([IMAGE], [STROKES > 0], "only the class 1"),
        ([IMAGE], [STROKES / 2], "fractions"),
        ([IMAGE], [STROKES.astype(int) - 1], "hold -1"),
        ([IMAGE], [np.arange(IMAGE.size).reshape(IMAGE.shape)], "more than 254 classes"),
    ],
)
def test_bad_labels_get_one_line(images, labels, message):
    with pytest.raises(et.InputError, match=message):
        et.TextureSegmenter("entropy").fit(images, labels)
