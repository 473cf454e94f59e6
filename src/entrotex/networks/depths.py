"""Networks that give the mean and spread of their channels at every depth."""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import timm
import torch
from torch.nn.functional import pad

from entrotex.networks import hardware
from entrotex.networks.network import Network, load, position_weights
from entrotex.networks.packing import pack

# A layer's (image, row, column, channel) values, and its class token if it has one.
Layer = tuple[torch.Tensor, torch.Tensor | None]


class Depths(Network):
    """Any network from which timm can take feature maps."""

    options = {"features_only": True}

    def place(self, model: Any, dtype: torch.dtype) -> Any:
        if hasattr(model, "out_indices"):  # A transformer would give only its last blocks.
            model.out_indices = model.feature_info.out_indices = [*range(len(model.feature_info))]
        return super().place(model, dtype)

    @property
    def step(self) -> int:
        """The input's sides are multiples of this."""
        return 32

    @property
    def fixed_size(self) -> tuple[int, int] | None:
        return self.input_size if self.model.pretrained_cfg.get("fixed_input_size") else None

    @cached_property
    def widths(self) -> list[int]:
        """The number of channels of each layer."""
        return self.model.feature_info.channels()

    def layers(self, batch: torch.Tensor) -> Iterator[Layer]:
        channels_last = getattr(self.model, "output_fmt", None) == "NHWC"
        for maps in self.model(batch):
            yield maps if channels_last else maps.permute(0, 2, 3, 1), None

    def __call__(self, images: np.ndarray, valid: np.ndarray, depths: range) -> list[np.ndarray]:
        """For each of the layers in `depths`, (image, 2, channel): the mean and the variance.

        The last layer's class token stands in for its variance. A position weighs as much as
        its pixels are `valid`.
        """
        pooled = []
        with self.running(images) as batch:
            weights: dict[torch.Size, torch.Tensor] = {}
            for depth, (maps, summary) in zip(range(depths.stop), self.layers(batch), strict=False):
                if depth not in depths:
                    continue
                grid = maps.shape[1:3]
                if grid not in weights:
                    weights[grid] = position_weights(valid, grid, self.device)
                tokens = maps.flatten(1, 2).float()
                mean = weights[grid] @ tokens
                if summary is None:
                    second = weights[grid] @ (tokens - mean).square_()
                else:
                    second = summary.float()[:, None]
                pooled.append(torch.cat([mean, second], dim=1))
            return [each.cpu().numpy() for each in pooled]

    @property
    def has_class_token(self) -> bool:
        return False


class TransformerDepths(Depths):
    """A plain vision transformer: any input size, and no block runs that is not asked for."""

    options = {"dynamic_img_size": True}

    def place(self, model: Any, dtype: torch.dtype) -> Any:
        if not hardware.can_pack(self.device, dtype):
            return super().place(model, dtype)
        # Only the products are rounded: sums and norms in float32 cost no time, and drift less.
        pack(model.blocks, dtype)
        return super().place(model, torch.float32)

    @property
    def step(self) -> int:
        return self.model.patch_embed.patch_size[0]

    @property
    def fixed_size(self) -> None:
        return None

    @cached_property
    def widths(self) -> list[int]:
        return [self.model.embed_dim] * len(self.model.blocks)

    @property
    def has_class_token(self) -> bool:
        return self.model.has_class_token

    def layers(self, batch: torch.Tensor) -> Iterator[Layer]:
        model, prefix = self.model, self.model.num_prefix_tokens
        patches = model.patch_embed(batch)
        grid = patches.shape[1:3]
        tokens = pad(patches.flatten(1, 2), (0, 0, prefix, 0)) + _positions(model, *grid)
        tokens = model.norm_pre(tokens)
        for block in model.blocks:
            tokens = block(tokens)
            last = block is model.blocks[-1]
            normed = model.norm(tokens)
            summary = normed[:, 0] if last and self.has_class_token else None
            yield normed[:, prefix:].unflatten(1, grid), summary


@lru_cache(maxsize=64)
def _positions(model: Any, rows: int, columns: int) -> torch.Tensor:
    """The class token and position embeddings, which timm would interpolate on every call."""
    return model._pos_embed(
        model.patch_embed.proj.weight.new_zeros(1, rows, columns, model.embed_dim)
    )


def load_depths(name: str) -> Depths:
    plain = timm.is_model(name) and timm.models.is_model_in_modules(name, ["vision_transformer"])
    return load(TransformerDepths if plain else Depths, name)
