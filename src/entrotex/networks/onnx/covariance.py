"""The covariances of a layer's channels."""

from functools import cache

import numpy as np

from entrotex.networks.kept import kept, source_hash
from entrotex.networks.onnx.graph import Arithmetic, Graph, Value
from entrotex.networks.onnx.session import Session, open_session


def covariance(tokens: np.ndarray, weights: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Of (position, channel) tokens, whose weights sum to 1.

    NumPy's product would start BLAS threads, and wait for them longer than the network takes.
    """
    deviations = tokens - mean
    deviations *= np.sqrt(weights)[:, None]
    return _gram_matrix()(deviations)


@cache
def _gram_matrix() -> Session:
    def product(graph: Graph, rows: Value) -> Value:
        return graph.node("Gemm", rows, rows, transA=1)

    graph = Graph(Arithmetic.FLOAT32)
    return open_session(kept("gram-matrix", source_hash(), lambda: graph.serialized(product)))
