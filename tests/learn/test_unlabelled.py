import numpy as np
import pytest
from PIL import Image
from textures import folder_of_tiles, tiles

import entrotex as et


def test_a_pool_is_learned_from_and_bad_members_cost_only_themselves(tmp_path):
    (images, labels), (pool, _) = tiles(1), tiles(12, start=1)
    odd = [tmp_path / "gone.png", np.tile(pool[0], 4), np.dstack(pool[:3])]
    with pytest.warns(
        UserWarning, match="gone.png.*image 1 is much larger.*image 2: it has 3 bands"
    ):
        model = et.TextureClassifier("entropy").fit(images, labels, unlabelled=odd + images + pool)
    same = et.TextureClassifier("entropy").fit(images, labels, unlabelled=pool)
    alone = et.TextureClassifier("entropy").fit(images, labels, unlabelled=[])
    fresh, truth = tiles(8, start=30)
    assert model.assess(fresh) == same.assess(fresh) != alone.assess(fresh)
    assert model.score(fresh, truth) >= alone.score(fresh, truth)
    assert len(same.to_label_) > len(alone.to_label_) == 0
    np.testing.assert_array_equal(model.to_label_, same.to_label_ + 6)


@pytest.mark.filterwarnings("error")
def test_a_colour_model_learns_from_grey_images():
    (images, labels), (pool, _) = tiles(1), tiles(6, start=1)
    tinted = [np.dstack([image, image, image // 2 + 64]) for image in images]
    model = et.TextureClassifier("entropy").fit(tinted, labels, unlabelled=pool)
    assert len(model.model_.head.pool_classes_) == len(pool)


def test_what_a_pool_taught_is_saved(tmp_path):
    (images, labels), (pool, _), (fresh, _) = tiles(2), tiles(6, start=2), tiles(2, start=30)
    model = et.TextureClassifier("entropy").fit(images, labels, unlabelled=pool)
    assert model.model_.head.confusion_ is not None
    model.save(tmp_path / "a.model")
    assert et.load(tmp_path / "a.model").assess(fresh) == model.assess(fresh)


def test_a_recipe_that_cannot_use_a_pool_says_so():
    with pytest.raises(et.InputError, match="cannot learn from `unlabelled`"):
        et.TextureClassifier("gaussian-glcm").fit(*tiles(2), unlabelled=tiles(1)[0])


def pools_of(result):
    study = result.study
    for split in result.splits:
        yield split, [study.pool.images[index].name for index in study.pool.usable(*split)]


def test_the_collection_as_its_own_pool_is_shared_between_pool_and_test(tmp_path):
    folder = folder_of_tiles(tmp_path, 10)
    result = et.evaluate(folder, "entropy", shots=2, unlabelled=folder, repeats=2)
    names = np.array([image.name for image in result.study.images])
    for (train, test), pool in pools_of(result):
        assert (len(train), len(test), len(pool)) == (6, 12, 12)
        assert {*names[train], *names[test], *pool} == {*names}


@pytest.mark.parametrize("protocol", ["halves", "kfold"])
@pytest.mark.parametrize("pattern", [r"(\w+_row\d)", r"^(.*row\d)"])
def test_the_pool_holds_no_copy_and_no_group_of_a_test_image(tmp_path, protocol, pattern):
    (tmp_path / "pool").mkdir()
    for index, (image, label) in enumerate(zip(*tiles(12), strict=True)):
        folder = tmp_path / "pool" if index % 2 else tmp_path / "known" / label
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / f"{label}_row{index % 12 // 2}_{index}.png")
    originals = sorted(tmp_path.glob("known/*/*"))[:6]
    for index, path in enumerate(originals):
        Image.open(path).save(tmp_path / f"pool/copy_row9_{index}.jpg", quality=90)
    options = {"groups": pattern, "unlabelled": tmp_path / "pool", "repeats": 2}
    result = et.evaluate(tmp_path / "known", "entropy", protocol, **options)
    for (_, test), pool in pools_of(result):
        tested = {result.study.images[index].name for index in test}
        leaves = {name.rpartition("/")[2].rpartition("_")[0] for name in tested}
        copies = {f"copy_row9_{i}.jpg" for i, path in enumerate(originals) if str(path) in tested}
        assert pool
        assert not [name for name in pool if any(each in name for each in leaves | copies)]
