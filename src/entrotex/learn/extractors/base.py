"""What every feature extractor provides."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from entrotex.learn.inputs.picture import Picture

if TYPE_CHECKING:
    from entrotex.networks.network import Network


@dataclass(frozen=True)
class Extractor(ABC):
    """A frozen dataclass of plain settings, which are all that a model file or cache key needs.

    An extractor learns nothing, and is called from several threads at once.
    """

    @abstractmethod
    def columns(self) -> dict[str, list[str]]:
        """The features' names, in order, in named blocks that a head may weigh as wholes."""

    @abstractmethod
    def __call__(self, pictures: Sequence[Picture]) -> np.ndarray:
        """One row of finite features per picture."""


@dataclass(frozen=True)
class NetworkExtractor(Extractor):
    """An extractor that runs a frozen timm model."""

    backbone: str

    @abstractmethod
    def load(self) -> "Network":
        """The network, which is loaded once per process."""


def backbones_of(extractors: Sequence[Extractor]) -> list[str]:
    return [each.backbone for each in extractors if isinstance(each, NetworkExtractor)]
