"""The parts of one network. Each is built, or read from disk, when it is first needed."""

import threading
from functools import cache

import numpy as np

from entrotex.networks.kept import kept, source_hash
from entrotex.networks.onnx.graph import Arithmetic, Graph, Part, Value
from entrotex.networks.onnx.int8 import LARGEST_WEIGHT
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
        self._name, self._parts, self._shapes = name, parts, shapes
        self._file = weights_file(name, settings)
        self._source = f"{weights_hash(name, settings)} {source_hash()}"
        self._arithmetic = _arithmetic(settings.precision)
        self._sessions: dict[str, Session] = {}
        self._opening = threading.Lock()
        self[next(iter(parts))]  # So that the wrong weights are refused at once

    def __getitem__(self, part: str) -> Session:
        with self._opening:
            if part not in self._sessions:
                file = f"{self._name}/{self._arithmetic}-{part}"
                model = kept(file, self._source, lambda: self._build(part))
                self._sessions[part] = open_session(model)
            return self._sessions[part]

    def _build(self, part: str) -> bytes:
        from safetensors import SafetensorError, safe_open

        try:
            with safe_open(self._file, "numpy") as file:
                found = {key: tuple(file.get_slice(key).get_shape()) for key in self._shapes}
                if found != self._shapes:
                    raise damaged_weights(self._name, self._file)
                graph = Graph(lambda key: file.get_tensor(key).astype(np.float32), self._arithmetic)
                return graph.serialized(self._parts[part])
        except SafetensorError as error:
            raise damaged_weights(self._name, self._file) from error


def _arithmetic(precision: str | None) -> Arithmetic:
    if precision not in (None, "int8"):
        return Arithmetic.FLOAT32  # There is no bfloat16 for the CPU.
    return Arithmetic.INT8_NARROW if products_saturate() else Arithmetic.INT8


@cache
def weightless(name: str, part: Part) -> Session:
    """A part that belongs to no network."""
    return open_session(kept(name, source_hash(), lambda: Graph().serialized(part)))


@cache
def products_saturate() -> bool:
    """Whether this CPU gets the largest int8 products wrong, as x86 without VNNI does."""
    side = 64
    weights = np.full((side, side), LARGEST_WEIGHT, np.int8)

    def product(graph: Graph, rows: Value) -> Value:
        return graph.int8_product(rows, weights, np.ones(side, "f"), np.zeros(side, "f"))

    sums = weightless("saturation", product)(np.ones((side, side), np.float32))
    return not np.allclose(sums, side * LARGEST_WEIGHT, rtol=0.01)
