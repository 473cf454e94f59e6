"""Sort the DICOM files of some folders into series, single images, and what only lies beside."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

import numpy as np
from pydicom import uid

from entrotex.errors import InputError
from entrotex.io.formats import identify, reading
from entrotex.io.formats.dicom.frames import frame_count, read_dataset

Role = Literal["slice", "image", "structures", "dose", "other", "damaged"]

# A segmentation as a map of labels has a class that pydicom does not name yet.
STRUCTURE_CLASSES = (
    uid.RTStructureSetStorage,
    uid.SegmentationStorage,
    "1.2.840.10008.5.1.4.1.1.66.7",
)


def series_among(files: Sequence[Path], structures: bool = False) -> list[list[Path]]:
    """Group the slices of each volume. Other images stay alone, and reports or plans drop out.

    So do doses, if there are images. With `structures`, those are wanted, and images only if
    there are none. A file that looks like a damaged slice joins the series of its folder, which
    then cannot be read short.
    """
    found: dict[Role, dict[Hashable, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for path in files:
        try:
            with reading(path):
                role, key = _role(path)
        except InputError:
            role, key = "damaged", path
        found[role][key].append(path)
    series = list(found["slice"].values())
    sound = set(files) - found["damaged"].keys()
    folders = {group[0].parent for group in series}
    others = {folder: sorted(set(folder.iterdir()) - sound) for folder in folders}
    for group in series:
        patterns = set(map(_pattern, group))
        beside = others[group[0].parent]
        group += [path for path in beside if path in found["damaged"] or _is_lost(path, patterns)]
    claimed = {path for group in series for path in group}
    loose = [group for group in found["damaged"].values() if group[0] not in claimed]
    images = [*series, *found["image"].values()] or [*found["dose"].values()]
    return ([*found["structures"].values()] if structures else []) or images + loose


def holds_structures(path: Path) -> bool:
    with suppress(InputError), reading(path):
        return _role(path)[0] == "structures"
    return False


def frames_of_reference(path: Path) -> set[str]:
    """What names the patient's coordinates in which a scan or its structures lie."""
    with suppress(InputError), reading(path):
        scan = read_dataset(path, pixels=False)
        holders = [scan, *scan.get("ReferencedFrameOfReferenceSequence", [])]
        return {each.FrameOfReferenceUID for each in holders if each.get("FrameOfReferenceUID")}
    return set()


def _role(path: Path) -> tuple[Role, Hashable]:
    scan = read_dataset(path, pixels=False)
    kind = scan.get("SOPClassUID") or scan.file_meta.MediaStorageSOPClassUID
    if kind in STRUCTURE_CLASSES:
        return "structures", path
    if kind == uid.RTDoseStorage:
        return "dose", path
    if "Rows" not in scan:
        return "damaged" if "Image Storage" in kind.name else "other", path
    if not scan.get("ImagePositionPatient") or frame_count(scan) > 1:
        return "image", path
    orientation = tuple(np.round(np.array(scan.ImageOrientationPatient, float), 2))
    return "slice", (path.parent, scan.SeriesInstanceUID, scan.Rows, scan.Columns, orientation)


def _is_lost(path: Path, patterns: set[str]) -> bool:
    """Whether a file is named like a series' slices, but is no image at all."""
    is_named_alike = _pattern(path) in patterns or path.suffix.lower() == ".dcm"
    if path.name.startswith(".") or not is_named_alike or path.is_dir():
        return False
    with suppress(OSError):
        return not path.is_file() or identify(path) is None
    return True


def _pattern(path: Path) -> str:
    """IM0012 and IM7 are named alike, and so are the hexadecimal 7A3F01BF and 7A3F01C0."""
    return re.sub(r"[\da-fA-F]{6,}|\d+", "#", path.name)
