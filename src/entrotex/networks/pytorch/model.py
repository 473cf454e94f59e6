"""A frozen timm model on its device, at its precision."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any

import numpy as np
import timm
import torch
from safetensors import SafetensorError
from threadpoolctl import ThreadpoolController

from entrotex.errors import InputError
from entrotex.networks.pytorch.devices import choose_device
from entrotex.networks.settings import NetworkSettings
from entrotex.networks.weights import damaged_weights, weights_file

# Apple's back end is not thread-safe, and any GPU's memory is scarce.
_one_at_a_time = threading.Lock()


class TimmModel:
    """`options` go to `timm.create_model`."""

    def __init__(self, name: str, settings: NetworkSettings, **options: Any) -> None:
        self.device = choose_device(settings.device)
        self.dtype = _dtype(self.device, settings.precision)
        with self._using_device():
            self.module = _create(name, settings, options).eval()
            self.module.to(self.device, self.dtype, memory_format=torch.channels_last)
        if self.device == "cpu" and self.dtype == torch.bfloat16 and not _cpu_has("amx_bf16"):
            for part in self.module.modules():  # Fused attention is several times slower there.
                if hasattr(part, "fused_attn"):
                    part.fused_attn = False
        self.config: dict[str, Any] = self.module.pretrained_cfg

    @contextmanager
    def running(self, pixels: np.ndarray) -> Iterator[torch.Tensor]:
        """Yield the module's input for (image, row, column, channel) values from 0 to 255."""
        mean, std = (255 * np.array(self.config[key], np.float32) for key in ("mean", "std"))
        batch = torch.from_numpy((pixels.astype(np.float32) - mean) / std)
        with torch.inference_mode(), self._using_device():
            yield batch.to(self.device, self.dtype).permute(0, 3, 1, 2)

    @contextmanager
    def _using_device(self) -> Iterator[None]:
        """On the calling thread alone: a batch for each core is faster, and survives a fork."""
        torch.get_num_threads()  # Sets this thread up now, which would otherwise undo the limit.
        with _openmp().limit(limits=1), nullcontext() if self.device == "cpu" else _one_at_a_time:
            try:
                yield
            except RuntimeError as error:  # Apple's back end has no class of its own for this.
                if "out of memory" not in str(error):
                    raise
                raise OSError("the GPU is out of memory; set ENTROTEX_DEVICE=cpu") from error


def _create(name: str, settings: NetworkSettings, options: dict[str, Any]) -> Any:
    path = weights_file(name, settings)
    source = {"file": str(path), "custom_load": False}
    try:
        return timm.create_model(name, True, pretrained_cfg_overlay=source, **options)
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


@cache
def _openmp() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")
