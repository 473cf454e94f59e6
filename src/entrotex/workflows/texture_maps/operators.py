"""The texture maps that can be asked for, as operators on blocks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from entrotex.arrays.blocks import Block
from entrotex.arrays.image import Image
from entrotex.arrays.quantization import Quantization
from entrotex.arrays.tiling import Window
from entrotex.arrays.validity import values_or_nan
from entrotex.arrays.value_range import Range
from entrotex.measures.family import Measure
from entrotex.texture.entropy_map import MAX_WINDOW, entropy_map
from entrotex.texture.maps import (
    DEFAULT_RADIUS,
    MAX_LEVELS,
    checked_window,
    fill_outside,
    map_features,
)
from entrotex.texture.preparation.discretisation import bins_for
from entrotex.texture.preparation.pipeline import Preparation
from entrotex.texture.preparation.resegmentation import masked_to
from entrotex.texture.settings import TextureSettings
from entrotex.workflows.bands import Band, one_band

Radius = int | tuple[int, ...]


@dataclass(frozen=True)
class EntropyMap:
    """`entropy_map`. Of `texture` it takes the order, the bins and the preparation."""

    radius: Radius = 2
    measure: str = "shannon"
    border: str = "shrink"
    texture: TextureSettings = TextureSettings()

    def __post_init__(self) -> None:
        Measure(self.measure, self.texture.q)

    @property
    def names(self) -> Sequence[str]:
        return [self.measure]

    def record(self) -> dict[str, Any]:
        used = ["q", "percentiles", "range_from", "z_score", "resample", "resegment", "outliers"]
        used += ["interpolation", "filter"] if self.texture.resample else ["filter"]
        settings = {name: getattr(self.texture, name) for name in used}
        return {"map": "entropy", "radius": self.radius, "border": self.border, **settings}

    def window(self, image: Image) -> Window:
        return Window.checked(self.radius, self.border, image, MAX_WINDOW)

    def bins(self, span: Range | None) -> Quantization:
        if self.texture.bin_width:
            return bins_for(span, self.texture)
        return Quantization.spanning(span, self.texture.binning)

    def __call__(self, grey: Image, bins: Quantization, workers: int) -> list[np.ndarray]:
        arguments = self.radius, self.measure, self.texture.q, self.border, workers
        return [entropy_map(grey, *arguments, **bins.keywords())]


@dataclass(frozen=True)
class FeatureMaps:
    """`texture_map`."""

    texture: TextureSettings
    radius: Radius | None = None
    border: str = "shrink"

    @property
    def names(self) -> Sequence[str]:
        return self.texture.columns

    def record(self) -> dict[str, Any]:
        families = dict.fromkeys(column.family.name for column in self.texture.chosen())
        usual = self.texture.pyradiomics["kernelRadius"] if self.texture.params else DEFAULT_RADIUS
        radius = usual if self.radius is None else self.radius
        window = {"map": " ".join(families), "radius": radius, "border": self.border}
        return window | self.texture.record() | dict.fromkeys(["families", "features", "params"])

    def window(self, image: Image) -> Window:
        return checked_window(image, self.texture, self.radius, self.border)

    def bins(self, span: Range | None) -> Quantization:
        return bins_for(span, self.texture, MAX_LEVELS)

    def __call__(self, grey: Image, bins: Quantization, workers: int) -> list[np.ndarray]:
        voxel = Preparation(grey, self.texture).voxel
        maps = map_features(grey, self.texture, self.window(grey), bins, workers, voxel)
        return list(maps.values())


@dataclass(frozen=True)
class Response:
    """The values themselves, as `texture` prepares and filters them."""

    texture: TextureSettings
    names = ("response",)

    def record(self) -> dict[str, Any]:
        unused = dict.fromkeys(["radius", "border", "q"])
        return EntropyMap(texture=self.texture).record() | unused | {"map": "response"}

    def window(self, image: Image) -> Window:
        return Window((0,) * len(image.shape), "shrink")

    def __call__(self, grey: Image, bins: None, workers: int) -> list[np.ndarray]:
        return [values_or_nan(*grey.read(grey.core))]


Maps = EntropyMap | FeatureMaps | Response


class BandMaps(NamedTuple):
    """Some maps of one band, with the `limits` outside which its values are excluded, if any."""

    band: Band
    maps: Sequence[Maps]
    limits: Range | None
    bins: Any


@dataclass(frozen=True)
class TextureOperator:
    """The maps of each band of each frame. Beyond the `centres`, they get PyRadiomics' value."""

    bands: Sequence[BandMaps]
    names: Sequence[str]
    halo: tuple[int, ...]
    centres: np.ndarray | None = None
    workers: int = 1

    def __call__(self, block: Block) -> list[np.ndarray]:
        layers = []
        for _, frame in block.image.frames():
            for band, all_maps, limits, bins in self.bands:
                grey = one_band(frame, band)
                grey = grey if limits is None else masked_to(grey, limits)
                layers += [layer for maps in all_maps for layer in maps(grey, bins, self.workers)]
        if self.centres is not None:
            for layer in layers:
                fill_outside(layer, self.centres[block.region], self.bands[0].maps[0].texture)
        return layers
