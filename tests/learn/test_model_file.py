import json
import zipfile
from pathlib import Path

import format1_inputs
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from textures import DINO, need_weights, tiles

import entrotex as et
from entrotex.learn import model_file
from entrotex.learn.extractors.pair_entropy import PairEntropy
from entrotex.learn.heads.svm import RbfSvm
from entrotex.learn.inputs.augmentation import ALTERED
from entrotex.learn.recipes import Recipe

SAVED = Path(__file__).with_name("saved")
IMAGES = tiles(1, start=30)[0]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "a.model"
    et.TextureClassifier("entropy").fit(*tiles(2)).save(path)
    return path


def coefficients(description):
    return description["state"]["head"][2]["coef_"]["$array"]


def rewritten(source, change):
    with np.load(source) as archive:
        arrays = dict(archive)
    description = json.loads(arrays.pop("model").item())
    change(description, arrays)
    target = source.with_name("changed.npz")
    np.savez(target, model=np.bytes_(json.dumps(description)), **arrays)
    return target


@pytest.mark.parametrize("recipe", ["entropy", "gaussian-glcm", "mr4"])
@pytest.mark.parametrize("names", [["007", "NA", "é\n"], [3, 1, 2], [True, False, True]])
def test_a_model_comes_back_whole(tmp_path, recipe, names):
    images = [image * np.uint16(16) for image in tiles(2)[0]]
    model = et.TextureClassifier(recipe).fit(images, np.repeat(names, 2))
    model.save(tmp_path / "a.model")
    loaded = et.TextureClassifier.load(tmp_path / "a.model")
    assert loaded.assess(images) == model.assess(images)
    assert (loaded.get_params(), loaded.value_range_) == (model.get_params(), model.value_range_)
    loaded.save(tmp_path / "b.model")
    assert et.TextureClassifier.load(tmp_path / "b.model").assess(images) == model.assess(images)


@pytest.mark.parametrize("name", json.loads((SAVED / "probabilities.json").read_text()))
def test_models_of_every_released_format_give_their_old_answers(name):
    if "deep" in name:
        need_weights(DINO)
    expected = json.loads((SAVED / "probabilities.json").read_text())[name]
    probabilities = et.TextureClassifier.load(SAVED / f"{name}.model").predict_proba(IMAGES)
    np.testing.assert_allclose(np.log(probabilities), np.log(expected), atol=0.25)


@pytest.mark.parametrize(
    ("trained", "asked"),
    [(trained, asked) for trained, forms in format1_inputs.ASKED.items() for asked in forms],
)
def test_format_1_reads_deep_and_many_band_images_as_it_did(tmp_path, trained, asked):
    answers = json.loads((SAVED / "format1-answers.json").read_text())
    expected = answers[f"{trained.__name__} {asked.__name__}"]
    images = format1_inputs.images(asked, tmp_path)
    model = et.load(SAVED / f"format1-{trained.__name__}.model")
    model.save(tmp_path / "again.model")
    for each in (model, et.load(tmp_path / "again.model")):
        np.testing.assert_allclose(np.log(each.predict_proba(images)), expected["logs"], atol=0.01)
        assert [answer.status for answer in each.assess(images)] == expected["statuses"]


def test_any_task_can_store_its_arrays_and_json(tmp_path):
    state = {"a": [np.eye(2, dtype=np.float16), {"b": np.array(["x"])}], "c": np.int8(3), "d": None}
    model_file.write_model(tmp_path / "a.model", "count", {"size": 2}, state)
    saved = model_file.read_model(tmp_path / "a.model")
    assert (saved.task, saved.parameters) == ("count", {"size": 2})
    np.testing.assert_equal(saved.state, state)
    assert saved.state["a"][0].dtype == np.float16
    with pytest.raises(et.InputError, match="for the task 'count'; upgrade"):
        et.load(tmp_path / "a.model")
    with pytest.raises(et.InputError, match="its task is 'count', not 'classify'"):
        et.TextureClassifier.load(tmp_path / "a.model")


def test_a_recipe_without_a_name_and_the_cut_offs_come_back(tmp_path):
    recipe = Recipe((PairEntropy(distances=(1, 2)),), RbfSvm(C=5), ALTERED[:1])
    model = et.TextureClassifier(recipe, min_probability=0.6, max_novelty=2).fit(*tiles(2))
    model.save(tmp_path / "a.model")
    loaded = et.load(tmp_path / "a.model")
    assert repr(loaded.get_params()) == repr(model.get_params())
    assert loaded.assess(IMAGES) == model.assess(IMAGES)


@pytest.mark.parametrize(
    "listed", [lambda low, high: range(low, high + 1, high - low), lambda *ends: pd.Series(ends)]
)
def test_any_list_of_numbers_can_be_saved_as_a_parameter(tmp_path, listed):
    images, labels = tiles(2)
    images = [np.dstack([each, each // 2, each // 3]).astype(np.uint16) for each in images]
    model = et.TextureClassifier("entropy", band=listed(1, 3), value_range=listed(0, 300))
    model.fit(images, labels).save(tmp_path / "a.model")
    loaded = et.load(tmp_path / "a.model")
    assert (loaded.band, loaded.value_range) == ((1, 3), (0, 300))


def test_a_model_replaces_only_a_model(saved, tmp_path):
    Image.fromarray(IMAGES[0]).save(tmp_path / "scene.tif")
    with pytest.raises(et.InputError, match="would replace an image"):
        et.load(saved).save(tmp_path / "scene.tif")
    et.load(saved).save(saved)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d, a: d.update(format=99), "format, 99, is newer"),
        (lambda d, a: d["state"].update(head=["os.system", {}, {}]), "needs a os.system"),
        (lambda d, a: d["state"]["head"][2].update(__class__=1), "damaged"),
        (lambda d, a: d["state"].update(classes=["one"]), "damaged"),
        (lambda d, a: a.pop(coefficients(d)), "damaged"),
        (lambda d, a: a.update({coefficients(d): a[coefficients(d)] * np.nan}), "damaged"),
    ],
)
def test_refusals_give_the_reason(saved, change, message):
    with pytest.raises(et.InputError, match=message):
        et.TextureClassifier.load(rewritten(saved, change))


def test_a_pickle_inside_is_never_run(saved, tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    path = rewritten(saved, lambda d, a: a.update({coefficients(d): np.array([Touch()])}))
    with pytest.raises(et.InputError, match="damaged"):
        et.TextureClassifier.load(path)
    assert not (tmp_path / "ran").exists()


def test_the_size_limit_comes_before_unpacking(tmp_path, monkeypatch):
    monkeypatch.setattr(model_file, "MAX_BYTES", 1000)
    with zipfile.ZipFile(tmp_path / "a.model", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("model.npy", bytes(2000))
    with pytest.raises(et.InputError, match="holds more than"):
        et.TextureClassifier.load(tmp_path / "a.model")


@given(place=st.floats(0, 1, exclude_max=True), flip=st.integers(0, 255))
def test_damage_is_refused_or_harmless(saved, place, flip):
    content = bytearray(saved.read_bytes())
    at = int(place * len(content))
    content[at] ^= flip
    damaged = saved.with_name("damaged.model")
    damaged.write_bytes(content if flip % 4 else content[:at])
    try:
        answers = et.TextureClassifier.load(damaged).assess(IMAGES)
    except et.InputError as error:
        assert "damaged.model" in str(error)
    else:
        assert answers == et.TextureClassifier.load(saved).assess(IMAGES)


def leaves(node):
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(value, dict | list):
            yield from leaves(value)


@given(
    index=st.integers(0, 999),
    value=st.sampled_from([None, -1, 0, 10**12, 1e308, "x", [], {}, [[1]], True]),
)
def test_edited_settings_give_an_answer_or_one_line(saved, index, value):
    def change(description, arrays):
        places = list(leaves(description))
        node, key = places[index % len(places)]
        node[key] = value

    try:
        answers = et.TextureClassifier.load(rewritten(saved, change)).assess(IMAGES)
    except et.InputError as error:
        assert "\n" not in str(error)
    else:
        assert len(answers) == len(IMAGES)
