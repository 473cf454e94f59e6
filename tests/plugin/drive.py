"""Use the plugin in a real napari, as a person would. Run by test_plugin.py, in an empty folder."""

import threading
import time
from unittest.mock import patch

import napari
import numpy as np
from qtpy.QtWidgets import QApplication, QFileDialog
from scenes import agreement, scene

import entrotex as et
from entrotex.learn.segment.session import Session


def wait_for(widget):
    deadline = time.monotonic() + 300
    while widget.is_busy:
        assert time.monotonic() < deadline
        QApplication.processEvents()
        time.sleep(0.01)


def stroke(layer, label, *points):
    with layer.block_history():
        for point in np.linspace(*points, 150):
            layer.paint(point, label)


def main():
    image, truth = scene(rows=300, width=160)
    viewer = napari.Viewer()
    viewer.window.resize(1280, 720)
    viewer.add_image(image, name="wall", scale=(2, 2))
    _, widget = viewer.window.add_plugin_dock_widget("entrotex", "Segment by texture")
    widget.recipe.value, widget.classes.value = "entropy", "brick, grass, gravel"
    widget.new.native.click()
    strokes = viewer.layers["strokes"]

    stroke(strokes, 1, (40, 30), (260, 130))
    wait_for(widget)
    assert "only the class 1" in widget.status.value and not widget.save.enabled

    # The window goes on while a model is trained: here, the training waits for the window.
    released, train = threading.Event(), Session.train

    def held(*arguments):
        assert released.wait(60)
        return train(*arguments)

    with patch.object(Session, "train", held):
        stroke(strokes, 2, (40, 190), (260, 290))
        QApplication.processEvents()
        assert widget.is_busy
        released.set()
        wait_for(widget)
    result = viewer.layers["wall: classes"]
    assert set(np.unique(result.data)) == {1, 2} and tuple(result.scale) == (2, 2)

    # Two corrections in quick succession both count, and the brush stays in the user's hand.
    stroke(strokes, 3, (40, 350), (140, 450))
    stroke(strokes, 3, (160, 450), (260, 350))
    wait_for(widget)
    assert agreement(result.data, truth) > 0.9 and "gravel: 3" in widget.status.value
    assert viewer.layers.selection.active is strokes and strokes.mode == "paint"
    (expected,) = et.TextureSegmenter("entropy").fit([image], [strokes.data]).predict([image])
    np.testing.assert_array_equal(result.data, expected)

    with patch.object(QFileDialog, "getSaveFileName", return_value=("wall.model", "")):
        widget.save.native.click()
    np.save("classes.npy", result.data)

    _, maps = viewer.window.add_plugin_dock_widget("entrotex", "Texture map")
    viewer.reset_view()
    viewer.screenshot("napari.png", canvas_only=False, flash=False)
    maps.feature.value = "contrast"
    maps.draw.native.click()
    wait_for(maps)
    contrast = viewer.layers["wall: contrast, radius 3"].data
    np.testing.assert_array_equal(contrast, et.glcm_map(image, 3)["contrast"])

    stack = viewer.add_image(np.array([image[:100], image[100:200]]), name="stack")
    widget.image.value = stack
    widget.new.native.click()
    for label, left in ((1, 20), (2, 180), (3, 340)):
        stroke(widget.strokes.value, label, (1, 20, left), (1, 80, left + 120))
    wait_for(widget)
    assert agreement(viewer.layers["stack: classes"].data[0], truth[:100]) > 0.8
    viewer.close()


if __name__ == "__main__":
    main()
