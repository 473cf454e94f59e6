"""The layers of timm's models."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np
import timm
import torch

from entrotex.networks.network import Network, Tokens
from entrotex.networks.patches import Patches
from entrotex.networks.pytorch.model import TimmModel
from entrotex.networks.settings import NetworkSettings


def open_network(name: str, settings: NetworkSettings) -> Network:
    plain = timm.models.is_model_in_modules(name, ["vision_transformer"])
    return Transformer(name, settings) if plain else FeatureMaps(name, settings)


class Transformer(Network):
    """A plain vision transformer, at any input size."""

    def __init__(self, name: str, settings: NetworkSettings) -> None:
        self._model = TimmModel(name, settings, dynamic_img_size=True)
        module = self._model.module
        self.step = module.patch_embed.patch_size[0]
        self.widths = [module.embed_dim] * len(module.blocks)
        self.has_class_token = module.has_class_token
        self.processor = self._model.processor

    def run(
        self, batch: np.ndarray, layers: Sequence[int], patches: Patches
    ) -> Iterator[Iterable[Tokens]]:
        module = self._model.module
        grid = batch.shape[1] // self.step, batch.shape[2] // self.step
        tokens = self._first_block(batch)
        for index in range(layers[-1] + 1):
            tokens = patches.entering(index, tokens, grid)
            if index > 0:
                tokens = module.blocks[index](tokens)
            if index in layers:
                normed = module.norm(tokens).float()
                is_summary = self.has_class_token and index == len(self.widths) - 1
                values = normed[:, module.num_prefix_tokens :]
                yield [Tokens(values, grid, normed[:, 0] if is_summary else None)]

    def _first_block(self, batch: np.ndarray) -> torch.Tensor:
        """Its output, since timm has no public way to its input."""
        module = self._model.module
        (output,) = module.forward_intermediates(
            self._model.input(batch),
            [0],
            stop_early=True,
            output_fmt="NLC",
            intermediates_only=True,
            return_prefix_tokens=module.num_prefix_tokens > 0,
        )
        return torch.cat(output[::-1], dim=1) if module.num_prefix_tokens else output


class FeatureMaps(Network):
    """Any other network from which timm can take feature maps."""

    step = 32

    def __init__(self, name: str, settings: NetworkSettings) -> None:
        self._name, self._settings = name, settings
        model = TimmModel(name, settings, features_only=True)
        every = list(range(len(model.module.feature_info)))
        self.widths = model.module.feature_info.channels(every)
        self.processor = model.processor
        if model.config.get("fixed_input_size"):
            self.fixed_size = model.config["input_size"][1:]
        # By default, a transformer gives only its last blocks.
        gives_all = model.module.feature_info.channels() == self.widths
        self._models = {every[-1]: model} if gives_all else {}
        self._cutting = threading.Lock()

    def run(
        self, batch: np.ndarray, layers: Sequence[int], patches: Patches
    ) -> Iterator[Iterable[Tokens]]:
        model = self._cut_after(layers[-1])
        channels_last = getattr(model.module, "output_fmt", None) == "NHWC"
        outputs = model.module(model.input(batch))
        for index in layers:
            maps = outputs[index] if channels_last else outputs[index].permute(0, 2, 3, 1)
            yield [Tokens.of_maps(maps.float())]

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
        processor = self._model.processor
        batches = np.split(pixels, range(processor.batch_size, len(pixels), processor.batch_size))
        return np.vstack([processor.compute(partial(self._forward, each)) for each in batches])

    def _forward(self, batch: np.ndarray) -> np.ndarray:
        module = self._model.module
        maps = module.forward_features(self._model.input(batch))
        return self._model.processor.fetch(module.forward_head(maps, pre_logits=True).flatten(1))
