"""DINOv2 (Oquab and others, 2023): a plain vision transformer with layer scales."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial

import numpy as np

from entrotex.networks.network import Network, Tokens
from entrotex.networks.onnx.graph import CONTRIB, Graph, Part, Value
from entrotex.networks.onnx.parts import Parts
from entrotex.networks.patches import Patches
from entrotex.networks.settings import NetworkSettings

PATCH = 14
BLOCKS = 12
HEAD_WIDTH = 64
TRAINED_GRID = 37  # Position embeddings along each side
KEPT_GRIDS = 16  # For this many shapes, the resized embeddings stay in memory.
# Attention that holds all its scores at once is faster up to here. Beyond, it goes in tiles.
MOST_PLAIN_TOKENS = 800


class Dinov2(Network):
    """In `spiking` blocks, a few tokens dwarf the others' hidden values, which int8 would lose."""

    step = PATCH
    has_class_token = True

    def __init__(
        self, name: str, settings: NetworkSettings, width: int, spiking: Sequence[int] = ()
    ) -> None:
        self.widths = [width] * BLOCKS
        parts: dict[str, Part] = {
            "patches": lambda graph, pixels: graph.pixel_patches(pixels, "patch_embed.proj"),
            "positions": _positions,
            "norm": lambda graph, tokens: graph.norm(tokens, "norm"),
            **{f"block{i}": partial(_block, f"blocks.{i}", i in spiking) for i in range(BLOCKS)},
        }
        self._parts = Parts(name, settings, parts, {"pos_embed": (1, 1 + TRAINED_GRID**2, width)})
        self._positions = lru_cache(KEPT_GRIDS)(
            lambda *grid: self._parts["positions"](np.array(grid, np.float32))
        )

    def run(
        self, batch: np.ndarray, layers: Sequence[int], patches: Patches
    ) -> Iterator[Iterable[Tokens]]:
        if batch.shape[1] % PATCH or batch.shape[2] % PATCH:
            raise ValueError(f"the sides of {batch.shape[1:3]} are not multiples of {PATCH}")
        grid = batch.shape[1] // PATCH, batch.shape[2] // PATCH
        images = [self._embedded(pixels, grid) for pixels in batch]
        for index in range(layers[-1] + 1):
            images = [patches.entering(index, tokens, grid) for tokens in images]
            # One image at a time, for its own int8 scales, while the weights are in the cache
            images = list(map(self._parts[f"block{index}"], images))
            if index in layers:
                yield map(partial(self._normed, grid, index == BLOCKS - 1), images)

    def _embedded(self, pixels: np.ndarray, grid: tuple[int, int]) -> np.ndarray:
        patches = self._parts["patches"](pixels[None].astype(np.float32))
        tokens = self._positions(*grid).copy()
        tokens[0, 1:] += patches.reshape(-1, self.widths[0])
        return tokens

    def _normed(self, grid: tuple[int, int], is_last: bool, tokens: np.ndarray) -> Tokens:
        normed = self._parts["norm"](tokens)
        return Tokens(normed[:, 1:], grid, normed[:, 0] if is_last else None)


def _positions(graph: Graph, grid: Value) -> Value:
    """For a grid of (rows, columns): the class token, then each position's embedding."""
    embeddings = graph.weights("pos_embed")
    width = embeddings.shape[-1]
    trained = embeddings[:, 1:].reshape(1, TRAINED_GRID, TRAINED_GRID, width).transpose(0, 3, 1, 2)
    size = graph.node("CastLike", graph.node("Reshape", grid, [2]), [0])
    size = graph.node("Concat", [1, width], size, axis=0)
    # The filter that timm has from PyTorch, and PyTorch from Pillow
    bicubic = {"mode": "cubic", "cubic_coeff_a": -0.5, "antialias": 1, "exclude_outside": 1}
    resized = graph.node("Resize", trained, "", "", size, **bicubic)
    positions = graph.node("Transpose", graph.node("Reshape", resized, [0, 0, -1]), perm=[0, 2, 1])
    return graph.node("Concat", graph.weights("cls_token") + embeddings[:, :1], positions, axis=1)


def _block(name: str, spikes: bool, graph: Graph, tokens: Value) -> Value:
    attended = _attention(graph, graph.norm(tokens, f"{name}.norm1"), f"{name}.attn.qkv")
    projection = graph.layer(f"{name}.attn.proj", f"{name}.ls1.gamma")
    tokens = graph.node("Add", tokens, *graph.linears(attended, projection, rotate=True))

    normed = graph.norm(tokens, f"{name}.norm2")
    hidden = graph.node("Gelu", *graph.linears(normed, graph.layer(f"{name}.mlp.fc1"), rotate=True))
    output = graph.layer(f"{name}.mlp.fc2", f"{name}.ls2.gamma")
    if spikes:
        return graph.node("Add", tokens, graph.float_product(hidden, *output))
    return graph.node("Add", tokens, *graph.linears(hidden, output, rotate=True))


def _attention(graph: Graph, tokens: Value, name: str) -> Value:
    layers = list(zip(*(np.split(each, 3) for each in graph.layer(name)), strict=True))
    query_key_value = graph.linears(tokens, *layers, rotate=True)
    heads = len(layers[0][1]) // HEAD_WIDTH
    return graph.either(
        graph.node("Greater", graph.node("Shape", tokens, start=1, end=2), [MOST_PLAIN_TOKENS]),
        lambda: graph.node("MultiHeadAttention", *query_key_value, num_heads=heads, domain=CONTRIB),
        lambda: graph.node("Attention", *query_key_value, q_num_heads=heads, kv_num_heads=heads),
    )
