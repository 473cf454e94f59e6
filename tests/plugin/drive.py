"""Use the plugin in a real napari, as a person would. Run by test_plugin.py, in an empty folder."""

import threading
import time
from unittest.mock import patch

import napari
import numpy as np
import tifffile
from qtpy.QtWidgets import QApplication, QFileDialog
from scenes import agreement, scene

import entrotex as et
from entrotex.learn.segment.session import Session


def wait_for(widget):
    deadline = time.monotonic() + 300
    while not getattr(widget, "is_idle", not widget.is_busy):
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
        deadline = time.monotonic() + 60
        while not widget.is_busy:
            assert time.monotonic() < deadline
            QApplication.processEvents()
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

    # Undo and redo are followed, and merely redrawing the strokes trains nothing.
    for step, classes in ((strokes.undo, {1, 2}), (strokes.redo, {1, 2, 3})):
        step(), step()
        wait_for(widget)
        assert set(np.unique(result.data)) == classes
    np.testing.assert_array_equal(result.data, expected)
    with patch.object(Session, "train") as training:
        strokes.refresh()
        wait_for(widget)
    assert not training.called

    uncertainty = viewer.layers["wall: uncertainty"].data
    assert uncertainty[result.data != truth].mean() > 3 * uncertainty[result.data == truth].mean()
    (ring,) = viewer.layers["wall: least sure"].data.astype(int)
    patch_there = tuple(slice(max(at - 12, 0), at + 13) for at in ring)
    assert uncertainty[patch_there].mean() > 3 * uncertainty.mean()
    assert not strokes.data[patch_there].any()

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

    # Microscopes' files often have further axes of length 1.
    widget.image.value = viewer.add_image(stack.data[:, None], name="film")
    widget.new.native.click()
    for label, left in ((1, 20), (2, 180), (3, 340)):
        stroke(widget.strokes.value, label, (1, 0, 20, left), (1, 0, 80, left + 120))
    wait_for(widget)
    classes = viewer.layers["film: classes"].data
    np.testing.assert_array_equal(classes[:, 0], viewer.layers["stack: classes"].data)

    # With one class left, there is no map and no model to save.
    widget.strokes.value.undo(), widget.strokes.value.undo()
    wait_for(widget)
    assert not viewer.layers["film: classes"].data.any() and not widget.save.enabled
    viewer.close()


def channels_of_a_volume():
    """Each channel alone tells only two of three classes apart. They are painted from the side."""
    viewer = napari.Viewer()
    viewer.window.resize(1280, 720)
    _, widget = viewer.window.add_plugin_dock_widget("entrotex", "Segment by texture")
    widget.recipe.value = "entropy"
    z, _, x = np.indices((12, 64, 96))
    truth = 1 + (np.hypot(3 * (z - 6), x - 25) < 14) + 2 * (np.hypot(3 * (z - 6), x - 70) < 14)
    noise = np.random.default_rng(0).normal(0, 12, (*truth.shape, 2))
    volume = (80 + 60 * np.stack([truth == 2, truth == 3], axis=-1) + noise).astype(np.uint8)
    red, green = viewer.add_image(volume, channel_axis=-1, name=["red", "green"], scale=(3, 1, 1))
    red.units = green.units = ("um",) * 3
    viewer.add_image(volume[..., 0], name="unrelated", visible=False, scale=(3, 1, 1), units="um")
    assert widget.image.value is red and widget.channels.value == [green]

    widget.new.native.click()
    strokes = widget.strokes.value
    viewer.dims.order = (1, 0, 2)
    viewer.dims.set_current_step(1, 30)
    strokes.brush_size = 3
    for label, left in ((1, 48), (1, 4), (2, 25), (3, 70)):
        stroke(strokes, label, (4, 30, left), (8, 30, left))
    wait_for(widget)
    assert np.unique(np.nonzero(strokes.data)[1]).tolist() == [30]
    viewer.reset_view()
    viewer.screenshot("volume.png", canvas_only=False, flash=False)
    assert (viewer.layers["red: classes"].data == truth).mean() > 0.8, widget.status.value

    widget.least_sure.native.click()
    assert viewer.dims.current_step[1] == viewer.layers["red: least sure"].data[0, 1]
    with patch.object(QFileDialog, "getSaveFileName", return_value=("volume.model", "")):
        widget.save.native.click()
    metadata = {"axes": "ZCYX", "spacing": 3, "unit": "um"}
    planes = np.moveaxis(volume, -1, 1)
    tifffile.imwrite("volume.tif", planes, imagej=True, resolution=(1, 1), metadata=metadata)
    (mapped,) = et.load("volume.model").predict(["volume.tif"])
    assert (mapped == viewer.layers["red: classes"].data).mean() > 0.999

    as_volume = viewer.layers["red: uncertainty"].data
    widget.first_axis.value = "times"
    wait_for(widget)
    assert widget.save.enabled, widget.status.value
    assert viewer.layers["red: uncertainty"].data is not as_volume
    viewer.close()


if __name__ == "__main__":
    main()
    channels_of_a_volume()
