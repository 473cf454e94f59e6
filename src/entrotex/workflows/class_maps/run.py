"""Map batches of images: a row for each, their files, and a page."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from entrotex.arrays.image import Image
from entrotex.errors import InputError, attempt, concerning
from entrotex.io.output import write_page
from entrotex.learn.extractors.dense.stacks import open_stack, plane_of
from entrotex.learn.inputs.samples import Sample
from entrotex.learn.segment.class_map import ClassMap, Scorer
from entrotex.learn.segment.legend import UNFAMILIAR, Legend
from entrotex.parallel import active_client, map_threads, worker_count
from entrotex.progress import SILENT, Monitor
from entrotex.workflows.class_maps.writing import Tally, write_class_map
from entrotex.workflows.targets import targets_in

if TYPE_CHECKING:
    from entrotex.report.class_maps_page import Shown

DIGITS = 6
MOST_IMAGES_AT_ONCE = 4
MOST_SHOWN = 60

Row = dict[str, Any]
Outcome = tuple[Row, "Shown | None"]


@dataclass(frozen=True)
class MapRun:
    """Maps go into the folder `maps`, or for one image to `map_file`, or nowhere."""

    scorer: Scorer
    maps: Path | None
    map_file: Path | None
    probabilities: bool
    marks_unfamiliar: bool
    max_novelty: float
    report: Path | None
    monitor: Monitor
    _owners: dict[Path, str] = field(default_factory=dict)  # The image of each map so far
    _shown: list[Outcome] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.maps and self.map_file:
            raise InputError(f"{self.map_file} is the map already; leave out `maps`")
        if self.probabilities and not (self.maps or self.map_file):
            raise InputError("`probabilities` are written beside a map; name one, or give `maps`")
        if self.marks_unfamiliar and UNFAMILIAR in self.scorer.legend.names:
            raise InputError(f"the model has a class called {UNFAMILIAR}; leave out `unfamiliar`")
        if not self.max_novelty > 0:
            raise InputError(f"`max_novelty` is {self.max_novelty}; it must be above 0")

    @property
    def legend(self) -> Legend:
        return self.scorer.legend.with_unfamiliar() if self.marks_unfamiliar else self.scorer.legend

    def rows(self, batches: Iterable[list[Sample]]) -> Iterator[Row]:
        for batch in batches:
            for row, shown in self._outcomes(batch):
                if self.report:
                    self._shown.append((row, shown if len(self._shown) < MOST_SHOWN else None))
                yield row
        if self.report:
            from entrotex.report.class_maps_page import class_maps_page

            write_page(class_maps_page(self.legend, self._shown), self.report)

    def _outcomes(self, batch: list[Sample]) -> Iterator[Outcome]:
        """Small images go several at a time. A large one has the machine to itself."""
        jobs = list(zip(batch, self._targets(batch), strict=True))
        # On a cluster, a thread here only hands an image over and waits.
        cores = sum(client.nthreads().values()) if (client := active_client()) else 0
        threads = min(cores or min(worker_count(), MOST_IMAGES_AT_ONCE), len(jobs))
        started = map_threads(
            lambda job: attempt(job[0].name, partial(self._start, *job)), jobs, threads
        )
        tracked = self.monitor.track("Mapping images", started, len(jobs))
        for sample, outcome in zip(batch, tracked, strict=True):
            if callable(outcome):
                outcome = attempt(sample.name, outcome)
            if isinstance(outcome, InputError):
                if self.map_file:
                    raise outcome
                outcome = self._row(sample, "error", str(outcome)), None
            yield outcome

    def _targets(self, batch: list[Sample]) -> list[Path | None]:
        if not self.maps:
            return [self.map_file] * len(batch)
        return [*targets_in(self.maps, [Path(sample.name) for sample in batch], ".tif")]

    def _start(self, sample: Sample, target: Path | None) -> Outcome | Callable[[], Outcome]:
        """The outcome; or for an image of several blocks, what is left to do."""
        if target and (owner := self._owners.setdefault(target, sample.name)) != sample.name:
            raise InputError(f"{sample.name}: {target} is already the map of {owner}")
        with concerning(sample.name):
            image = open_stack(sample)
            operator = ClassMap.of(
                self.scorer,
                image,
                probabilities=self.probabilities,
                marks_unfamiliar=self.marks_unfamiliar,
                max_novelty=self.max_novelty,
            )
        finish = partial(self._finish, sample, image, operator, target)
        is_large = math.prod(image.shape) > math.prod(operator.block)
        return partial(finish, self.monitor) if is_large else finish(SILENT)

    def _finish(
        self,
        sample: Sample,
        image: Image,
        operator: ClassMap,
        target: Path | None,
        monitor: Monitor,
    ) -> Outcome:
        is_shown = bool(self.report) and len(self._shown) < MOST_SHOWN
        with concerning(sample.name):
            tally = write_class_map(operator, image, target, sample.files, is_shown, monitor)
            row = self._row(sample, *operator.verdict(tally.unfamiliar), tally)
            if tally.small is None:
                return row, None
            from entrotex.report.class_maps_page import shown

            plane = plane_of(image, image.plane_shown() if len(image.shape) == 3 else 0)
            return row, shown(plane, operator.conversion, self.legend, tally.small)

    def _row(
        self, sample: Sample, status: str, reason: str | None, tally: Tally | None = None
    ) -> Row:
        """Areas are in physical units where those are known, and otherwise in pixels."""
        names = self.legend.names
        shares = areas = [None] * len(names)
        if tally:
            shares = (tally.areas / tally.areas.sum()).round(DIGITS).tolist()
            areas = tally.areas.tolist()
        return {
            "path": sample.name,
            **{f"share of {name}": share for name, share in zip(names, shares, strict=True)},
            **{f"area of {name}": _brief(area) for name, area in zip(names, areas, strict=True)},
            "unit": tally and (tally.unit or "pixel"),
            "unfamiliar": tally and round(float(tally.unfamiliar), DIGITS),
            "status": status,
            "reason": reason,
        }


def _brief(area: float | None) -> float | None:
    """Without the last digits, which only rounding has made."""
    return float(f"{area:.12g}") if isinstance(area, float) else area
