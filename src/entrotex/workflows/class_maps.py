"""Stream class maps into files, and give each a row of its classes' areas."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from entrotex.arrays.blocks import Operator
from entrotex.errors import InputError
from entrotex.io.stores import Layout, Store
from entrotex.io.stores.classes import Colour
from entrotex.learn.class_maps.model import ClassMapModel
from entrotex.learn.class_maps.segmentation import Segmentation, verdict
from entrotex.learn.inputs.opening import Input
from entrotex.learn.inputs.planes import plane_of
from entrotex.learn.inputs.samples import Sample
from entrotex.progress import Monitor
from entrotex.texture.objects import Objects
from entrotex.workflows.learning import Predictor, Row
from entrotex.workflows.streaming import opened_store, stream
from entrotex.workflows.tally import Tallier, Tally

DIGITS = 6
MOST_SHOWN = 60


def probabilities_beside(target: Path) -> Path:
    suffix = ".nii.gz" if target.name.lower().endswith(".nii.gz") else target.suffix
    kept = ".tif" if suffix.lower() == ".png" else suffix
    return target.with_name(f"{target.name[: -len(suffix)]}_probabilities{kept}")


@dataclass(frozen=True)
class _Streamed(Segmentation):
    """A map that went to a file or nowhere, and so has a `tally` in place of its arrays."""

    tally: Tally | None = None
    pictures: Any = None

    @property
    def objects(self) -> Objects | None:
        return self.tally.objects if self.tally else None


@dataclass
class ClassMapPredictor(Predictor):
    """For a segmenter or a sliding classifier. A row has each class's share of the area."""

    model: ClassMapModel
    _shown: list[tuple[Row, Any]] = field(default_factory=list, init=False, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.model.probabilities and not (self.maps or self.map_file):
            raise InputError("`probabilities` are written beside a map; name one, or give `maps`")

    @property
    def joins_series(self) -> bool:
        return True

    def answers(self, batch: list[Sample], targets: dict[str, Path]) -> Iterator[Any]:
        """No map is held in memory, even if none is written."""
        return super().answers(batch, targets or dict.fromkeys(each.name for each in batch))  # type: ignore[arg-type]

    def answer_and_map(
        self, image: Input, target: Path | None, workers: int, monitor: Monitor
    ) -> Segmentation:
        stack, legend, geometry = image.original, self.model.map_legend, image.geometry
        Objects.of_masks(geometry, []).at_least(self.min_size)  # Any refusal comes before the work.
        shown_slice, pictures = None, None
        if self.report and len(self._shown) < MOST_SHOWN:
            shown_slice = stack.plane_shown() if len(stack.shape) == 3 else 0
        tallier = Tallier(geometry, legend, shown_slice, self.finds_objects)
        write = partial(self._write, image, target, tallier, monitor)
        tally = self.model.mapped(image, workers, monitor, write)
        if tally.objects:
            tally = tally._replace(objects=tally.objects.at_least(self.min_size))
        if shown_slice is not None:
            from entrotex.report.class_maps_page import shown

            conversion = self.model.profile.conversion(image.statistics)
            pictures = shown(plane_of(stack, shown_slice), conversion, legend, tally.small)
        return _Streamed(None, None, {}, *verdict(tally.unfamiliar), tally=tally, pictures=pictures)

    def map_files(self, target: Path) -> list[Path]:
        return [target, probabilities_beside(target)] if self.model.probabilities else [target]

    def colours(self) -> dict[str, Colour]:
        legend = self.model.map_legend
        return dict(zip(legend.names, legend.colours, strict=True))

    def record(self, sample: Sample, answer: Any) -> None:
        if self.report:
            pictures = getattr(answer, "pictures", None) if len(self._shown) < MOST_SHOWN else None
            self._shown.append(({"path": sample.name} | self.row(answer), pictures))

    def row(self, answer: Any) -> Row:
        """Areas are in physical units where those are known, and otherwise in pixels."""
        names, tally = self.model.map_legend.names, getattr(answer, "tally", None)
        shares = areas = [None] * len(names)
        if tally:
            shares = (tally.areas / tally.areas.sum()).round(DIGITS).tolist()
            areas = tally.areas.tolist()
        return {
            **{f"share of {name}": share for name, share in zip(names, shares, strict=True)},
            **{f"area of {name}": _brief(area) for name, area in zip(names, areas, strict=True)},
            "unit": tally and (tally.unit or "pixel"),
            "unfamiliar": tally and round(float(tally.unfamiliar), DIGITS),
            "status": answer.status,
            "reason": answer.reason,
        }

    def page(self) -> str:
        from entrotex.report.class_maps_page import class_maps_page

        return class_maps_page(self.model.map_legend, self._shown)

    def _write(
        self,
        image: Input,
        target: Path | None,
        tallier: Tallier,
        monitor: Monitor,
        operator: Operator,
        block: tuple[int, ...],
    ) -> Tally:
        """Any probabilities go beside `target`. With no `target`, it only counts."""
        legend, grid, inputs = self.model.map_legend, image.original, image.sample.files
        layout = Layout(grid, ["class"], {}, legend.dtype, block, *legend.by_value())
        with ExitStack() as files:
            stores: list[Store | None] = [None, None]
            if target:
                stores[0] = files.enter_context(opened_store(target, layout, inputs))
            if target and self.model.probabilities:
                floats = Layout(grid, [*operator.names[2:]], {}, np.dtype("f4"), block)
                beside = opened_store(probabilities_beside(target), floats, inputs)
                stores[1] = files.enter_context(beside)
            # The operator has threads of its own.
            parts = stream(
                operator,
                layout,
                _Routed(*stores),
                summarize=tallier.part,
                workers=1,
                monitor=monitor,
            )
        return tallier.total(parts)


def _brief(area: float | None) -> float | None:
    """Without the last digits, which only rounding has made."""
    return float(f"{area:.12g}") if isinstance(area, float) else area


@dataclass(frozen=True)
class _Routed:
    """Sends a class map's layers to their files."""

    classes: Store | None
    probabilities: Store | None

    @property
    def is_shared(self) -> bool:
        return all(store.is_shared for store in (self.classes, self.probabilities) if store)

    def write(self, layer: int, corner: tuple[int, ...], block: np.ndarray) -> None:
        if layer == 0 and self.classes:
            self.classes.write(0, corner, block)
        elif layer >= 2 and self.probabilities:
            self.probabilities.write(layer - 2, corner, block)
