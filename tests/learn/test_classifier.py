import pickle
import subprocess
import sys
import threading

import joblib
import numpy as np
import pandas
import pytest
import sklearn
import tifffile
from PIL import Image
from skimage import data
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from textures import DINO, need_weights, photograph, stripes, tiles

import entrotex as et
from entrotex.progress import Cancelled, Monitor


@pytest.fixture(params=["entropy", "deep"])
def recipe(request):
    if request.param == "deep":
        need_weights(DINO)
    return request.param


@pytest.fixture(scope="module")
def model():
    return et.TextureClassifier("entropy").fit(*tiles(12))


def test_two_images_make_a_model(recipe):
    names = ["brick", "gravel"]
    model = et.TextureClassifier(recipe).fit(*tiles(1, names=names))
    assert model.score(*tiles(3, start=9, names=names)) == 1


@pytest.mark.parametrize("kinds", [[(0, 10), (90, 10)], [(0, 8), (0, 12)], [(45, 9), (135, 9)]])
def test_classes_that_differ_only_by_direction_or_scale(recipe, kinds):
    count = 1 if recipe == "deep" else 3
    rng = np.random.default_rng(0)
    images = [stripes(rng, *kind) for _ in range(count + 3) for kind in kinds]
    labels = [0, 1] * (count + 3)
    model = et.TextureClassifier(recipe).fit(images[:-6], labels[:-6])
    assert model.score(images[-6:], labels[-6:]) == 1


def test_statuses(recipe, tmp_path):
    model = et.TextureClassifier(recipe).fit(*tiles(3))
    known = model.assess(tiles(2, start=9)[0])
    assert sum(each.status == "ok" for each in known) >= 4
    strange = [np.full((64, 64), level, np.uint8) for level in (0, 110, 255)]
    strange.append(data.astronaut()[::8, ::8])
    assert {each.status for each in model.assess(strange)} == {"unfamiliar"}
    missing, fine = model.assess([tmp_path / "gone.png", tiles(1)[0][0]])
    assert (missing.status, missing.label, fine.label) == ("error", None, "brick")
    assert "gone.png" in missing.reason
    with pytest.raises(et.InputError, match="gone.png"):
        model.predict([tmp_path / "gone.png"])


def test_lossless_formats_give_the_same_answer(model, tmp_path):
    tile = photograph("grass")[200:264, 200:264]
    for name in ("a.png", "a.bmp", "a.tif", "a.gif"):
        Image.fromarray(tile).save(tmp_path / name)
    Image.fromarray(tile).convert("RGB").save(tmp_path / "b.webp", lossless=True)
    tifffile.imwrite(tmp_path / "c.tif", tile * np.uint16(257))
    probabilities = model.predict_proba([tile, *tmp_path.iterdir()])
    np.testing.assert_allclose(probabilities, probabilities[[0] * 7], rtol=1e-9)


def test_one_range_serves_all_images_so_brightness_is_kept():
    rng = np.random.default_rng(0)
    images = [rng.normal(level, 20, (32, 32)) for _ in range(6) for level in (-900, -700)]
    model = et.TextureClassifier("entropy").fit(images[:6], [3, 7] * 3)
    assert model.value_range_ == (np.min(images[:6]), np.max(images[:6]))
    assert model.predict(images[6:]).tolist() == [3, 7] * 3


def test_scikit_learn_tools(model):
    images, labels = tiles(4)
    assert cross_val_score(clone(model), images, labels, cv=2).min() > 0.8
    grid = {"recipe": ["gaussian-glcm", "entropy"]}
    search = GridSearchCV(et.TextureClassifier(), grid, cv=2).fit(np.array(images), labels)
    assert search.best_score_ > 0.8
    features = et.TextureFeatures("entropy")
    pipeline = make_pipeline(features, StandardScaler(), LogisticRegression()).fit(images, labels)
    assert pipeline.score(*tiles(2, start=9)) > 0.8
    assert len(set(features.get_feature_names_out())) == features.transform(images[:1]).shape[1]
    with pytest.raises(NotFittedError):
        clone(model).predict(images)


def test_pickle_and_joblib(model):
    images, _ = tiles(1, start=20)
    copy = pickle.loads(pickle.dumps(model))
    results = joblib.Parallel(2)(joblib.delayed(copy.predict_proba)([each]) for each in images)
    np.testing.assert_allclose(np.vstack(results), model.predict_proba(images))


@pytest.mark.parametrize(
    ("settings", "labels", "message"),
    [
        ({}, ["a"] * 3, "the only class is 'a'"),
        ({}, ["a", "b"], "3 images, but labels"),
        ({}, ["a", None, "b"], "label of image 1 is missing"),
        ({}, [1, 2, np.nan], "label of image 2 is missing"),
        ({}, [0.1, 0.2, 0.3], "continuous"),
        ({"recipe": "nicest"}, [0, 1, 2], "no recipe 'nicest'; choose from deep"),
        ({"recipe": "entropy", "backbone": "resnet18"}, [0, 1, 2], "runs no network"),
        ({"value_range": (5, 1)}, [0, 1, 2], "value_range"),
    ],
)
def test_mistakes_are_named(settings, labels, message):
    with pytest.raises(et.InputError, match=message):
        et.TextureClassifier(**settings).fit(tiles(1)[0], labels)


def test_heavy_imports_wait():
    program = """
import sys, entrotex as et
assert not {"torch", "sklearn", "numba"} & set(sys.modules)
import numpy as np
images = np.random.default_rng(0).integers(256, size=(2, 16, 16), dtype=np.uint8)
et.TextureClassifier("entropy").fit(images, [0, 1]).predict(images)
assert not {"torch", "timm", "huggingface_hub"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_one_odd_training_image_does_not_make_everything_familiar():
    images, labels = tiles(8)
    blank = np.zeros((64, 64), np.uint8)
    model = et.TextureClassifier("entropy").fit([*images, blank], [*labels, "brick"])
    strange = [blank, blank + 9, data.astronaut()[::8, ::8], data.text()[:64, :64]]
    assert {each.status for each in model.assess(strange)} == {"unfamiliar"}


@pytest.mark.parametrize("scale", [1, 1e300])
def test_one_extreme_pixel_does_not_ruin_the_range(scale):
    (images, labels), (fresh, truth) = tiles(3), tiles(3, start=9)
    images = [image / 255 * scale for image in images]
    images[0][5, 5] = -9999 * scale
    model = et.TextureClassifier("entropy").fit(images, labels)
    assert model.score([image / 255 * scale for image in fresh], truth) == 1


@pytest.mark.parametrize("floats", [1, 5])
def test_images_on_different_scales_are_refused(floats):
    images, labels = tiles(2)
    images = [e / 255 for e in images[:floats]] + [e * np.uint16(250) for e in images[floats:]]
    with pytest.raises(et.InputError, match=r"image 0 and image \d are on different scales"):
        et.TextureClassifier("entropy").fit(images, labels)


def test_eight_bit_images_may_be_saved_in_several_types():
    images, _ = tiles(2)
    saved = [images[0] / 255, *(image * np.uint16(257) for image in images[1:])]
    features = et.TextureFeatures("entropy")
    expected = features.fit_transform(images)
    np.testing.assert_array_equal(features.fit_transform(saved), expected)
    np.testing.assert_array_equal(features.transform(images), expected)


def test_a_shuffled_series_keeps_its_index():
    images, _ = tiles(2)
    series = pandas.Series(images, index=list("abcdef")).sample(frac=1, random_state=1)
    features = et.TextureFeatures("gaussian-glcm").set_output(transform="pandas")
    expected = dict(zip("abcdef", clone(features).fit_transform(images).iloc[:, 0], strict=True))
    assert features.fit_transform(series).iloc[:, 0].to_dict() == expected
    assert features.transform(series).iloc[:, 0].to_dict() == expected


def test_routed_masks_are_used_in_testing_too():
    """The masked half of each image shows the other class."""
    (bricks, _), (grasses, _) = tiles(8, names=["brick"]), tiles(8, names=["grass"])
    pairs = [*zip(bricks, grasses, strict=True), *zip(grasses, bricks, strict=True)]
    images = [np.hstack([own, other[::-1], other[:, ::-1]])[:40, 24:] for own, other in pairs]
    masks = [np.tile(np.arange(168) < 40 - index % 2, (40, 1)) for index in range(16)]
    labels = [0] * 8 + [1] * 8
    with sklearn.config_context(enable_metadata_routing=True):
        model = et.TextureClassifier("entropy").set_fit_request(masks=True)
        assert cross_val_score(model, images, labels, cv=2, params={"masks": masks}).min() == 1
        named = {"cv": 2, "scoring": "balanced_accuracy", "error_score": "raise"}
        with pytest.raises(et.InputError, match="as_samples"):
            cross_val_score(model, images, labels, params={"masks": masks}, **named)
    assert cross_val_score(model, et.as_samples(images, masks), labels, **named).min() == 1
    with pytest.warns(UserWarning, match="trained with masks"):
        assert model.fit(images, labels, masks=masks).score(images, labels) < 0.5


def test_measurements_are_no_classes():
    with pytest.raises(et.InputError, match="look like measurements"):
        et.TextureClassifier("entropy").fit(tiles(4)[0], [3 * i * i for i in range(12)])


def test_a_monitor_follows_the_work_and_can_stop_it():
    steps, stop = [], threading.Event()
    monitor = Monitor(lambda *step: steps.append(step), stop)
    model = et.TextureClassifier("entropy").fit(*tiles(2), monitor=monitor)
    assert {("Reading images", 6, 6), ("Measuring textures", 6, 6)} <= {*steps}
    stop.set()
    with pytest.raises(Cancelled):
        model.assess(tiles(2)[0], monitor=monitor)
