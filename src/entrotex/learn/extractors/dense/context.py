"""Wide descriptions of the texture around each node, computed in tiles and blended."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from itertools import product

import numpy as np
from PIL import Image

from entrotex.arrays.regions import Region, corner_of, overlap, relative_to, shape_of
from entrotex.learn.extractors.dense.grid import Grid, node_count
from entrotex.learn.inputs.picture import Picture
from entrotex.learn.inputs.planes import Scene
from entrotex.networks.loading import load_network
from entrotex.networks.patches import Patches
from entrotex.networks.settings import DEFAULT_SETTINGS, NetworkSettings
from entrotex.parallel import map_threads

MOST_SHARED = 128  # Tiles. Those of a network take 2 MB each.


@dataclass(frozen=True)
class Context(ABC):
    """Describes a node every `step` pixels.

    Tiles are fixed to the scene's corner, so a node's features do not depend on which region is
    asked for. Each fades into the next, so no seam shows between them.
    """

    step: int
    stride: int  # Nodes from one tile to the next
    overlap: int  # Nodes that they share

    @property
    def halo(self) -> int:
        """How far past the corner of a tile that tile may reach."""
        return (self.stride + self.stride // 4 + self.overlap + 1) * self.step

    @abstractmethod
    def describe(self, tile: Picture) -> np.ndarray:
        """(row, column, feature) for the middle of each square of `step` pixels."""

    def __call__(
        self,
        scene: Scene,
        region: Region,
        workers: int | None = 1,
        turned: bool = False,
        kept: dict | None = None,
    ) -> Grid:
        """The nodes around a region that starts on one; of tiles upside down, if `turned`.

        Tiles at the region's far edges are put in `kept`, where its neighbours will find them.
        """
        nodes = tuple(
            slice(side.start // self.step, node_count(side.stop, self.step)) for side in region
        )
        counts = [node_count(size, self.step) for size in scene.shape]
        tiles = list(product(*map(self._spans, nodes, counts)))
        shared = {} if kept is None else kept

        def described(tile: Region) -> np.ndarray:
            key = self, turned, corner_of(tile)
            if (features := shared.pop(key, None)) is None:
                features = self._described(scene, tile, turned)
                features *= np.outer(*map(self._fade, tile, counts))[..., None]
            if kept is not None and any(map(self._ends_near, tile, nodes)):
                shared[key] = features
            return features

        total = np.empty(0, np.float32)
        for tile, features in zip(tiles, map_threads(described, tiles, workers), strict=True):
            if not total.size:
                total = np.zeros((*shape_of(nodes), features.shape[2]), np.float32)
            common = overlap(tile, nodes) or nodes
            total[relative_to(common, nodes)] += features[relative_to(common, tile)]
        for oldest in list(shared)[:-MOST_SHARED]:
            shared.pop(oldest, None)
        return Grid(self.step, np.moveaxis(total, -1, 0))

    def _described(self, scene: Scene, tile: Region, turned: bool) -> np.ndarray:
        picture = scene.window(tuple(slice(self._edge(s.start), self._edge(s.stop)) for s in tile))
        if not turned:
            return self.describe(picture)
        pixels, bands = (each[::-1, ::-1].copy() for each in (picture.pixels, picture.bands))
        valid = None if picture.valid is None else picture.valid[::-1, ::-1]
        return self.describe(Picture(pixels, valid, bands))[::-1, ::-1]

    def _ends_near(self, tile: slice, wanted: slice) -> bool:
        return tile.stop > wanted.stop - self.stride

    def _edge(self, node: int) -> int:
        """The first pixel of a node's square."""
        return node * self.step - self.step // 2

    def _spans(self, wanted: slice, count: int) -> list[slice]:
        """Along an axis of `count` nodes, the tiles that contribute to those `wanted`."""
        # The last tile takes in a short remainder, which would see too little on its own.
        starts = range(0, max(count - self.overlap - self.stride // 4, 1), self.stride)
        stops = [*(start + self.overlap for start in starts[1:]), count]
        return [
            slice(start, stop)
            for start, stop in zip(starts, stops, strict=True)
            if wanted.start < stop and start + (start > 0) < wanted.stop
        ]

    def _fade(self, span: slice, count: int) -> np.ndarray:
        """A tile's weights along one axis. Those of all tiles add up to one at every node.

        Its first node has none, so a region that ends there does without the tile.
        """
        weights = np.ones(span.stop - span.start, np.float32)
        rising = (np.arange(self.overlap) - 0.5).clip(0) / (self.overlap - 1)
        if span.start > 0:
            weights[: self.overlap] = rising
        if span.stop < count:
            weights[-self.overlap :] = 1 - rising
        return weights


@dataclass(frozen=True)
class Tokens(Context):
    """A vision transformer's tokens of some `layers`, counted from 0, side by side.

    From the layer `thin_from` on, it runs on every other patch, which halves the time. If it
    `skips_excluded`, it ignores the patches that have no valid pixel.
    """

    backbone: str
    layers: tuple[int, ...]
    thin_from: int | None = None
    skips_excluded: bool = False
    settings: NetworkSettings = field(default=DEFAULT_SETTINGS, kw_only=True, compare=False)

    def describe(self, tile: Picture) -> np.ndarray:
        network = load_network(self.backbone, self.settings)
        rows, columns = (side // self.step for side in tile.pixels.shape[:2])
        size, shown = (columns * network.step, rows * network.step), None
        pixels = np.asarray(Image.fromarray(tile.pixels).resize(size, Image.Resampling.BICUBIC))
        if self.skips_excluded and tile.valid is not None and tile.valid.any():
            shown = tile.valid.reshape(rows, self.step, columns, self.step).max(axis=(1, 3))
        grids = network.grids(pixels[None], self.layers, Patches(self.thin_from, shown))
        return np.concatenate(grids, axis=-1)[0]
