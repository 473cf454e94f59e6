"""The parts of one network. Each is built, or read from disk, when it is first needed."""

import threading

import numpy as np

from entrotex.errors import InputError
from entrotex.networks.kept import kept, source_hash
from entrotex.networks.onnx.arithmetic import choose_arithmetic
from entrotex.networks.onnx.graph import Graph, Part
from entrotex.networks.onnx.session import Session, open_session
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
        self._name, self._settings, self._parts, self._shapes = name, settings, parts, shapes
        self._file = weights_file(name, settings)
        self._hash = weights_hash(name, settings)
        self._arithmetic = choose_arithmetic(settings.precision)
        self._sessions: dict[str, Session] = {}
        self._opening = threading.Lock()
        self[next(iter(parts))]  # So that the wrong weights are refused at once

    def __getitem__(self, part: str) -> Session:
        with self._opening:
            if part not in self._sessions:
                file = f"{self._name}/{self._arithmetic}-{part}"
                model = kept(file, f"{self._hash} {source_hash()}", lambda: self._build(part))
                self._sessions[part] = open_session(model)
            return self._sessions[part]

    def _build(self, part: str) -> bytes:
        from safetensors import SafetensorError, safe_open

        try:
            with safe_open(self._file, "numpy") as file:
                found = {key: tuple(file.get_slice(key).get_shape()) for key in self._shapes}
                if found != self._shapes:
                    raise damaged_weights(self._name, self._file)
                graph = Graph(self._arithmetic, lambda key: file.get_tensor(key).astype(np.float32))
                model = graph.serialized(self._parts[part])
        except SafetensorError as error:
            raise damaged_weights(self._name, self._file) from error
        if weights_hash(self._name, self._settings) != self._hash:
            raise InputError(f"{self._file} changed while it was in use; run again")
        return model
