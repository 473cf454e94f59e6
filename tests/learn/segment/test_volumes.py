"""Neighbouring slices inform each other by their spacing, and times never do."""

import gc
import pickle
from copy import copy
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import tifffile
from scenes import agreement
from scipy import ndimage

import entrotex as et
from entrotex.arrays.blocks import apply_operator
from entrotex.arrays.image import Image
from entrotex.learn.class_maps.operators import ClassMap
from entrotex.learn.inputs.statistics import ImageStatistics
from entrotex.learn.segment.features import Features

_rng = np.random.default_rng(0)
TRUTH = 1 + (ndimage.gaussian_filter(_rng.standard_normal((40, 80, 96)), 5) > 0)
VOLUME = (90 + 24 * TRUTH + _rng.normal(0, 35, TRUTH.shape)).clip(0, 255).astype(np.uint8)


def spaced(values, distance=1.0):
    return Image(values, spacing=(distance, 1.0, 1.0), unit="µm")


def strokes_in(plane):
    strokes = np.zeros_like(TRUTH)
    strokes[plane] = TRUTH[plane]
    return strokes


@cache
def model():
    return et.TextureSegmenter("entropy").fit([spaced(VOLUME)], [strokes_in(np.s_[10::20, ::6])])


def test_close_slices_inform_each_other_and_distant_ones_do_not():
    close, distant = model().predict([spaced(VOLUME), spaced(VOLUME, 100)])
    np.testing.assert_array_equal(distant[:3], model().predict(list(VOLUME[:3])))
    assert agreement(close, TRUTH) > agreement(distant, TRUTH) + 0.02


def test_thick_slices_draw_each_others_maps_together():
    thick, alone = spaced(VOLUME[20:26], 12), copy(model())
    alone.model_ = replace(alone.model_, smoothing=alone.model_.smoothing._replace(vote=0))
    (voted,), (unvoted,) = model().predict([thick]), alone.predict([thick])
    assert agreement(voted[1:], voted[:-1]) > agreement(unvoted[1:], unvoted[:-1]) + 0.01


@pytest.mark.parametrize(("axes", "is_alone"), [("TYX", True), ("ZYX", False)])
def test_times_never_inform_each_other(axes, is_alone, tmp_path):
    metadata = {"axes": axes, "unit": "um", "spacing": 1}
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, VOLUME[:5], imagej=True, resolution=(1, 1), metadata=metadata)
    stack, alone = model().predict_proba([path, VOLUME[2]])
    assert np.allclose(stack[2], alone) == is_alone


@pytest.mark.parametrize("plane", [np.s_[:, 40, ::2], np.s_[:, ::2, 50]])
def test_strokes_may_lie_across_the_slices(plane):
    across = et.TextureSegmenter("entropy").fit([spaced(VOLUME)], [strokes_in(plane)])
    assert agreement(across.predict([spaced(VOLUME)])[0], TRUTH) > 0.85


@pytest.mark.parametrize("distance", [1, 3.5, 12])
def test_blocks_leave_no_seam_between_slices(distance):
    image = spaced(np.tile(VOLUME[:, :32, :32], (2, 1, 1)), distance)
    trained = model().model_.with_options({"probabilities": True})
    conversion = trained.profile.conversion(ImageStatistics.of(image))
    operator = pickle.loads(pickle.dumps(ClassMap.of(trained, conversion, image, 1)))
    expected = apply_operator(operator, image, image.shape, workers=1)
    layers = apply_operator(operator, image, (13, 32, 32), workers=2)
    np.testing.assert_array_equal(layers, expected)


def test_excluded_slices_lend_nothing():
    mask = np.broadcast_to(np.arange(12)[:, None, None] < 6, (12, 80, 96))
    whole, cut = model().predict_proba(
        [spaced(VOLUME[:12]), spaced(VOLUME[:6])], masks=[mask, None]
    )
    np.testing.assert_allclose(whole[:6], cut, atol=1e-5)
    assert np.isnan(whole[6:]).all()


def test_features_are_freed_without_the_garbage_collector():
    def alive():
        return sum(type(each) is Features for each in gc.get_objects())

    segmenter = model()
    gc.disable()
    try:
        before = alive()
        segmenter.predict([spaced(VOLUME[:3])])
        assert alive() == before
    finally:
        gc.enable()
