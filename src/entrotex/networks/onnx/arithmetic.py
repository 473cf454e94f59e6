"""Choose the fastest arithmetic that this CPU gets right, by a trial product."""

from functools import cache

import numpy as np

from entrotex.networks.kept import kept, source_hash
from entrotex.networks.onnx.graph import Arithmetic, Graph, Value
from entrotex.networks.onnx.session import open_session

TRIAL_SIDE = 64
TOLERANCE = 1.0  # Rounding costs the trial a quarter of this, and a fault many times as much.


@cache
def choose_arithmetic(precision: str | None) -> Arithmetic:
    """Only float32 is finer than int8 here: the runtime has no bfloat16 for the CPU."""
    if precision in (None, "int8"):
        for arithmetic in (Arithmetic.INT8, Arithmetic.INT8_NARROW):
            if trial_error(arithmetic) < TOLERANCE:
                return arithmetic
    return Arithmetic.FLOAT32


def trial_error(arithmetic: Arithmetic) -> float:
    """The largest error in the product of a jumbled matrix and its transpose."""
    matrix = np.sin(np.arange(TRIAL_SIDE**2) ** 2).astype(np.float32).reshape(TRIAL_SIDE, -1)
    matrix[0] = 1  # The largest sums, on which x86 without VNNI saturates
    bias = matrix[1]

    def product(graph: Graph, rows: Value) -> Value:
        return graph.linears(rows, (matrix, bias))[0]

    model = kept(
        f"trial-{arithmetic}", source_hash(), lambda: Graph(arithmetic).serialized(product)
    )
    return np.abs(open_session(model)(matrix) - np.einsum("ik,jk", matrix, matrix) - bias).max()
