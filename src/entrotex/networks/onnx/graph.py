"""Write a part of a network as an ONNX graph."""

from collections.abc import Callable
from typing import Any

import numpy as np

Value = str  # The name of a tensor in the graph
Part = Callable[["Graph", Value], Value]

CONTRIB = "com.microsoft"  # ONNX Runtime's own fused operators
OPSETS = {"": 20, CONTRIB: 1}
IR_VERSION = 9
NORM_EPSILON = 1e-6
LARGEST_WEIGHT = 127
IMAGENET_MEAN = 255 * np.float32([0.485, 0.456, 0.406])
IMAGENET_STD = 255 * np.float32([0.229, 0.224, 0.225])


class Graph:
    """Nodes and constants, in order. `weights` looks a tensor up by timm's name for it."""

    def __init__(self, weights: Callable[[str], np.ndarray], quantized: bool) -> None:
        self.weights = weights
        self.quantized = quantized
        self._nodes: list[tuple[str, list[Value], Value, dict[str, Any]]] = []
        self._constants: dict[Value, np.ndarray] = {}

    def node(self, operator: str, *inputs: Any, **attributes: Any) -> Value:
        """Add an operator. Whichever of its inputs is not a `Value` becomes a constant."""
        names = [each if isinstance(each, Value) else self._constant(each) for each in inputs]
        output = f"{operator} {len(self._nodes)}"
        self._nodes.append((operator, names, output, attributes))
        return output

    def layer(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """A layer's weight and bias."""
        return self.weights(f"{name}.weight"), self.weights(f"{name}.bias")

    def norm(self, rows: Value, name: str) -> Value:
        return self.node("LayerNormalization", rows, *self.layer(name), epsilon=NORM_EPSILON)

    def linear(self, rows: Value, weight: np.ndarray, bias: np.ndarray) -> Value:
        """rows @ weight.T + bias, in int8 if the graph is quantized."""
        if not self.quantized:
            return self.exact_linear(rows, weight, bias)
        scales = np.maximum(np.abs(weight).max(axis=1), 1e-20) / LARGEST_WEIGHT
        integers = np.round(weight.T / scales).astype(np.int8)
        return self.node("DynamicQuantizeMatMul", rows, integers, scales, "", bias, domain=CONTRIB)

    def exact_linear(self, rows: Value, weight: np.ndarray, bias: np.ndarray) -> Value:
        return self.node("Add", self.node("MatMul", rows, weight.T), bias)

    def scaled_linear(self, rows: Value, name: str, gamma: str) -> Value:
        """A linear layer, with the layer scale that follows it folded in."""
        (weight, bias), scale = self.layer(name), self.weights(gamma)
        return self.linear(rows, weight * scale[:, None], bias * scale)

    def mlp(self, rows: Value, name: str, gamma: str) -> Value:
        hidden = self.node("Gelu", self.linear(rows, *self.layer(f"{name}.fc1")))
        return self.scaled_linear(hidden, f"{name}.fc2", gamma)

    def patches(self, grid: Value, weight: np.ndarray, bias: np.ndarray) -> Value:
        """A convolution whose stride is its size, as one product, with channels last."""
        width, channels, size, _ = weight.shape
        # In Reshape, 0 keeps a length.
        cells = self.node("Reshape", grid, [0, 0, -1, size * channels])
        cells = self.node("Transpose", cells, perm=[0, 2, 1, 3])
        cells = self.node("Reshape", cells, [0, 0, -1, size * size * channels])
        cells = self.node("Transpose", cells, perm=[0, 2, 1, 3])
        return self.exact_linear(cells, weight.transpose(0, 2, 3, 1).reshape(width, -1), bias)

    def pixel_patches(self, pixels: Value, name: str) -> Value:
        """`patches` of pixels from 0 to 255, with their standardisation folded in."""
        weight, bias = self.layer(name)
        weight = weight / IMAGENET_STD[:, None, None]
        return self.patches(pixels, weight, bias - weight.sum(axis=(2, 3)) @ IMAGENET_MEAN)

    def serialized(self, part: Part) -> bytes:
        """The model that takes the float32 tensor "input" through `part`."""
        from onnx import TensorProto, helper, numpy_helper

        output = part(self, "input")
        graph = helper.make_graph(
            [helper.make_node(op, ins, [out], **more) for op, ins, out, more in self._nodes],
            "part",
            [helper.make_tensor_value_info("input", TensorProto.FLOAT, None)],
            [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)],
            [numpy_helper.from_array(value, name) for name, value in self._constants.items()],
        )
        opsets = [helper.make_opsetid(*each) for each in OPSETS.items()]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)
        return model.SerializeToString()

    def _constant(self, value: Any) -> Value:
        name = f"constant {len(self._constants)}"
        self._constants[name] = np.asarray(value)
        return name
