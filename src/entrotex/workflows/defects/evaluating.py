"""Train on part of a set's images, and measure how well the defects in the others are found."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from entrotex.errors import InputError, concerning
from entrotex.io.output import write_page
from entrotex.io.tables import write_table
from entrotex.io.tables.writing import check_table_target
from entrotex.learn.defects.detector import DefectDetector
from entrotex.learn.defects.finding import DIGITS, Finding
from entrotex.learn.defects.pixel_scores import PixelScores
from entrotex.learn.defects.training_images import defect_mask, first_copies
from entrotex.learn.groups import GroupPattern
from entrotex.learn.inputs.copies import joined
from entrotex.learn.inputs.samples import SampleFinder
from entrotex.progress import SILENT, Monitor
from entrotex.report.defects_page import DefectsPage
from entrotex.wording import counted
from entrotex.workflows.defects.sources import Entry, groups_of, masks_of, read_entries, samples_of
from entrotex.workflows.defects.training import fit, what_it_promises
from entrotex.workflows.learning import Summary, below_its_folder

TITLES = {
    "image_auroc": "Image AUROC",
    "pixel_auroc": "Pixel AUROC",
    "aupro": "AUPRO",
    "false_alarms": "False alarms",
    "recall": "Recall",
    "named_rightly": "Named rightly",
}
RATES = (0, 0.01, 0.02, 0.05, 0.1, 0.2)  # Of false alarms, at which the recall is given


def evaluate(
    detector: DefectDetector,
    sources: Sequence[Path],
    finder: SampleFinder,
    *,
    defective: Sequence[Path] = (),
    defect_masks: Path | None = None,
    shots: int | None = None,
    seed: int = 0,
    groups: str | None = None,
    predictions: Path | None = None,
    report: Path | None = None,
    monitor: Monitor = SILENT,
) -> Summary:
    """With `shots`, only this many good images, drawn at random, are trained on."""
    check_table_target(predictions, [])
    sources, rng = [*map(_whole_set, sources)], np.random.default_rng(seed)
    entries = read_entries(sources, finder, defective, defect_masks)
    copies = _copies(entries, finder, monitor)
    good, shown, tests = _split(entries, copies, groups, [*sources, *defective], rng)
    if not tests:
        raise InputError("every test image is a copy of one that is trained on; test on others")
    if shots:
        if shots > len(good):
            raise InputError(
                f"`shots` is {shots}, but there are {len(good)} good images to train on"
            )
        good = [good[index] for index in np.sort(rng.permutation(len(good))[:shots])]
    truths = masks_of(tests, "left out of the pixel scores")
    fit(detector, good, shown, finder, groups_of(good, groups, sources), monitor)

    model, samples = detector.model_.with_options(detector.get_params()), samples_of(tests, finder)
    rows, pixels, page = [], PixelScores(), DefectsPage(model.profile, model.threshold)
    findings, has_truth = model.assess(samples, monitor), any(truths)
    for test, sample, truth, finding in zip(tests, samples, truths, findings, strict=True):
        if finding.status == "error":
            raise InputError(finding.reason)
        if has_truth and (truth or test.is_good):
            with concerning(sample.name):
                mask = defect_mask(truth, model.open(sample)) if truth else False
            heat = np.asarray(finding.heat_map)
            pixels.add(heat, np.broadcast_to(mask, heat.shape))
        row, kind = finding.as_row(), "good" if test.is_good else test.kind or test.path.parent.name
        row["predicted_kind"] = row.pop("kind")
        rows.append({"path": sample.name, "kind": kind} | row)
        page.add(sample, finding, _mistake(test, finding))

    scores: dict[str, Any] = {
        "training_images": len(detector.training_names_),
        "shown_defects": len(shown),
    }
    scores |= _scores(rows, np.array([each.is_good for each in tests]), pixels)
    if detector.min_size:  # An alarm then depends on the defects' sizes, which no score tells.
        scores["operating_points"] = []
    scores["promised_false_alarms"] = detector.promised_false_alarms_
    figures = {TITLES[key]: f"{scores[key]:.1%}" for key in TITLES if scores[key] is not None}
    if predictions:
        write_table(rows, predictions)
    if report:
        title = f"Defects in {sources[0].resolve().name}"
        write_page(page.html(title, figures, scores["operating_points"], _method(scores)), report)
    return Summary([*_lines(scores, figures), *what_it_promises(detector)], scores)


def _whole_set(source: Path) -> Path:
    """The set whose good training images are named, or else the source itself."""
    is_part = source.parts[-2:] == ("train", "good") and (source.parents[1] / "test").is_dir()
    return source.parents[1] if is_part else source


def _split(
    entries: list[Entry],
    copies: dict[Entry, int],
    groups: str | None,
    sources: Sequence[Path],
    rng: np.random.Generator,
) -> tuple[list[Entry], list[Entry], list[Entry]]:
    """The good and the defective images to train on, and the images to test on.

    Where no folder sets test images apart, half of the specimens of each kind are held out.
    """
    tests = [each for each in entries if each.is_for_training is False]
    used = [each for each in entries if each.is_for_training is not False]
    good, shown = ([e for e in used if e.is_good == wanted] for wanted in (True, False))
    if not (tests or shown):
        raise InputError(
            f"{sources[0]} has no defective images to test on; keep them in a folder beside good/, "
            "or name theirs with `defective`"
        )
    learned = {copies[each] for each in used}
    if repeats := [each for each in tests if copies[each] in learned]:
        warnings.warn(
            f"left out {counted(len(repeats), 'test image')} of which training has a copy, "
            f"such as {repeats[0].path}",
            stacklevel=1,
        )
        tests = [each for each in tests if copies[each] not in learned]
    if shown and all(each.is_good for each in tests):
        names = _specimens(shown, copies, _groups_of_defective(shown, groups, sources))
        kinds = {name: each.kind or "" for each, name in zip(shown, names, strict=True)}
        order = sorted(rng.permutation([*kinds]).tolist(), key=kinds.__getitem__)
        shown, held_out = _parted(shown, names, order[::2])
        tests += held_out
    if not any(each.is_good for each in tests) and not all(each.is_for_training for each in good):
        names = _specimens(good, copies, groups_of(good, groups, sources))
        good, held_out = _parted(good, names, rng.permutation(sorted({*names}))[1::2])
        tests += held_out
    return good, shown, tests


def _copies(entries: list[Entry], finder: SampleFinder, monitor: Monitor) -> dict[Entry, int]:
    """A number for each image, which its copies share.

    A small defect leaves an image nearly as it was, so good and defective ones are not compared.
    """
    numbers: dict[Entry, int] = {}
    for is_good in (True, False):
        if some := [each for each in entries if each.is_good == is_good]:
            firsts = first_copies(samples_of(some, finder), monitor)
            numbers |= {each: len(numbers) + at for each, at in zip(some, firsts, strict=True)}
    return numbers


def _groups_of_defective(
    entries: list[Entry], pattern: str | None, sources: Sequence[Path]
) -> list[str] | None:
    """Below the folder of each one's kind. One that the pattern does not match stands alone."""
    if pattern is None:
        return groups_of(entries, None, sources)
    groups, names = GroupPattern(pattern), []
    for path, kind in ((each.path, each.kind) for each in entries):
        folders = [*(each for each in path.parents if each.name == kind), *sources]
        names.append(groups.of(below_its_folder(path, folders) or path.name) or str(path))
    return names


def _specimens(
    entries: list[Entry], copies: dict[Entry, int], groups: list[str] | None
) -> list[str]:
    """A name for each image, which its copies and its group share."""
    names = groups or [str(each.path) for each in entries]
    numbers = np.unique(names, return_inverse=True)[1]
    linked = joined(np.array([copies[each] for each in entries]), numbers)
    firsts: dict[int, str] = {}
    return [*map(firsts.setdefault, linked.tolist(), names)]


def _parted(
    entries: list[Entry], names: list[str], held_out: Iterable[str]
) -> tuple[list[Entry], list[Entry]]:
    is_held = np.isin(names, [*held_out])
    return [*compress(entries, ~is_held)], [*compress(entries, is_held)]


def _mistake(test: Entry, finding: Finding) -> str:
    if test.is_good == (finding.status == "ok"):
        return ""
    return "False alarm" if test.is_good else "Missed"


def _scores(rows: list[dict[str, Any]], is_good: np.ndarray, pixels: PixelScores) -> dict[str, Any]:
    """A score is None if the set lacks what it takes."""
    kinds, heat = (np.array([row[name] for row in rows]) for name in ("kind", "score"))
    named = np.array([row["predicted_kind"] or "" for row in rows])
    statuses = np.array([row["status"] for row in rows])
    alarms, is_unfamiliar = statuses != "ok", statuses == "unfamiliar"

    def share(values: np.ndarray, among: np.ndarray) -> float | None:
        return float(values[among].mean()) if among.any() else None

    has_both = is_good.any() and not is_good.all()
    return {
        "good_images": int(is_good.sum()),
        "defective_images": int((~is_good).sum()),
        "image_auroc": float(roc_auc_score(~is_good, heat)) if has_both else None,
        "pixel_auroc": pixels.auroc,
        "aupro": pixels.aupro,
        "false_alarms": share(alarms, is_good),
        "recall": share(alarms, ~is_good),
        "recall_by_kind": {str(k): share(alarms, kinds == k) for k in np.unique(kinds[~is_good])},
        "named_rightly": share(named == kinds, ~is_good & (named != "")),
        "operating_points": _operating_points(heat, is_good, is_unfamiliar) if has_both else [],
    }


def _operating_points(
    heat: np.ndarray, is_good: np.ndarray, is_unfamiliar: np.ndarray
) -> list[dict[str, float]]:
    """For each of the `RATES`, the lowest threshold that keeps to it on these images.

    An unfamiliar image passes at no threshold.
    """
    good, defective = (np.where(is_unfamiliar, np.inf, heat)[each] for each in (is_good, ~is_good))
    allowed = np.unique(np.floor(np.multiply(RATES, len(good)) + 1e-9).astype(int))
    thresholds = np.unique(np.sort(good)[::-1][allowed].clip(0) + 10.0**-DIGITS)[::-1].round(DIGITS)
    return [
        {
            "threshold": float(threshold),
            "false_alarms": float(np.mean(good >= threshold)),
            "recall": float(np.mean(defective > threshold)),
        }
        for threshold in thresholds[np.isfinite(thresholds)]
    ]


def _method(scores: dict[str, Any]) -> str:
    shown = f", and {count} defective" if (count := scores["shown_defects"]) else ""
    return (
        f"Good images to train on: {scores['training_images']}{shown}. To test on: "
        f"{scores['good_images']} good and {scores['defective_images']} defective."
    )


def _lines(scores: dict[str, Any], figures: dict[str, str]) -> Iterator[str]:
    yield _method(scores)
    for title, figure in figures.items():
        yield f"{title:<14}{figure:>7}"
        if title == TITLES["recall"] and len(kinds := scores["recall_by_kind"]) > 1:
            yield from (f"  {kind:<12}{recall:>7.1%}" for kind, recall in kinds.items())
    if points := scores["operating_points"]:
        yield "`threshold`  False alarms  Recall"
    for each in points:
        yield f"{each['threshold']:>11.4f}{each['false_alarms']:>14.1%}{each['recall']:>8.1%}"
