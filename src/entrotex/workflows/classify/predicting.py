"""Name images with a classifier: as rows, and as sorted copies, maps or pages."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from entrotex.errors import InputError, attempt
from entrotex.io.folders import content_digest
from entrotex.io.output import check_page_target, make_folder, write_page
from entrotex.learn.classify.model import ClassifierModel
from entrotex.learn.classify.prediction import DIGITS, Prediction
from entrotex.learn.groups import GroupPattern
from entrotex.learn.inputs.samples import Sample
from entrotex.wording import counted
from entrotex.workflows.classify.sorting import Numbers, copy_once, folder_for, folder_name
from entrotex.workflows.learning import Predictor, Row, below_its_folder

MOST_EXPLAINED = 200


@dataclass
class LabelPredictor(Predictor):
    """A row for each image, or for each of the `groups`, with the `top` labels.

    With a `map_file` or objects, a row has each class's share of the area instead.
    """

    model: ClassifierModel
    top: int = 1
    groups: str | None = None
    sort: Path | None = None
    explain: Path | None = None
    probabilities: bool = False
    unfamiliar: bool = False
    _shown: list[tuple[Sample, Prediction]] = field(default_factory=list, init=False, repr=False)
    _members: dict[Any, list] = field(default_factory=lambda: defaultdict(list), init=False)
    _numbers: dict[Path, Numbers] = field(default_factory=lambda: defaultdict(dict), init=False)
    # The images by their folder's name, their label and whether that is "ok".
    _filed: Counter[tuple[str, str, bool]] = field(default_factory=Counter, init=False, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_page_target(self.explain)
        needs_labels = self.top > 1 or self.groups or self.sort or self.explain
        if self.map_file and needs_labels:
            raise InputError(f"{self.map_file} is a map, which has no single label; use `maps`")
        if self.finds_objects and needs_labels:
            raise InputError(
                "objects come from a map, which has no single label; ask for each separately"
            )
        self._pattern = None if self.groups is None else GroupPattern(self.groups)
        if self.maps or self.map_file or self.probabilities or self.unfamiliar:
            _ = self._mapper  # It checks those options.
        if self.sort:
            make_folder(self.sort)

    @cached_property
    def _mapper(self) -> Predictor:
        from entrotex.learn.classify.sliding import SlidingClassifier
        from entrotex.workflows.class_maps import ClassMapPredictor

        options = {"probabilities": self.probabilities, "unfamiliar": self.unfamiliar}
        sliding = SlidingClassifier.of(self.model).with_options(options)
        report = self.report if self.map_file or self.finds_objects else None
        objects = self.objects, self.instances, self.min_size
        return ClassMapPredictor(sliding, self.maps, self.map_file, report, self.monitor, *objects)

    def with_objects(self) -> Predictor:
        return self._mapper.with_objects()

    def rows(self, batches: Iterable[list[Sample]]) -> Iterator[Row]:
        if self.map_file or self.finds_objects:
            yield from self._mapper.rows(batches)
            return
        rows = super().rows(batches)
        yield from self._group_rows(rows) if self._pattern else rows
        if self.explain:
            from entrotex.report.answers_page import explanation_page

            write_page(explanation_page(self.model, self._shown, self.monitor), self.explain)

    def own_outputs(self, images: set[Path]) -> set[Path]:
        copies = self._sorted_copies(images, self.sort.resolve()) if self.sort else set()
        return copies | super().own_outputs(images)

    def answers(self, batch: list[Sample], targets: dict[str, Path]) -> Iterator[Prediction]:
        if self.explain and len(self._shown) + len(batch) > MOST_EXPLAINED:
            raise InputError(f"`explain` takes up to {MOST_EXPLAINED} images")
        if self._pattern:
            self._groups_of(batch)  # Any refusal comes before the work.
        labels = self.model.assess(batch, self.monitor)
        if not targets:
            return labels
        return map(_unless_unmapped, self._mapper.answers(batch, targets), labels)

    def map_files(self, target: Path) -> list[Path]:
        return self._mapper.map_files(target) if self.probabilities else [target]

    def record(self, sample: Sample, answer: Prediction) -> None:
        if self.report or self.explain:
            self._shown.append((sample, answer))
        if answer.status == "error":
            return
        self._filed[Path(sample.name).parent.name, str(answer.label), answer.status == "ok"] += 1
        if self.sort:
            folder = self.sort / folder_for(answer)
            copy_once(sample.source, folder, self._numbers[folder / sample.source.name.name])
        if self._pattern:
            self._members[self._groups_of([sample])[0]].append(answer)

    def remarks(self) -> list[str]:
        """The accuracy, if every image lies in a folder that is named after a class."""
        folders = {folder for folder, _, _ in self._filed}
        if not folders or not folders <= set(map(str, self.model.classes)):
            return []
        matches = [(folder == label, is_ok) for folder, label, is_ok in self._filed.elements()]
        return [
            f"The label matches the folder for {np.mean(some):.1%} of {counted(len(some), noun)}."
            for noun, some in (
                ("image", [match for match, _ in matches]),
                ("ok answer", [match for match, is_ok in matches if is_ok]),
            )
            if some
        ]

    def row(self, answer: Prediction) -> Row:
        """`predicted` repeats the label, so that `train` can tell which ones a person changed."""
        return self._labels(answer) | {"predicted": answer.label}

    def page(self) -> str:
        from entrotex.report.answers_page import answers_page

        return answers_page(self.model, self._shown, self.monitor)

    def _labels(self, answer: Prediction) -> Row:
        """With the runners-up, to make `top` labels in all."""
        row, order = answer.as_row(), np.argsort(-answer.probabilities, kind="stable").tolist()
        for rank in range(1, min(self.top, len(self.model.classes))):
            probability = round(float(answer.probabilities[order[rank]]), DIGITS) if order else None
            row[f"label_{rank + 1}"] = self.model.classes[order[rank]] if order else None
            row[f"probability_{rank + 1}"] = probability
        return row

    def _sorted_copies(self, images: set[Path], sort: Path) -> set[Path]:
        """If the user names `sort` or a part of it, its class folders may hold originals too."""
        names = {*map(folder_name, self.model.classes), "_unsure", "_unfamiliar"}
        folders = {sort / name for name in names}
        inside = {each for each in images if below_its_folder(each.resolve(), folders)}
        if not inside or not any(each.resolve().is_relative_to(sort) for each in self.paths):
            return inside
        digests = {each: attempt(str(each), partial(content_digest, each)) for each in images}
        originals = {digests[each] for each in images - inside}
        return {each for each in inside if digests[each] in originals}

    def _groups_of(self, samples: list[Sample]) -> list[str]:
        """From the path below the folder, as in training; failing that, from the whole path."""
        assert self._pattern
        names = []
        for path in (Path(sample.name) for sample in samples):
            below = below_its_folder(path, self.paths)
            is_found = below and self._pattern.of(below) is not None
            names.append(below if below and is_found else path.as_posix())
        return self._pattern.of_all(names)

    def _group_rows(self, image_rows: Iterator[Row]) -> Iterator[Row]:
        """An image that cannot be read has a row of its own, under its path."""
        for row in image_rows:
            if row["status"] == "error":
                failure = Prediction.failed(InputError(row["reason"]))
                yield {"group": row["path"]} | self._labels(failure) | {"images": 0}
        for group, answers in self._members.items():
            verdict = self.model.cut_offs.of_group(self.model.classes, answers)
            yield {"group": group} | self._labels(verdict) | {"images": len(answers)}


def _unless_unmapped(segmentation: Any, answer: Prediction) -> Prediction:
    is_lost = segmentation.status == "error" and answer.status != "error"
    return Prediction.failed(InputError(segmentation.reason)) if is_lost else answer
