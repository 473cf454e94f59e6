"""Which device and precision a network runs at."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache

import torch
from threadpoolctl import ThreadpoolController

from entrotex.errors import InputError

PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16}

_gpu = threading.Lock()


def choose_device() -> torch.device:
    """ENTROTEX_DEVICE, or else a CUDA or Apple GPU, or else the CPU."""
    available = {"cuda": torch.cuda.is_available(), "mps": torch.mps.is_available(), "cpu": True}
    usable = [name for name, present in available.items() if present]
    name = os.environ.get("ENTROTEX_DEVICE") or usable[0]
    if name not in usable:
        raise InputError(f"ENTROTEX_DEVICE is {name}; this machine has {', '.join(usable)}")
    return torch.device(name)


def choose_precision(device: torch.device) -> torch.dtype:
    """ENTROTEX_PRECISION, or else bfloat16 on CPUs that have it: the others only emulate it."""
    native = device.type == "cpu" and (_cpu_has("avx512_bf16") or _cpu_has("amx_bf16"))
    name = os.environ.get("ENTROTEX_PRECISION") or ("bfloat16" if native else "float32")
    if name not in PRECISIONS:
        raise InputError(f"ENTROTEX_PRECISION is {name}; use {' or '.join(PRECISIONS)}")
    return PRECISIONS[name]


def fused_attention_pays(device: torch.device, dtype: torch.dtype) -> bool:
    """On CPUs without AMX, fused bfloat16 attention is several times slower than plain products."""
    return device.type != "cpu" or dtype == torch.float32 or _cpu_has("amx_bf16")


def can_pack(device: torch.device, dtype: torch.dtype) -> bool:
    needed = "avx2" if dtype == torch.float32 else "avx512_bf16"
    return device.type == "cpu" and torch.backends.mkldnn.is_available() and _cpu_has(needed)


@contextmanager
def using(device: torch.device) -> Iterator[None]:
    """Keep PyTorch on the calling thread, and let only one thread at a time drive a GPU.

    A batch per core is faster than all cores on one batch, and cannot hang after a fork.
    Apple's GPU backend is not thread-safe, and any GPU's memory is scarce.
    """
    torch.get_num_threads()  # Sets this thread up now, which would otherwise undo the limit.
    with _openmp().limit(limits=1), nullcontext() if device.type == "cpu" else _gpu:
        try:
            yield
        except torch.OutOfMemoryError as error:
            raise OSError("the GPU is out of memory; set ENTROTEX_DEVICE=cpu") from error


@cache
def _openmp() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")


def _cpu_has(feature: str) -> bool:
    return bool(torch.cpu.get_capabilities().get(feature))
