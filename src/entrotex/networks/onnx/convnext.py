"""ConvNeXt-T (Liu and others, 2022), with channels last."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np

from entrotex.networks.network import Network, Tokens
from entrotex.networks.onnx.graph import Graph, Part, Value
from entrotex.networks.onnx.parts import Parts
from entrotex.networks.patches import Patches
from entrotex.networks.settings import NetworkSettings

BLOCKS = (3, 3, 9, 3)  # In each stage


class ConvNext(Network):
    step = 32
    widths = [96, 192, 384, 768]

    def __init__(self, name: str, settings: NetworkSettings) -> None:
        parts: dict[str, Part] = {f"stage{i}": partial(_stage, i) for i in range(len(BLOCKS))}
        self._parts = Parts(name, settings, parts, {"stem.0.weight": (self.widths[0], 3, 4, 4)})

    def run(
        self, batch: np.ndarray, layers: Sequence[int], patches: Patches
    ) -> Iterator[Iterable[Tokens]]:
        grids = list(batch.astype(np.float32))
        for index in range(layers[-1] + 1):
            # As in a strided convolution, a remainder is left out.
            rows, columns = (side - side % (2 if index else 4) for side in grids[0].shape[:2])
            stage = self._parts[f"stage{index}"]
            grids = [stage(grid[None, :rows, :columns])[0] for grid in grids]
            if index in layers:
                yield (Tokens.of_maps(grid[None]) for grid in grids)


def _stage(index: int, graph: Graph, grid: Value) -> Value:
    name = f"stages.{index}"
    if index == 0:
        grid = graph.norm(graph.pixel_patches(grid, "stem.0"), "stem.1")
    else:
        grid = graph.norm(grid, f"{name}.downsample.0")
        grid = graph.patches(grid, *graph.layer(f"{name}.downsample.1"))
    for block in range(BLOCKS[index]):
        grid = _block(graph, grid, f"{name}.blocks.{block}")
    return grid


def _block(graph: Graph, grid: Value, name: str) -> Value:
    weight, bias = graph.layer(f"{name}.conv_dw")
    planes = graph.node("Transpose", grid, perm=[0, 3, 1, 2])
    planes = graph.node("Conv", planes, weight, bias, group=len(bias), pads=[3] * 4)
    mixed = graph.norm(graph.node("Transpose", planes, perm=[0, 2, 3, 1]), f"{name}.norm")
    # Without a rotation, these lose no more to int8 than a transformer's products do with one.
    hidden = graph.node("Gelu", *graph.linears(mixed, graph.layer(f"{name}.mlp.fc1")))
    output = graph.layer(f"{name}.mlp.fc2", f"{name}.gamma")
    return graph.node("Add", grid, *graph.linears(hidden, output))
