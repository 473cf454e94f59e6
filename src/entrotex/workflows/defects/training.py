"""Train a detector, save it, and say what it catches, what it can promise and what it suspects."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from entrotex.errors import InputError
from entrotex.learn.defects.detector import DefectDetector
from entrotex.learn.inputs.samples import SampleFinder
from entrotex.progress import SILENT, Monitor
from entrotex.wording import counted
from entrotex.workflows.defects.sources import Entry, groups_of, masks_of, read_entries, samples_of

MOST_NAMED = 20


def train(
    detector: DefectDetector,
    sources: Sequence[Path],
    finder: SampleFinder,
    *,
    output: Path,
    defective: Sequence[Path] = (),
    defect_masks: Path | None = None,
    groups: str | None = None,
    monitor: Monitor = SILENT,
) -> Iterator[str]:
    entries = read_entries(sources, finder, defective, defect_masks)
    used = [each for each in entries if each.is_for_training is not False]
    good, shown = ([e for e in used if e.is_good == wanted] for wanted in (True, False))
    if defect_masks and not shown:
        raise InputError("`defect_masks` belong to defective images; give `defective` too")
    fit(detector, good, shown, finder, groups_of(good, groups, sources), monitor)
    detector.save(output)
    counts = [counted(len(detector.training_names_), "good image")]
    counts += [counted(len(shown), "defective image")] if shown else []
    yield f"Saved {output}: {' and '.join(counts)}."
    if unused := [each for each in entries if each.is_for_training is False]:
        folders = sorted({str(each.path.parent) for each in unused})
        yield (
            f"Not used: {counted(len(unused), 'image')} in {', '.join(folders[:MOST_NAMED])}. "
            "To learn from defective ones, name their folder with `defective`."
        )
    yield f"Input: {detector.model_.profile.describe()}."
    yield from what_it_promises(detector)
    if shown:
        yield from _what_it_catches(detector, shown)


def fit(
    detector: DefectDetector,
    good: Sequence[Entry],
    shown: Sequence[Entry],
    finder: SampleFinder,
    groups: list[str] | None,
    monitor: Monitor,
) -> None:
    detector.fit(
        samples_of(good, finder),
        groups=groups,
        defective=samples_of(shown, finder),
        defect_masks=masks_of(shown, "learned without a mask"),
        kinds=[each.kind for each in shown],
        monitor=monitor,
    )


def what_it_promises(detector: DefectDetector) -> Iterator[str]:
    groups, names = detector.model_.calibration.group_count, detector.training_names_
    asked, scores = detector.false_alarms, detector.training_scores_
    if groups < len(names):
        yield (
            f"The {len(names)} good images count as {groups}, since some are near copies, "
            "or of one group or scan."
        )
    aim = f"{100 * asked:g}%"
    held_out = (
        f"Held out in turn, {(scores > detector.threshold).sum()} of {len(names)} would alarm."
    )
    if detector.threshold != 1:
        yield f"False alarms: the threshold is set to {detector.threshold:g}. {held_out}"
    else:
        yield f"False alarms: the threshold aims at {aim} of good images. {held_out}"
        if (more := math.ceil(1 / asked - 1) - groups) > 0:
            yield f"The true rate may differ; checking it takes {counted(more, 'more image')}."

    suspects = detector.suspects_
    if len(suspects):
        yield "These were learned as good, but are unlike the others. If one is defective, move it:"
    yield from _listed([f"{names[index]} scores {scores[index]:.2f}" for index in suspects])


def _what_it_catches(detector: DefectDetector, shown: Sequence[Entry]) -> Iterator[str]:
    if len(shown) == 1:
        yield "Defects: one image cannot be held out. Give more to see how many are caught."
        return
    scores = detector.defective_scores_
    is_caught = scores > detector.threshold
    yield f"Defects: held out in turn, {is_caught.sum()} of {len(shown)} are caught."
    totals = Counter(each.kind for each in shown if each.kind)
    caught = Counter(each.kind for each, found in zip(shown, is_caught, strict=True) if found)
    yield from _listed([f"{kind}: {caught[kind]} of {totals[kind]}" for kind in sorted(totals)])
    if not is_caught.all():
        yield "Missed when held out:"
    yield from _listed(
        [f"{shown[i].path} scores {scores[i]:.2f}" for i in np.flatnonzero(~is_caught).tolist()]
    )


def _listed(lines: list[str]) -> Iterator[str]:
    yield from (f"  {line}" for line in lines[:MOST_NAMED])
    if len(lines) > MOST_NAMED:
        yield f"  and {len(lines) - MOST_NAMED} more"
