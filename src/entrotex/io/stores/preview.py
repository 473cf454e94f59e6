"""Maps kept in memory for a picture: one slice, thinned to a size that a screen can show."""

import numpy as np

from entrotex.io.stores import Layout

LONGEST_SIDE = 2048
SHORTEST_LIMIT = 512


class PreviewStore:
    """Keeps every `step`th pixel of the slice `plane`, which an image does not need."""

    is_shared = False

    def __init__(self, layout: Layout, plane: int) -> None:
        self.layout, self.plane = layout, plane
        side = max(LONGEST_SIDE // len(layout.names), SHORTEST_LIMIT)
        self.step = -(-max(layout.shape[-2:]) // side)
        shape = [-(-size // self.step) for size in layout.shape[-2:]]
        self._maps = np.full((len(layout.names), *shape), np.nan)

    def write(self, layer: int, corner: tuple[int, ...], block: np.ndarray) -> None:
        if block.ndim == 3:
            if not 0 <= self.plane - corner[0] < len(block):
                return
            block = block[self.plane - corner[0]]
        top, left = corner[-2:]
        kept = block[-top % self.step :: self.step, -left % self.step :: self.step]
        row, column = -(-top // self.step), -(-left // self.step)
        self._maps[layer, row : row + kept.shape[0], column : column + kept.shape[1]] = kept

    @property
    def maps(self) -> dict[str, np.ndarray]:
        viewed = (values[self.layout.image.place.as_viewed] for values in self._maps)
        return dict(zip(self.layout.names, viewed, strict=True))

    @property
    def aspect(self) -> float:
        """A pixel's height over its width."""
        height, width = (self.layout.image.spacing or (1, 1))[-2:]
        return float(height / width) if width and height else 1.0
