"""There is no GPU to test on, so PyTorch's answers are played by stand-ins."""

import threading

import pytest
import torch

import entrotex as et
from entrotex.networks.pytorch import devices
from entrotex.networks.pytorch.processor import TorchProcessor

choose_device = devices.choose_device.__wrapped__


@pytest.fixture
def gpu(monkeypatch):
    """A listed GPU, whose tensors are the CPU's."""
    ones = torch.ones
    monkeypatch.setattr(devices, "_possible_gpus", lambda: ["cuda"])
    monkeypatch.setattr(torch, "ones", lambda *shape, device: ones(*shape))


def test_a_gpu_that_works_is_used(gpu):
    assert [choose_device(asked) for asked in (None, "cuda", "cpu")] == ["cuda", "cuda", "cpu"]


def test_a_gpu_that_does_not_work_is_passed_over(gpu, monkeypatch):
    def unsupported(*_):
        raise RuntimeError("CUDA error: no kernel image is available\nCompile with ...")

    monkeypatch.setattr(torch, "conv2d", unsupported)
    assert choose_device(None) == "cpu"
    with pytest.raises(et.InputError, match=r"^the device cuda .*no kernel image is available\); "):
        choose_device("cuda")


def test_without_pytorch_a_gpu_is_passed_over(gpu, monkeypatch):
    monkeypatch.setattr(devices, "find_spec", lambda _: None)
    assert choose_device(None) == "cpu"
    with pytest.raises(et.InputError, match=r"device mps needs .* entrotex\[torch\]$"):
        choose_device("mps")


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError("CUDA out of memory."),
        RuntimeError("MPS backend out of memory (...)"),
    ],
)
def test_a_full_gpu_gets_one_line(error):
    def job():
        raise error

    with pytest.raises(OSError, match="GPU is out of memory"):
        TorchProcessor("cuda").compute(job)


def test_one_thread_serves_a_gpu_and_may_give_itself_a_job():
    gpu = TorchProcessor("cuda")
    serving = gpu.compute(threading.get_ident)
    assert serving != threading.get_ident()
    assert gpu.compute(lambda: gpu.compute(threading.get_ident)) == serving
