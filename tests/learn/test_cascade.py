"""A first stage answers what it is sure of, and views are spent where images are scarce."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from textures import stripes, tiles

import entrotex as et
from entrotex.learn.classify.protocols import Split
from entrotex.learn.extractors.base import Extractor
from entrotex.learn.heads.kernel_mix import KernelMix
from entrotex.learn.heads.mix import evidence
from entrotex.learn.inputs.augmentation import ALTERED
from entrotex.learn.inputs.picture import Picture
from entrotex.learn.inputs.samples import as_samples
from entrotex.learn.recipes import RECIPES, Recipe, find_recipe
from entrotex.progress import SILENT

seen = {0: [], 1: []}


@dataclass(frozen=True)
class ColourRow(Extractor):
    """The first row of one colour."""

    colour: int

    def columns(self):
        return {f"colour {self.colour}": [*map(str, range(32))]}

    def __call__(self, pictures):
        seen[self.colour].extend(pictures)
        return np.array([each.pixels[0, :, self.colour] for each in pictures], np.float32)


CASCADE = Recipe((ColourRow(1),), KernelMix(), first_stage=(ColourRow(0),))
# Red tells only "a" from the others. Green tells all three apart.
RED, GREEN = {"a": 0, "b": 1, "c": 1, "new": 3}, {"a": 0, "b": 1, "c": 2, "new": 3}
PATTERNS = np.random.default_rng(0).uniform(60, 190, (4, 32))


def images(labels, seed):
    rng = np.random.default_rng(seed)
    rows = np.array([PATTERNS[[RED[each], GREEN[each], 0]].T for each in labels])
    return list((rows[:, None] + rng.normal(0, 8, (len(labels), 32, 32, 3))).astype(np.uint8))


@pytest.fixture(autouse=True)
def no_cache(monkeypatch):
    monkeypatch.setenv("ENTROTEX_CACHE", "off")


@pytest.fixture
def model():
    labels = list("abc") * 30
    return et.TextureClassifier(CASCADE).fit(images(labels, 1), labels)


def assessed(model, labels):
    for pictures in seen.values():
        pictures.clear()
    return model.assess(images(labels, 2))


def test_only_doubtful_images_reach_the_second_stage(model):
    answers = assessed(model, ["a"] * 20)
    assert {each.label for each in answers} == {"a"}
    assert len(seen[0]) == 20 and len(seen[1]) < 10

    labels = ["b", "c"] * 10
    assert [each.label for each in assessed(model, labels)] == labels
    assert len(seen[1]) == 20


def test_the_first_stage_lets_no_unknown_class_through(model):
    assert {each.status for each in assessed(model, ["new"] * 10)} == {"unfamiliar"}
    assert len(seen[1]) == 10


def test_the_users_cut_offs_hold_for_both_stages(model):
    model.set_params(min_probability=1)
    assert "ok" not in {each.status for each in assessed(model, list("abc") * 5)}


def test_a_saved_cascade_keeps_its_answers(model, tmp_path):
    model.save(tmp_path / "cascade.model")
    loaded, labels = et.load(tmp_path / "cascade.model"), list("abc") * 5
    assert assessed(loaded, labels) == assessed(model, labels)
    assert loaded.recipe.first_stage == CASCADE.first_stage


def test_an_evaluation_gives_the_answers_that_the_model_would(model):
    labels = list("abc") * 35
    every = images(labels, 3)
    study = model.study(as_samples(every), labels, None, None, SILENT)
    ((_, answers),) = study.trials([Split(np.arange(90), np.arange(90, 105))])
    expected = model.fit(every[:90], labels[:90]).predict_proba(every[90:])
    np.testing.assert_allclose([each.probabilities for each in answers], expected, atol=1e-6)


@pytest.mark.parametrize(
    "options", [{"groups": list("abc") * 4}, {"unlabelled": images(list("abc") * 4, 4)}]
)
def test_there_is_no_first_stage_without_held_out_specimens_or_with_a_pool(options):
    labels = list("abc") * 4
    model = et.TextureClassifier(CASCADE).fit(images(labels, 1), labels, **options)
    assert model.model_.first_stage is None


@pytest.mark.parametrize(("side", "shown"), [(64, (84, 224)), (240, (120, 240)), (600, (140, 280))])
def test_the_default_first_stage_sees_half_the_resolution_or_less(side, shown):
    picture = Picture(np.zeros((side, side, 3), np.uint8))
    (first,), (second, _) = RECIPES["deep"].first_stage, RECIPES["deep"].extractors
    assert (first._shown_side(picture), second._shown_side(picture)) == shown


@pytest.mark.parametrize(
    ("images", "classes", "views"), [(76, 3, 0), (100, 20, 0), (100, 100, 7), (600, 600, 1)]
)
def test_plenty_of_images_get_no_views_unless_the_classes_are_many(images, classes, views):
    assert RECIPES["deep"].altered_count(images, classes) == views


@pytest.mark.parametrize(("least_share", "kept"), [(0.99, 1), (0.01, 2)])
def test_a_further_extractor_is_run_only_if_it_weighs_enough(least_share, kept, monkeypatch):
    monkeypatch.setattr(evidence, "LEAST_OPTIONAL_SHARE", least_share)
    labels = list("abc") * 30
    recipe = Recipe((ColourRow(1), ColourRow(0)), KernelMix())
    model = et.TextureClassifier(recipe).fit(images(labels, 1), labels)
    assert model.model_.extraction.extractors == recipe.extractors[:kept]
    assert model.score(images(labels, 2), labels) == 1


def test_another_backbone_does_not_need_the_first_stages_weights():
    assert RECIPES["deep"].first_stage and not find_recipe("deep", "resnet18.a1_in1k").first_stage


@pytest.mark.parametrize(("count", "views"), [(1, 8), (10, 5), (25, 2)])
def test_scarcer_images_get_more_views_and_each_class_gets_every_kind(count, views):
    kinds = []

    class Noted(type(ALTERED[0])):
        def __call__(self, picture):
            kinds.append(self)
            return super().__call__(picture)

    noted = tuple(Noted(**vars(each)) for each in ALTERED)
    recipe = Recipe((ColourRow(0),), KernelMix(), noted, augmented_rows=150)
    et.TextureClassifier(recipe).fit(*tiles(count, side=32))
    assert len(kinds) == 3 * count * (views - 1)
    assert min(map(kinds.count, recipe.augmentations)) >= 3


def test_a_turned_view_does_not_blur_classes_of_direction_among_many_images():
    rng, angles = np.random.default_rng(0), [0, 45, 90, 135]
    train, test = ([stripes(rng, angle, side=48) for angle in angles * n] for n in (20, 5))
    recipe = replace(RECIPES["entropy"], augmented_rows=160)
    model = et.TextureClassifier(recipe).fit(train, angles * 20)
    assert model.predict_proba(test)[np.arange(20), [0, 1, 2, 3] * 5].min() > 0.9
