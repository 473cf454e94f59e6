"""A vision transformer's tokens, at a fixed number of pixels each."""

from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from entrotex.learn.extractors.dense.context import Context
from entrotex.learn.inputs.picture import Picture
from entrotex.networks.loading import load_network
from entrotex.networks.settings import DEFAULT_SETTINGS, NetworkSettings


@dataclass(frozen=True)
class Tokens(Context):
    """The tokens of some `layers`, counted from 0, side by side."""

    backbone: str
    layers: tuple[int, ...]
    settings: NetworkSettings = field(default=DEFAULT_SETTINGS, kw_only=True, compare=False)

    def describe(self, tile: Picture) -> np.ndarray:
        network = load_network(self.backbone, self.settings)
        size = [side // self.step * network.step for side in tile.image.size]
        pixels = np.asarray(tile.image.resize((size[0], size[1]), Image.Resampling.BICUBIC))
        return np.concatenate(network.grids(pixels[None], self.layers), axis=-1)[0]
