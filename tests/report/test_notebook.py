import gc
import pickle
import sys
import weakref
from dataclasses import replace

import numpy as np
import pytest
from browser import open_page  # noqa: F401
from IPython.core.formatters import DisplayFormatter
from made_files import picture
from saved_models import SAVED
from scenes import scene, strokes_on
from surfaces import cloth, cloths, stained
from textures import folder_of_tiles, tiles

import entrotex as et

MARKUP = "<img src=x onerror=alert(1)> $a^$"


@pytest.fixture
def show(tmp_path, open_page):  # noqa: F811
    """The text and the number of pictures of what IPython displays."""

    def shown(*things):
        parts = (DisplayFormatter().format(thing)[0]["text/html"] for thing in things)
        (page := tmp_path / "page.html").write_text(
            f"<meta charset=utf-8>{''.join(parts)}", "utf-8"
        )
        page = open_page(page)
        return page.inner_text("body"), page.locator("img").count()

    return shown


def test_a_classifier_its_answers_and_its_evaluation(show, tmp_path):
    images, labels = tiles(3)
    model = et.TextureClassifier("entropy").fit(images, [f"{each} {MARKUP}" for each in labels])
    model.save(tmp_path / "a.model")
    path = picture(tmp_path / "<b>.png", tiles(1, start=5)[0][1])
    answer, failure = model.assess([path, tmp_path / "<i>.png"])
    folder_of_tiles(tmp_path / "set", 4)
    evaluation = et.evaluate(tmp_path / "set", "entropy", repeats=2)
    text, pictures = show(et.load(tmp_path / "a.model"), answer, failure, evaluation)
    assert pictures == 3 and text.count(f"brick {MARKUP}") == 2
    for fact in ("3 classes", "<b>.png", "<i>.png", f"{answer.probability:.1%}"):
        assert fact in text
    assert f"Accuracy {evaluation.accuracy:.1%}" in text

    path.unlink()
    assert show(pickle.loads(pickle.dumps(answer)), replace(answer))[1] == 0


def test_a_segmenter_and_its_maps(show):
    image, truth = scene()
    model = et.TextureSegmenter("entropy")
    model.fit([image], [strokes_on(truth)], classes=[MARKUP, "b", "c"])
    plane, stack = model.assess([image, np.stack([image] * 5)])
    text, pictures = show(model, plane, stack)
    assert pictures == 3 and text.count(MARKUP) == 3
    assert f"{plane.shares['b']:.1%}" in text and "slice 3" in text

    # Excluded pixels count in no share.
    blank = np.ma.MaskedArray(np.zeros_like(image), truth > 1)
    assert "(hatched): 100.0%" in show(*model.assess([blank]))[0]


def test_a_detector_and_its_findings(show):
    model = et.DefectDetector("entropy", pixel_size="0.05mm").fit(cloths(5))
    bad, good = model.assess([stained(cloth(9)), cloth(1)])
    text, pictures = show(model, bad, good)
    assert pictures == 3 and "5 good images" in text and "0 defects" in text
    assert f"{bad.objects.rows()[0]['length']:.4g} mm long" in text


def test_before_fitting_a_model_shows_as_any_estimator():
    model = et.TextureClassifier("entropy")
    assert "TextureClassifier" in model._repr_html_()
    assert "TextureClassifier" in DisplayFormatter().format(model)[0]["text/html"]


def test_outside_a_notebook_an_answer_keeps_no_array_alive(monkeypatch):
    monkeypatch.delitem(sys.modules, "IPython")
    image, truth = scene()
    model = et.TextureSegmenter("entropy").fit([image], [strokes_on(truth)])
    (answer,), alive = model.assess([frame := image.copy()]), weakref.ref(frame)
    del frame
    gc.collect()
    assert alive() is None and "<img" in answer._repr_html_()


@pytest.mark.parametrize(
    "name",
    ["format1-entropy", *(f"format2-{t}-entropy" for t in ("classify", "segment", "defects"))],
)
def test_models_of_earlier_formats_and_their_answers_show_too(name):
    model = et.load(SAVED / f"{name}.model")
    assert "Input:" in model._repr_html_()
    assert "Status:" in model.assess([stained(cloth(9))])[0]._repr_html_()
