"""Paper A's two branches: a frozen network on the image, and on its local Tsallis entropy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from entrotex.errors import InputError
from entrotex.learn.extractors.base import NetworkExtractor
from entrotex.learn.inputs.picture import Picture
from entrotex.networks.loading import load_last_layer

if TYPE_CHECKING:
    from entrotex.networks.pytorch.network import LastLayer


@dataclass(frozen=True)
class ImageBranch(NetworkExtractor):
    """The layer before the network's classifier (fc7 in VGG), for the whole image."""

    def load(self) -> "LastLayer":
        return load_last_layer(self.backbone, self.settings)

    def columns(self) -> dict[str, list[str]]:
        return {self.title: [f"{self.title}, unit {i}" for i in range(self.load().width)]}

    @property
    def title(self) -> str:
        return "image"

    def __call__(self, pictures: Sequence[Picture]) -> np.ndarray:
        size = self.load().input_size[::-1]
        resized = [
            self.shown(picture).resize(size, Image.Resampling.BICUBIC) for picture in pictures
        ]
        return self.load()(np.stack([np.atleast_3d(np.array(im)) for im in resized]))

    def shown(self, picture: Picture) -> Image.Image:
        return picture.image


@dataclass(frozen=True)
class EntropyBranch(ImageBranch):
    """The same layer, for the image's map of local Tsallis entropy.

    The paper gives no radius, bin width, border or scaling. With `power_sum` the map is its
    eq. 8 as printed, the sum of counts to the power q. `scaling` divides by the "largest"
    possible value, or stretches each map from its "min-max".
    """

    q: float = 1.5
    radius: int = 2
    bin_width: int = 8
    power_sum: bool = False
    scaling: str = "largest"

    def __post_init__(self) -> None:
        if self.power_sum and self.q == 1:
            raise InputError("the power sum is constant at q = 1; choose another q")
        if self.scaling not in ("largest", "min-max"):
            raise InputError(f"scaling is {self.scaling!r}; use 'largest' or 'min-max'")

    @property
    def title(self) -> str:
        return f"entropy q={self.q:g}"

    def shown(self, picture: Picture) -> Image.Image:
        from entrotex.measures.distributions import entropy
        from entrotex.texture.entropy_map import entropy_map

        # Before any resizing, because interpolation changes local histograms.
        values = entropy_map(
            picture.grey,
            radius=self.radius,
            measure="tsallis",
            q=self.q,
            border="symmetric",
            bin_width=self.bin_width,
            value_range=(0, 255),
            mask=picture.valid,
            workers=1,
        )
        cells = min((2 * self.radius + 1) ** 2, -(-256 // self.bin_width))
        low, high = 0.0, float(entropy(np.ones(cells), "tsallis", self.q))
        if self.power_sum:  # Up to the constant factor N**q, which the scaling removes.
            values, high = 1 - (self.q - 1) * values, max(1.0, cells ** (1 - self.q))
        if self.scaling == "min-max":
            low, high = np.nanmin(values), np.nanmax(values)
        scaled = np.nan_to_num(255 * (values - low) / ((high - low) or 1))
        return Image.fromarray(scaled.astype(np.float32))
