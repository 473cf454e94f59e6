"""Paint strokes, see the classes, correct them where the model is unsure, and save the model."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import napari
import numpy as np
from magicgui.widgets import CheckBox, ComboBox, LineEdit, PushButton, Select
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QFileDialog
from scipy.ndimage import maximum_filter, uniform_filter

from entrotex.errors import InputError
from entrotex.learn.segment.model import SegmenterModel
from entrotex.learn.segment.recipe import RECIPES
from entrotex.learn.segment.session import Session
from entrotex.napari.panel import FIRST_AXES, Panel, image_of, placement
from entrotex.progress import Monitor

BRUSH = 5
PAUSE = 100  # Milliseconds without a change, after which the strokes are looked at
PATCH = 25  # The side in pixels of the least sure patch, which is about that of a short stroke
RESULTS = ("classes", "unfamiliar", "uncertainty")


@dataclass(frozen=True)
class _Request:
    """What the widget showed when training was asked for. `slice` is the one in view."""

    layers: list[Any]
    first_axis: str
    recipe: str
    names: list[str]
    strokes: np.ndarray
    colours: Any
    slice: int

    @property
    def key(self) -> tuple:
        """What the image's features depend on."""
        arrays = [id(layer.data) for layer in self.layers]
        first = self.layers[0]
        return arrays, [*first.scale], first.units, self.first_axis, self.recipe


class SegmentWidget(Panel):
    """Trains after every change to the strokes."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        self.channels = Select(label="With channels", choices=self._other_channels)
        self.channels.tooltip = "Further layers that make one image with it"
        self.channels.max_height = 70
        self.first_axis = ComboBox(label="First axis", choices=FIRST_AXES)
        self.first_axis.tooltip = "What the planes of a stack are. Only slices inform each other."
        self.strokes = self.layer_choice("Strokes", napari.layers.Labels)
        self.new = PushButton(text="New strokes")
        self.classes = LineEdit(label="Names", tooltip="Of the classes 1, 2, …, with commas")
        self.recipe = ComboBox(label="Recipe", choices=RECIPES)
        self.live = CheckBox(text="Train after every stroke", value=True)
        self.train = PushButton(text="Train")
        self.least_sure = PushButton(text="Go to the least sure place", enabled=False)
        self.save = PushButton(text="Save model…", enabled=False)
        self.extend([self.image, self.channels, self.first_axis, self.strokes, self.new])
        self.extend([self.classes, self.recipe, self.live, self.train, self.least_sure])
        self.extend([self.save, self.status])

        self._session: tuple[tuple, list[Any], Session] | None = None
        self._trained: SegmenterModel | None = None
        self._learned: np.ndarray | None = None
        self._ring: Any = None
        self._pause = QTimer(self.native)
        self._pause.setSingleShot(True)
        self._pause.timeout.connect(self._train_if_changed)
        self.new.clicked.connect(self._add_strokes)
        self.train.clicked.connect(self._train)
        self.least_sure.clicked.connect(self._go_to_ring)
        self.save.clicked.connect(self._save)
        self.image.changed.connect(self._choose_channels)
        self.strokes.changed.connect(self._watch)
        self.viewer.layers.events.inserted.connect(self._add_channel)
        self.classes.native.editingFinished.connect(self._retrain)
        for choice in (self.channels, self.first_axis, self.recipe):
            choice.changed.connect(self._retrain)
        self._choose_channels()
        self._watch()
        self.say("Press New strokes, and paint each class with a label of its own.")

    @property
    def is_idle(self) -> bool:
        return not (self.is_busy or self._pause.isActive())

    def _other_channels(self, _: Any = None) -> list[tuple[str, Any]]:
        """The layers of one band that lie on the image's grid."""

        def grid(layer: Any) -> list:
            return [*layer.level_shapes[0], *layer.scale, *layer.translate, layer.rgb]

        if (image := self.image.value) is None or image.rgb:
            return []
        others = (layer for layer in self.own_layers(napari.layers.Image) if layer is not image)
        return [(layer.name, layer) for layer in others if grid(layer) == grid(image)]

    def _choose_channels(self) -> None:
        self.channels.reset_choices()
        self.channels.value = [*filter(self._is_channel, self.channels.choices)]

    def _add_channel(self, event: Any) -> None:
        self.channels.reset_choices()
        if event.value in self.channels.choices and self._is_channel(event.value):
            self.channels.value = [*self.channels.value, event.value]

    def _is_channel(self, layer: Any) -> bool:
        """napari splits an image into layers that add up, all but the first, from one source."""
        blendings = {layer.blending, self.image.value.blending}
        is_split = "additive" in blendings and blendings <= {"additive", "translucent_no_depth"}
        return is_split and layer.source.path == self.image.value.source.path

    def _add_strokes(self) -> None:
        if (layer := self.image.value) is None:
            return self.say("Open an image first.")
        has_bands = self.first_axis.value == "bands" and not layer.rgb and layer.ndim > 2
        shape = tuple(layer.level_shapes[0])[has_bands : layer.ndim]
        empty = np.zeros(shape, np.uint8)
        strokes = self.viewer.add_labels(empty, name="strokes", **placement(layer, len(shape)))
        strokes.mode, strokes.brush_size, strokes.opacity = "paint", BRUSH, 1
        self.strokes.reset_choices()
        self.strokes.value = strokes
        return None

    def _watch(self) -> None:
        """Undo and redo have no event of their own, but they redraw the layer."""
        if (layer := self.strokes.value) is not None:
            for event in (layer.events.paint, layer.events.set_data, layer.events.reload):
                event.connect(self._restart_pause)

    def _restart_pause(self) -> None:
        if self.live.value:
            self._pause.start(PAUSE)

    def _retrain(self) -> None:
        self._learned = None
        self._restart_pause()

    def _train_if_changed(self) -> None:
        if (layer := self.strokes.value) is None:
            return
        painted = np.asarray(layer.data)
        if painted.any() if self._learned is None else not np.array_equal(painted, self._learned):
            self._train()

    def _train(self) -> None:
        image, strokes = self.image.value, self.strokes.value
        if image is None or strokes is None:
            return self.say("Choose an image and its strokes first.")
        # In the viewer's order, which is the file's, so that the model suits the file.
        layers = [each for each in self.viewer.layers if each in (image, *self.channels.value)]
        names = [name.strip() for name in self.classes.value.split(",") if name.strip()]
        self._learned = np.array(strokes.data)
        at = sum(strokes.world_to_data(self.viewer.dims.point)[:-2])
        choices = self.first_axis.value, self.recipe.value
        request = _Request(layers, *choices, names, self._learned, strokes.colormap, round(at))
        self.say("Training…")
        return self.start(partial(self._job, request))

    def _job(self, request: _Request, monitor: Monitor) -> Iterator[Callable[[], Any]]:
        """The slice in view comes first, and then ever farther ones."""
        layer, shape = request.layers[0], request.strokes.shape
        try:
            session = self._session_for(request)
            trained = session.train(request.strokes, dict(enumerate(request.names, 1)), monitor)
        except InputError:
            yield partial(self._forget, layer)
            raise
        yield partial(self._keep, trained)

        maps = [np.zeros(shape, kind) for kind in (trained.legend.dtype, np.uint8, np.uint8)]
        patches = []
        # All but one of the leading axes have length 1, so a slice's indices add up to its own.
        for where in sorted(np.ndindex(shape[:-2]), key=lambda at: abs(sum(at) - request.slice)):
            found = session.map(trained, sum(where), monitor)
            for whole, part in zip(maps, (*found[:2], 100 * found.uncertainty), strict=True):
                whole[where] = part
            doubt, place = _least_sure(found.uncertainty, request.strokes[where])
            patches.append((doubt, (*where, *place)))
            yield partial(self._show, layer, request.colours, *maps)
        yield partial(self._show_ring, layer, max(patches)[1])
        counts = [np.count_nonzero(maps[0] == value) for value in trained.legend.values]
        shares = zip(trained.legend.names, np.divide(counts, sum(counts)), strict=True)
        yield partial(self.say, *(f"{name}: {share:.1%}" for name, share in shares))

    def _session_for(self, request: _Request) -> Session:
        if not self._session or self._session[0] != request.key:
            self._session = None  # Its features are large.
            image = image_of(request.layers[0], request.first_axis, request.layers[1:])
            arrays = [layer.data for layer in request.layers]  # Kept, or their ids could recur.
            self._session = request.key, arrays, Session(image, request.recipe)
        return self._session[2]

    def _keep(self, trained: SegmenterModel) -> None:
        self._trained, self.save.enabled = trained, True

    def _forget(self, layer: Any) -> None:
        """No map or model outlives the strokes that it came from."""
        self._trained, self.save.enabled, self.least_sure.enabled = None, False, False
        for kind in RESULTS:
            if result := self.result(f"{layer.name}: {kind}"):
                result.data = np.zeros_like(result.data)
        if self._ring:
            self._ring.visible = False

    def _show(self, layer: Any, colours: Any, *maps: np.ndarray) -> None:
        fading = napari.utils.Colormap([[1, 1, 1, 0], [1, 1, 1, 1]], name="clear to white")
        looks: list[tuple[str, dict[str, Any]]] = [
            ("labels", {"colormap": colours, "opacity": 0.4}),
            ("labels", {"visible": False}),
            ("image", {"colormap": fading, "contrast_limits": (0, 100), "rgb": False}),
        ]
        for name, values, (kind, look) in zip(RESULTS, maps, looks, strict=True):
            self.show_layer(kind, f"{layer.name}: {name}", values, layer, **look)

    def _show_ring(self, layer: Any, place: tuple[int, ...]) -> None:
        look = {"size": 2 * PATCH, "face_color": "transparent", "border_color": "yellow"}
        name, points = f"{layer.name}: least sure", np.array([place])
        self._ring = self.show_layer("points", name, points, layer, border_width=0.08, **look)
        self._ring.visible = self.least_sure.enabled = True

    def _go_to_ring(self) -> None:
        """In whichever plane the user looks at."""
        dims, place = self.viewer.dims, self._ring.data_to_world(self._ring.data[0])
        dims.set_point(range(dims.ndim - len(place), dims.ndim), place)
        self.viewer.camera.center = tuple(dims.point[axis] for axis in dims.displayed)

    def _save(self) -> None:
        path, _ = QFileDialog.getSaveFileName(self.native, "Save model", "", "Models (*.model)")
        if path and self._trained:
            try:
                self._trained.save(path)
                self.say(f"Saved {path}.")
            except InputError as error:
                self.say(error)


def _least_sure(uncertainty: np.ndarray, strokes: np.ndarray) -> tuple[float, tuple[int, ...]]:
    """The greatest mean uncertainty of a patch that has no stroke yet, and the patch's centre.

    Every border is unsure along a thin line, which adds little to a patch.
    """
    means = uniform_filter(uncertainty, PATCH, mode="constant")
    means[maximum_filter(strokes > 0, PATCH)] = 0
    return float(means.max()), tuple(map(int, np.unravel_index(means.argmax(), means.shape)))
