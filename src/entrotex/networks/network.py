"""A frozen timm model, loaded once per process, which takes pixels and gives arrays."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import timm
import torch
from safetensors import SafetensorError

from entrotex.errors import InputError
from entrotex.networks import hardware
from entrotex.networks.weights import check_known, weights_file

Kind = TypeVar("Kind", bound="Network")

_loading = threading.Lock()
_loaded: dict[tuple, Any] = {}


class Network:
    """`options` go to `timm.create_model`."""

    options: dict[str, Any] = {}

    def __init__(self, name: str, weights: Path, device: torch.device, dtype: torch.dtype) -> None:
        check_known(name)
        source = {"file": str(weights), "custom_load": False}
        try:
            model = timm.create_model(name, True, pretrained_cfg_overlay=source, **self.options)
        except (RuntimeError, KeyError, TypeError, SafetensorError) as error:
            if "features_only" in str(error) or isinstance(error, TypeError):
                raise InputError(
                    f"{name} gives no feature maps; choose another backbone"
                ) from error
            raise InputError(f"{weights} is damaged, or is not the weights of {name}") from error
        for module in model.modules():
            if hasattr(module, "fused_attn"):
                module.fused_attn = hardware.fused_attention_pays(device, dtype)
        self.device = device
        self.model = self.place(model.eval(), dtype)
        self.input_size: tuple[int, int] = model.pretrained_cfg["input_size"][1:]
        self.mean = 255 * torch.tensor(model.pretrained_cfg["mean"], device=device)
        self.std = 255 * torch.tensor(model.pretrained_cfg["std"], device=device)

    def place(self, model: Any, dtype: torch.dtype) -> Any:
        """Move the model to the device, at the precision that its input will have."""
        self.dtype = dtype
        return model.to(self.device, dtype, memory_format=torch.channels_last)

    @contextmanager
    def running(self, images: np.ndarray) -> Iterator[torch.Tensor]:
        """Yield the network's input for (image, row, column, channel) values from 0 to 255."""
        with torch.inference_mode(), hardware.using(self.device):
            batch = (torch.from_numpy(images).to(self.device) - self.mean) / self.std
            yield batch.to(self.dtype).permute(0, 3, 1, 2)


class LastLayer(Network):
    """Gives what the network's own classifier would be given."""

    @property
    def width(self) -> int:
        return self.model.head_hidden_size

    def __call__(self, images: np.ndarray) -> np.ndarray:
        with self.running(images) as batch:
            features = self.model.forward_head(self.model.forward_features(batch), pre_logits=True)
            return features.float().flatten(1).cpu().numpy()


def position_weights(valid: np.ndarray, grid: torch.Size, device: torch.device) -> torch.Tensor:
    """(image, 1, position) weights that sum to 1 over the valid part of each feature map."""
    shares = torch.nn.functional.adaptive_avg_pool2d(torch.from_numpy(valid), (grid[0], grid[1]))
    # The high power leaves out positions that straddle the mask's edge.
    weights = shares.flatten(1)[:, None] ** 4 + 1e-30
    return (weights / weights.sum(dim=2, keepdim=True)).to(device)


def load(kind: type[Kind], name: str) -> Kind:
    device = hardware.choose_device()
    with _loading, hardware.using(device):
        arguments = name, weights_file(name), device, hardware.choose_precision(device)
        if (kind, arguments) not in _loaded:
            _loaded[kind, arguments] = kind(*arguments)
        return _loaded[kind, arguments]
