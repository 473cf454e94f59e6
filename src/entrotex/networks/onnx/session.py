"""ONNX Runtime as we use it: on the calling thread, in one pool of memory, with no telemetry."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from types import ModuleType

import numpy as np

Session = Callable[[np.ndarray], np.ndarray]

_importing = threading.Lock()


def open_session(model: bytes) -> Session:
    """A function from the model's input to its output, which several threads may call at once."""
    with _importing:
        runtime = _import_runtime()
    options = runtime.SessionOptions()
    # An image for each core is faster than all cores on one image, and survives a fork.
    options.intra_op_num_threads = 1
    # With a pool each, a network's parts would all keep their peak, and evict each other's cache.
    options.add_session_config_entry("session.use_env_allocators", "1")
    options.enable_mem_pattern = False
    options.log_severity_level = 4  # Failures are raised; they need not be printed as well.
    session = runtime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return lambda values: session.run(None, {"input": values})[0]


@cache
def _import_runtime() -> ModuleType:
    # Only this variable stops the uploader, and only if it is set before the import.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime as runtime

    runtime.disable_telemetry_events()  # For Windows, and for a program that imported it first
    pool = runtime.OrtAllocatorType.ORT_ARENA_ALLOCATOR
    memory = runtime.OrtMemoryInfo("Cpu", pool, 0, runtime.OrtMemType.DEFAULT)
    with suppress(RuntimeError):  # The program has a pool already, and we share that.
        runtime.create_and_register_allocator(memory, runtime.OrtArenaCfg({}))
    return runtime
