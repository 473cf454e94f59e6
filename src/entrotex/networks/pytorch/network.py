"""The layers of timm's models."""

import threading
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, repeat

import numpy as np
import timm
import torch

from entrotex.networks.network import Network, Tokens
from entrotex.networks.pytorch.model import TimmModel
from entrotex.networks.settings import NetworkSettings


def open_network(name: str, settings: NetworkSettings) -> Network:
    plain = timm.models.is_model_in_modules(name, ["vision_transformer"])
    return Transformer(name, settings) if plain else FeatureMaps(name, settings)


class TimmNetwork(Network):
    """Whose batches go to a GPU whole, and to a CPU image by image."""

    device: str

    @abstractmethod
    def forward(self, batch: np.ndarray, layers: Sequence[int]) -> list[list[Tokens]]:
        """As `run`, with all the images in one tensor."""

    def run(self, batch: np.ndarray, layers: Sequence[int]) -> Iterator[Iterable[Tokens]]:
        parts = _batches(batch, self.device)
        return map(chain.from_iterable, zip(*(self.forward(p, layers) for p in parts), strict=True))


class Transformer(TimmNetwork):
    """A plain vision transformer, at any input size."""

    def __init__(self, name: str, settings: NetworkSettings) -> None:
        self._model = TimmModel(name, settings, dynamic_img_size=True)
        module = self._model.module
        self.step = module.patch_embed.patch_size[0]
        self.widths = [module.embed_dim] * len(module.blocks)
        self.has_class_token = module.has_class_token
        self.device = self._model.device

    def forward(self, batch: np.ndarray, layers: Sequence[int]) -> list[list[Tokens]]:
        outputs = []
        with self._model.running(batch) as tensor:
            blocks = self._model.module.forward_intermediates(
                tensor,
                list(layers),
                norm=True,
                stop_early=True,
                intermediates_only=True,
                return_prefix_tokens=self.has_class_token,
            )
            for index, block in zip(layers, blocks, strict=True):
                maps = block[0] if self.has_class_token else block  # The prefix tokens come second.
                is_summary = self.has_class_token and index == len(self.widths) - 1
                class_tokens = _array(block[1][:, 0]) if is_summary else repeat(None)
                outputs.append(list(map(Tokens, _array(maps.permute(0, 2, 3, 1)), class_tokens)))
        return outputs


class FeatureMaps(TimmNetwork):
    """Any other network from which timm can take feature maps."""

    step = 32

    def __init__(self, name: str, settings: NetworkSettings) -> None:
        self._name, self._settings = name, settings
        model = TimmModel(name, settings, features_only=True)
        every = list(range(len(model.module.feature_info)))
        self.widths = model.module.feature_info.channels(every)
        self.device = model.device
        if model.config.get("fixed_input_size"):
            self.fixed_size = model.config["input_size"][1:]
        # By default, a transformer gives only its last blocks.
        gives_all = model.module.feature_info.channels() == self.widths
        self._models = {every[-1]: model} if gives_all else {}
        self._cutting = threading.Lock()

    def forward(self, batch: np.ndarray, layers: Sequence[int]) -> list[list[Tokens]]:
        model = self._cut_after(layers[-1])
        channels_last = getattr(model.module, "output_fmt", None) == "NHWC"
        with model.running(batch) as tensor:
            maps = model.module(tensor)
            grids = (maps[i] if channels_last else maps[i].permute(0, 2, 3, 1) for i in layers)
            return [list(map(Tokens, _array(grid))) for grid in grids]

    def _cut_after(self, last: int) -> TimmModel:
        with self._cutting:
            if last not in self._models:
                options = {"features_only": True, "out_indices": tuple(range(last + 1))}
                self._models[last] = TimmModel(self._name, self._settings, **options)
            return self._models[last]


class LastLayer:
    """Gives what the network's own classifier would be given."""

    def __init__(self, name: str, settings: NetworkSettings) -> None:
        self._model = TimmModel(name, settings)
        self.input_size: tuple[int, int] = self._model.config["input_size"][1:]
        self.width: int = self._model.module.head_hidden_size

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        return np.vstack([self._forward(batch) for batch in _batches(pixels, self._model.device)])

    def _forward(self, batch: np.ndarray) -> np.ndarray:
        module = self._model.module
        with self._model.running(batch) as tensor:
            features = module.forward_head(module.forward_features(tensor), pre_logits=True)
            return _array(features.flatten(1))


def _batches(pixels: np.ndarray, device: str) -> list[np.ndarray]:
    """A CPU gains little by a batch, and rounds each size of batch differently."""
    return np.split(pixels, len(pixels) if device == "cpu" else 1)


def _array(tensor: torch.Tensor) -> np.ndarray:
    return tensor.float().contiguous().cpu().numpy()
