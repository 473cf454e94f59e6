import numpy as np
import PIL.Image
import pytest
import tifffile
from sklearn.base import clone
from surfaces import cloth, cloths, overlap, stained
from textures import DINO, need_weights

import entrotex as et
from entrotex.arrays.image import Image
from entrotex.learn.defects import training, training_cells
from entrotex.learn.defects.anomaly import Cells
from entrotex.learn.inputs.picture import Conversion
from entrotex.learn.model_file import read_model, write_model


@pytest.fixture(scope="module")
def detector():
    return et.DefectDetector("entropy").fit(cloths(20))


def test_the_default_recipe_finds_a_stain_and_a_slip_in_the_weave():
    need_weights(DINO)
    good, slipped = cloth(50), cloth(51)
    slipped[30:54, 60:84] = slipped[30:54, 60:84].T
    calm, *flawed = et.DefectDetector().fit(cloths(8)).assess([good, stained(good), slipped])
    assert (calm.status, calm.boxes) == ("ok", [])
    assert all(each.status == "defect" and overlap(each.boxes[0]) > 0.3 for each in flawed)


def test_a_defect_gets_a_score_a_map_and_a_box(detector):
    good, bad = detector.assess([cloth(50), stained(cloth(50))])
    assert (good.status, bad.status) == ("ok", "defect") and good.score < 1 < bad.score
    assert good.heat_map.shape == (112, 112) and good.heat_map.max() < 1
    assert bad.heat_map[35:45, 65:75].min() > 1 > bad.heat_map[80:].max()
    assert overlap(bad.boxes[0]) > 0.8 and bad.defects[0].area == pytest.approx(400, rel=0.2)


def test_the_rate_holds_and_can_be_changed_after_fitting(detector):
    new = cloths(40, start=100)
    assert (detector.predict(new) == "defect").sum() <= 7
    lax = clone(detector).set_params(false_alarms=0.5)
    lax.model_ = detector.model_
    assert 4 <= (lax.predict(new[:20]) == "defect").sum() <= 17
    assert detector.promised_false_alarms_ < 0.2 and 0.5 <= lax.promised_false_alarms_ < 0.6


def test_the_threshold_and_the_least_size_decide_the_verdict_and_leave_the_score(detector):
    image = stained(stained(cloth(50)), 85, 15, side=10)

    def found(**options):
        changed = clone(detector).set_params(**options)
        changed.model_ = detector.model_
        (finding,) = changed.assess([image])
        assert len(finding.objects) == len(finding.defects)
        return finding.score, finding.status, len(finding.defects)

    score, *verdict = found()
    assert verdict == ["defect", 2]
    assert found(min_size=250) == (score, "defect", 1)
    assert found(min_size="2.5mm2", pixel_size="0.1mm") == (score, "defect", 1)
    assert found(min_size=900) == found(threshold=score + 0.01) == (score, "ok", 0)
    assert found(threshold=score - 0.01)[:2] == (score, "defect")


def test_a_small_flaw_in_a_long_strip_is_found_and_the_strip_alone_passes(detector):
    strip = cloth(7, (100, 1500))
    good, bad = detector.assess([strip, stained(strip, 40, 990)])
    assert good.status == "ok" and len(bad.boxes) == 1 and overlap(bad.boxes[0], 40, 990) > 0.4


def test_one_image_is_enough():
    model = et.DefectDetector("entropy").fit(cloths(1))
    assert model.predict([cloth(50), stained(cloth(51))]).tolist() == ["ok", "defect"]
    assert model.promised_false_alarms_ == 0.5


def test_an_odd_good_image_is_a_suspect_and_is_learned_without_blinding_it(detector):
    odd = scratched(cloth(30))
    assert detector.predict([odd]) == ["defect"]
    model = et.DefectDetector("entropy").fit([*cloths(20), odd])
    assert model.suspects_.tolist() == [20]
    assert model.predict([odd, cloth(50), stained(cloth(51))]).tolist() == ["ok", "ok", "defect"]


def test_a_selvage_that_few_good_images_show_is_learned(detector):
    def with_selvage(seed):
        image = cloth(seed)
        image[:, :20] = image[:, :20] // 4 + 190
        return image

    model = et.DefectDetector("entropy").fit([*cloths(13), *map(with_selvage, range(13, 16))])
    new = [*map(with_selvage, range(50, 70))]
    assert (detector.predict(new[:3]) == "defect").all()
    assert (model.predict(new) == "ok").sum() >= 15
    assert model.predict([stained(new[0])]) == ["defect"]


def test_learned_false_alarms_do_not_cool_the_defects(detector):
    """Each is odd all over, which must not stretch the scale of heat."""
    odd = [
        cloth(30).T,
        cloth(31)[::2, ::2].repeat(2, 0).repeat(2, 1),
        np.roll(cloth(32), 3, 0) // 9 * 9,
    ]
    model = et.DefectDetector("entropy").fit([*cloths(20), *odd])
    before, after = (each.assess([stained(cloth(50))])[0].score for each in (detector, model))
    assert after > 0.75 * before and (model.predict(odd) == "ok").all()


def scratched(image, top=70, left=20):
    image = image.copy()
    image[top : top + 2, left : left + 40] = 255
    return image


def faded(image, top=30, left=60):
    """A flaw so faint that it is seldom found from good images alone."""
    image = image.copy()
    image[top : top + 14, left : left + 14] -= 22
    return image


def test_shown_defects_make_it_keener_for_their_like_and_no_duller_for_others(detector):
    places = np.random.default_rng(0).integers(10, 85, (30, 2))
    flawed = [faded(cloth(200 + at), *place) for at, place in enumerate(places)]
    masks = [image != cloth(200 + at) for at, image in enumerate(flawed[:10])]
    taught = et.DefectDetector("entropy").fit(cloths(20), defective=flawed[:10], defect_masks=masks)
    before, after = ((e.predict(flawed[10:]) == "ok").sum() for e in (detector, taught))
    assert before >= 6 and after <= before / 2
    assert abs((taught.defective_scores_ <= 1).mean() - after / 20) <= 0.3
    assert (taught.predict(cloths(20, start=100)) == "defect").sum() <= 3
    assert taught.predict([scratched(cloth(50))]) == ["defect"]


def test_kinds_are_named_and_another_kind_is_unknown(tmp_path):
    places = np.random.default_rng(0).integers(10, 70, (12, 2))
    shown = [(stained, scratched)[at % 2](cloth(200 + at), *e) for at, e in enumerate(places)]
    model = et.DefectDetector("entropy")
    model.fit(cloths(8), defective=shown, kinds=["stain", "scratch"] * 6).save(tmp_path / "a.model")
    noisy = cloth(52)
    noisy[30:50, 60:80] = np.random.default_rng(0).integers(60, 220, (20, 20))
    found = et.load(tmp_path / "a.model").assess([stained(cloth(50)), scratched(cloth(51)), noisy])
    assert [each.as_row()["kind"] for each in found] == ["stain", "scratch", "unknown"]


def test_large_good_images_are_learned_in_tiles_and_at_two_scales():
    good = [cloth(seed, (960, 1000)) for seed in range(2)]
    model = et.DefectDetector("entropy").fit(good)
    assert len(model.model_.scorers) == 2
    calm, flawed = model.assess([cloth(5, (960, 1000)), stained(cloth(5, (960, 1000)), 500, 700)])
    assert (
        calm.status == "ok" and len(flawed.boxes) == 1 and overlap(flawed.boxes[0], 500, 700) > 0.7
    )


def test_copies_and_groups_do_not_vouch_for_each_other():
    images = cloths(4) * 3 + [each[3:, 5:] for each in cloths(4)]
    model = et.DefectDetector("entropy").fit(images, groups=[*range(12), *range(4)])
    assert model.promised_false_alarms_ == 1 / 5
    scores = [each.score for each in model.assess(cloths(8, start=50))]
    assert np.median(scores) < 1.3 * np.median(model.training_scores_)


def test_images_beyond_the_sample_are_still_checked_and_learned(monkeypatch):
    monkeypatch.setattr(training, "SAMPLED_TILES", 4)
    monkeypatch.setattr(training_cells, "MOST_BYTES_KEPT", 0)
    model = et.DefectDetector("entropy").fit([*cloths(11), stained(cloth(11))])
    assert model.suspects_.tolist() == [11] and model.predict([stained(cloth(11))]) == ["ok"]


def test_good_images_score_in_training_as_new_ones_do():
    """Each has a tint of its own, which judges that had learned from it would excuse."""

    def tinted(seed):
        tint = np.random.default_rng(seed).uniform(0.5, 1, 40)
        return (cloth(seed, (60, 60))[..., None] * tint).astype(np.uint8)

    model = et.DefectDetector("entropy").fit([tinted(seed) for seed in range(16)])
    new = [each.score for each in model.assess([tinted(seed) for seed in range(50, 80)])]
    assert np.median(new) == pytest.approx(np.median(model.training_scores_), abs=0.1)


def test_a_stack_gets_one_finding_that_names_the_slice(detector):
    stack = np.array(cloths(4, start=50))
    flawed = np.array([*stack[:2], stained(stack[2]), stack[3]])
    good, bad = detector.assess(
        [stack, np.ma.array(flawed, mask=stack * [[[1]], [[0]], [[0]], [[0]]])]
    )
    assert (good.status, [each.slice for each in bad.defects]) == ("ok", [3])
    assert overlap(bad.boxes[0]) > 0.4 and bad.as_row()["boxes"][0][-1] == 3
    assert np.isnan(bad.heat_map[0]).all() and bad.heat_map[2].max() > 1 > bad.heat_map[3].max()


def test_excluded_pixels_are_neither_searched_nor_a_defect(detector):
    image, mask = stained(cloth(50)), np.ones((112, 112), bool)
    mask[26:54, 56:84] = False
    by_mask, nothing = detector.assess([image, image], masks=[mask, mask & False])
    (by_array,) = detector.assess([np.ma.array(np.where(mask, image, 255), mask=~mask)])
    assert by_mask.status == "ok" and by_mask.score == pytest.approx(by_array.score, abs=1e-4)
    np.testing.assert_array_equal(np.isnan(by_mask.heat_map), ~mask)
    assert nothing.status == "error" and "masked" in nothing.reason


@pytest.mark.parametrize("kind", ["nan", "nodata", "transparent"])
def test_missing_pixels_in_a_weave_neither_alarm_nor_hide_a_far_stain(kind, tmp_path):
    need_weights(DINO)
    rows, columns = np.indices((112, 112))
    missing = abs(rows - 0.3 * columns - 70) < 2

    def saved(image, name, holes):
        if kind == "nan":
            return np.where(holes, np.nan, image)
        if kind == "nodata":
            path, tag = tmp_path / f"{name}.tif", (42113, "s", 0, "0")
            tifffile.imwrite(path, image * ~holes, extratags=[tag])
        else:
            path, alpha = tmp_path / f"{name}.png", np.uint8(255) * ~holes
            PIL.Image.fromarray(np.dstack([image * ~holes, alpha])).save(path)
        return path

    model = et.DefectDetector().fit([saved(cloth(at), at, missing & False) for at in range(8)])
    images = [*cloths(3, start=50), stained(cloth(50))]
    findings = model.assess([saved(each, f"new{at}", missing) for at, each in enumerate(images)])
    assert [each.status for each in findings] == ["ok", "ok", "ok", "defect"]
    np.testing.assert_array_equal(np.isnan(findings[0].heat_map), missing)


def test_only_the_seams_that_the_good_images_had_are_searched_in_full():
    fixture, hole = np.ones((2, 112, 112), bool)
    fixture[:, :20] = hole[50:80, 60:90] = False
    model = et.DefectDetector("entropy").fit(cloths(5), masks=[fixture] * 5).model_
    (scorer,), grid = model.scorers, model.recipe.grid((112, 112), model.finest_cell)

    def damped_columns(mask):
        image = Image(cloth(50)).masked(mask)
        (tile,) = grid.map_tiles(lambda each: each, image, Conversion((0,)))
        return tile.positions[scorer.damping(Cells.of(model.recipe, tile)) < 0.9, 1]

    assert not len(damped_columns(fixture))
    assert 40 < model.finest_cell * damped_columns(fixture & hole).min() < 60


def test_a_flaw_in_any_band_is_found():
    def scene(seed):
        return np.dstack([cloth(seed) * np.uint16(band + 4) for band in range(6)])

    flawed = scene(51)
    flawed[..., 2] = stained(flawed[..., 2])
    model = et.DefectDetector("entropy").fit([scene(seed) for seed in range(5)])
    assert model.predict([scene(50), flawed]).tolist() == ["ok", "defect"]


def test_blank_images_make_a_model_too():
    blank = np.full((60, 60), 200, np.uint8)
    model = et.DefectDetector("entropy").fit([blank, blank])
    good, bad = model.assess([blank, stained(blank, 10, 10)])
    assert good.status == "ok" != bad.status and bad.boxes == [(10, 10, 30, 30)]


def test_a_bad_image_costs_only_its_own_answer(detector):
    images = ["gone.png", cloth(50) * np.uint16(16), cloth(50), cloth(50)[:1, :1]]
    gone, deeper, good, speck = detector.assess(images)
    assert [each.status for each in (gone, deeper, good)] == ["error", "unfamiliar", "ok"]
    assert "gone.png" in gone.reason and "bit" in deeper.reason and gone.heat_map is None
    assert speck.heat_map.shape == (1, 1)
    with pytest.raises(et.InputError, match=r"gone\.png"):
        detector.predict(images)


def test_a_saved_model_gives_the_same_answers_and_damage_is_told(detector, tmp_path):
    detector.save(path := tmp_path / "a.model")
    before, after = (model.assess([stained(cloth(50))])[0] for model in (detector, et.load(path)))
    assert (before.score, before.boxes) == (after.score, after.boxes)
    assert path.stat().st_size < 2e6

    saved = read_model(path)
    saved.state["scorers"][0]["axes"].pop()
    write_model(path, saved.task, saved.parameters, saved.state)
    with pytest.raises(et.InputError, match="damaged"):
        et.load(path)


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ({"false_alarms": 5}, {}, "false_alarms"),
        ({"recipe": "mr4"}, {}, "deep or entropy"),
        ({}, {"y": [0, 1]}, "good images alone"),
        ({"threshold": 0}, {}, "a score above 0"),
        ({"min_size": "big"}, {}, "min_size"),
        ({}, {"defective": [cloth(9)], "kinds": ["a", "b"]}, "as long as `defective`"),
        ({}, {"defective": [cloth(9)], "defect_masks": [np.ones((5, 5))]}, "its defect mask has"),
        ({}, {"defective": [cloth(1)]}, "the same image is good"),
        ({}, {"groups": [1]}, "2 images but 1 groups"),
        ({}, {"X": [cloth(0)[:4, :4]]}, "too few"),
    ],
)
def test_mistakes_are_refused(settings, arguments, message):
    with pytest.raises(et.InputError, match=message):
        et.DefectDetector(**{"recipe": "entropy"} | settings).fit(**{"X": cloths(2)} | arguments)


def test_defects_may_come_from_a_data_frame_and_a_paint_program():
    flawed = [stained(cloth(50)), stained(cloth(51))]
    inside = flawed[0] != cloth(50)

    def trained(mask, empty):
        shown = {"defective": flawed, "defect_masks": [mask, empty], "kinds": ["stain", empty]}
        detector = et.DefectDetector("entropy").fit(cloths(4), **shown)
        return detector.model_.known.kinds, detector.assess(flawed[1:])[0].score

    expected = trained(inside, None)
    assert trained(np.where(inside, 1, np.nan), np.nan) == expected
    assert trained(PIL.Image.fromarray(inside).convert("RGBA"), None) == expected
