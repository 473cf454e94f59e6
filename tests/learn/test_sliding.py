import numpy as np
from scenes import agreement
from textures import photograph, tiles

import entrotex as et
from entrotex.arrays.blocks import apply_operator
from entrotex.arrays.image import Image
from entrotex.learn.class_maps.operators import ClassMap
from entrotex.learn.classify.sliding import SlidingClassifier
from entrotex.learn.inputs.picture import Conversion


def test_a_classifier_maps_a_scene_alike_in_any_blocks():
    classifier = et.TextureClassifier("entropy").fit(*tiles(8, start=8))
    widths = {"gravel": 107, "brick": 120}
    scene = Image(np.hstack([photograph(name)[130:194, :width] for name, width in widths.items()]))
    truth = np.repeat([classifier.classes_.tolist().index(name) + 1 for name in widths], [107, 120])
    model = SlidingClassifier.of(classifier.model_).with_options({"probabilities": True})
    operator = ClassMap(model, Conversion((0,)), scene.shape, 2)
    classes, _, *probabilities = apply_operator(operator, scene, operator.block)
    assert agreement(classes, truth) > 0.85
    np.testing.assert_allclose(sum(probabilities), 1, atol=1e-5)
    np.testing.assert_allclose(
        apply_operator(operator, scene, (64, 100))[2:], probabilities, atol=1e-4
    )
