"""Order frames by their place, and by their echo or time where several share a place."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from entrotex.arrays.bands import RGB
from entrotex.arrays.image import Image
from entrotex.arrays.place import Place
from entrotex.arrays.validity import excluding
from entrotex.errors import InputError
from entrotex.io.formats import Request
from entrotex.io.formats.axes import arranged
from entrotex.io.formats.dicom.frames import Frame, holder

# Slices may be off an even spacing by this share of it, as positions are rounded in the files.
SPACING_TOLERANCE = 0.1
SAME_PLACE_MILLIMETRES = 0.005
SAME_STEP_MILLIMETRES = 0.02

# An attribute, after the group in which an enhanced file keeps it.
Attribute = tuple[str, str]
# What may tell apart the frames of one place. For each axis, the first that varies is used.
_TELLING: dict[str, list[Attribute]] = {
    "echo": [("MREchoSequence", "EffectiveEchoTime"), ("", "EchoNumbers"), ("", "EchoTime")],
    "diffusion": [("MRDiffusionSequence", "DiffusionBValue")],
    "component": [("MRImageFrameTypeSequence", "FrameType"), ("", "ImageType")],
    "time": [
        ("FrameContentSequence", "TemporalPositionIndex"),
        ("CardiacSynchronizationSequence", "NominalCardiacTriggerDelayTime"),
        ("", "TemporalPositionIdentifier"),
        ("", "TimeSlotVector"),
        ("", "TriggerTime"),
        ("", "FrameReferenceTime"),
        ("", "AcquisitionNumber"),
        ("", "AcquisitionTime"),
    ],
}


def stack(name: Path, frames: list[Frame], page_axis: str | None, request: Request) -> Image:
    """One image. Frames that no place sets apart run along `page_axis`, if there may be any."""
    if any(frame.affine is None for frame in frames):
        image = _image(frames, {page_axis or "depth": len(frames)})
        sizes = frames[0].get("PixelMeasuresSequence", "PixelSpacing")
        sizes = sizes or frames[0].get("", "ImagerPixelSpacing")
        return image.with_steps(list(sizes or ()), "mm")
    try:
        places = _by_place(name, frames)
        affine = _volume_affine(name, places)
    except InputError:
        if request.values == "shown" and page_axis:  # A viewer shows the first frame anyway.
            return _image(frames, {"depth": len(frames)})
        raise
    axes = _telling_apart(places[0])
    sortings = [_sorted(place, list(axes.values())) for place in places]
    shapes = {shape for _, shape in sortings}
    if None not in shapes and len(shapes) == 1:
        sizes = {"depth": len(places)} | dict(zip(axes, shapes.pop() or (), strict=True))
        image = _image([frame for place, _ in sortings for frame in place], sizes)
    elif axes.keys() <= {"diffusion", "time"} and (weighted := _by_weighting(places)):
        image = _image(weighted, {"depth": len(places), "diffusion": len(places[0])})
    elif len(places) == 1 and page_axis:
        image = _image(frames, {page_axis: len(frames)})
    else:
        raise InputError(
            f"{name}: its {len(frames)} slices lie at {len(places)} places, and make no whole "
            "volumes by echo or time, so some are missing or repeated"
        )
    return replace(image, place=Place(affine), unit="mm")


def _by_place(name: Path, frames: list[Frame]) -> list[list[Frame]]:
    """The frames at each place, along the normal of their planes."""
    affines = np.array([frame.affine for frame in frames])
    if np.abs(affines[:, :3, :2] - affines[0, :3, :2]).max() > SAME_STEP_MILLIMETRES:
        raise InputError(f"{name}: its slices differ in direction or scale, and make no volume")
    heights = affines[:, :3, 3] @ affines[0, :3, 2] / np.linalg.norm(affines[0, :3, 2])
    order = np.argsort(heights, kind="stable")
    starts = np.flatnonzero(np.diff(heights[order]) > SAME_PLACE_MILLIMETRES) + 1
    return [[frames[index] for index in place] for place in np.split(order, starts)]


def _volume_affine(name: Path, places: list[list[Frame]]) -> np.ndarray:
    affines = np.array([place[0].affine for place in places])
    affine, positions = affines[0], affines[:, :3, 3]
    if len(places) > 1:
        step = affine[:3, 2] = (positions[-1] - positions[0]) / (len(places) - 1)
        errors = np.linalg.norm(np.diff(positions, axis=0) - step, axis=1)
        if errors.max() >= SPACING_TOLERANCE * np.linalg.norm(step):
            raise InputError(
                f"{name}: the {len(places)} slices of this scan are not evenly spaced, so some "
                "are missing; complete it, or name single files"
            )
    return affine


def _telling_apart(frames: list[Frame]) -> dict[str, Attribute]:
    """The axes along which the frames of one place vary."""
    axes = {}
    for axis, attributes in _TELLING.items():
        for attribute in attributes if frames[1:] else ():
            if len(groups := _grouped(frames, attribute)) > 1:
                axes[axis], frames = attribute, groups[0]
                break
    return axes


def _grouped(frames: list[Frame], attribute: Attribute) -> list[list[Frame]]:
    groups: dict[Any, list[Frame]] = defaultdict(list)
    for frame in frames:
        value = frame.get(*attribute)
        groups[(0, value) if isinstance(value, int | float) else (1, str(value))].append(frame)
    return [groups[key] for key in sorted(groups)]


def _sorted(
    frames: list[Frame], attributes: Sequence[Attribute]
) -> tuple[list[Frame], tuple[int, ...] | None]:
    """The frames in order and the shape that they fill, or None if they leave gaps or recur."""
    if not attributes:
        return frames, () if len(frames) == 1 else None
    parts = [_sorted(group, attributes[1:]) for group in _grouped(frames, attributes[0])]
    shape, *others = {shape for _, shape in parts}
    ordered = [frame for part, _ in parts for frame in part]
    return ordered, None if shape is None or others else (len(parts), *shape)


def _by_weighting(places: list[list[Frame]]) -> list[Frame] | None:
    """The frames of each place by b-value and direction, if all places have the same ones.

    They fill no grid: a b-value of 0 has no direction, and is often measured several times.
    """
    ordered, weightings = [], set()
    for place in places:
        by_key = {
            (_weighting(frame), frame.get("", "InstanceNumber") or 0, frame.index): frame
            for frame in place
        }
        if len(by_key) < len(place):
            return None
        ordered += [by_key[key] for key in sorted(by_key)]
        weightings.add(tuple(key[0] for key in sorted(by_key)))
    shared, *others = weightings
    return ordered if len({*shared}) > 1 and not others else None


def _weighting(frame: Frame) -> tuple[float, ...]:
    """The b-value, and the direction if there is one."""
    tags = holder(frame.scan, frame.index, "MRDiffusionSequence")
    gradient = (tags.get("DiffusionGradientDirectionSequence") or [tags])[0]
    direction = gradient.get("DiffusionGradientOrientation") or ()
    b_value = frame.get("MRDiffusionSequence", "DiffusionBValue") or 0
    return b_value, *(round(part, 2) for part in direction)


def _image(frames: list[Frame], sizes: dict[str, int]) -> Image:
    planes = [frame.pixels for frame in frames]
    pixels = np.array(planes)
    if any(map(np.ma.isMaskedArray, planes)):
        pixels = excluding(pixels, np.array(list(map(np.ma.getmaskarray, planes))))
    pixels = pixels.reshape(*sizes.values(), *planes[0].shape)
    if planes[0].ndim == 3:
        return arranged(pixels, [*sizes, "row", "column", "channel"], RGB)
    return arranged(pixels, [*sizes, "row", "column"])
