"""A frozen timm model on its device, at its precision."""

from typing import Any

import numpy as np
import timm
import torch
from safetensors import SafetensorError

from entrotex.errors import InputError
from entrotex.networks.pytorch.devices import choose_device
from entrotex.networks.pytorch.processor import TorchProcessor
from entrotex.networks.settings import NetworkSettings
from entrotex.networks.weights import damaged_weights, weights_file


class TimmModel:
    """`options` go to `timm.create_model`."""

    def __init__(self, name: str, settings: NetworkSettings, **options: Any) -> None:
        device = choose_device(settings.device)
        self.processor, self.dtype = TorchProcessor(device), _dtype(device, settings.precision)
        self.module = self.processor.compute(
            lambda: _create(name, settings, options).to(
                device, self.dtype, memory_format=torch.channels_last
            )
        )
        if device == "cpu" and self.dtype == torch.bfloat16 and not _cpu_has("amx_bf16"):
            for part in self.module.modules():  # Fused attention is several times slower there.
                if hasattr(part, "fused_attn"):
                    part.fused_attn = False
        self.config: dict[str, Any] = self.module.pretrained_cfg

    def input(self, pixels: np.ndarray) -> torch.Tensor:
        """What the module takes, for (image, row, column, channel) values from 0 to 255."""
        send = self.processor.send
        mean, std = (send(255 * np.array(self.config[key], np.float32)) for key in ("mean", "std"))
        values = send(pixels if pixels.dtype == np.uint8 else pixels.astype(np.float32))
        return ((values - mean) / std).to(self.dtype).permute(0, 3, 1, 2)


def _create(name: str, settings: NetworkSettings, options: dict[str, Any]) -> Any:
    path = weights_file(name, settings)
    source = {"file": str(path), "custom_load": False}
    try:
        return timm.create_model(name, True, pretrained_cfg_overlay=source, **options).eval()
    except (RuntimeError, KeyError, TypeError, SafetensorError) as error:
        if "features_only" in str(error) or isinstance(error, TypeError):
            raise InputError(f"{name} gives no feature maps; choose another backbone") from error
        raise damaged_weights(name, path) from error


def _dtype(device: str, precision: str | None) -> torch.dtype:
    """There is no int8 here. Unasked, bfloat16 is used only by CPUs that do not emulate it."""
    native = device == "cpu" and (_cpu_has("avx512_bf16") or _cpu_has("amx_bf16"))
    reduced = precision == "bfloat16" or (native and precision != "float32")
    return torch.bfloat16 if reduced else torch.float32


def _cpu_has(feature: str) -> bool:
    return bool(torch.cpu.get_capabilities().get(feature))
