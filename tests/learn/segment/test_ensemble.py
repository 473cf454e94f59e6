"""The recipe finds what decides the classes, and `evaluate` says how well."""

import numpy as np
import pytest
from made_files import noise
from scenes import agreement, fitted, scene, strokes_on
from scipy import ndimage

import entrotex as et
from entrotex.arrays.image import Image
from entrotex.learn.inputs.samples import as_samples
from entrotex.learn.segment.annotations import LabelEncoding
from entrotex.learn.segment.evaluation import TRAINING_ONLY, Overlap, cross_validate
from entrotex.learn.segment.model import fresh_features
from entrotex.learn.segment.recipe import Recipe
from entrotex.learn.segment.session import Session
from entrotex.learn.segment.training_set import TrainingSet
from entrotex.progress import SILENT

FINE = "pixel values", "local detail"


def grains(seed, deviation=8):
    """Small dark pores and bright grains in a grey matrix, and each pixel's class."""
    rng = np.random.default_rng(seed)
    pores, bright = ndimage.gaussian_filter(rng.standard_normal((2, 256, 256)), (0, 3, 3))
    truth = np.select([bright > 1.6 * bright.std(), pores > 1.3 * pores.std()], [3, 1], 2)
    image = np.array([0, 60, 110, 220])[truth] + deviation * rng.standard_normal(truth.shape)
    return image.clip(0, 255).astype(np.uint8), truth


def dabs(truth, count=12, reach=3):
    """Squares of labels, equally many for each class."""
    rng, strokes = np.random.default_rng(0), np.zeros_like(truth)
    for label in np.unique(truth):
        for middle in rng.choice(np.argwhere(truth == label), count):
            square = tuple(slice(max(at - reach, 0), at + reach) for at in middle)
            strokes[square][truth[square] == label] = label
    return strokes


def evaluated(image, strokes):
    training = TrainingSet.of(as_samples([image]), [strokes], LabelEncoding())
    features_of = fresh_features(training, training.profile(None, None), Recipe.named("entropy"))
    return cross_validate(training, None, features_of, SILENT)


def test_grey_levels_decide_where_they_can_and_the_shares_are_true():
    (image, truth), (other, expected) = grains(0), grains(1)
    model = et.TextureSegmenter("entropy").fit([image], [dabs(truth)])
    (answer,) = model.assess([other])
    assert sum(model.model_.experts.get(name, 0) for name in FINE) > 0.6
    assert agreement(answer.labels, expected) > 0.98
    assert answer.shares["1"] == pytest.approx((expected == 1).mean(), abs=0.01)


def test_texture_decides_where_grey_levels_cannot():
    assert sum(fitted().model_.experts.get(name, 0) for name in FINE) < 0.5


def test_the_spectrum_decides_between_single_pixels():
    rng = np.random.default_rng(0)
    truth, spectra = rng.integers(1, 4, (96, 96)), rng.uniform(500, 3000, (4, 7))
    image = (spectra[truth] + rng.normal(0, 60, (96, 96, 7))).astype(np.int16)
    strokes = truth * (rng.random(truth.shape) < 0.01)
    (classes,) = et.TextureSegmenter("entropy").fit([image], [strokes]).predict([image])
    assert agreement(classes, truth) > 0.99


def test_a_small_difference_between_bands_that_vary_together_decides():
    rng = np.random.default_rng(0)
    truth = rng.integers(1, 3, (96, 96))
    image = rng.normal(2000, 300, (96, 96, 1)) + rng.normal(0, 10, (96, 96, 6))
    image[..., 2] += 200 * truth
    strokes = truth * (rng.random(truth.shape) < 0.02)
    model = et.TextureSegmenter("entropy").fit([image], [strokes])
    assert agreement(model.predict([image])[0], truth) > 0.97


def test_a_scene_of_another_season_is_not_ok(data):
    folder = data / "segment/landsat"
    images, strokes = (sorted((folder / "train" / e).iterdir()) for e in ("images", "scribbles"))
    model = et.TextureSegmenter("entropy").fit(images, strokes)
    same, april = model.assess([images[0], folder / "april2002.tif"])
    assert (same.status, april.status) == ("ok", "unfamiliar")


def test_strokes_along_the_borders_do_not_wipe_out_a_rare_class():
    image, truth = grains(0, deviation=60)
    truth = 1 + (truth == 3)
    is_border = ndimage.morphological_gradient(truth, 3) > 0
    strokes = np.where(is_border & (np.arange(256)[:, None] < 100), truth, dabs(truth))
    (answer,) = et.TextureSegmenter("entropy").fit([image], [strokes]).assess([image])
    assert answer.shares["2"] == pytest.approx((truth == 2).mean(), rel=0.3)


def test_one_point_for_each_class_gives_a_map():
    image, truth = grains(0, deviation=2)
    points = np.zeros_like(truth)
    for label in (1, 2, 3):
        points.flat[ndimage.distance_transform_edt(truth == label).argmax()] = label
    (answer,) = et.TextureSegmenter("entropy").fit([image], [points]).assess([image])
    np.testing.assert_array_equal(answer.labels[points > 0], points[points > 0])


def test_a_session_is_least_sure_at_borders_and_forgets_a_stroke_that_was_undone():
    image, truth = scene()
    session, strokes = Session(Image(image), "entropy"), strokes_on(truth)
    first = session.map(session.train(strokes))
    assert first.uncertainty.min() >= 0 and first.uncertainty.max() <= 1
    assert first.uncertainty[:, 124:132].mean() > 3 * first.uncertainty[:, 30:90].mean()
    session.train(np.where(np.arange(160)[:, None] == 75, 2, strokes))
    np.testing.assert_array_equal(session.map(session.train(strokes)), first)


def test_the_estimate_from_strokes_is_near_the_score_on_a_new_image():
    (image, truth), (other, expected) = grains(0, deviation=60), grains(1, deviation=60)
    overlap, _ = evaluated(image, strokes := dabs(truth, 20))
    score = et.TextureSegmenter("entropy").fit([image], [strokes]).score([other], [expected])
    assert overlap.mean_iou == pytest.approx(score, abs=0.07)
    of_folds = [each.mean_iou for each in overlap.folds]
    assert len(of_folds) == 5 and min(of_folds) < overlap.mean_iou < max(of_folds)


def test_a_rare_class_that_spills_into_a_common_one_scores_low():
    confusion = np.array([[90, 10], [0, 100]])
    assert Overlap(confusion).iou[1] == pytest.approx(100 / 110)
    assert Overlap(confusion, np.array([0.99, 0.01])).iou[1] == pytest.approx(0.01 / 0.109)


def test_whole_strokes_are_held_out_and_the_only_stroke_of_a_class_never_is():
    strokes = np.zeros((300, 200), np.uint8)
    strokes[10:250:40, 10:50], strokes[290, 10:50] = 1, 2
    overlap, folds = evaluated(noise(300, 200), strokes)
    by_stroke = folds.of_rows[:280].reshape(7, 40)
    assert (by_stroke == by_stroke[:, :1]).all() and overlap.tested.tolist() == [240, 0]
    assert by_stroke[:, 0].tolist() == [0, 1, 2, 3, 4, 0, TRAINING_ONLY]
