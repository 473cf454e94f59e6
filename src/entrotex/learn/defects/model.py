"""A trained detector, and how it assesses an image. Nothing here needs scikit-learn."""

import math
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY, asdict, dataclass, fields
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from entrotex.arrays.image import Image
from entrotex.arrays.units import parse_quantity
from entrotex.errors import InputError
from entrotex.learn.defects.anomaly import AnomalyScorer, Cells, combined, score_of
from entrotex.learn.defects.features import Recipe
from entrotex.learn.defects.finding import DIGITS, Box, Defect, Finding, HeatMap
from entrotex.learn.defects.known_defects import KnownDefects
from entrotex.learn.defects.outlines import Outliner
from entrotex.learn.defects.threshold import FALSE_ALARMS, Calibration, check_rate
from entrotex.learn.defects.tiles import Tile
from entrotex.learn.extraction import check_weights
from entrotex.learn.inputs.opening import Input
from entrotex.learn.inputs.picture import Conversion
from entrotex.learn.inputs.planes import Scene, plane_of, slices_of
from entrotex.learn.inputs.profile import Profile
from entrotex.learn.model_file import check_magnitudes, with_tuples
from entrotex.learn.pipeline import Model
from entrotex.networks.settings import DEFAULT_SETTINGS, NetworkSettings
from entrotex.networks.weights import weights_hash
from entrotex.parallel import map_anywhere, worker_count
from entrotex.progress import SILENT, Monitor
from entrotex.texture.objects import Objects

Scored = tuple[np.ndarray, np.ndarray]  # The positions of some cells, and their (cell, layer)

MOST_CELLS = 10**8  # Their heat is held in memory.


@dataclass(frozen=True)
class HeatModel(Model[Finding]):
    """From the heat of an image's cells to its finding, for detectors of every file format.

    Attributes
    ----------
    false_alarms, threshold, min_size
        As for `DefectDetector`.
    streaming : bool
        No image is read whole, so the findings lack their excluded pixels.
    """

    _: KW_ONLY
    false_alarms: float = FALSE_ALARMS
    threshold: float = 1.0
    min_size: str | float | None = None
    streaming: bool = False

    result, takes_stacks = Finding, True
    options = ("false_alarms", "threshold", "min_size", "streaming")

    def __post_init__(self) -> None:
        check_options(self.false_alarms, self.threshold, self.min_size)

    @property
    @abstractmethod
    def finest_cell(self) -> float:
        """In pixels."""

    @abstractmethod
    def search(
        self, conversion: Conversion, piece: Image, workers: int | None, monitor: Monitor
    ) -> np.ndarray:
        """One slice's cells as (row, column, layer). The first layer is the heat, or NaN."""

    @abstractmethod
    def unit_of(self, heat: np.ndarray) -> float:
        """The heat that is 1 on this image's score: the threshold for `false_alarms`."""

    @abstractmethod
    def score(self, heat: np.ndarray) -> float:
        """Of one plane."""

    @abstractmethod
    def defects(self, layers: np.ndarray, scene: Scene) -> Iterator[Defect]:
        """In one plane whose score is above the threshold, which is 1 on its heat."""

    def answer(self, image: Input, workers: int, monitor: Monitor) -> Finding:
        if math.prod(image.image.shape) > (most := MOST_CELLS * self.finest_cell**2):
            raise InputError(f"it has over {most:.3g} pixels; cut it up")
        conversion, grid = self.profile.conversion(image.statistics), image.original
        layers = np.stack([*self._search_slices(conversion, image.image, workers, monitor)])
        if np.isnan(heat := layers[..., 0]).all():
            raise InputError("it has too few pixels that are not masked, transparent or NaN")
        heat /= self.unit_of(heat)
        scores, heat_map = [*map(self.score, heat)], HeatMap.of(heat, grid.shape)

        heat /= self.threshold
        defects = [
            defect._replace(
                peak=defect.peak * self.threshold, slice=at + 1 if len(grid.shape) == 3 else None
            )
            for at, score in enumerate(scores)
            if score > self.threshold
            for defect in self.defects(layers[at], Scene.of(plane_of(grid, at), conversion))
        ]
        defects, objects = self._large_enough(sorted(defects, key=lambda e: -e.peak), image)
        excluded = None if self.streaming else grid.read()[1]
        status = "defect" if defects else "ok"
        return Finding(max(scores), status, None, defects, objects, heat_map, excluded)

    def _search_slices(
        self, conversion: Conversion, image: Image, workers: int, monitor: Monitor
    ) -> Iterator[np.ndarray]:
        """The workers share out many slices, or else the tiles of each of a few."""
        if len(slices := slices_of(image)) < max(worker_count(workers), 2):
            return (self.search(conversion, each, workers, monitor) for each in slices)
        search = partial(self.search, conversion, workers=1, monitor=SILENT)
        return monitor.track("Searching", map_anywhere(search, slices, workers), len(slices))

    def _large_enough(self, defects: list[Defect], image: Input) -> tuple[list[Defect], Objects]:
        masks = [
            ((e.slice - 1, *e.box[:2]), e.mask[None]) if e.slice else (e.box[:2], e.mask)
            for e in defects
        ]
        objects = Objects.of_masks(image.geometry, masks).with_columns(
            {
                "class": [each.kind or "defect" for each in defects],
                "score": [round(each.peak, DIGITS) for each in defects],
            }
        )
        kept = objects.reaches(self.min_size)
        return [defects[index] for index in np.flatnonzero(kept)], objects[kept]


def check_options(false_alarms: float, threshold: float, min_size: str | float | None) -> None:
    check_rate(false_alarms)
    if not (isinstance(threshold, Real) and 0 < threshold < math.inf):
        raise InputError(f"`threshold` is {threshold!r}; it is a score above 0, such as 1.2")
    if min_size is not None:
        parse_quantity(min_size, "`min_size`")


@dataclass(frozen=True)
class DetectorModel(HeatModel):
    """A scorer for each scale, the finest first. What is `known` of defects applies to that one."""

    recipe: Recipe
    scorers: list[AnomalyScorer]
    known: KnownDefects | None
    calibration: Calibration
    outliner: Outliner

    kind = "defects"

    @property
    def finest_cell(self) -> float:
        return self.scorers[0].cell

    def search(
        self, conversion: Conversion, piece: Image, workers: int | None, monitor: Monitor
    ) -> np.ndarray:
        """After the heat comes each cell's similarity to each known kind."""
        plane, scales = plane_of(piece, 0), []
        for index, scorer in enumerate(self.scorers):
            known = None if index else self.known
            grid = self.recipe.grid(plane.shape, scorer.cell)
            task = partial(_scored_tile, self.recipe, scorer, known)
            tiles = grid.map_tiles(task, plane, conversion, workers, monitor)
            scales.append(assembled(grid.shape, tiles, 1 + len(known.kinds if known else ())))
        scales[0][..., 0] = combined([each[..., 0] for each in scales])
        return scales[0]

    def unit_of(self, heat: np.ndarray) -> float:
        """Excluded cells count too, or a mask would lower a large image's threshold."""
        return self.calibration.threshold(self.false_alarms, heat.size)

    def score(self, heat: np.ndarray) -> float:
        return score_of(heat, self.recipe.hottest_cells)

    def defects(self, layers: np.ndarray, scene: Scene) -> Iterator[Defect]:
        count, sides = self.recipe.hottest_cells, np.divide(scene.shape, layers.shape[:2])
        for corner, mask in self.outliner(layers[..., 0], scene, count):
            starts, stops = np.array(corner), np.add(corner, mask.shape)
            first, last = np.floor(starts / sides).astype(int), np.ceil(stops / sides).astype(int)
            cells = np.nan_to_num(layers[*map(slice, first, last)]).reshape(-1, layers.shape[2])
            hottest = cells[np.argsort(cells[:, 0])[-count:]]
            kind = self.known.kind_of(hottest[:, 1:]) if self.known else None
            box = Box(*starts.tolist(), *stops.tolist())
            yield Defect(box, int(mask.sum()), float(hottest[-1, 0]), None, kind, mask)

    def state(self) -> dict[str, Any]:
        recipe = self.recipe
        return {
            "recipe": {k: v for k, v in vars(recipe).items() if k != "network"},
            "weights": {
                n: weights_hash(n, recipe.network) for n in filter(None, [recipe.backbone])
            },
            "scorers": [{f.name: getattr(e, f.name) for f in fields(e)} for e in self.scorers],
            "known": self.known and asdict(self.known),
            "calibration": asdict(self.calibration),
            "outliner": asdict(self.outliner),
        }

    @classmethod
    def from_state(
        cls, profile: Profile, state: dict[str, Any], network: NetworkSettings | None
    ) -> "DetectorModel":
        recipe = Recipe(**with_tuples(state["recipe"]), network=network or DEFAULT_SETTINGS)
        check_weights({n: state["weights"][n] for n in filter(None, [recipe.backbone])}, network)
        numbers = {k: v for k, v in (state["known"] or {}).items() if k != "kinds"}
        check_magnitudes([state["scorers"], numbers, state["calibration"], state["outliner"]])
        model = cls(
            profile,
            recipe,
            [AnomalyScorer(**each) for each in state["scorers"]],
            state["known"] and KnownDefects(**state["known"]),
            Calibration(**state["calibration"]),
            Outliner(**with_tuples(state["outliner"])),
        )
        model._check_parts()
        return model

    def _check_parts(self) -> None:
        """Parts that do not fit together fail here, and not in the middle of a user's run."""
        recipe = self.recipe
        sizes = [recipe.patch, recipe.cells_per_side, recipe.hottest_cells, self.finest_cell]
        if not (min(sizes) >= 1 and max(sizes) <= 256 and self.calibration.promise(0.5) > 0):
            raise ValueError("it has no sound grid or threshold")
        bands = np.zeros((recipe.patch, recipe.patch, self.profile.band_count), np.float32)
        tile = Tile((0, 0), bands.repeat(2, 0).repeat(2, 1), np.ones((2, 2)), np.eye(2, dtype=bool))
        for scorer in self.scorers:
            if not np.isfinite(_scored_tile(recipe, scorer, self.known, tile)[1]).all():
                raise ValueError("it cannot score a blank tile")


def cell_layers(
    cells: Cells,
    scorer: AnomalyScorer,
    known: KnownDefects | None,
    bank_groups: np.ndarray | None = None,
) -> np.ndarray:
    """(cell, layer): the heat, and then the similarity to each known kind."""
    heat, similarities = scorer.heat(cells, bank_groups), []
    if known:
        features = scorer.standardised(cells.features)
        heat, similarities = heat + known.extra_heat(features), [known.similarities(features)]
    return np.column_stack([heat * scorer.damping(cells), *similarities])


def _scored_tile(
    recipe: Recipe, scorer: AnomalyScorer, known: KnownDefects | None, tile: Tile
) -> Scored:
    """Heat that depends on what fills the excluded pixels is no evidence, so the least counts."""
    cells = Cells.of(recipe, tile)
    layers = cell_layers(cells, scorer, known)
    if tile.mirrored is not None and (scorer.damping(cells) < 1).any():
        other = cell_layers(Cells.of(recipe, tile._replace(bands=tile.mirrored)), scorer, known)
        layers[:, 0] = np.minimum(layers[:, 0], other[:, 0])
    return tile.positions, layers


def assembled(shape: tuple[int, ...], tiles: Iterable[Scored], layers: int = 1) -> np.ndarray:
    """(row, column, layer) for a grid of this shape. Cells that no tile has are NaN."""
    grid = np.full((*shape, layers), np.nan, np.float32)
    for positions, values in tiles:
        grid[*positions.T] = values
    return grid
