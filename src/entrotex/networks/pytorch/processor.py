"""PyTorch's tensors, on a CPU or a GPU."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import torch
from threadpoolctl import ThreadpoolController

from entrotex.networks.processor import Processor, Result
from entrotex.networks.pytorch.devices import GPU_BATCH

GPU_THREAD = "entrotex-gpu"
# One thread serves the GPU. Apple's back end is not thread-safe, any GPU's memory is scarce, and
# cuDNN plans its kernels anew for each thread.
_gpu_thread = ThreadPoolExecutor(1, GPU_THREAD)


class TorchProcessor(Processor):
    einsum = staticmethod(torch.einsum)

    def __init__(self, device: str) -> None:
        self.device = device
        # A CPU gains little by a batch, and rounds each size of batch differently.
        self.batch_size = 1 if device == "cpu" else GPU_BATCH

    def compute(self, job: Callable[[], Result]) -> Result:
        # A job may load a model, which is a job too.
        if self.device == "cpu" or threading.current_thread().name.startswith(GPU_THREAD):
            return _serially(job)
        return _gpu_thread.submit(_serially, job).result()

    def send(self, array: np.ndarray) -> torch.Tensor:
        return torch.tensor(np.ascontiguousarray(array), device=self.device)

    def fetch(self, array: torch.Tensor) -> np.ndarray:
        return array.float().contiguous().cpu().numpy()


def _serially(job: Callable[[], Result]) -> Result:
    """On this thread alone: a batch for each core is faster, and survives a fork."""
    torch.get_num_threads()  # Sets this thread up now, which would otherwise undo the limit.
    with _openmp().limit(limits=1), torch.no_grad():
        try:
            return job()
        except RuntimeError as error:  # Apple's back end has no class of its own for this.
            if "out of memory" not in str(error):
                raise
            raise OSError("the GPU is out of memory; set ENTROTEX_DEVICE=cpu") from error


@cache
def _openmp() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")
