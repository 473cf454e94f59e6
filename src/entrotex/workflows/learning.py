"""What the workflows of the three tasks share.

Each task's folder has `training.train`, which fits and saves an estimator and yields lines to read,
and `evaluating.evaluate`, which returns a `Summary`. For predicting, a task has a `Predictor`.
"""

import warnings
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from entrotex.arrays.units import parse_quantity
from entrotex.errors import InputError
from entrotex.io.output import check_page_target, check_target, make_folder, write_page
from entrotex.io.stores import is_map_name, store_format
from entrotex.io.stores.classes import Colour
from entrotex.io.tables import Row
from entrotex.learn.groups import GroupPattern
from entrotex.learn.inputs.opening import Input
from entrotex.learn.inputs.samples import Sample
from entrotex.progress import SILENT, Monitor
from entrotex.wording import counted
from entrotex.workflows.targets import is_earlier_map, targets_in

PREDICTORS = {
    "classify": "entrotex.workflows.classify.predicting:LabelPredictor",
    "defects": "entrotex.workflows.defects.predicting:DefectPredictor",
    "segment": "entrotex.workflows.class_maps:ClassMapPredictor",
}


class Summary(NamedTuple):
    """An evaluation, as `lines` for a person and as `scores` in JSON's types."""

    lines: list[str]
    scores: dict[str, Any]


def groups_in_paths(pattern: str, paths: Iterable[str], folders: Sequence[Path]) -> list[str]:
    """What the pattern finds in each path below its folder."""
    known = {*folders}
    names = [below_its_folder(path, known) or path.name for path in map(Path, paths)]
    return GroupPattern(pattern).of_all(names)


def below_its_folder(path: Path, folders: Container[Path]) -> str | None:
    """The rest of the path after the nearest of the `folders` that holds it."""
    return next((path.relative_to(e).as_posix() for e in path.parents if e in folders), None)


@dataclass
class Predictor:
    """Turns a model's answers into rows, maps and a page. A task adds its own options as fields.

    Attributes
    ----------
    model : pipeline.Model
    maps : Path or None
        A folder that gets a map of each image.
    map_file : Path or None
        The map of the one image.
    report : Path or None
        A page of the answers.
    objects : Path or None
        A table or a vector file, which gets a row for each of every answer's `objects`.
    instances : Path or None
        A map of the one image's objects, or a folder that gets one for each image.
    min_size : str or None
        Smaller objects are left out.
    paths : set of Path
        The files and folders in which the images were found.
    """

    model: Any
    maps: Path | None = None
    map_file: Path | None = None
    report: Path | None = None
    monitor: Monitor = SILENT
    objects: Path | None = None
    instances: Path | None = None
    min_size: str | None = None
    keeps_objects: bool = False
    paths: frozenset[Path] = frozenset()
    _taken: set[str] = field(default_factory=set, init=False, repr=False)

    def __post_init__(self) -> None:
        check_page_target(self.report)
        if self.maps and self.map_file:
            raise InputError(f"{self.map_file} is already a map; leave out `maps`")
        if self.map_file:
            store_format(self.map_file)
            check_target(self.map_file, kind="map")
        if self.min_size is not None:
            parse_quantity(self.min_size, "`min_size`")
        if self.instances:
            if self.instances.resolve() in [e.resolve() for e in (self.maps, self.map_file) if e]:
                raise InputError(
                    f"{self.instances} is already used for the maps; give `instances` another name"
                )
            if is_map_name(self.instances):
                check_target(self.instances, kind="map")
        if self.maps:
            make_folder(self.maps)

    @property
    def finds_objects(self) -> bool:
        return bool(self.objects or self.instances or self.keeps_objects)

    def with_objects(self) -> "Predictor":
        """A predictor whose answers have their `objects`, although it writes none."""
        return replace(self, keeps_objects=True)

    @property
    def joins_series(self) -> bool:
        """Whether the files of a DICOM series are one image."""
        return bool(self.map_file) or self.finds_objects

    def rows(self, batches: Iterable[list[Sample]]) -> Iterator[Row]:
        """A row for each image as soon as it is done. The page is written at the end."""
        if self.min_size and not (self.finds_objects or "min_size" in self.model.options):
            raise InputError("`min_size` applies to objects; give `objects` or `instances`")
        with ExitStack() as files:
            if self.objects:
                from entrotex.io.objects import objects_writer

                write_objects = files.enter_context(objects_writer(self.objects, self.colours()))
            for batch in map(self._without_own_outputs, batches):
                targets = self._targets(batch, self.map_file, self.maps, "use `maps`")
                instances = self._instance_targets(batch)
                for sample, answer in zip(batch, self.answers(batch, targets), strict=True):
                    is_known = answer.status != "error"
                    if self.map_file and not is_known:
                        raise InputError(answer.reason)
                    self.record(sample, answer)
                    if self.objects and is_known:
                        write_objects(sample.name, answer.objects)
                    if self.instances and is_known:
                        from entrotex.workflows.streaming import write_instances

                        write_instances(answer.objects, instances[sample.name], sample.files)
                    row = {"path": sample.name} | self.row(answer)
                    if self.maps:
                        row["map"] = str(targets[sample.name]) if is_known else None
                    yield row
        if self.report:
            write_page(self.page(), self.report)

    def answers(self, batch: list[Sample], targets: dict[str, Path]) -> Iterator[Any]:
        """An answer for each sample. Those with one of the `targets` get their map there."""
        if not targets:
            return self.model.assess(batch, self.monitor)

        def mapped(image: Input, workers: int, monitor: Monitor) -> Any:
            return self.answer_and_map(image, targets[image.name], workers, monitor)

        return self.model.assess(batch, self.monitor, mapped)

    def answer_and_map(self, image: Input, target: Path, workers: int, monitor: Monitor) -> Any:
        raise InputError("this model makes no maps")

    def map_files(self, target: Path) -> list[Path]:
        """The map, and whatever is written beside it."""
        return [target]

    def record(self, sample: Sample, answer: Any) -> None:
        """Called with each answer, for example to keep it for the page."""

    def row(self, answer: Any) -> Row:
        """The same columns for every answer."""
        return answer.as_row()

    def page(self) -> str:
        raise InputError("this model makes no report")

    def remarks(self) -> list[str]:
        """Lines for a person to read after the last row."""
        return []

    def colours(self) -> dict[str, Colour]:
        """The colours of the objects' classes, for those that have one."""
        return {}

    def own_outputs(self, images: set[Path]) -> set[Path]:
        """Those that an earlier run with these options wrote."""
        places = [*filter(None, (self.maps, self.map_file, self.instances))]
        return {each for each in images if any(is_earlier_map(each, place) for place in places)}

    def _without_own_outputs(self, batch: list[Sample]) -> list[Sample]:
        """They may lie in the folder of the images. If nothing else does, they are meant."""
        own = self.own_outputs({Path(each.name) for each in batch})
        others = [each for each in batch if Path(each.name) not in own]
        if others and (left_out := len(batch) - len(others)):
            warnings.warn(f"left out {counted(left_out, 'image')} among the outputs", stacklevel=1)
        return others or batch

    def _instance_targets(self, batch: list[Sample]) -> dict[str, Path]:
        file = self.instances if self.instances and is_map_name(self.instances) else None
        targets = self._targets(batch, file, self.instances, "give `instances` a folder")
        for sample in batch if targets else ():
            check_target(targets[sample.name], sample.files, "map")
        return targets

    def _targets(
        self, batch: list[Sample], file: Path | None, folder: Path | None, remedy: str
    ) -> dict[str, Path]:
        names = [sample.name for sample in batch]
        if file:
            if len(names) > 1 or self._unused(file) != file:
                raise InputError(f"{file} holds one map, not {max(len(names), 2)}; {remedy}")
            return {names[0]: file}
        if not folder:
            return {}
        wanted = targets_in(folder, [*map(Path, names)], ".tif")
        return dict(zip(names, map(self._unused, wanted), strict=True))

    def _unused(self, target: Path) -> Path:
        """Frames that arrive one by one may share a name, and each gets files of its own."""
        free, numbers = target, count(2)
        while self._taken & (files := {str(each).casefold() for each in self.map_files(free)}):
            free = target.with_stem(f"{target.stem}_{next(numbers)}")
        self._taken |= files
        return free
