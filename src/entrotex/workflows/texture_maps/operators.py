"""The texture maps that can be asked for, as operators on blocks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from entrotex.arrays.blocks import Block
from entrotex.arrays.image import Image
from entrotex.arrays.quantization import Quantization
from entrotex.arrays.tiling import Window
from entrotex.arrays.value_range import Range
from entrotex.measures.family import Measure
from entrotex.texture.entropy_map import MAX_WINDOW, entropy_map
from entrotex.texture.maps import MAX_LEVELS, checked_window, map_features
from entrotex.texture.preparation.discretisation import bins_for
from entrotex.texture.preparation.pipeline import Grid
from entrotex.texture.preparation.resegmentation import masked_to
from entrotex.texture.settings import TextureSettings
from entrotex.workflows.bands import Band, one_band

Radius = int | tuple[int, ...]


class WindowMaps(Protocol):
    """Some maps of one band."""

    @property
    def texture(self) -> TextureSettings:
        """How the band is prepared and binned."""

    @property
    def names(self) -> Sequence[str]: ...

    def record(self) -> dict[str, Any]:
        """The settings, for an output's metadata."""

    def window(self, image: Image) -> Window:
        """The window, if the settings suit this image."""

    def bins(self, span: Range | None, texture: TextureSettings) -> Quantization: ...

    def __call__(self, grey: Image, bins: Quantization, workers: int) -> list[np.ndarray]: ...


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
        used = ("q", "percentiles", "range_from", "resample", "resegment", "outliers")
        used += ("interpolation",) if self.texture.resample else ()  # type: ignore[assignment]
        settings = {name: getattr(self.texture, name) for name in used}
        return {"map": "entropy", "radius": self.radius, "border": self.border, **settings}

    def window(self, image: Image) -> Window:
        return Window.checked(self.radius, self.border, image, MAX_WINDOW)

    def bins(self, span: Range | None, texture: TextureSettings) -> Quantization:
        if texture.bin_width:
            return bins_for(span, texture)
        return Quantization.spanning(span, texture.binning)

    def __call__(self, grey: Image, bins: Quantization, workers: int) -> list[np.ndarray]:
        arguments = self.radius, self.measure, self.texture.q, self.border, workers
        return [entropy_map(grey, *arguments, **bins.keywords())]


@dataclass(frozen=True)
class FeatureMaps:
    """`texture_map`."""

    texture: TextureSettings
    radius: Radius = 3
    border: str = "shrink"

    @property
    def names(self) -> Sequence[str]:
        return self.texture.columns

    def record(self) -> dict[str, Any]:
        families = dict.fromkeys(column.family.name for column in self.texture.chosen())
        window = {"map": " ".join(families), "radius": self.radius, "border": self.border}
        return window | self.texture.record() | {"families": None, "features": None}

    def window(self, image: Image) -> Window:
        return checked_window(image, self.texture, self.radius, self.border)

    def bins(self, span: Range | None, texture: TextureSettings) -> Quantization:
        return bins_for(span, texture, MAX_LEVELS)

    def __call__(self, grey: Image, bins: Quantization, workers: int) -> list[np.ndarray]:
        volume = Grid(grey, TextureSettings()).voxel_volume
        maps = map_features(grey, self.texture, self.window(grey), bins, workers, volume)
        return list(maps.values())


class BandLevels(NamedTuple):
    """The `limits` outside which a band's values are excluded, if any, and the others' bins."""

    limits: Range | None
    bins: Quantization


@dataclass(frozen=True)
class TextureOperator:
    """Each of the `maps` of each band of each frame, in that order from the inside out."""

    maps: Sequence[WindowMaps]
    bands: Mapping[Band, BandLevels]
    names: Sequence[str]
    halo: tuple[int, ...]
    workers: int = 1

    def __call__(self, block: Block) -> list[np.ndarray]:
        layers = []
        for _, frame in block.image.frames():
            for band, (limits, bins) in self.bands.items():
                grey = within(one_band(frame, band), limits)
                layers += [layer for maps in self.maps for layer in maps(grey, bins, self.workers)]
        return layers


def within(grey: Image, limits: Range | None) -> Image:
    return grey if limits is None else masked_to(grey, limits)
