"""Train on part of a set's images, and measure how well the defects in the others are found."""

from collections.abc import Iterator, Sequence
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
from entrotex.learn.defects.training_images import defect_mask
from entrotex.learn.inputs.samples import SampleFinder
from entrotex.progress import SILENT, Monitor
from entrotex.report.defects_page import DefectsPage
from entrotex.workflows.defects.sources import Entry, groups_of, masks_of, read_entries, samples_of
from entrotex.workflows.defects.training import fit, what_it_promises
from entrotex.workflows.learning import Summary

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
    good, shown, tests = _split(entries, groups, sources, rng)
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
    entries: list[Entry], groups: str | None, sources: Sequence[Path], rng: np.random.Generator
) -> tuple[list[Entry], list[Entry], list[Entry]]:
    """The good and the defective images to train on, and the images to test on.

    Where no folder sets test images apart, half of the groups or of each kind are held out.
    """
    tests = [each for each in entries if each.is_for_training is False]
    used = [each for each in entries if each.is_for_training is not False]
    good, shown = ([e for e in used if e.is_good == wanted] for wanted in (True, False))
    if not (tests or shown):
        raise InputError(
            f"{sources[0]} has no defective images to test on; keep them in a folder beside good/, "
            "or name theirs with `defective`"
        )
    if all(each.is_good for each in tests):
        shown = sorted((shown[i] for i in rng.permutation(len(shown))), key=lambda e: e.kind or "")
        shown, tests = shown[1::2], tests + shown[::2]
    if not any(each.is_good for each in tests) and not all(each.is_for_training for each in good):
        names = groups_of(good, groups, sources) or [str(each.path) for each in good]
        held_out = set(rng.permutation(sorted({*names}))[1::2])
        tests += [each for each, name in zip(good, names, strict=True) if name in held_out]
        good = [each for each, name in zip(good, names, strict=True) if name not in held_out]
    return good, shown, tests


def _mistake(test: Entry, finding: Finding) -> str:
    if test.is_good == (finding.status == "ok"):
        return ""
    return "False alarm" if test.is_good else "Missed"


def _scores(rows: list[dict[str, Any]], is_good: np.ndarray, pixels: PixelScores) -> dict[str, Any]:
    """A score is None if the set lacks what it takes."""
    kinds, heat = (np.array([row[name] for row in rows]) for name in ("kind", "score"))
    named = np.array([row["predicted_kind"] or "" for row in rows])
    alarms = np.array([row["status"] != "ok" for row in rows])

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
        "operating_points": _operating_points(heat[is_good], heat[~is_good]) if has_both else [],
    }


def _operating_points(good: np.ndarray, defective: np.ndarray) -> list[dict[str, float]]:
    """For each of the `RATES`, the lowest threshold that keeps to it on these images."""
    allowed = np.unique(np.floor(np.multiply(RATES, len(good)) + 1e-9).astype(int))
    thresholds = np.unique(np.sort(good)[::-1][allowed].clip(0) + 10.0**-DIGITS)[::-1].round(DIGITS)
    return [
        {
            "threshold": float(threshold),
            "false_alarms": float(np.mean(good >= threshold)),
            "recall": float(np.mean(defective > threshold)),
        }
        for threshold in thresholds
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
