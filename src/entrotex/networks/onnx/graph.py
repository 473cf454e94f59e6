"""Write a part of a network as an ONNX graph."""

from collections.abc import Callable, Sequence
from enum import StrEnum
from itertools import count
from typing import Any

import numpy as np

from entrotex.networks.onnx.int8 import ROTATION, int8_weights, rotated

Value = str  # The name of a tensor in the graph
Part = Callable[["Graph", Value], Value]
WeightAndBias = tuple[np.ndarray, np.ndarray]

CONTRIB = "com.microsoft"  # ONNX Runtime's own fused operators
OPSETS = {"": 23, CONTRIB: 1}
IR_VERSION = 11
NORM_EPSILON = 1e-6
IMAGENET_MEAN = 255 * np.array([0.485, 0.456, 0.406], np.float32)
IMAGENET_STD = 255 * np.array([0.229, 0.224, 0.225], np.float32)
NO_WEIGHTS = dict[str, np.ndarray]().__getitem__


class Arithmetic(StrEnum):
    """Of the large products. Everything else is in float32."""

    FLOAT32 = "float32"
    INT8 = "int8"
    INT8_NARROW = "int8-narrow"  # With weights that cannot saturate a 16-bit sum


class Graph:
    """Nodes and constants, in order. `weights` looks a tensor up by timm's name for it."""

    def __init__(
        self, arithmetic: Arithmetic, weights: Callable[[str], np.ndarray] = NO_WEIGHTS
    ) -> None:
        self.weights = weights
        self._arithmetic = arithmetic
        self._names = map(str, count())
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def serialized(self, part: Part) -> bytes:
        """The model that takes the float32 tensor "input" through `part`."""
        from onnx import helper

        graph = self._graph(lambda: part(self, "input"), inputs=["input"])
        graph.initializer.extend(self._constants)
        opsets = [helper.make_opsetid(*each) for each in OPSETS.items()]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)
        return model.SerializeToString()

    def node(self, operator: str, *inputs: Any, **attributes: Any) -> Value:
        """Add an operator. Whichever of its inputs is not a `Value` becomes a constant."""
        from onnx import helper

        names = [each if isinstance(each, Value) else self._constant(each) for each in inputs]
        output = next(self._names)
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def either(self, test: Value, yes: Callable[[], Value], no: Callable[[], Value]) -> Value:
        """Only the nodes of one branch run."""
        return self.node("If", test, then_branch=self._graph(yes), else_branch=self._graph(no))

    def layer(self, name: str, scale: str | None = None) -> WeightAndBias:
        """A layer's weight and bias, with the layer scale that follows it folded in."""
        weight, bias = self.weights(f"{name}.weight"), self.weights(f"{name}.bias")
        if scale is None:
            return weight, bias
        return weight * self.weights(scale)[:, None], bias * self.weights(scale)

    def norm(self, rows: Value, name: str) -> Value:
        return self.node("LayerNormalization", rows, *self.layer(name), epsilon=NORM_EPSILON)

    def linears(self, rows: Value, *layers: WeightAndBias, rotate: bool = False) -> list[Value]:
        """For each layer, rows @ weight.T + bias. `rotate` trades time for precision in int8."""
        if self._arithmetic == Arithmetic.FLOAT32:
            return [self.float_product(rows, *layer) for layer in layers]
        if rotate:
            groups = self.node("MatMul", self.node("Reshape", rows, [-1, len(ROTATION)]), ROTATION)
            rows = self.node("Reshape", groups, self.node("Shape", rows))
            layers = tuple((rotated(weight), bias) for weight, bias in layers)
        narrow = self._arithmetic == Arithmetic.INT8_NARROW
        return [self._int8_product(rows, *int8_weights(w, narrow), bias) for w, bias in layers]

    def float_product(self, rows: Value, weight: np.ndarray, bias: np.ndarray) -> Value:
        return self.node("Add", self.node("MatMul", rows, weight.T), bias)

    def patches(self, grid: Value, weight: np.ndarray, bias: np.ndarray) -> Value:
        """A convolution whose stride is its size, as one product, with channels last."""
        width, channels, size, _ = weight.shape
        # Gather along the rows, and then along the columns. In Reshape, 0 keeps a length.
        for length in (size * channels, size * size * channels):
            grid = self.node("Reshape", grid, [0, 0, -1, length])
            grid = self.node("Transpose", grid, perm=[0, 2, 1, 3])
        return self.float_product(grid, weight.transpose(0, 2, 3, 1).reshape(width, -1), bias)

    def pixel_patches(self, pixels: Value, name: str) -> Value:
        """`patches` of pixels from 0 to 255, with their standardisation folded in."""
        weight, bias = self.layer(name)
        weight = weight / IMAGENET_STD[:, None, None]
        return self.patches(pixels, weight, bias - weight.sum(axis=(2, 3)) @ IMAGENET_MEAN)

    def _int8_product(
        self, rows: Value, integers: np.ndarray, scales: np.ndarray, bias: np.ndarray
    ) -> Value:
        """All the rows are rounded to one scale, so they must come from one image."""
        return self.node("DynamicQuantizeMatMul", rows, integers, scales, "", bias, domain=CONTRIB)

    def _constant(self, value: Any) -> Value:
        from onnx import numpy_helper

        self._constants.append(numpy_helper.from_array(np.asarray(value), next(self._names)))
        return self._constants[-1].name

    def _graph(self, write: Callable[[], Value], inputs: Sequence[Value] = ()) -> Any:
        """Take the nodes that `write` adds into a graph of their own."""
        from onnx import TensorProto, helper

        start = len(self._nodes)
        *given, result = (
            helper.make_tensor_value_info(name, TensorProto.FLOAT, None)
            for name in (*inputs, write())
        )
        self._nodes, nodes = self._nodes[:start], self._nodes[start:]
        return helper.make_graph(nodes, next(self._names), given, [result])
