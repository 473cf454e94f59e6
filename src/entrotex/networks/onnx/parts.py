"""Run the parts of one network. Each is built, or read from disk, when it is first needed."""

import os
import threading
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np

from entrotex.networks.kept import kept, source_hash
from entrotex.networks.onnx.graph import Graph, Part
from entrotex.networks.settings import NetworkSettings
from entrotex.networks.weights import damaged_weights, weights_file, weights_hash


class Parts:
    """A session for each part, so that a network can stop at any depth.

    `shapes` are those of a few tensors, by which the weights of a sibling network are refused.
    """

    def __init__(
        self,
        name: str,
        settings: NetworkSettings,
        parts: dict[str, Part],
        shapes: dict[str, tuple[int, ...]],
    ) -> None:
        self._name, self._parts, self._shapes = name, parts, shapes
        self._file = weights_file(name, settings)
        self._source = f"{weights_hash(name, settings)} {source_hash()}"
        self._precision = "int8" if settings.precision in (None, "int8") else "float32"
        self._sessions: dict[str, Any] = {}
        self._opening = threading.Lock()

    def __call__(self, part: str, values: np.ndarray) -> np.ndarray:
        return self.session(part).run(None, {"input": values})[0]

    def session(self, part: str) -> Any:
        if part not in self._sessions:
            with self._opening:
                if part not in self._sessions:
                    file = f"{self._name}/{self._precision}-{part}"
                    graph = kept(file, self._source, lambda: self._build(part))
                    self._sessions[part] = _session(graph)
        return self._sessions[part]

    def _build(self, part: str) -> bytes:
        from safetensors import SafetensorError, safe_open

        try:
            with safe_open(self._file, "numpy") as file:
                found = {key: tuple(file.get_slice(key).get_shape()) for key in self._shapes}
                if found != self._shapes:
                    raise damaged_weights(self._name, self._file)
                graph = Graph(
                    lambda key: file.get_tensor(key).astype(np.float32), self._precision == "int8"
                )
                return graph.serialized(self._parts[part])
        except SafetensorError as error:
            raise damaged_weights(self._name, self._file) from error


def _session(graph: bytes) -> Any:
    runtime = _import_onnxruntime()
    options = runtime.SessionOptions()
    # An image for each core is faster than all cores on one image, and survives a fork.
    options.intra_op_num_threads = 1
    # With an arena each, the parts would all hold on to their peak, and evict each other's cache.
    options.enable_cpu_mem_arena = False
    # Without VNNI, x86 saturates in products of unsigned and signed bytes. This avoids those.
    options.add_session_config_entry("session.x64quantprecision", "1")
    options.log_severity_level = 4  # Failures are raised; they need not be printed as well.
    return runtime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


@cache
def _import_onnxruntime() -> ModuleType:
    """With its telemetry off. Only the variable stops the uploader, and only before the import."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # For Windows, or if the program imported it first
    return onnxruntime
