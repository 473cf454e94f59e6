"""The texture maps that can be asked for, as operators on blocks."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Protocol

import numpy as np

from entrotex.arrays.blocks import Block
from entrotex.arrays.image import Image
from entrotex.arrays.quantization import DEFAULT_LEVELS, Quantization
from entrotex.arrays.tiling import Window
from entrotex.measures.family import Measure
from entrotex.texture.entropy_map import MAX_WINDOW, entropy_map
from entrotex.texture.glcm import features as glcm
from entrotex.texture.glcm.maps import MAX_PAIRS, glcm_map
from entrotex.workflows.bands import Band, one_band

Radius = int | tuple[int, ...]


class WindowMaps(Protocol):
    """Some maps of one band, with all their settings but the bins."""

    @property
    def names(self) -> Sequence[str]: ...

    @property
    def default_levels(self) -> int: ...

    def record(self) -> dict[str, Any]:
        """The settings, for an output's metadata."""

    def window(self, image: Image) -> Window:
        """The window, if the settings suit this image."""

    def __call__(self, grey: Image, bins: Quantization, workers: int) -> list[np.ndarray]: ...


@dataclass(frozen=True)
class EntropyMap:
    """`entropy_map`, with these arguments."""

    radius: Radius = 2
    measure: str = "shannon"
    q: float = 2.0
    border: str = "shrink"
    default_levels = DEFAULT_LEVELS

    def __post_init__(self) -> None:
        Measure(self.measure, self.q)

    @property
    def names(self) -> Sequence[str]:
        return [self.measure]

    def record(self) -> dict[str, Any]:
        return {"map": "entropy", "radius": self.radius, "border": self.border, "q": self.q}

    def window(self, image: Image) -> Window:
        return Window.checked(self.radius, self.border, image, MAX_WINDOW)

    def __call__(self, grey: Image, bins: Quantization, workers: int) -> list[np.ndarray]:
        return [entropy_map(grey, **asdict(self), **bins.keywords(), workers=workers)]


@dataclass(frozen=True)
class FeatureMaps:
    """`glcm_map`, with these arguments."""

    features: Sequence[str]
    radius: Radius = 3
    offsets: Any = None
    aggregation: str = "averaged"
    q: float = 2.0
    border: str = "shrink"
    default_levels = glcm.DEFAULT_LEVELS

    @property
    def names(self) -> Sequence[str]:
        return list(glcm.select_features(self.features, self.q, 2.0, False))

    def record(self) -> dict[str, Any]:
        return {"map": "glcm", **asdict(self), "features": None}

    def window(self, image: Image) -> Window:
        return Window.checked(self.radius, self.border, image, MAX_PAIRS)

    def __call__(self, grey: Image, bins: Quantization, workers: int) -> list[np.ndarray]:
        return list(glcm_map(grey, **asdict(self), **bins.keywords(), workers=workers).values())


@dataclass(frozen=True)
class TextureOperator:
    """Each of the `maps` of each band of each frame, in that order from the inside out."""

    maps: Sequence[WindowMaps]
    bins: dict[Band, Quantization]
    names: Sequence[str]
    halo: tuple[int, ...]
    workers: int = 1

    def __call__(self, block: Block) -> list[np.ndarray]:
        layers = []
        for _, frame in block.image.frames():
            for band, bins in self.bins.items():
                grey = one_band(frame, band)
                layers += [layer for maps in self.maps for layer in maps(grey, bins, self.workers)]
        return layers
