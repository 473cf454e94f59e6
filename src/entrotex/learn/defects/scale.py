"""The search at one size of cell: from a tile's features to the heat of its cells."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from entrotex.learn.defects.memory import Memory, distances

RARE_PERCENTILE = 99
LEAST_SPAN = 0.02  # Copies of one drawn pattern have none.


class Landmarks(NamedTuple):
    """The `typical` and the `rare` values of good cells, which become 0 and 1."""

    typical: np.ndarray
    rare: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> "Landmarks":
        typical, rare = np.percentile(values, (50, RARE_PERCENTILE), axis=0).astype(np.float32)
        return cls(np.asarray(typical), np.asarray(np.maximum(rare, typical + LEAST_SPAN)))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return (values - self.typical) / (self.rare - self.typical)


def weighed(relative_distances: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A mean over the depths that is geometric for large values, so that no one depth rules it."""
    return np.sinh(np.arcsinh(relative_distances) @ weights)


@dataclass(frozen=True)
class Scale:
    """Cells of `cell` pixels, with a memory and a weight for each depth.

    Beside excluded pixels, good cells are hotter by the factor 1 + `seam_heat`.
    """

    cell: float
    memories: list[Memory]
    distance_landmarks: Landmarks
    weights: np.ndarray
    heat_landmarks: Landmarks
    seam_heat: float = 0.0

    def heat(
        self, features: list[np.ndarray], seams: np.ndarray, owners: np.ndarray | None = None
    ) -> np.ndarray:
        """Cells that have `owners` are judged as if those had never been learned."""
        relative = self.distance_landmarks(distances(self.memories, features, owners))
        return self.heat_landmarks(weighed(relative, self.weights)) / (1 + self.seam_heat * seams)

    def state(self) -> dict[str, Any]:
        memories = [each._replace(bank=each.bank.astype(np.float16)) for each in self.memories]
        return vars(self) | {"memories": memories}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Scale":
        stored = [Memory(*arrays) for arrays in state["memories"]]
        return cls(
            state["cell"],
            [each._replace(bank=each.bank.astype(np.float32)) for each in stored],
            Landmarks(*state["distance_landmarks"]),
            state["weights"],
            Landmarks(*state["heat_landmarks"]),
            state["seam_heat"],
        )
