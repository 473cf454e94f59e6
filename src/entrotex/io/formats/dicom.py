"""DICOM files and series, through pydicom."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.pixels import apply_color_lut, apply_modality_lut

from entrotex.arrays.bands import RGB
from entrotex.arrays.image import Image
from entrotex.arrays.place import Place
from entrotex.arrays.validity import excluding
from entrotex.errors import InputError
from entrotex.io.decoding import rescaled
from entrotex.io.formats import check_size, dicom_jpeg, reading

dicom_jpeg.register()

# DICOM counts to the patient's left and back, NIfTI and Place to the right and front.
_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
# Slices may be off an even spacing by this share of it, as positions are rounded in the files.
_SPACING_TOLERANCE = 0.1


@dataclass(frozen=True)
class _Slice:
    pixels: np.ndarray
    affine: np.ndarray | None


def read(path: Path, indices: bool) -> Image:
    slices = _slices(path, indices)
    even = _in_even_steps(slices)
    # Frames that do not step through space are a film, and keep their order.
    return _stacked(*even) if even else _stacked(slices, None)


def read_series(name: Path, files: Sequence[Path], indices: bool) -> Image:
    """The volume that one group from `series_among` makes."""
    slices: list[_Slice] = []
    for path in files:
        with reading(path):
            slices += _slices(path, indices)
        check_size(name, (len(files), *slices[0].pixels.shape[:2]))
    even = _in_even_steps(slices)
    if even is None:
        raise InputError(
            f"{name}: the {len(slices)} slices of this series are not evenly spaced, so some are "
            "missing or repeated; complete the series, or name single files"
        )
    return _stacked(*even)


def series_among(files: Sequence[Path]) -> list[list[Path]]:
    """Group the slices of each volume. Other images stay alone, and reports or plans drop out."""
    groups = defaultdict(list)
    for path in files:
        try:
            with reading(path):
                key = _series_key(path)
        except InputError:
            key = path  # Reading it will say what is wrong.
        if key is not None:
            groups[key].append(path)
    return list(groups.values())


def _series_key(path: Path) -> Any:
    scan = pydicom.dcmread(path, stop_before_pixels=True, force=True)
    if "Rows" not in scan:
        kind = scan.SOPClassUID.name
        return None if "Storage" in kind and "Image" not in kind else path
    if not scan.get("ImagePositionPatient") or int(scan.get("NumberOfFrames") or 1) > 1:
        return path
    orientation = tuple(np.round(np.array(scan.ImageOrientationPatient, float), 2))
    return path.parent, scan.SeriesInstanceUID, scan.Rows, scan.Columns, orientation


def _slices(path: Path, indices: bool) -> list[_Slice]:
    scan = pydicom.dcmread(path, force=True)
    scan.file_meta.setdefault("TransferSyntaxUID", pydicom.uid.ImplicitVRLittleEndian)
    if not any(f"{kind}PixelData" in scan for kind in ("", "Float", "DoubleFloat")):
        raise InputError(f"{path} holds no image: it is a report or a plan, or it is cut short")
    check_size(path, (int(scan.get("NumberOfFrames") or 1), scan.Rows, scan.Columns))
    frames = scan.pixel_array
    frames = frames[None] if frames.ndim == 2 + (scan.SamplesPerPixel > 1) else frames
    return [
        _Slice(_as_shown(stored, scan, frame, indices), _affine(scan, frame))
        for frame, stored in enumerate(frames)
    ]


def _holder(scan: pydicom.Dataset, frame: int, group: str) -> pydicom.Dataset:
    """Where a frame's attributes are: enhanced files keep them in groups, classic ones on top."""
    own = scan.get("PerFrameFunctionalGroupsSequence", [])[frame : frame + 1]
    for groups in (*own, *scan.get("SharedFunctionalGroupsSequence", [])):
        if groups.get(group):
            return groups.get(group)[0]
    return scan


def _as_shown(stored: np.ndarray, scan: pydicom.Dataset, frame: int, indices: bool) -> np.ndarray:
    if scan.PhotometricInterpretation == "PALETTE COLOR" and not indices:
        return apply_color_lut(stored, scan)[..., :3]
    if stored.ndim == 3 or scan.PhotometricInterpretation == "PALETTE COLOR":
        return stored

    pixels = stored
    if scan.PhotometricInterpretation == "MONOCHROME1" and not indices:
        pixels = (-1 if scan.PixelRepresentation else 2**scan.BitsStored - 1) - stored
    if scan.get("ModalityLUTSequence"):
        pixels = apply_modality_lut(pixels, scan)
    else:
        scale = _holder(scan, frame, "PixelValueTransformationSequence")
        slope, intercept = scale.get("RescaleSlope") or 1, scale.get("RescaleIntercept") or 0
        pixels = rescaled(pixels, float(slope), float(intercept))

    # Padding, as around a CT's round field of view, is DICOM's nodata.
    padding = [scan.get(name) for name in ("PixelPaddingValue", "PixelPaddingRangeLimit")]
    if not isinstance(padding[0], int):
        return pixels
    limits = np.array([limit for limit in padding if isinstance(limit, int)]).astype(stored.dtype)
    return excluding(pixels, (limits.min() <= stored) & (stored <= limits.max()))


def _affine(scan: pydicom.Dataset, frame: int) -> np.ndarray | None:
    position = _holder(scan, frame, "PlanePositionSequence").get("ImagePositionPatient")
    cosines = _holder(scan, frame, "PlaneOrientationSequence").get("ImageOrientationPatient")
    measures = _holder(scan, frame, "PixelMeasuresSequence")
    if not (position and cosines and measures.get("PixelSpacing")):
        return None
    along_row, along_column = np.array(cosines, float).reshape(2, 3)
    between_rows, between_columns = map(float, measures.PixelSpacing)
    affine = np.eye(4)
    affine[:3, 0] = along_row * between_columns
    affine[:3, 1] = along_column * between_rows
    affine[:3, 2] = np.cross(along_row, along_column) * float(measures.get("SliceThickness") or 1)
    affine[:3, 3] = position
    return _TO_RAS @ affine if np.linalg.det(affine) else None


def _in_even_steps(slices: list[_Slice]) -> tuple[list[_Slice], np.ndarray] | None:
    """The slices in the order of their positions, and the volume's affine, if they have one."""
    affines = np.array([each.affine for each in slices if each.affine is not None])
    if len(affines) < len(slices):
        return None
    order = np.argsort(affines[:, :3, 3] @ affines[0, :3, 2])
    affine, positions = affines[order[0]], affines[order, :3, 3]
    if len(slices) > 1:
        step = affine[:3, 2] = (positions[-1] - positions[0]) / (len(slices) - 1)
        errors = np.linalg.norm(np.diff(positions, axis=0) - step, axis=1)
        if errors.max() >= _SPACING_TOLERANCE * np.linalg.norm(step):
            return None
    return [slices[index] for index in order], affine


def _stacked(slices: list[_Slice], affine: np.ndarray | None) -> Image:
    planes = [each.pixels for each in slices]
    pixels = np.array(planes) if len(planes) > 1 else planes[0]
    if len(planes) > 1 and any(map(np.ma.isMaskedArray, planes)):
        pixels = excluding(pixels, np.array(list(map(np.ma.getmaskarray, planes))))
    return Image(pixels, bands=RGB if planes[0].ndim == 3 else (), place=Place(affine))
