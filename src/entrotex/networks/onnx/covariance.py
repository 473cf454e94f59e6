"""The covariances of a layer's channels."""

import numpy as np

from entrotex.networks.onnx.graph import Graph, Value
from entrotex.networks.onnx.parts import weightless


def covariance(tokens: np.ndarray, weights: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Of (position, channel) tokens, whose weights sum to 1.

    NumPy's product would start BLAS threads, and wait for them longer than the network takes.
    """
    deviations = tokens - mean
    deviations *= np.sqrt(weights)[:, None]
    return weightless("gram", _gram_matrix)(deviations)


def _gram_matrix(graph: Graph, rows: Value) -> Value:
    return graph.node("Gemm", rows, rows, transA=1)
