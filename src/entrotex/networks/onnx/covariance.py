"""The covariances of a layer's channels, and their matrix square root.

NumPy's products would start BLAS threads, and wait for them longer than the network takes.
"""

from functools import cache

import numpy as np

from entrotex.networks.kept import kept, source_hash
from entrotex.networks.onnx.graph import Arithmetic, Graph, Part, Value
from entrotex.networks.onnx.session import Session, open_session

# Enough for eigenvalues down to 1e-4 of their sum. Smaller ones are noise, and stay damped.
ROOT_STEPS = 12


def covariance(tokens: np.ndarray, weights: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Of (position, channel) tokens, whose weights sum to 1."""
    deviations = tokens - mean
    deviations *= np.sqrt(weights)[:, None]
    return _session(_gram_matrix)(deviations)


def square_root(covariances: np.ndarray) -> np.ndarray:
    """The symmetric matrix whose square they are."""
    trace = covariances.trace()
    return _session(_newton_schulz)(covariances / trace) * np.sqrt(trace) if trace else covariances


def _gram_matrix(graph: Graph, rows: Value) -> Value:
    return graph.node("Gemm", rows, rows, transA=1)


def _newton_schulz(graph: Graph, root: Value) -> Value:
    """The coupled iteration, which converges for eigenvalues from 0 to 1."""
    inverse_root = identity = graph.node("EyeLike", root)
    for _ in range(ROOT_STEPS):
        step = graph.node("Gemm", inverse_root, root, identity, alpha=-0.5, beta=1.5)
        root = graph.node("MatMul", root, step)
        inverse_root = graph.node("MatMul", step, inverse_root)
    return root


@cache
def _session(part: Part) -> Session:
    graph = Graph(Arithmetic.FLOAT32)
    return open_session(kept(part.__name__, source_hash(), lambda: graph.serialized(part)))
